"""The options for how a run talks to its user and gives its result."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from ...state.errors import UsageError
from .options import Callback, Option
from .terminal.output import json_option


@dataclass(frozen=True)
class Presentation:
    as_json: bool = False
    no_input: bool = False
    report: Path | None = None
    sarif: Path | None = None


def writable(flag: str, path: Path) -> Path:
    """Found out now, and not after the run has been paid for."""
    path = Path(os.path.expanduser(path)).absolute()
    nearest = next(place for place in (path, *path.parents) if os.path.exists(place))
    if path.is_dir() or not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise UsageError(f"{flag} cannot be written to {path}.")
    if path.suffix == ".md" and "/.planning/debug/" in path.resolve().as_posix():
        raise UsageError(f"{flag} cannot be written to {path}: that folder holds the sessions.")
    return path


def _writable(_context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    return path and writable(option.opts[0], path)


def report_options(command: Callback) -> Callback:
    """Add `--report` and `--sarif`."""
    for flag, meaning in (
        ("--sarif", "Write the root cause and the suspects as SARIF."),
        ("--report", "Write a markdown report, or one self-contained page if the name ends in .html."),
    ):
        path = click.Path(path_type=Path, readable=False)
        command = click.option(flag, cls=Option, metavar="FILE", type=path, callback=_writable, help=meaning)(command)
    return command


def with_presentation(command: Callback) -> Callback:
    """Add `--json`, `--no-input`, `--report` and `--sarif`. The command gets `presentation` in their place."""

    @functools.wraps(command)
    def wrapper(*, as_json: bool, no_input: bool, report: Path | None, sarif: Path | None, **values: Any) -> Any:
        return command(presentation=Presentation(as_json, no_input, report, sarif), **values)

    meaning = "Never prompt. The default when standard input is not a terminal."
    no_input = click.option("--no-input", cls=Option, is_flag=True, envvar="GSD_NO_INPUT", help=meaning)
    return no_input(json_option(report_options(wrapper)))
