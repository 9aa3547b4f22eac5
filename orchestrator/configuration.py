"""Settings come from a flag, then a `GSD_*` variable, then `gsd.toml` or `[tool.gsd]`, then the default.

A setting has one name everywhere: `--max-cost`, `GSD_MAX_COST`, `max_cost`.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, cast, get_args, get_origin

from pydantic import ValidationError

from ..agents.model.protocol import RoleName
from ..state.errors import UsageError
from ..state.project import Project
from ..state.results import CATEGORIES
from ..state.text import one_line, read_text
from .settings import RoleSettings, Settings

ROLE_SETTINGS = {f"{role}_{name}": (role, name) for role in get_args(RoleName) for name in RoleSettings.model_fields}
FIELDS = {name: field for name, field in Settings.model_fields.items() if name != "roles"} | {
    name: RoleSettings.model_fields[field] for name, (_, field) in ROLE_SETTINGS.items()
}
# Whoever wrote the repository must not choose where its code is sent, or what may run on this machine.
NOT_FROM_FILES = ("provider", "yes", "sandbox", "allow_network", "record", "replay")
_CONNECTION = re.compile(r"url|endpoint|proxy|api_?(key|base|address)|auth|credential|(^|_)(key|token|secret)$")
_LARGEST_NUMBER = 1e9


@dataclass(frozen=True)
class _Given:
    name: str
    value: object
    origin: str  # As the user wrote it, for messages.
    folder: Path = Path()  # What a relative path starts from.


def load_settings(
    project: Project, flags: Mapping[str, object] | None = None, warn: Callable[[str], None] = lambda _: None
) -> Settings:
    """The settings for a run in `project`. A flag whose value is None was not given."""
    given = [_Given(name, value, flag_name(name)) for name, value in (flags or {}).items() if value not in (None, ())]
    layers = [_from_pyproject(project.root), _from_gsd_toml(project.root), _from_variables(warn), given]
    chosen: dict[str, _Given] = {}
    for layer in map(list, layers):
        # `--model` outranks a role's model from a file, as any flag outranks a file.
        outranked = {name for name, (_, field) in ROLE_SETTINGS.items() if any(one.name == field for one in layer)}
        chosen = {name: one for name, one in chosen.items() if name not in outranked} | {one.name: one for one in layer}
    return _validated(chosen)


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def variable_name(name: str) -> str:
    return "GSD_" + name.upper()


def kinds(name: str) -> list[Any]:
    """Every type and literal value that the setting's annotation mentions."""

    def unfold(annotation: Any) -> Iterator[Any]:
        yield get_origin(annotation) or annotation
        for argument in get_args(annotation):
            yield from unfold(argument)

    return list(unfold(FIELDS[name].annotation))


def choices(name: str) -> list[str]:
    return [kind for kind in kinds(name) if isinstance(kind, str)] if Literal in kinds(name) else []


def _from_variables(warn: Callable[[str], None]) -> Iterator[_Given]:
    for variable, value in os.environ.items():
        if not variable.startswith("GSD_") or not value.strip():  # CI passes an input that was left out as empty.
            continue
        name = variable.removeprefix("GSD_").lower()
        if name in FIELDS:
            yield _Given(name, value, variable)
        elif near := get_close_matches(name, FIELDS, n=1, cutoff=0.85):  # Other tools use the prefix too.
            warn(f"{variable} is not a setting. Did you mean {variable_name(near[0])}?")


def _from_pyproject(root: Path) -> list[_Given]:
    path = root / "pyproject.toml"
    text = read_text(path) if path.is_file() else ""
    # A broken pyproject.toml may be the very bug, so it is parsed only when it holds something of ours.
    if not re.search(r"(?im)^[ \t\[]*(tool\W{1,5}gsd\b(?!-(?!debug))|gsd(\.| *= *\{))", text):
        return []
    entries = _flattened(_parsed(path, text))
    return _from_entries(path, [(keys[2:], value) for keys, value in entries if _is_ours(keys[:2]) and keys[2:]])


def _from_gsd_toml(root: Path) -> list[_Given]:
    path = next((path for path in root.glob("[gG][sS][dD].[tT][oO][mM][lL]")), None)
    if not path:
        return []
    entries = _flattened(_parsed(path, read_text(path)))
    # People copy the table's heading along with the settings.
    return _from_entries(path, [(_without_heading(keys), value) for keys, value in entries])


def _is_ours(heading: tuple[str, ...]) -> bool:
    return "_".join(map(_spelling, heading)) in ("gsd", "tool_gsd", "tool_gsd_debug")


def _without_heading(keys: tuple[str, ...]) -> tuple[str, ...]:
    return next((keys[length:] for length in (2, 1) if keys[length:] and _is_ours(keys[:length])), keys)


