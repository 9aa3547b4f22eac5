"""The project's own instructions for agents, from the top of the repository down to the files concerned."""

from collections.abc import Iterable
from pathlib import Path

from ...lab.workspace.patch import paths_in
from ...lab.workspace.view import Changes
from ...lab.workspace.view_files import file_inside
from ...prompts.render import phrase
from ...state.ids import TestId
from ...state.session import Session
from ...state.text import decode, is_binary
from .context import ToolContext

NAMES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
LONGEST = 8_000  # Characters of one file.
ALL = 20_000  # For one agent.
_TOP_SUSPECTS = 3


def conventions(context: ToolContext, session: Session | None = None) -> str:
    """Those that this agent has not had yet, for the files that it has read or changed and that `session` cites."""
    project, given = context.workspace.project, context.conventions_given
    files = [*context.lines_read, *(context.change.files if context.change else ()), *_cited(context, session)]
    found = _unseen(context, files)
    # What a fixer has written there instructs nobody.
    unedited: Changes = context.change.before() if context.change and found else {}
    texts: dict[Path, str] = {}
    for file in dict.fromkeys(found):
        content = unedited.get(project.relative(file), _start_of(file)) or b""
        text = "" if is_binary(content) else decode(content).text.strip()
        texts[file] = "" if text in (*texts.values(), "@AGENTS.md") else text
    shown: list[tuple[str, str, bool]] = []
    for number, (file, text) in enumerate(sorted(texts.items(), key=lambda item: len(item[1]))):
        room = min(LONGEST, (ALL - sum(given.values())) // (len(texts) - number))  # A long file starves no other.
        given[file] = min(len(text), room)
    for file, text in texts.items():
        if text:
            shown.append((project.relative(file), context.redactor.clean(text)[: given[file]], given[file] < len(text)))
    return phrase("results.conventions", files=shown) if shown else ""


def has_unseen_conventions(context: ToolContext, files: Iterable[str]) -> bool:
    return bool(_unseen(context, files))


def _unseen(context: ToolContext, files: Iterable[str]) -> list[Path]:
    top = context.workspace.project.work_tree
    found = (file_inside(top, str(folder / name)) for folder in _folders(context, files) for name in NAMES)
    return [file for file in found if file and file not in context.conventions_given]


def _cited(context: ToolContext, session: Session | None) -> list[str]:
    if not session:
        return []
    project, cause = context.workspace.project, session.root_cause
    files = [each.file for each in session.suspects[:_TOP_SUSPECTS]]
    files += [TestId.parse(target).file or "" for target in context.checks.targets[:20]]
    if cause:
        patched = paths_in(cause.fix) if cause.fix else []
        files += [cause.file or "", *(project.relative(project.work_tree / path) for path in patched)]
    return files


def _folders(context: ToolContext, files: Iterable[str]) -> list[Path]:
    """The outermost first. What an installed package tells its own authors is not meant for this project."""
    project = context.workspace.project
    places = [project.root / NAMES[0], *((project.root / file).resolve() for file in files if "\0" not in file)]
    folders = {folder for place in places for folder in place.parents if project.may_cite(folder)}
    return sorted(
        folder for folder in folders if not {"node_modules", "site-packages"} & {*project.relative(folder).split("/")}
    )


def _start_of(file: Path) -> bytes:
    with file.open("rb") as stream:
        return b"".join(stream.readlines(16 * LONGEST))
