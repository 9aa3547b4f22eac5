"""What a file of the GSD workflow needs beyond a place for each slot."""

import json
import re

from .document import Document
from .entries import Item
from .fields import field_chunks
from .outline import dedent, lines_of
from .spelling import key_of, read_field
from .statuses import known_word

_STATUS_IN_HEADING_OR_TABLE = re.compile(r"(?im)^[#|][^\w\n]{0,8}status[* ]{0,3}[:|][* ]{0,3}([^|\n]{0,80})")
_TAG_AFTER_TITLE = re.compile(r"(?m)^# [^\n]{0,200}(?:[\[(]| [-–—] )([\w ]{1,30})[\])]?[ \r]*+$")
_REMARK = re.compile(r"(?<=[\w`\"']) ++(?:\([^()\n]*+\)|[-–—#] [^\n]*+)")  # After a file's name.


def all_hypotheses(document: Document, ours: list[Item]) -> list[Item]:
    """The workflow's dead ends, then those in our section, which has the last word on any that is in both."""
    texts = {item["text"] for item in ours}
    return [*(item for item in document.get("eliminated") if item["text"] not in texts), *ours]


def share_hypotheses(document: Document, hypotheses: list[Item]) -> list[Item]:
    """Bring the workflow's list of dead ends up to date, and return what our own section has to hold."""
    latest = {item["text"]: item for item in hypotheses}
    dead = {text for text, item in latest.items() if item["state"] == "eliminated"}
    kept = [
        item
        for item in document.get("eliminated")
        if item["text"] in (dead if item["state"] == "eliminated" else latest)
    ]
    listed = {item["text"] for item in kept}
    document.set("eliminated", kept)  # A step of its own: a new dead end must not take the place of a live hypothesis.
    document.set("eliminated", [*kept, *(item for text, item in latest.items() if text in dead and text not in listed)])
    same = 0
    for theirs, ours in zip(document.get("eliminated"), hypotheses, strict=False):
        if theirs != ours:
            break
        same += 1
    return hypotheses[same:] if all_hypotheses(document, hypotheses[same:]) == hypotheses else hypotheses


def implied(document: Document, slot: str) -> str | None:
    """A value that stands elsewhere than in its field. It is read, and never rewritten."""
    prose = document.get(f"implied.{slot}")
    if slot == "status":
        return _displayed_status(document) or known_word(prose or _only_status_line(document))
    return (_reasoned_hypothesis(document) if slot == "hypothesis" else None) or prose


def _displayed_status(document: Document) -> str | None:
    headings = (section.heading for section in document.sections if section.name == "Status")
    text = "".join([*headings, document.sections[0].body])
    if stated := _STATUS_IN_HEADING_OR_TABLE.search(text):
        return stated[1].strip() or None
    return known_word(tag[1]) if (tag := _TAG_AFTER_TITLE.search(text)) else None


def _only_status_line(document: Document) -> str:
    """Further down, several such lines belong to sub-issues, and none of them to the session."""
    sections = [section for section in document.sections if section.name in (None, "Resolution", "Current Focus")]
    blocks = [block for section in sections for block in document.blocks(section) if key_of(block.raw) == "status"]
    return (read_field(blocks[0].raw, yaml=True) or "") if len(blocks) == 1 else ""


def _reasoned_hypothesis(document: Document) -> str | None:
    focus = [section for section in document.sections if section.name == "Current Focus"]
    for block in (block for section in focus for block in document.blocks(section)):
        if key_of(block.raw) == "reasoning checkpoint":
            nested = field_chunks("\n".join([*dedent(lines_of(block.raw)[1:]), ""]), ["hypothesis"], run_on=True)
            for raw in (raw for raw in nested if key_of(raw) == "hypothesis"):
                return read_field(raw, yaml=True, placeholders=True)
    return None


def changed_files(document: Document) -> list[str]:
    listed = _REMARK.sub("", document.get("files_changed") or "")
    return [name for entry in re.split(r"[,\n]", listed) if (name := entry.strip(" \t-*[]\"'`"))]


def add_changed_files(document: Document, files: list[str]) -> None:
    known = changed_files(document)
    new = [
        file
        for file in dict.fromkeys(files)
        if file not in known and re.fullmatch(r"[^\s,\"'][\w ./@+()\[\]-]*\w", file)
    ]
    block = next((block for _, block in document.places("files_changed") if block.value), None)
    if new and block and (bullet := re.search(r"\n([ \t]*- )", block.raw)):
        block.raw += "".join(f"{bullet[1]}{file}\n" for file in new)
        block.value += "".join(f"\n- {file}" for file in new)
    elif new:
        document.set("files_changed", json.dumps([*known, *new], ensure_ascii=False))
