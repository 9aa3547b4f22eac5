"""The Evidence and Eliminated lists as the GSD workflow writes them, and as its users reshape them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from .dates import in_utc
from .entries import BULLET, Detail, Item, read_details, write_details
from .fields import field_chunks
from .lists import OBSERVATION, SOURCE, STALE, read_evidence, read_hypothesis
from .outline import chunks, dedent, indent, is_filler, lines_of
from .placeholders import is_placeholder
from .spelling import key_of, read_field, unescape, write_field

_EVIDENCE = [
    Detail("checked", "location"),
    Detail("found", "text"),
    *(replace(detail, label=detail.label.lower().replace(" ", "_")) for detail in (SOURCE, *OBSERVATION, STALE)),
]
_KEYS = {"timestamp", "checked", "found", "finding", "observation", "implication", "hypothesis", "evidence", "reason"}
_STALE_LINE = re.compile(r"^[ \t]++stale: yes\r?\n", re.MULTILINE)
_RULED_OUT = re.compile(r"\b(?:ELIMINATED|REJECTED|RULED OUT|REFUTED)\b|\| (?:Eliminated|Rejected)|❌")
_ROW_LABEL = re.compile(r"\**+[A-Z]?\d*+\**+")  # Such as `3` or `H2`.
_TABLE_RULE = re.compile(r"\|[-:| \t]++\r?\n")


class _WorkflowEntries:
    def cut(self, body: str) -> Iterator[str]:
        """An entry is a bullet, a table's row, or a sub-heading with all that is under it."""
        group: list[str] = []
        pieces = list(chunks(body))
        for piece, following in zip(pieces, [*pieces[1:], ""], strict=False):
            under_heading = bool(group) and group[0].startswith("#")
            is_new = piece.startswith(("#", "- timestamp:", "- hypothesis:", "---"))
            is_table_head = piece.startswith("|") and _TABLE_RULE.fullmatch(following)
            if group and (is_new or not (under_heading or _TABLE_RULE.fullmatch(piece))):
                yield from _without_trailing_blanks(group)
                group = []
            if piece.startswith("#") or is_table_head or group:
                group.append(piece)
            else:
                yield piece
        yield from _without_trailing_blanks(group)

    def remarks(self, raw: str) -> str:
        return ""

    def _fields(self, raw: str) -> list[str]:
        """The entry's fields and other text, without its bullet and its timestamp."""
        first, *rest = lines_of(raw)
        if first.startswith("|"):
            cells = [cell.strip() for cell in first.strip("| \t").split("|")]
            is_head = bool(rest) and _TABLE_RULE.fullmatch(rest[0] + "\n")
            return [] if is_head else [" - ".join(cell for cell in cells if not _ROW_LABEL.fullmatch(cell)) + "\n"]
        if not (BULLET.match(first) or first.startswith("#")) or is_filler(first):
            return []
        body = "\n".join([BULLET.sub("", first, count=1).lstrip("#").strip(), *dedent(rest), ""])
        pieces = [piece for piece in field_chunks(body, _KEYS, run_on=True) if piece.strip()]
        is_alone = len(pieces) == 1
        return [_after_timestamp(piece, is_alone) if key_of(piece) == "timestamp" else piece for piece in pieces]

    def _stamp(self) -> str:
        return f"timestamp: {in_utc(datetime.now())}\n"


def _without_trailing_blanks(group: list[str]) -> list[str]:
    end = max((index + 1 for index, piece in enumerate(group) if piece.strip()), default=0)
    return ["".join(group[:end]), *group[end:]] if end else group


def _after_timestamp(piece: str, is_alone: bool) -> str:
    """The finding that follows the date. Beside other fields, a word or two there only say when."""
    rest = re.sub(r"^[^:]*+:[\s*\"']*+(?:\d[\dTZ:.+-]*+ ?){0,2}[\s\"';,—-]*+", "", piece, count=1)
    return rest if is_alone or len(rest.split()) > 3 or not rest.isascii() else ""


def _as_text(pieces: list[str]) -> str:
    def line(piece: str) -> str:
        if (key := key_of(piece)) in (*_KEYS, "note", "result", "detail"):
            return f"{key}: {read_field(piece, yaml=True) or ''}"
        return unescape("\n".join(lines_of(piece)).strip())

    return "\n".join(line(piece) for piece in pieces if piece.strip())


class WorkflowEvidence(_WorkflowEntries):
    def read(self, raw: str) -> Item | None:
        defaults = {detail.name: detail.default for detail in _EVIDENCE}
        stated, others = read_details(self._fields(raw), _EVIDENCE, yaml=True)
        if "source" in stated and not "".join(others).strip():  # We wrote it.
            return defaults | stated
        text = _as_text(self._fields(_STALE_LINE.sub("", raw)))
        if all(is_placeholder(line.removeprefix(f"{key_of(line)}: ")) for line in text.split("\n")):
            return None
        read = read_evidence(text) if "\n" not in text else {"text": text}
        return defaults | read | {"stale": bool(_STALE_LINE.search(raw))}

    def write(self, item: Item, number: int, replacing: str) -> str:
        marked = _STALE_LINE.sub("", replacing)  # Where only its staleness changes, an entry keeps its own words.
        if item["stale"]:
            marked += indent("stale: yes\n", 2 + len(replacing) - len(replacing.lstrip(" ")))
        if replacing and self.read(marked) == item:
            return marked
        stated = [detail for detail in _EVIDENCE if item[detail.name] != detail.default or detail.name == "source"]
        return "- " + self._stamp() + indent("".join(write_details(item, stated, "{}:", yaml=True)), 2)


class WorkflowHypotheses(_WorkflowEntries):
    def __init__(self, *, eliminated: bool) -> None:
        self._eliminated = eliminated  # Otherwise each entry says for itself how it fared.

    def read(self, raw: str) -> Item | None:
        pieces = [piece for piece in self._fields(raw) if piece.strip()]
        if not pieces:
            return None
        if key_of(pieces[0]) in ("hypothesis", "item", "theory"):
            text = read_field(pieces[0], yaml=True, placeholders=True)
            is_one_reason = len(pieces) == 2 and key_of(pieces[1]) in ("evidence", "reason")
            reason = (read_field(pieces[1], yaml=True) or "") if is_one_reason else _as_text(pieces[1:])
            item = {"text": text, "reason": reason, "state": "testing"}
        else:
            own_lines = 1 if raw.startswith("#") else len(pieces)
            headline = " ".join(_as_text(pieces[:own_lines]).split())
            item = read_hypothesis(headline)
            item["reason"] = "\n".join(filter(None, [item["reason"], _as_text(pieces[own_lines:])]))
            item["text"] = None if is_placeholder(headline) else item["text"]
        if self._eliminated or _RULED_OUT.search(raw):
            item["state"] = "eliminated"
        elif re.search(r"(?<!NOT )\bCONFIRMED\b|✅", raw):
            item["state"] = "confirmed"
        return None if item["text"] is None else item

    def write(self, item: Item, number: int, replacing: str) -> str:
        text = write_field("hypothesis:", item["text"], yaml=True, placeholders=True)
        reason = write_field("evidence:", item["reason"] or None, yaml=True)
        return "- " + indent(text + reason + self._stamp(), 2).lstrip(" ")
