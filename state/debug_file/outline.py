"""A markdown text cut into sections and blocks that join up again byte for byte."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

HEADER = "header"  # The name of all that comes before the first known section.

_LANDMARK = re.compile(
    r"\n(?: ?(?P<hashes>#{1,6})(?P<title>[^#\n][^\n]*+)"
    r"|(?: ?|(?P<label>[\w*-][\w* -]{0,30}+:[* ]{0,3}+))(?P<fence>`{3,}+|~{3,}+)(?P<info>[^`\n]*+)(?=\n)"
    r"|(?P<conflict><{7} |>{7} ))"
)
_FILLER = re.compile(r"|-{3,}+|\*{3,}+|(?:`{3,}+|~{3,}+)\w*+|DATA_(?:START|END)")
_OWNS_INDENTED_LINES = re.compile(r"[ \t]*+(?:[-*+]\s|\d{1,9}[.)]\s|\||[^\s#`<][^:：\n]{0,50}[:：])")


@dataclass(slots=True, eq=False)
class Block:
    raw: str
    slot: str | None = None  # The part of the session that it holds. Other text is kept and never rewritten.
    value: Any = None
    is_prose: bool = False  # Whether the value is the whole text under a heading.


@dataclass(slots=True, eq=False)
class Section:
    name: str | None  # None if we do not know the heading.
    heading: str
    body: str  # As it was read.
    blocks: list[Block] | None = None  # Cut when first needed, and edited from then on.

    def pieces(self) -> list[str]:
        return [self.heading, *([self.body] if self.blocks is None else [block.raw for block in self.blocks])]


@dataclass(frozen=True, slots=True)
class Heading:
    start: int
    end: int
    level: int
    title: str


def scan(text: str) -> tuple[list[Heading], dict[int, int], bool]:
    """The headings, where each fenced block starts and ends, and whether git left a conflict in the text."""
    marks = list(_LANDMARK.finditer("\n" + text))  # So a match starts at its line's offset in `text`.
    longest = {"`": 0, "~": 0}
    closable: set[int] = set()  # A fence that is never closed is plain text: it must not swallow the rest.
    for mark in reversed(marks):
        if fence := mark["fence"]:
            if len(fence) <= longest[fence[0]]:
                closable.add(mark.start())
            if _can_close(mark):
                longest[fence[0]] = max(longest[fence[0]], len(fence))
    headings: list[Heading] = []
    fences: dict[int, int] = {}
    conflict: set[str] = set()
    opener = None
    for mark in marks:
        if opener:
            if _can_close(mark) and mark["fence"].startswith(opener["fence"]):
                fences[opener.start()], opener = mark.end(), None
        elif mark.start() in closable:
            opener = mark
        elif mark["hashes"]:
            headings.append(Heading(mark.start(), mark.end(), len(mark["hashes"]), mark["title"]))
        elif mark["conflict"]:
            conflict.add(mark["conflict"])
    return headings, fences, len(conflict) == 2


def _can_close(mark: re.Match[str]) -> bool:
    return bool(mark["fence"]) and not mark["label"] and not mark["info"].strip()


def cut_sections(text: str, headings: list[Heading], name_of: Callable[[Heading], str | None]) -> list[Section]:
    starts = [(Heading(0, 0, 0, ""), HEADER)]
    for heading in headings:
        name = name_of(heading)
        if name or (len(starts) > 1 and heading.level <= max(starts[-1][0].level, 2)):
            starts.append((heading, name or ""))
    ends = [heading.start for heading, _ in starts[1:]] + [len(text)]
    return [
        Section(name or None, text[heading.start : heading.end], text[heading.end : end])
        for (heading, name), end in zip(starts, ends, strict=True)
    ]


def chunks(body: str, unwrap: Callable[[str], bool] = lambda _: False) -> Iterator[str]:
    """Each line, where a bullet or a field takes the lines indented under it, and a fenced block is one piece.

    `unwrap` picks the fenced blocks whose content is to be cut too.
    """
    fences = scan(body)[1] if "```" in body or "~~~" in body else {}
    position = 0
    while position < len(body):
        end = _line_end(body, position)
        if position in fences:
            if not unwrap(body[position : fences[position]]):
                end = fences[position]
        elif body[end : end + 1] in " \t\r\n" and _OWNS_INDENTED_LINES.match(body, position):
            end = _end_of_indented(body, end, indentation(body[position:end]))
        yield body[position:end]
        position = end


def _line_end(text: str, position: int) -> int:
    return text.find("\n", position) + 1 or len(text)


def _end_of_indented(text: str, end: int, depth: int) -> int:
    position = end
    while position < len(text) and text[position] in " \t\r\n":
        line = text[position : (position := _line_end(text, position))]
        if line.strip():
            if indentation(line) < depth + 2:
                break
            end = position
    return end


def indentation(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(4))


def dedent(lines: list[str]) -> list[str]:
    lines = [line if line[:1] != "\t" else line.replace("\t", "    ", 1) for line in lines]
    depth = min((len(line) - len(line.lstrip(" ")) for line in lines if line.strip()), default=0)
    return [line[depth:] for line in lines]


def indent(text: str, depth: int) -> str:
    return "\n".join(" " * depth + line if line else "" for line in text.split("\n"))


def lines_of(raw: str) -> list[str]:
    return [line.removesuffix("\r") for line in raw.removesuffix("\n").split("\n")]


def is_filler(raw: str) -> bool:
    """Whether this is only layout: blank lines, a rule, or the edge of a fence."""
    return bool(_FILLER.fullmatch(raw.strip()))
