"""The text in a file that is no part of the session."""

import re

from ..text import one_line, printable
from .document import Document
from .layouts import OURS
from .outline import HEADER, Block, Section, is_filler
from .placeholders import is_placeholder
from .spelling import key_of, read_field

_SCAFFOLDING = re.compile(r"(?im)^(?:# debug(?: session)?:.*|\| # \| Hypothesis .*\n\|-.*|---[ \t\r]*+)$")


def notes(document: Document) -> str:
    """People's remarks, unknown fields and unknown sections, under their headings."""
    values = {slot: document.get(slot) for slot, homes in document.layout.homes.items() if not homes[0].listed}
    found: list[str] = []
    for section in document.sections:
        left = [_left_in(document, section, block, values) for block in document.blocks(section)]
        text = _SCAFFOLDING.sub("", "".join(left))
        if not is_filler(text) and not is_placeholder(text.strip()):
            found.append(section.heading + re.sub(r"\n{3,}", "\n\n", text.strip("\r\n")))
        elif section.name is None:
            found.append(section.heading.strip())
    return printable("\n\n".join(found))


def _left_in(document: Document, section: Section, block: Block, values: dict[str, object]) -> str:
    part = document.part(section)
    if not block.slot or not part or block.slot.startswith(("files_changed", "implied.")):
        return block.raw
    if part.listed:
        return part.listed[1].remarks(block.raw)
    is_unread = block.slot == "root_cause.solution" and values["root_cause.summary"] is None
    return block.raw if block.value is not None and (is_unread or block.value != values[block.slot]) else ""


def warnings(document: Document) -> list[str]:
    """A line for each header field whose value is not understood, and so is ignored."""
    part = document.layout.parts[HEADER]
    found: list[str] = []
    for block in document.blocks(document.sections[0]):
        key = None if block.slot else key_of(block.raw)
        if (field := part.keys.get(key or "")) and (document.layout is OURS or key in ("created", "updated")):
            try:
                field.codec.read(read_field(block.raw, yaml=part.yaml) or "")
            except ValueError as error:
                found.append(f"Ignored '{one_line(block.raw, 80)}': {error}.")
    return found
