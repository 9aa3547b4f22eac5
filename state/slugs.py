"""Names for sessions."""

import re
import unicodedata

from .redaction import PLACEHOLDER

# `gsd debug list` must not be a session, and Windows cannot check out a file called `con.md`.
_RESERVED = re.compile(
    r"list|status|continue|close|help|resolved|archived?|knowledge-base|readme|con|prn|aux|nul|(?:com|lpt)\d"
)
_LONGEST = 30


def slugify(description: str) -> str:
    """Lower-case ASCII words joined by hyphens, as the GSD workflow demands. Other scripts are transliterated."""
    text = PLACEHOLDER.sub("", description.strip()[:1000])
    if not text.isascii():
        from anyascii import anyascii

        text = anyascii(re.sub(r"[\u3400-\u9fff]", r" \g<0> ", text))  # Chinese has no spaces to part its syllables.
    slug = "-".join(re.findall(r"[a-z0-9]+", text.lower().replace("'", "")))
    if len(slug) > _LONGEST:
        whole_words = slug[: _LONGEST + 1].rpartition("-")[0]
        slug = whole_words if len(whole_words) > _LONGEST // 2 else slug[:_LONGEST].rstrip("-")
    return f"{slug}-session" if _RESERVED.fullmatch(slug) else slug or "session"


def comparable(slug: str) -> str:
    """Equal for names that some file systems take for the same."""
    return unicodedata.normalize("NFC", slug).casefold()
