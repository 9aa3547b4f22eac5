"""The items of a list section: a headline, then a labelled line for whatever the headline cannot say exactly."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..text import printable
from .codecs import TEXT, Codec
from .outline import chunks, dedent, indent, lines_of
from .placeholders import is_placeholder
from .spelling import key_of, plain_key, read_field, unescape, write_field

Item = dict[str, Any]
BULLET = re.compile(r"[ \t]*+(?:[-*+]|\d{1,9}[.)])(?:[ \t\xa0]++|$)", re.MULTILINE)


class Entries(Protocol):
    """How the items of one list are cut from their section, read and written."""

    def cut(self, body: str) -> Iterator[str]: ...

    def read(self, raw: str) -> Item | None: ...

    def write(self, item: Item, number: int, replacing: str) -> str: ...

    def remarks(self, raw: str) -> str:
        """What people added to an entry."""
        ...


@dataclass(frozen=True)
class Detail:
    label: str
    name: str
    codec: Codec = TEXT
    default: Any = ""  # A list means that the label is repeated for each value.


@dataclass(frozen=True)
class Bullets:
    write_headline: Callable[[Item], str]
    read_headline: Callable[[str], Item]  # Raises ValueError if the line is no such entry.
    details: list[Detail] = field(default_factory=list[Detail])
    numbered: bool = False

    def cut(self, body: str) -> Iterator[str]:
        return chunks(body)

    def read(self, raw: str) -> Item | None:
        if not BULLET.match(raw):
            return None
        headline, stated, _ = self._parts(raw)
        if not stated and is_placeholder(headline):
            return None
        try:
            return self._implied(headline) | stated
        except ValueError:
            return None

    def write(self, item: Item, number: int, replacing: str) -> str:
        marker = f"{number}. " if self.numbered else "- "
        headline = self.write_headline(item).strip()
        implied = self._implied(headline)
        stated = [detail for detail in self.details if item[detail.name] != implied[detail.name]]
        if not stated and is_placeholder(headline):  # Alone, the headline would be read as no entry.
            stated = self.details[:1]
        lines = "".join(write_details(item, stated, "- {}:", yaml=False))
        return f"{marker}{headline}\n{indent(lines + self.remarks(replacing), len(marker))}"

    def remarks(self, raw: str) -> str:
        return self._parts(raw)[2] if raw else ""

    def _implied(self, headline: str) -> Item:
        parts = self.read_headline(printable(headline).replace("\xa0", " "))  # As pasted from a terminal or a page.
        read = {name: unescape(part) if isinstance(part, str) else part for name, part in parts.items()}
        return {detail.name: detail.default for detail in self.details} | read

    def _parts(self, raw: str) -> tuple[str, Item, str]:
        """An entry's headline, the values that its labelled lines state, and people's remarks."""
        first, *rest = lines_of(BULLET.sub("", raw, count=1))
        wrapped = next(
            (at for at, line in enumerate(rest) if not line.strip() or re.match(r"\s*(?:[-*+] |```|<)", line)),
            len(rest),
        )
        headline = " ".join(line.strip() for line in [first, *rest[:wrapped]])
        below = "".join(f"{line}\n" for line in dedent(rest[wrapped:]))
        stated, others = read_details(list(chunks(below)), self.details, yaml=False)
        remarks = "".join(others)
        return headline, stated, remarks if remarks.strip() else ""


def read_details(pieces: list[str], details: list[Detail], *, yaml: bool) -> tuple[Item, list[str]]:
    """The values that `pieces` state, and the pieces that state none."""
    labelled = {plain_key(detail.label): detail for detail in details}
    stated: Item = {}
    others: list[str] = []
    for piece in pieces:
        if detail := labelled.get(key_of(piece) or ""):
            with suppress(ValueError):
                value = detail.codec.read(read_field(piece, yaml=yaml) or "")
                if isinstance(detail.default, list):
                    stated.setdefault(detail.name, []).append(value)
                    continue
                if detail.name not in stated:
                    stated[detail.name] = value
                    continue
        others.append(piece)
    return stated, others


def write_details(item: Item, details: list[Detail], label: str, *, yaml: bool) -> Iterator[str]:
    for detail in details:
        values: list[Any] = item[detail.name] if isinstance(detail.default, list) else [item[detail.name]]
        for value in values:
            yield write_field(label.format(detail.label), detail.codec.write(value) or None, yaml=yaml)
