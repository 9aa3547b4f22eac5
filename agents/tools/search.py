"""The search tool, which is `git grep` over what a view shows."""

import re
import subprocess
import tempfile
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import groupby, islice
from pathlib import Path
from typing import IO, NamedTuple

from pydantic import BaseModel, Field

from ...lab.workspace.environment import clean_environment
from ...lab.workspace.git import git, split_paths
from ...lab.workspace.view import View
from ...prompts.render import phrase
from ...state.project import Project
from . import paths
from .context import ToolContext
from .files import narrowed
from .tool import Refusal, tool

MOST_MATCHES = 100
MOST_SECONDS = 30
_LONGEST_READ = 1 << 16
_PATHS_AT_ONCE = 1000
_BASE64_LINE = re.compile(r"\W{0,40}[A-Za-z0-9+/=]{16,}(\\n)?\W{0,8}")
_OWN_FOLDERS = (".planning/debug/", ".debug/")
_WITHOUT_DEPENDENCIES = [f":(exclude,glob)**/{name}/**" for name in ("node_modules", ".venv", "venv", "__pycache__")]


class Search(BaseModel):
    pattern: str = Field(min_length=1)
    path: str | None = None


class Match(NamedTuple):
    path: str
    line: int
    text: str


@tool(Search)
def search(context: ToolContext, given: Search) -> str:
    scope = paths.inside(context.workspace.project, given.path or ".")
    with context.view() as view, closing(_matches(context, view, given.pattern, scope)) as matches:
        found = list(islice(matches, MOST_MATCHES + 1))
        lines: list[str] = []
        for path, in_file in groupby(found[:MOST_MATCHES], key=lambda match: match.path):
            lines += [path, *(f"{match.line}:{_redacted(context, view, match).lstrip()}" for match in in_file)]
    return phrase("results.matches", lines=lines, more=len(found) > MOST_MATCHES)


def _matches(context: ToolContext, view: View, pattern: str, scope: str) -> Generator[Match]:
    differences = view.differences()
    project = context.workspace.project
    area, place = paths.from_the_top(project, scope)
    for match in _on_disk(area, pattern, place):
        skipped = match.path.startswith(_OWN_FOLDERS) or "__pycache__/" in match.path
        match = match._replace(path=project.relative(area.root / match.path))
        if not skipped and match.path not in differences:
            yield match
    changed = [path for path in differences if paths.selects(scope, path) and "__pycache__/" not in path]
    for path in changed[:MOST_MATCHES]:
        if located := view.locate(path):
            only = ["--", f":(literal){located.name}"]
            yield from (match._replace(path=path) for match in _grep(located.parent, pattern, only))


def _on_disk(project: Project, pattern: str, scope: str) -> Iterator[Match]:
    """Ignored files count if git tracks them, or if a place is asked for by name and nothing else there matches."""
    place = _pathspecs(project, scope)
    dependencies = [] if project.git_dir else _WITHOUT_DEPENDENCIES
    found = False
    for match in _grep(project.root, pattern, ["--exclude-standard", "--", *place, *dependencies]):
        found = True
        yield match
    if scope != "." and not found:
        yield from _grep(project.root, pattern, ["--", *place])
    elif project.git_dir:
        listing = git(project.root, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard", "--", *place)
        tracked = [f":(literal){path}" for path in split_paths(listing)]
        for start in range(0, len(tracked), _PATHS_AT_ONCE):
            yield from _grep(project.root, pattern, ["--", *tracked[start : start + _PATHS_AT_ONCE]])


def _pathspecs(project: Project, scope: str) -> list[str]:
    """A name that exists, such as `[id]`, is no glob. A glob with no folder matches at any depth."""
    if (project.root / scope).exists():
        return [f":(literal){scope}"]
    specs = [f":(glob){glob}" if "/" in glob else f":(glob)**/{glob}" for glob in paths.globs(scope)]
    return [*specs, *_WITHOUT_DEPENDENCIES]


def _grep(folder: Path, pattern: str, where: Sequence[str]) -> Iterator[Match]:
    """Matches of the richest syntax that takes the pattern: git may lack Perl's, and `f(` is meant literally."""
    complaint = ""
    for syntax in ("--perl-regexp", "--extended-regexp", "--fixed-strings"):
        command = ["git", "grep", "--no-index", "--no-color", "--no-column", "--no-full-name", "-Inz", syntax]
        with (
            tempfile.TemporaryFile() as errors,
            subprocess.Popen(
                [*command, "-e", pattern, *where],
                cwd=folder,
                env=clean_environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
            ) as process,
        ):
            timer = threading.Timer(MOST_SECONDS, process.kill)
            timer.start()
            try:
                assert process.stdout
                yield from _parse(process.stdout)
                status = process.wait()
            finally:
                timer.cancel()
                process.kill()
            if status in (0, 1):
                return
            if status < 0:
                raise Refusal("search_too_slow", seconds=MOST_SECONDS)
            errors.seek(0)
            complaint = errors.read(500).decode("utf-8", "replace")
    raise Refusal("search_failed", reason=complaint)


def _parse(output: IO[bytes]) -> Iterator[Match]:
    for piece in iter(lambda: output.readline(_LONGEST_READ), b""):
        match piece.split(b"\0", 2):
            case [path, line, text] if line.isdigit():  # Anything else is the rest of an overlong line.
                yield Match(path.decode("utf-8", "replace"), int(line), text.decode("utf-8", "replace").rstrip("\r\n"))
            case _:
                continue


def _redacted(context: ToolContext, view: View, match: Match) -> str:
    text = match.text
    # Only the whole file shows whether a line is part of a private key, or how a secret in another encoding is spelt.
    if _BASE64_LINE.fullmatch(text) or "\ufffd" in text:
        try:
            whole = context.redactor.redact(paths.read(context.workspace.project, view, match.path).text)
            text = "".join(paths.lines_of(whole)[match.line - 1 : match.line])
        except Refusal:
            text = "…"
    return narrowed(context.redactor.redact(text), 300)
