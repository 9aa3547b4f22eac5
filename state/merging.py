"""Joins what a person saved with what the run changed since they opened the file."""

from collections.abc import Callable
from typing import Any, cast


def merge(base: Any, ours: Any, theirs: Any) -> Any:
    """A three-way merge of dumped values. Where both sides changed one value, the person's wins."""
    if theirs == base or theirs == ours:
        return ours
    if ours == base:
        return theirs
    if all(isinstance(side, dict) for side in (base, ours, theirs)):
        merged = {key: merge(base.get(key), ours.get(key), theirs.get(key)) for key in ours | theirs}
        return {key: value for key, value in merged.items() if value is not None or key in ours.keys() & theirs.keys()}
    if all(isinstance(side, list) for side in (base, ours, theirs)):
        return _merge_lists(base, ours, theirs)
    return theirs


def _merge_lists(base: list[Any], ours: list[Any], theirs: list[Any]) -> list[Any]:
    if len(ours) < len(base):
        return [item for item in theirs if item in ours or item not in base] + _absent(ours, base + theirs)
    # The run changes an item where it stands, and adds at the end.
    changes = [(old, new) for old, new in zip(base, ours, strict=False) if old != new]
    merged = [next((new for old, new in changes if old == item), item) for item in theirs]
    return merged + _absent(ours[len(base) :], merged[len(base) :])


def _absent(items: list[Any], among: list[Any]) -> list[Any]:
    return [item for item in items if item not in among]


def changes_redacted(old: Any, new: Any, redact: Callable[[str], str]) -> Any:
    """`new`, with `redact` applied to the strings that `old` lacks. What is already in the file is not ours to alter."""
    if new == old:
        return new
    if isinstance(new, str):
        return redact(new)
    if isinstance(new, dict):
        before = cast(dict[str, Any], old or {})
        return {
            key: changes_redacted(before.get(key), value, redact) for key, value in cast(dict[str, Any], new).items()
        }
    if isinstance(new, list):
        items, earlier = cast(list[Any], new), cast(list[Any], old or [])
        return [
            changes_redacted(earlier[at] if at < len(earlier) else None, item, redact) for at, item in enumerate(items)
        ]
    return new
