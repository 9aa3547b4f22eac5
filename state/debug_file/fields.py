"""Cuts a section into its `key: value` fields and the text between them."""

import re
from collections.abc import Collection, Iterator

from .outline import chunks, is_filler
from .spelling import FIELD, JOINED_KEY, key_of, plain_key

_CLOSED_VALUE = re.compile(r"""\s*+(?:\[.*\]\s*+$|".*"\s*+$|[|>][+-]?\s*?\n\s)""", re.DOTALL)
_OPEN_QUOTE = re.compile(r'\s*+"[^"]*+')


def field_chunks(body: str, keys: Collection[str], *, run_on: bool, quotes: bool = False) -> list[str]:
    """With `run_on`, a value continues on lines that are not indented, and fields may share a line or a fence.

    With `quotes`, only a quoted value does, up to its closing quote.
    """
    groups: list[list[str]] = []
    blanks: list[str] = []
    field, value = None, ""  # The field that may go on, and the latest piece of its value.
    in_quotes = False
    for chunk in chunks(body, lambda fence: run_on and _wraps_fields(fence, keys)):
        if not chunk.strip():
            blanks.append(chunk)
            continue
        if field and _continues(field, value, chunk, keys, run_on=run_on or in_quotes, after_gap=bool(blanks)):
            groups[-1] += [*blanks, chunk]
            value, in_quotes = chunk, in_quotes and not chunk.rstrip().endswith('"')
        else:
            groups += [blanks, [chunk]]
            field = FIELD.match(chunk)
            value = chunk[field.end() :] if field else ""
            field = None if _CLOSED_VALUE.match(value) else field
            in_quotes = quotes and bool(_OPEN_QUOTE.fullmatch(value))
        blanks = []
    joined = ["".join(group) for group in [*groups, blanks] if group]
    missing = set(keys).difference(map(key_of, joined)) if run_on else None
    return [piece for chunk in joined for piece in _unjoin(chunk, missing)] if missing else joined


def _continues(
    field: re.Match[str], value: str, chunk: str, keys: Collection[str], *, run_on: bool, after_gap: bool
) -> bool:
    if is_filler(chunk) or chunk.startswith(("#", "<!--")):
        return False
    if not run_on:
        return not value.strip() and chunk.startswith(("```", "~~~"))
    if after_gap and value.strip() and not value.rstrip().endswith(":"):
        return False
    if not (other := FIELD.match(chunk)):
        return True
    if plain_key(other["key"]) in keys:
        return False
    if other["lead"].strip() and not field["lead"].strip():
        return True  # A list under the field.
    is_alike = other["key"][0].isupper() and field["key"][0].isupper() and other["lead"] == field["lead"]
    return not (other["bold"] or is_alike or re.fullmatch(r"[a-z0-9_\\]+", other["key"]))


def _wraps_fields(fence: str, keys: Collection[str]) -> bool:
    return any(key_of(line) in keys for line in fence.split("\n")[1:] if line[:1].islower())


def _unjoin(chunk: str, missing: set[str]) -> Iterator[str]:
    """Part the fields that a formatter has reflowed into one paragraph."""
    start = 0
    field = FIELD.match(chunk)
    if field and chunk[field.end() :].lstrip(" ")[:1] not in '|>"\r\n':
        for match in JOINED_KEY.finditer(chunk, field.end()):
            key = plain_key(match[1] or match[2])
            if key in missing and bool(match[1]) == bool(field["bold"]):
                missing.remove(key)
                yield chunk[start : match.start()]
                start = match.start()
    yield chunk[start:]
