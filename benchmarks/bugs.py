"""Real bugs from PyPI: lay one out as a repository, and judge a fix by the real fix's tests.

    python -m benchmarks.bugs list
    python -m benchmarks.bugs checkout NAME DIR [--withhold-tests]
    python -m benchmarks.bugs judge NAME DIR

Releases are downloaded when first needed, into GSD_BUGS_CACHE (default /var/tmp/gsd-debug-bugs).
"""

import functools
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

import click
from filelock import FileLock

CACHE = Path(os.environ.get("GSD_BUGS_CACHE", "/var/tmp/gsd-debug-bugs"))

# Two environments, because build tools depend on some of the very projects that are under test.
PACKAGES = {
    "building": "setuptools==75.8.0 wheel flit_core==3.12.0 hatchling hatch-vcs poetry-core setuptools_scm==8.3.1",
    "testing": "pytest==8.3.5 setuptools==75.8.0 beautifulsoup4==4.12.3 freezegun jsonpointer mock pytz pyyaml "
    "simplejson six",
}
PYTEST_OPTIONS = ["-o", "addopts=", "-o", "pythonpath=src"]
SUITE_SECONDS = 600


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


@dataclass(frozen=True)
class Judgement:
    still_failing: list[str]
    broken: list[str]

    @property
    def fixed(self) -> bool:
        return not self.still_failing and not self.broken


@functools.cache
def all_bugs() -> list[Bug]:
    manifest = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return [
        Bug(**entry, half="reporting" if entry["project"] in manifest["reporting"] else "tuning")
        for entry in manifest["bug"]
    ]


def find_bug(name: str) -> Bug:
    for bug in all_bugs():
        if bug.name == name:
            return bug
    raise click.UsageError(f"There is no bug named {name}. `python -m benchmarks.bugs list` shows them.")


def checkout(bug: Bug, folder: Path, *, withhold_tests: bool = False) -> str:
    """Make `folder` a one-commit repository with the bug in it. Returns its test command, also set in gsd.toml."""
    if folder.exists() and any(folder.iterdir()):
        raise click.UsageError(f"{folder} is not empty.")
    shutil.copytree(release(bug.project, bug.buggy), folder, dirs_exist_ok=True)
    if not withhold_tests:
        lay_fixed_tests(bug, folder)
    command = shlex.join(pytest_command([path for path in bug.test_paths if (folder / path).exists()]))
    (folder / "gsd.toml").write_text(f"test_command = {json.dumps(command)}\n")
    (folder / ".gitignore").write_text("__pycache__/\n.pytest_cache/\n")
    for arguments in (
        ["init", "-q", "-b", "main"],
        ["config", "user.name", "Benchmark"],
        ["config", "user.email", "benchmark@example.invalid"],
        ["add", "-A"],
        ["-c", "commit.gpgsign=false", "commit", "-q", "-m", f"{bug.project} {bug.buggy}"],
    ):
        subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)
    return command


def judge(bug: Bug, folder: Path) -> Judgement:
    """This bug's tests must pass, and so must every test that passes both before and after the real fix."""
    steady = CACHE / "passing" / f"{bug.project}-{bug.buggy}.json"
    if not steady.exists():
        before, after = (passing_tests(bug, release(bug.project, version)) for version in (bug.buggy, bug.fixed))
        steady.parent.mkdir(exist_ok=True)
        steady.write_text(json.dumps(sorted(before & after)))
    passing = passing_tests(bug, folder)
    return Judgement(sorted(set(bug.failing) - passing), sorted(set(json.loads(steady.read_text())) - passing))


def passing_tests(bug: Bug, tree: Path) -> set[str]:
    """Which of the fixed release's tests pass on a copy of `tree`."""
    with tempfile.TemporaryDirectory(prefix="gsd-judge-") as scratch:
        copy = Path(scratch, "tree")
        shutil.copytree(tree, copy, ignore=shutil.ignore_patterns(".git", ".debug", ".planning", "__pycache__"))
        lay_fixed_tests(bug, copy)
        command = [*pytest_command(bug.test_paths), "-rp", "--tb=no", "--color=no", "--continue-on-collection-errors"]
        try:
            output = subprocess.run(command, cwd=copy, capture_output=True, text=True, timeout=SUITE_SECONDS).stdout
        except subprocess.TimeoutExpired:
            return set()
    return {line.removeprefix("PASSED ") for line in output.split("\n") if line.startswith("PASSED ")}


def lay_fixed_tests(bug: Bug, folder: Path) -> None:
    for path in bug.test_paths:
        source = release(bug.project, bug.fixed) / path
        if source.is_dir():
            shutil.rmtree(folder / path, ignore_errors=True)
            shutil.copytree(source, folder / path)
        else:
            shutil.copy(source, folder / path)


def pytest_command(paths: list[str]) -> list[str]:
    return [str(interpreter("testing")), "-m", "pytest", *PYTEST_OPTIONS, *paths]


def release(project: str, version: str) -> Path:
    """The unpacked source release."""
    folder = CACHE / "releases" / f"{project}-{version}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            if not folder.exists():
                options = ["--no-deps", "--no-binary", ":all:", "--no-build-isolation", "--dest", scratch]
                pip(interpreter("building"), "download", *options, f"{project}=={version}")
                shutil.unpack_archive(next(Path(scratch).iterdir()), Path(scratch, "unpacked"), filter="data")
                next(Path(scratch, "unpacked").iterdir()).rename(folder)
    return folder


def interpreter(purpose: str) -> Path:
    folder = CACHE / purpose
    python, ready = folder / "bin" / "python", folder / "ready"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not ready.exists():
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            pip(python, "install", *PACKAGES[purpose].split())
            ready.touch()
    return python


def pip(python: Path, *arguments: str) -> None:
    done = subprocess.run([python, "-m", "pip", "--disable-pip-version-check", *arguments], capture_output=True)
    if done.returncode:
        raise click.ClickException(f"pip {' '.join(arguments)} failed:\n{done.stderr.decode(errors='replace')}")


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command("list")
def list_command() -> None:
    """Each bug's name, half and symptom."""
    for bug in all_bugs():
        click.echo(f"{bug.name:34} {bug.half:10} {bug.symptom}")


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
