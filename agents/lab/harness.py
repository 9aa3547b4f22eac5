"""Which of a project's files are the check, and not the code that it checks."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_TEST_FOLDERS = frozenset(
    {"test", "tests", "__tests__", "testdata", "test_data", "test-data", "__fixtures__", "__mocks__", "__snapshots__"}
)
_TEST_NAME = re.compile(
    r"""
      test_.*\.\w+ | tests?\.\w+ | .*_(tests?|spec)\.\w+ | conftest\.py
    | .*[.-](test|spec|cy)\.[cm]?[jt]sx? | test-.*\.[cm]?[jt]sx?
    | (Test[A-Z]\w* | \w*(Tests?|TestCase))\.(java|kt|scala|groovy|cs|fs|vb|php|swift)
    | .*\.(snap|snapshot|ambr|golden|bats|t)
    """,
    re.VERBOSE,
)
_RUNNER_CONFIGURATION = re.compile(
    r"""
      \.?pytest\.(ini|toml) | tox\.(ini|toml) | noxfile\.py | \.coveragerc | (site|user)customize\.py | .*\.pth
    | (jest|vitest|playwright)\.(config|setup|workspace)\..* | setupTests\..* | \.mocharc\..* | bunfig\.toml
    | pnpm-workspace\.yaml | nextest\.toml | junit-platform\.properties | testng\.xml | maven\.config
    | .*\.runsettings | xunit\.runner\.json | phpunit\.xml(\.dist)? | \.rspec
    """,
    re.VERBOSE,
)
# At the project's root, one of these would be imported in place of the runner.
_RUNNER_MODULE = re.compile(r"(src/)?(pytest|_pytest|unittest|pluggy)(\.py|/__(init|main)__\.py)")
_TASK_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile"),
    "task": ("Taskfile.yml",),
    "tox": ("tox.ini",),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
}
_INTERPRETER = re.compile(r"(python|pypy)[\d.]*|node|tsx|ts-node|bun|deno|(ba|da|z)?sh|ruby|perl|php|run|source|\.")
_SOURCE = re.compile(r".*\.(pyi?|[cm]?[jt]sx?|go|rs|java|kt|cs|fs|c|cc|cpp|h|hpp|rb|php|swift|sql)")
_SHELL_SCRIPT = re.compile(r"[^.]*|.*\.(sh|bash|mk)")


def is_test_file(path: str) -> bool:
    """Whether a project-relative path holds tests, or the fixtures, snapshots and helpers that tests use."""
    *folders, name = path.split("/")
    return (
        _TEST_NAME.fullmatch(name) is not None
        or not _TEST_FOLDERS.isdisjoint(folder.lower() for folder in folders)
        or any(folder.endswith((".Tests", ".Test", ".UnitTests")) for folder in folders)
    )


def is_runner_configuration(path: str) -> bool:
    """Whether the whole file exists to steer a test runner."""
    return bool(_RUNNER_CONFIGURATION.fullmatch(PurePosixPath(path).name) or _RUNNER_MODULE.fullmatch(path))


def command_files(root: Path, command: str) -> set[str]:
    """The scripts and data files that make up a command, followed through Makefiles and shell scripts.

    Source files that are only passed to a compiler or a runner are the code under test, and are left out.
    """
    found: set[str] = set()
    pending = [(command, True)]
    while pending:
        text, direct = pending.pop()
        for path, runs in _mentions(root, text):
            if path in found or not (runs or (direct and not _SOURCE.fullmatch(path))):
                continue
            found.add(path)
            name = PurePosixPath(path).name
            if runs and (_SHELL_SCRIPT.fullmatch(name) or any(name in names for names in _TASK_FILES.values())):
                with (root / path).open(errors="replace") as script:
                    pending.append((_recipes(name, script.read(200_000)), False))
    return found


def _recipes(name: str, text: str) -> str:
    """The commands in a script. Of a package.json, only its test scripts."""
    if name == "package.json":
        return "\n".join(re.findall(r'"(?:pre|post)?test[^"]*"\s*:\s*"((?:[^"\\]|\\.)*)"', text))
    if name in _TASK_FILES["make"]:
        return "\n".join(re.findall(r"^[\w .-]*(?:test|check)[\w .-]*:.*\n((?:\t.*\n?)*)", text, re.MULTILINE))
    return text


def _mentions(root: Path, text: str) -> Iterator[tuple[str, bool]]:
    """Each project file that shell text names, and whether the text runs it."""
    for words in map(_words, re.split(r"&&|\|\||[;|\n]", text)):
        runs = True
        for previous, word in zip(["", *words], words, strict=False):
            program = PurePosixPath(word).name
            tasks = _TASK_FILES.get(program, ())
            module = word.replace(".", "/") + ".py"
            names = [*tasks, module if previous == "-m" else word.rpartition("=")[2]]
            for path in filter(None, (_inside(root, name) for name in names)):
                yield path, runs or path in tasks or previous == "-f"
            if not word.startswith("-") and "=" not in word:
                runs = bool(_INTERPRETER.fullmatch(program)) or word.startswith("$")


def _words(line: str) -> list[str]:
    line = line.strip().lstrip("@")
    try:
        return shlex.split(line, comments=True)
    except ValueError:
        return line.replace('"', " ").replace("'", " ").split()


def _inside(root: Path, name: str) -> str | None:
    try:
        path = (root / name).resolve()
        return path.relative_to(root).as_posix() if path.is_file() else None
    except (OSError, ValueError):  # Too long to be a name, or outside the project.
        return None