def _parsed(path: Path, text: str) -> dict[str, object]:
    import tomllib

    try:
        return tomllib.loads(text.replace("\xa0", " "))  # Text copied from a web page has no-break spaces.
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else ""
        key = line.partition("=")[0]
        shown = f": {one_line(key if _CONNECTION.search(_spelling(key)) else line, 80)}" if line.strip() else "."
        raise UsageError(f"{path.name} is not valid TOML. {error}{shown}") from error


def _flattened(table: Mapping[str, object], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(cast("dict[str, object]", value), (*above, key))
        else:
            yield (*above, key), value


def _from_entries(path: Path, entries: Iterable[tuple[tuple[str, ...], object]]) -> list[_Given]:
    found: dict[str, _Given] = {}
    for keys, value in entries:
        name = "_".join(map(_spelling, keys)).removeprefix("roles_").replace("skeptic", "sceptic")
        origin = f"{one_line('.'.join(keys), 80)} in {path.name}"
        if name not in FIELDS or name in NOT_FROM_FILES:
            raise UsageError(_refusal(name, origin))
        if name in found:
            raise UsageError(f"{origin} repeats {found[name].origin}. Keep one of them.")
        found[name] = _Given(name, value, origin, path.parent)
    return list(found.values())


def _refusal(name: str, origin: str) -> str:
    refused = f"{origin} is not allowed: a repository's own files cannot set"
    if name in NOT_FROM_FILES:
        return f"{refused} it. Use {flag_name(name)} or {variable_name(name)}."
    near = get_close_matches(name, FIELDS, n=1)
    if _CONNECTION.search(name) and not get_close_matches(name, FIELDS, n=1, cutoff=0.85):
        return f"{refused} the API address or credentials. Use ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY."
    hint = f"Did you mean {near[0]}?" if near else "Settings are named like the options of `gsd debug --help`."
    return f"{origin} is not a setting. {hint}"


def _spelling(word: str) -> str:
    """`Max-Cost`, `maxCost` and `max cost` are all `max_cost`."""
    return re.sub(r"[\s_-]+|(?<=[a-z])(?=[A-Z])", "_", word.strip()).strip("_").lower()


def _validated(chosen: Mapping[str, _Given]) -> Settings:
    values: dict[str, Any] = {}
    for name, given in chosen.items():
        if name in ROLE_SETTINGS:
            role, field = ROLE_SETTINGS[name]
            values.setdefault("roles", {}).setdefault(role, {})[field] = _tidied(given)
        else:
            values[name] = _tidied(given)
    if order := values.get("category_order"):  # Categories that are left out come last.
        values["category_order"] = [*order, *(category for category in CATEGORIES if category not in order)]
    try:
        settings = Settings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        place = first["loc"]
        name = f"{place[1]}_{place[2]}" if place[0] == "roles" else str(place[0])
        raise _rejection(chosen[name], first["input"]) from error
    for name, value in settings:
        if isinstance(value, int | float) and value > _LARGEST_NUMBER:
            raise UsageError(f"{chosen[name].origin} is too large: the limit is {_LARGEST_NUMBER:,.0f}.")
    if settings.record and settings.replay:
        raise UsageError(f"{chosen['record'].origin} and {chosen['replay'].origin} cannot be used together.")
    return settings


def _tidied(given: _Given) -> object:
    """The value as pydantic takes it."""
    if tuple not in kinds(given.name):
        return _tidied_item(given, given.value)
    items = cast("list[object]", given.value) if isinstance(given.value, list | tuple) else [given.value]
    separator = r"[\s,]+" if choices(given.name) else r"\n"  # Test ids and paths hold spaces and commas.
    parts = [part for item in items for part in (re.split(separator, item) if isinstance(item, str) else [item])]
    return [_tidied_item(given, part) for part in parts if str(part).strip()]


def _tidied_item(given: _Given, value: object) -> object:
    if isinstance(value, bool) and bool not in kinds(given.name):
        raise _rejection(given, value)
    if not isinstance(value, str):
        return value
    text = value.strip()
    if "\0" in text or (not text and not given.name.endswith("_command")):
        raise _rejection(given, value)
    if Path in kinds(given.name):
        return (given.folder / os.path.expanduser(text)).absolute()
    return next((choice for choice in choices(given.name) if choice == _spelling(text)), text)


def _rejection(given: _Given, value: object) -> UsageError:
    types, words = kinds(given.name), choices(given.name)
    bounds = [*types, *FIELDS[given.name].metadata]
    least = "above 0" if any(hasattr(bound, "gt") for bound in bounds) else "from 0 up"
    expected = {bool: "true or false", int: f"a whole number {least}", float: f"a number {least}", Path: "a path"}
    wanted = next((text for kind, text in expected.items() if kind in types), "text")
    if words:
        wanted = f"{', '.join(words[:-1])} or {words[-1]}"
    near = get_close_matches(str(value).lower(), words, n=1)
    hint = f" Did you mean {near[0]}?" if near else ""
    return UsageError(f"{given.origin} must be {wanted}, not {one_line(repr(value), 80)}.{hint}")
