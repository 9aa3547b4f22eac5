"""Names for sessions."""

import re
import unicodedata

# `gsd debug list` must not be a session, and Windows cannot check out a file called `con.md`.
RESERVED = re.compile(r"list|status|continue|close|help|resolved|knowledge-base|readme|con|prn|aux|nul|(?:com|lpt)\d")
_LONGEST = 30
_LATIN = str.maketrans({"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ð": "d", "þ": "th", "ł": "l", "ı": "i"})


def slugify(description: str, fallback: str = "session") -> str:
    """Lower-case words joined by hyphens. Latin letters lose their accents, and other scripts are kept."""
    text = re.sub(r"\[REDACTED:[^\]\s]{1,80}\]|['’]", "", description.strip()[:1000])
    letters = "".join(map(_plain, unicodedata.normalize("NFKC", text).lower().translate(_LATIN)))
    slug = "-".join(letters.split())
    if len(slug) > _LONGEST:
        whole_words = slug[: _LONGEST + 1].rpartition("-")[0]
        slug = whole_words if len(whole_words) > _LONGEST // 2 else slug[:_LONGEST].rstrip("-")
    return f"{slug}-{fallback}" if RESERVED.fullmatch(slug) else slug or fallback


def _plain(character: str) -> str:
    base = unicodedata.normalize("NFD", character)[0]
    if base.isascii():
        return base if base.isalnum() else " "
    if character in "\u0307\ufe0e\ufe0f\u20e3":  # The dot of a Turkish capital I, and what dresses an emoji.
        return ""
    return character if unicodedata.category(character)[0] in "LMN" else " "


def comparable(slug: str) -> str:
    """Equal for names that some file systems take for the same."""
    return unicodedata.normalize("NFC", slug).casefold()
