"""Cuts a section into blocks, and tells which slot each one holds."""

import re

from .fields import field_chunks
from .layout import Field, Part
from .outline import HEADER, Block, chunks, is_filler
from .spelling import is_fenced, key_of, read_field, read_prose

_NESTED_SECTION = re.compile(r"(?:symptoms|current_focus|resolution): *+\r?\n(?= ++\w++:)")


def read_blocks(part: Part | None, body: str) -> list[Block]:
    if part and part.listed:
        slot, entries = part.listed
        items = ((raw, entries.read(raw) if raw.strip() else None) for raw in entries.cut(body))
        return [Block(raw) if item is None else Block(raw, slot, item) for raw, item in items]
    if part and part.fields and not (part.prose and is_fenced(body) and body.lstrip("\r\n").startswith("  ")):
        pieces = (
            _front_matter(part, body)
            if part.yaml and part.title == HEADER
            else field_chunks(body, part.keys, run_on=part.yaml)
        )
        blocks = [_read_field(raw, part.keys.get(key_of(raw) or ""), part.yaml) for raw in pieces]
        if not part.prose or any(block.slot for block in blocks) or all(map(_is_margin, pieces)):
            return blocks
    if part and part.prose:
        return _read_prose(part.prose, body)
    return [Block(raw) for raw in chunks(body)]


def _front_matter(part: Part, body: str) -> list[str]:
    """The fields, with those that are nested under the name of a section."""
    pieces: list[str] = []
    for raw in field_chunks(body, part.keys, run_on=False, quotes=True):
        label = _NESTED_SECTION.match(raw)
        pieces += [label[0], *chunks(raw[label.end() :])] if label else [raw]
    return pieces


def _read_field(raw: str, field: Field | None, yaml: bool) -> Block:
    if not field:
        return Block(raw)
    text = read_field(raw, yaml=yaml, placeholders=field.placeholders)
    try:
        return Block(raw, field.slot, None if text is None else field.codec.read(text))
    except ValueError:
        return Block(raw)


def _read_prose(slot: str, body: str) -> list[Block]:
    pieces = list(chunks(body))
    text = [index for index, raw in enumerate(pieces) if not _is_margin(raw)]
    if not text:
        return [Block(raw) for raw in pieces]
    prose = "".join(pieces[text[0] : text[-1] + 1])
    return [
        *map(Block, pieces[: text[0]]),
        Block(prose, slot, read_prose(prose), True),
        *map(Block, pieces[text[-1] + 1 :]),
    ]


def _is_margin(raw: str) -> bool:
    if "```" in raw or "~~~" in raw:
        return False
    return is_filler(raw) or bool(re.fullmatch(r"<!--.*-->\s*", raw))
