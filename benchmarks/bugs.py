"""Real bugs from PyPI and npm: lay one out as a repository, and judge a fix by the real fix's tests.

    python -m benchmarks.bugs list
    python -m benchmarks.bugs checkout NAME DIR [--withhold-tests]
    python -m benchmarks.bugs judge NAME DIR

Releases are downloaded when first needed, into GSD_BUGS_CACHE (default /var/tmp/gsd-debug-bugs).
"""

import functools
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click

from gsd_debug.lab.suites.suite import run_suite
from gsd_debug.lab.workspace.workspace import open_workspace
from gsd_debug.state.project import Project
from gsd_debug.state.results import SuiteRun

from .releases import CACHE, Registry, interpreter, node_modules, release

CORPORA = {"small": "bugs.toml", "large": "bugs_large.toml", "npm": "bugs_npm.toml"}
PYTEST_OPTIONS = ["-o", "addopts=", "-o", "pythonpath=src"]
SUITE_SECONDS = 600
RETRIES = 2  # Some of these suites have flaky tests, which no fix should be blamed for.


@dataclass(frozen=True)
class Setup:
    """What all of a project's bugs share."""

    registry: Registry = "pypi"
    environment: str = "testing"  # Which of the Python environments.
    packages: str = ""  # What goes into node_modules.
    test_script: str = ""  # For package.json: the runner alone, with no linter or coverage tool.
    removed: list[str] = field(default_factory=list[str])  # Patterns. Build output, which a repository does not hold.
    added: dict[str, str] = field(default_factory=dict[str, str])  # Configuration, which a release does not hold.
    script_suffix: str = ".py"
    script_start: str = ""  # The imports of every repro script.


@dataclass(frozen=True)
class Bug:
    name: str
    project: str
    buggy: str
    fixed: str
    test_paths: list[str]
    failing: list[str]
    faulty: list[str]  # As `file::function`.
    symptom: str
    half: str  # "tuning" or "reporting"
    repro: str = ""  # A script that fails while the bug is there.
    works: str = ""  # A like script that passes all the same.
    corpus: str = "small"
    setup: Setup = field(default_factory=Setup)

    def release(self, version: str) -> Path:
        return release(self.project, version, self.setup.registry)


@dataclass(frozen=True)
class Judgement:
    still_failing: list[str]
    broken: list[str]

    @property
    def fixed(self) -> bool:
        return not self.still_failing and not self.broken


@functools.cache
def all_bugs(corpus: str = "small") -> list[Bug]:
    manifest = tomllib.loads(Path(__file__).with_name(CORPORA[corpus]).read_text(encoding="utf-8"))
    setups = manifest.get("setup", {})
    return [
        Bug(
            **entry,
            half="reporting" if entry["project"] in manifest["reporting"] else "tuning",
            corpus=corpus,
            setup=Setup(**setups.get(entry["project"], {})),
        )
        for entry in manifest["bug"]
    ]


def find_bug(name: str) -> Bug:
    for corpus in CORPORA:
        for bug in all_bugs(corpus):
            if bug.name == name:
                return bug
    raise click.UsageError(f"There is no bug named {name}. `python -m benchmarks.bugs list` shows them.")


def checkout(bug: Bug, folder: Path, *, withhold_tests: bool = False, version: str | None = None) -> str:
    """Make `folder` a one-commit repository with the bug in it. Returns its test command, also set in gsd.toml.

    With the tests withheld, it holds the bug's repro scripts instead. `version` lays out another release.
    """
    if folder.exists() and any(folder.iterdir()):
        raise click.UsageError(f"{folder} is not empty.")
    shutil.copytree(bug.release(version or bug.buggy), folder, dirs_exist_ok=True)
    if not withhold_tests:
        lay_fixed_tests(bug, folder)
    _apply_setup(bug, folder)
    command = _test_command(bug, folder)
    (folder / "gsd.toml").write_text(f"test_command = {json.dumps(command)}\n")
    commit(folder, f"{bug.project} {version or bug.buggy}")
    for kind, script in {"repro": bug.repro, "repro_works": bug.works}.items():
        if script and withhold_tests:
            (folder / f"{kind}{bug.setup.script_suffix}").write_text(f"{bug.setup.script_start}{script.strip()}\n")
    return command


def repro_commands(bug: Bug) -> tuple[str | None, str | None]:
    """The command that shows the bug and a like one that works, in a checkout with the tests withheld."""
    suffix = bug.setup.script_suffix
    if suffix == ".py":
        program = f"PYTHONPATH=src {shlex.quote(str(interpreter(bug.setup.environment)))}"
    else:
        program = "node_modules/.bin/tsx" if suffix.endswith("ts") else "node"
    return (f"{program} repro{suffix}" if bug.repro else None, f"{program} repro_works{suffix}" if bug.works else None)


def judge(bug: Bug, folder: Path) -> Judgement:
    """This bug's tests must pass, and so must every test that passes both before and after the real fix."""
    steady = CACHE / "passing" / f"{bug.project}-{bug.buggy}.json"
    if not steady.exists():
        before, after = (passing_tests(bug, bug.release(version)) for version in (bug.buggy, bug.fixed))
        if not before & after:
            raise click.ClickException(f"No test of {bug.name} passes in both releases, so no fix can be judged.")
        steady.parent.mkdir(exist_ok=True)
        steady.write_text(json.dumps(sorted(before & after)))
    passing = passing_tests(bug, folder)
    broken = set(json.loads(steady.read_text())) - passing
    for _ in range(RETRIES):
        broken = broken and broken - passing_tests(bug, folder)
    return Judgement(sorted(set(bug.failing) - passing), sorted(broken))


