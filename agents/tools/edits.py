"""Tools that change the user's files, and the edits that a debugger only proposes."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from pydantic import BaseModel

from ...lab.verification.proposal import edits_of
from ...lab.verification.test_edits import contents
from ...lab.workspace.changes.change import Change
from ...lab.workspace.patch import paths_in
from ...lab.workspace.view import View, WithMode
from ...prompts.render import phrase
from ...state.text import TEXT_LIMIT, Decoded, decode
from . import paths
from .context import ToolContext
from .replace import append, replace_all, replace_once
from .tool import Refusal, Text, tool

SHORT_FILE = 200  # Lines. A longer file is replaced only by an agent that has read all of it.


class Edit(BaseModel):
    path: Text
    old: str
    new: str


@tool(Edit)
def edit_file(context: ToolContext, given: Edit) -> str:
    path = paths.writable(context.workspace.project, given.path)
    with context.view() as view:
        file = _target(context, view, path, given)
    return _write(context, path, file, replace_once(path, file or Decoded(""), given.old, given.new, context.redactor))


class WriteFile(BaseModel):
    path: Text
    content: str


@tool(WriteFile)
def write_file(context: ToolContext, given: WriteFile) -> str:
    path = paths.writable(context.workspace.project, given.path)
    with context.view() as view:
        file = paths.read_if_present(view, path)
    total = len(paths.lines_of(file.text)) if file else 0
    seen = len(context.lines_read.get(path, ()))
    if seen < total and (path in context.lines_read or total > SHORT_FILE):
        raise Refusal("unread", path=path, total=total)
    result = _write(context, path, file, replace_all(path, file or Decoded(""), given.content, context.redactor))
    context.lines_read[path] = set(range(1, len(paths.lines_of(given.content)) + 1))
    return result


@tool(WriteFile)
def append_file(context: ToolContext, given: WriteFile) -> str:
    path = paths.writable(context.workspace.project, given.path)
    with context.view() as view:
        file = paths.read_if_present(view, path)
    return _write(context, path, file, append(path, file or Decoded(""), given.content, context.redactor))


class DeleteFile(BaseModel):
    path: Text


@tool(DeleteFile)
def delete_file(context: ToolContext, given: DeleteFile) -> str:
    path, content = _whole_file(context, given.path)
    _change(context).write(path, None, based_on=content)
    return phrase("results.done")


class MoveFile(BaseModel):
    path: Text
    to: Text


@tool(MoveFile)
def move_file(context: ToolContext, given: MoveFile) -> str:
    project = context.workspace.project
    (path, content), to = _whole_file(context, given.path), paths.writable(project, given.to)
    if given.to.endswith("/") or (project.root / to).is_dir():
        to = paths.writable(project, f"{to}/{PurePosixPath(path).name}")
    if (project.root / to).exists():
        raise Refusal("in_the_way", path=to)
    _change(context).write(to, content, based_on=None)
    _change(context).write(path, None, based_on=content)
    return phrase("results.done")


class NoInput(BaseModel):
    pass


def _proven_patch(context: ToolContext) -> str:
    cause = context.record.session.root_cause
    return cause.fix if cause else ""


@tool(NoInput, offered=lambda context: bool(_proven_patch(context)))
def apply_proven_edits(context: ToolContext, _: NoInput) -> str:
    project, patch = context.workspace.project, _proven_patch(context)
    before = contents(project.root, [project.relative(project.work_tree / path) for path in paths_in(patch)])
    if not (edits := edits_of(project, patch)):
        raise Refusal("patch_does_not_apply")
    for path, named in {paths.writable(project, path): path for path in edits}.items():  # The debug file may hold any.
        _change(context).write(path, edits[named], based_on=before.get(named))
    return phrase("results.done")


def proposed(context: ToolContext, view: View, edits: Sequence[Edit]) -> dict[str, bytes]:
    """The contents that `edits` would give their files. Nothing is written."""
    contents: dict[str, bytes] = {}
    for edit in edits:
        path = paths.writable(context.workspace.project, edit.path)
        file = decode(contents[path]) if path in contents else _target(context, view, path, edit)
        contents[path] = replace_once(path, file or Decoded(""), edit.old, edit.new, context.redactor)
    return contents


def with_test(context: ToolContext, view: View, edits: dict[str, bytes], file: str, test: str) -> dict[str, bytes]:
    """`edits`, and then `test` at the end of `file`. Nothing is written."""
    path = paths.writable(context.workspace.project, file)
    content = (decode(edits[path]) if path in edits else paths.read_if_present(view, path)) or Decoded("")
    test = test.strip("\r\n") + "\n"
    blank_lines = 0 if not content.text else 2 if path.endswith(".py") and not test[0].isspace() else 1
    return edits | {path: append(path, content, "\n" * blank_lines + test, context.redactor)}


def _target(context: ToolContext, view: View, path: str, edit: Edit) -> Decoded | None:
    """The file to edit, or None where an empty `old` creates it."""
    return paths.read(context.workspace.project, view, path) if edit.old else paths.read_if_present(view, path)


def _whole_file(context: ToolContext, given: str) -> tuple[str, WithMode]:
    project = context.workspace.project
    file = project.root / (path := paths.writable(project, given))
    if (project.root / given).is_symlink() or file.is_dir():
        raise Refusal("not_a_file", path=given)
    if not file.is_file():
        raise paths.no_file(project, path)
    if file.stat().st_size >= TEXT_LIMIT:
        raise Refusal("too_large", path=path, megabytes=TEXT_LIMIT // 1_000_000)
    return path, WithMode(file.read_bytes(), bool(file.stat().st_mode & 0o100))


def _change(context: ToolContext) -> Change:
    assert context.change, "only a fixer has the editing tools"
    return context.change


def _write(context: ToolContext, path: str, file: Decoded | None, content: bytes) -> str:
    _change(context).write(path, content, based_on=file.encode(file.text) if file else None)
    return phrase("results.done")
