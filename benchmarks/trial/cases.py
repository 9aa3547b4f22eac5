"""The trial's bugs, and what both programs are told of each."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks import bugs

from .served import App, ServedBug, served_bugs


@dataclass(frozen=True)
class Case:
    name: str
    kind: str  # "library", or the kind of a run-time bug.
    planted: bool
    symptom: str
    faulty: list[str]
    lay_out: Callable[[Path], str]  # Gives the test command, if there is one.
    judge: Callable[[Path], bugs.Judgement]
    app: App | None = None


def trial_names() -> list[str]:
    """None of these had served to tune the prompts when it was run."""
    return tomllib.loads(Path(__file__).with_name("trial.toml").read_text(encoding="utf-8"))["bugs"]


def find_case(name: str) -> Case:
    return _served(served_bugs()[name]) if name in served_bugs() else _library(bugs.find_bug(name))


def _library(bug: bugs.Bug) -> Case:
    lay_out = partial(bugs.checkout, replace(bug, repro="", works=""), withhold_tests=True)
    return Case(bug.name, "library", False, bug.symptom, bug.faulty, lay_out, partial(bugs.judge, bug))


def _served(bug: ServedBug) -> Case:
    def lay_out(folder: Path) -> str:
        bug.lay_out(folder)
        return bug.app.test_command

    return Case(bug.name, bug.kind, bool(bug.planted), bug.symptom, bug.faulty, lay_out, bug.judge, bug.app)
