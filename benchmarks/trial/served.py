"""Bugs in served apps: lay one out as a repository, and judge a fix by hidden tests that talk to the app.

    python -m benchmarks.trial.served checkout NAME DIR
    python -m benchmarks.trial.served verify [NAME...]

Each folder in apps/ has an `app.toml` with the fields of `App` and a `[[bug]]` for each `ServedBug`. Its `added/` is
copied over the release. Its `hidden.py` has a test for each bug, named after it, and `works`, which must always pass.
"""

import functools
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import tomllib
import traceback
from dataclasses import dataclass, field
from pathlib import Path

import click

from benchmarks.bugs import Judgement, commit
from benchmarks.releases import Registry, interpreter, node_modules, release

from .running_app import RunningApp

APPS = Path(__file__).with_name("apps")
IGNORED = (".venv", "/var/")  # Every app keeps its data in var/.


@dataclass(frozen=True)
class App:
    name: str
    project: str
    registry: Registry
    packages: str  # Its pinned dependencies, which go into .venv or node_modules.
    serve: str  # Listens on $PORT.
    reset: str  # Makes the data anew.
    about: str  # What its developer knows: the accounts, and where things are.
    test_command: str = ""
    removed: list[str] = field(default_factory=list[str])  # Patterns. What a repository would not hold.


@dataclass(frozen=True)
class ServedBug:
    app: App
    name: str
    kind: str
    buggy: str
    symptom: str
    faulty: list[str]  # As `file::function`.
    cause: str  # For whoever reads the results. No program is shown it.
    fixed: str = ""  # The release that mends a real bug.
    planted: list[dict[str, str]] = field(default_factory=list[dict[str, str]])  # Or edits, as path, old and new.

    def lay_out(self, folder: Path, *, mended: bool = False) -> None:
        """Make `folder` a one-commit repository with its packages and its data."""
        app = self.app
        shutil.copytree(release(app.project, (mended and self.fixed) or self.buggy, app.registry), folder)
        for path in [path for pattern in app.removed for path in folder.glob(pattern)]:
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)
        shutil.copytree(APPS / app.name / "added", folder, dirs_exist_ok=True)
        for edit in [] if mended else self.planted:
            before, after = (folder / edit["path"]).read_text(encoding="utf-8").split(edit["old"])
            (folder / edit["path"]).write_text(before + edit["new"] + after, encoding="utf-8")
        if app.registry == "npm":
            (folder / "node_modules").symlink_to(node_modules(f"apps/{app.name}", app.packages))
        else:
            (folder / ".venv").symlink_to(interpreter(f"apps/{app.name}", app.packages).parents[1])
        commit(folder, app.project, IGNORED)
        _reset(app, folder)

    def judge(self, folder: Path) -> Judgement:
        """Each test gets a copy of `folder` with fresh data, so a fix must be in the code."""
        tests = runpy.run_path(str(APPS / self.app.name / "hidden.py"))

        def failures(name: str) -> list[str]:
            with tempfile.TemporaryDirectory(prefix="gsd-judge-") as scratch:
                copy = Path(scratch, "tree")
                shutil.copytree(folder, copy, symlinks=True, ignore=shutil.ignore_patterns(".git", ".debug"))
                try:
                    _reset(self.app, copy)
                    with RunningApp(self.app.serve, copy) as app:
                        tests[name](app)
                except Exception:
                    return [f"{name}: {traceback.format_exc(limit=-1)}"]
            return []

        return Judgement(failures(self.name.removeprefix(f"{self.app.name}-").replace("-", "_")), failures("works"))


def _reset(app: App, folder: Path) -> None:
    variables = {"PATH": os.environ["PATH"], "HOME": str(folder / "var"), "LANG": "C.UTF-8"}
    done = subprocess.run(app.reset, shell=True, cwd=folder, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise click.ClickException(f"{app.reset} failed:\n{done.stdout}{done.stderr}")


@functools.cache
def served_bugs() -> dict[str, ServedBug]:
    bugs: dict[str, ServedBug] = {}
    for file in sorted(APPS.glob("*/app.toml")):
        manifest = tomllib.loads(file.read_text(encoding="utf-8"))
        entries = manifest.pop("bug")
        app = App(name=file.parent.name, **manifest)
        bugs |= {entry["name"]: ServedBug(app, **entry) for entry in entries}
    return bugs


def problems(bug: ServedBug, scratch: Path) -> list[str]:
    bug.lay_out(scratch / "buggy")
    bug.lay_out(scratch / "mended", mended=True)
    buggy, mended = bug.judge(scratch / "buggy"), bug.judge(scratch / "mended")
    click.echo("".join(f"With the bug, {failure}" for failure in buggy.still_failing), nl=False)
    found = [f"with the bug, {failure}" for failure in buggy.broken]
    found += [f"mended, {failure}" for failure in (*mended.still_failing, *mended.broken)]
    return found if buggy.still_failing else [*found, "its test passes with the bug"]


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("name")
@click.argument("folder", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
def checkout(name: str, folder: Path) -> None:
    """Lay a bug out as a git repository."""
    bug = served_bugs()[name]
    bug.lay_out(folder)
    click.echo(f"Serve: {bug.app.serve}\nSymptom: {bug.symptom}")


@main.command()
@click.argument("names", nargs=-1)
def verify(names: tuple[str, ...]) -> None:
    """See each bug's hidden test fail with it and pass without it."""
    wrong = 0
    for name in names or served_bugs():
        with tempfile.TemporaryDirectory(prefix="gsd-verify-") as scratch:
            found = problems(served_bugs()[name], Path(scratch))
        click.echo(f"{name:36} {'; '.join(found) or 'verified'}")
        wrong += bool(found)
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
