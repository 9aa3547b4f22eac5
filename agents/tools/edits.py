"""Tools that change the user's files, and the edits that a debugger only proposes."""

from collections.abc import Sequence

from pydantic import BaseModel

from ...prompts.render import phrase
from ...state.text import Decoded, decode
from ..lab.containment.place import View
from . import paths
from .desk import Desk
from .refusal import Refusal
from .replace import replace_all, replace_once
from .tool import Text, tool

SHORT_FILE = 200  # Lines. A longer file is replaced only by an agent that has read all of it.


class Edit(BaseModel):
    path: Text
    old: str
    new: str


@tool(Edit)
def edit_file(desk: Desk, given: Edit) -> str:
    path = paths.writable(desk.workshop.project, given.path)
    with desk.view() as view:
        file = _target(desk, view, path, given)
    return _write(desk, path, file, replace_once(path, file or Decoded(""), given.old, given.new, desk.redactor))


class WriteFile(BaseModel):
    path: Text
    content: str


@tool(WriteFile)
def write_file(desk: Desk, given: WriteFile) -> str:
    path = paths.writable(desk.workshop.project, given.path)
    with desk.view() as view:
        file = paths.read_if_present(view, path)
    total = len(paths.lines_of(file.text)) if file else 0
    seen = len(desk.lines_read.get(path, ()))
    if seen < total and (path in desk.lines_read or total > SHORT_FILE):
        raise Refusal("unread", path=path, total=total)
    result = _write(desk, path, file, replace_all(path, file or Decoded(""), given.content, desk.redactor))
    desk.lines_read[path] = set(range(1, len(paths.lines_of(given.content)) + 1))
    return result


def proposed(desk: Desk, view: View, edits: Sequence[Edit]) -> dict[str, bytes]:
    """The contents that `edits` would give their files. Nothing is written."""
    contents: dict[str, bytes] = {}
    for edit in edits:
        path = paths.writable(desk.workshop.project, edit.path)
        file = decode(contents[path]) if path in contents else _target(desk, view, path, edit)
        contents[path] = replace_once(path, file or Decoded(""), edit.old, edit.new, desk.redactor)
    return contents


def _target(desk: Desk, view: View, path: str, edit: Edit) -> Decoded | None:
    """The file to edit, or None where an empty `old` creates it."""
    return paths.read(desk.workshop.project, view, path) if edit.old else paths.read_if_present(view, path)


def _write(desk: Desk, path: str, file: Decoded | None, content: bytes) -> str:
    assert desk.change, "only a fixer has the editing tools"
    desk.change.write(path, content, based_on=file.encode(file.text) if file else None)
    return phrase("results.done")
