"""Which settings are secrets: their names, their values, and the `.env` files that hold them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .errors import UsageError
from .text import read_text

_SECRET_WORD = re.compile(r"\w*(?:SECRETS?|TOKEN|PASSW(?:OR)?D|PASSPHRASE|CREDENTIALS?|(?:API|ACCESS|SECRET)KEY)")
_SECRET_LAST_WORD = re.compile(r"KEYS?|PASS|PWD?|PIN|PAT|AUTH|AUTHORIZATION|DSN|SALT|PEPPER|COOKIE|CREDS|SIGNATURE|JWT")
_SETTING_WORD = re.compile(
    r"FILE|PATH|DIR|ROOT|HOME|SOCK|UR[LI]S?|ENDPOINT|HOSTS?|HOSTNAME|DOMAIN|ORIGINS?|PORT|NAME|USER(?:NAME)?|TYPE|MODE"
    r"|ENV|ENVIRONMENT|LEVEL|REGION|ZONE|TZ|LANG|LOCALE|MODULE|MODEL|APP|BACKEND|ENGINE|DRIVER|PROVIDER|STORE|VERSION"
    r"|FORMAT|PREFIX|HEADER|TTL|TIMEOUT|EXPIRY|SECONDS|MINUTES|HOURS|DAYS|LENGTH|LIMIT|SIZE|ENABLED|ALGORITHM"
    r"|DB|DATABASE|SCHEMA|TABLE|BUCKET|QUEUE|IMAGE|TAG|BRANCH|OPTIONS|OPTS|FLAGS|TITLE|LABEL|DESCRIPTION|MESSAGE|STRATEGY"
)
_OPEN_KEY_WORDS = {"PUBLIC", "PUBLISHABLE", "CACHE", "SORT", "PRIMARY", "FOREIGN", "PARTITION", "ROUTING"}

# What development set-ups use as passwords, and source code uses as words.
_COMMON_WORD = re.compile(
    r"password|postgres(?:ql)?|changeme|localhost|development|production|database|username|rabbitmq|disabled|required"
    r"|optional|undefined|placeholder|insecure|minioadmin|administrator|redacted|(?:my|your|secret)?[-_]?(?:secret|key)"
    r"|(?:api|access|auth)[-_]?(?:key|token)",
    re.IGNORECASE,
)
_NO_VALUE = re.compile(r"(?i:|true|false|yes|no|on|off|null|none|nil|[x*.]+)|\d{1,3}|\$[A-Z_][A-Z\d_]*|\$[{(].*|<.*>")
_EVERYDAY_VALUE = re.compile(
    r"""[\d\s.,:+-]+\w{0,3}                          # numbers, versions, sizes and addresses
      | (?:[~.]{0,2}/|[A-Za-z]:\\|\w+://).*          # paths and URLs
      | (?=.{0,11}$|.*[,./@:])                       # a short name, or a host, address or list
        [A-Za-z\s_,./@:]+(?:-[A-Za-z\s_,./@:]+)?\d{0,5}
    """,
    re.VERBOSE,
)

_ENV_FILE = re.compile(r"\.env(?:rc|[._-].+)?|.+\.env|\.flaskenv|\.dev\.vars")
_TEMPLATE = re.compile(r"example|sample|template|\.dist$")
_NOT_THE_PROJECT = {"node_modules", "venv", "vendor", "target", "dist", "build", "site-packages", "__pycache__"}
_FOLDERS_SEARCHED = 400
_ASSIGNMENT = re.compile(
    r"""^[ \t]*+(?:\#[ \t]*+)?(?:(?:export|set)[ \t]++)?([A-Za-z_][\w.-]*+)[ \t]*+(?:=|:[ ])[ \t]*+
        (?:"((?:[^"\\]|\\.)*+)" | '([^']*+)' | ([^\n]*+))""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)


def looks_secret(name: str) -> bool:
    """Whether a variable or setting of this name usually holds a secret."""
    words = _words(name)
    if not words or words == ["PWD"] or name.startswith("GIT_CONFIG_KEY_") or _SETTING_WORD.fullmatch(words[-1]):
        return False
    if any(_SECRET_WORD.fullmatch(word) for word in words):
        return True
    return bool(_SECRET_LAST_WORD.fullmatch(words[-1])) and not _OPEN_KEY_WORDS.intersection(words)


def looks_random(value: str) -> bool:
    """Whether `value` holds a run of characters that no word or identifier would."""
    for run in re.findall(r"[A-Za-z0-9]{10,}", value):
        digit_groups, case_changes = len(re.findall(r"\d+", run)), len(re.findall(r"[a-z][A-Z]", run))
        if (digit_groups >= 3 and not run.isdigit()) or (len(run) >= 16 and case_changes + digit_groups > len(run) / 5):
            return True
    return False


def is_secret(name: str, value: str) -> bool:
    """Whether to hide a value from a `.env` file, where anything but an everyday setting counts."""
    if _NO_VALUE.fullmatch(value):
        return False
    if looks_secret(name):
        return True
    if re.match(r"\w[\w+]*://[^/]*@", value):
        return False  # Only the password is hidden: the host and database often matter to a bug.
    is_setting = any(_SETTING_WORD.fullmatch(word) for word in _words(name)[-1:])
    return looks_random(value) or not (is_setting or len(value) < 8 or _EVERYDAY_VALUE.fullmatch(value))


def password_in(value: str) -> str | None:
    """The password of a setting that is one URL. People often leave `/` and `#` in it unescaped."""
    match = re.fullmatch(r"\w[\w+]*://[^\s:/@]*:(?!\d+/|\$[{(A-Z])([^\s,]+)@[^\s@]+", value)
    return match[1] if match else None


def is_ordinary(value: str) -> bool:
    """Whether source code is likely to hold this value for other reasons."""
    return len(value) < (8 if value.isalpha() else 6) or bool(_COMMON_WORD.fullmatch(value))


def env_file_values(root: Path) -> Iterator[tuple[str, str]]:
    """Each name and value in the `.env` files in and under `root`, commented-out ones included."""
    for path in _env_files(root):
        with suppress(UsageError):
            for match in _ASSIGNMENT.finditer(read_text(path, limit=1_000_000)):
                name, double_quoted, single_quoted, bare = match.groups()
                if double_quoted:
                    yield name, double_quoted
                    yield name, re.sub(r'\\([n"\\$])', lambda escape: escape[1].replace("n", "\n"), double_quoted)
                else:
                    yield name, single_quoted or re.split(r"\s#", bare or "")[0].strip()


def _env_files(root: Path) -> Iterator[Path]:
    folders = [root]  # Nearest first, and bounded, so that a huge tree does not delay the start.
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.is_dir(follow_symlinks=False):
                    if len(folders) < _FOLDERS_SEARCHED and entry.name[0] != "." and entry.name not in _NOT_THE_PROJECT:
                        folders.append(Path(entry))
                elif _ENV_FILE.fullmatch(entry.name) and not _TEMPLATE.search(entry.name) and entry.is_file():
                    yield Path(entry)


def _words(name: str) -> list[str]:
    return [word.upper() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