def passing_tests(bug: Bug, tree: Path) -> set[str]:
    """Which of the fixed release's tests pass on a copy of `tree`."""
    with tempfile.TemporaryDirectory(prefix="gsd-judge-") as scratch:
        copy = Path(scratch, "tree")
        left_out = shutil.ignore_patterns(".git", ".debug", ".planning", "__pycache__", "node_modules")
        shutil.copytree(tree, copy, ignore=left_out)
        lay_fixed_tests(bug, copy)
        if bug.setup.registry == "npm":
            _apply_setup(bug, copy)
            commit(copy, "Judge")
            return {each.id for each in run_tests(copy, _test_command(bug, copy)).results if each.outcome == "passed"}
        command = pytest_command(bug.test_paths, bug.setup.environment)
        command += ["-rp", "--tb=no", "--color=no", "--continue-on-collection-errors"]
        command += ["-m", "not stress"]  # These take hours. Their project leaves them out through `addopts`.
        try:
            output = subprocess.run(command, cwd=copy, capture_output=True, text=True, timeout=SUITE_SECONDS).stdout
        except subprocess.TimeoutExpired:
            return set()
    return {line.removeprefix("PASSED ") for line in output.split("\n") if line.startswith("PASSED ")}


def run_tests(root: Path, command: str, only: Sequence[str] = ()) -> SuiteRun:
    with open_workspace(Project.find(root), sandbox="off") as workspace, workspace.view() as view:
        return run_suite(view, command, timeout=SUITE_SECONDS, only=only)


def lay_fixed_tests(bug: Bug, folder: Path) -> None:
    for path in bug.test_paths:
        source = bug.release(bug.fixed) / path
        if source.is_dir():
            shutil.rmtree(folder / path, ignore_errors=True)
            shutil.copytree(source, folder / path)
        else:
            shutil.copy(source, folder / path)


def pytest_command(paths: list[str], environment: str = "testing") -> list[str]:
    return [str(interpreter(environment)), "-m", "pytest", *PYTEST_OPTIONS, *paths]


def _test_command(bug: Bug, folder: Path) -> str:
    if bug.setup.registry == "npm":
        return "npm test"
    paths = [path for path in bug.test_paths if (folder / path).exists()]
    return shlex.join(pytest_command(paths, bug.setup.environment))


def _apply_setup(bug: Bug, folder: Path) -> None:
    setup = bug.setup
    for path in [path for pattern in setup.removed for path in folder.glob(pattern)]:
        (shutil.rmtree if path.is_dir() else Path.unlink)(path)
    for name, text in setup.added.items():
        (folder / name).write_text(text)
    if setup.registry == "npm":
        package = json.loads((folder / "package.json").read_text(encoding="utf-8"))
        (folder / "package.json").write_text(json.dumps(package | {"scripts": {"test": setup.test_script}}, indent=2))
        (folder / ".npmrc").write_text("update-notifier=false\n")
        (folder / "node_modules").symlink_to(node_modules(bug.project, setup.packages))


def commit(folder: Path, message: str, ignored: Sequence[str] = ()) -> None:
    (folder / ".gitignore").write_text("\n".join(["__pycache__/", ".pytest_cache/", "node_modules", *ignored, ""]))
    for arguments in (
        ["init", "-q", "-b", "main"],
        ["config", "user.name", "Benchmark"],
        ["config", "user.email", "benchmark@example.invalid"],
        ["add", "-A"],
        ["-c", "commit.gpgsign=false", "commit", "-q", "-m", message],
    ):
        subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command("list")
def list_command() -> None:
    """Each bug's name, corpus, half and symptom."""
    for corpus in CORPORA:
        for bug in all_bugs(corpus):
            click.echo(f"{bug.name:34} {corpus:6} {bug.half:10} {bug.symptom}")


@main.command("checkout")
@click.argument("name")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--withhold-tests", is_flag=True, help="Keep the buggy release's own tests, which miss the bug.")
def checkout_command(name: str, folder: Path, withhold_tests: bool) -> None:
    """Lay a bug out as a git repository."""
    bug = find_bug(name)
    click.echo(f"Test command: {checkout(bug, folder, withhold_tests=withhold_tests)}\nSymptom: {bug.symptom}")
    for test in [] if withhold_tests else bug.failing:
        click.echo(f"Failing: {test}")
    for label, command in zip(("Repro", "Works"), repro_commands(bug), strict=True):
        if command and withhold_tests:
            click.echo(f"{label} command: {command}")


@main.command("judge")
@click.argument("name")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def judge_command(name: str, folder: Path) -> None:
    """Exit with 0 if the tree is fixed, by the real fix's tests."""
    judgement = judge(find_bug(name), folder)
    for label, tests in (("Still failing", judgement.still_failing), ("Broken", judgement.broken)):
        for test in tests:
            click.echo(f"{label}: {test}")
    click.echo("Fixed." if judgement.fixed else "Not fixed.")
    sys.exit(not judgement.fixed)


if __name__ == "__main__":
    main()
