"""A layout says which sections a file has, and which slot each of their fields holds."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from .codecs import TEXT, Codec
from .entries import Entries
from .outline import Heading
from .spelling import plain_key
from .synonyms import spellings


@dataclass(frozen=True)
class Field:
    slot: str
    label: str
    codec: Codec = TEXT
    placeholders: bool = False  # Whether `TBD` or `(none yet)` means that there is no value.


@dataclass(frozen=True)
class Part:
    """A kind of section. It holds fields, a list, or prose; with both fields and prose, whichever is written there."""

    title: str
    fields: tuple[Field, ...] = ()
    listed: tuple[str, Entries] | None = None
    prose: str | None = None
    yaml: bool = False
    permanent: bool = False  # Whether the heading stays when there is nothing under it.
    other_keys: tuple[str, ...] = ()  # Keys that we do not read, but that end the field before them.
    keys: dict[str, Field | None] = field(default_factory=dict[str, Field | None], init=False)

    def __post_init__(self) -> None:
        self.keys.update(dict.fromkeys(self.other_keys))
        self.keys.update({key: each for each in reversed(self.fields) for key in spellings(each.label)})

    @property
    def slots(self) -> list[str]:
        others = (self.listed[0] if self.listed else None, self.prose)
        return [*(each.slot for each in self.fields), *filter(None, others)]


class Layout:
    def __init__(self, *parts: Part) -> None:
        self.parts = {part.title: part for part in parts}
        self.homes = {slot: [part for part in parts if slot in part.slots] for part in parts for slot in part.slots}
        self._titles = {key: part.title for part in reversed(parts[1:]) for key in spellings(part.title)}

    def name_of(self, heading: Heading) -> str | None:
        for key in _heading_keys(heading.title[:200], heading.level):
            if key in self._titles:
                return self._titles[key]
        return None


@lru_cache(maxsize=512)
def _heading_keys(title: str, level: int) -> tuple[str, ...]:
    """`2. Root Cause (confirmed)` also counts as `root cause`. But `### Hypothesis: ...` is an entry in a list."""
    start = re.split(r"[(（/:：—–&]| - | and " if level < 3 else r"[(（/]", title)[0]
    return plain_key(title), plain_key(start).lstrip("0123456789 ")
