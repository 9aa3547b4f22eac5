"""Tools that list and read files."""

from pydantic import BaseModel

from ...lab.workspace.git import project_files
from ...prompts.render import phrase
from ...state.images import FILE_LIMIT, BadImage, is_image, load_image
from . import paths
from .context import ToolContext
from .tool import Illustrated, Refusal, Text, tool

MOST_FILES = 300
MOST_LINES = 600
MOST_CHARACTERS = 10_000
MOST_TO_REWRITE = 30_000  # A fixer must read all of a file to replace it.
WIDEST_LINE = 1_000


class ListFiles(BaseModel):
    glob: str | None = None


@tool(ListFiles)
def list_files(context: ToolContext, given: ListFiles) -> str:
    project = context.workspace.project
    with context.view() as view:
        differences = view.differences()
    removed = {path for path, file in differences.items() if not file}
    area, pattern = paths.from_the_top(project, paths.inside(project, given.glob or "."))
    present = {*project_files(area), *(area.relative(project.root / path) for path in differences)}
    found = [project.relative(area.root / path) for path in present if paths.selects(pattern, path)]
    found = [path for path in found if path not in removed]
    found.sort(key=lambda path: (path.count("/"), path))  # So that a cut list still shows the project's shape.
    return phrase("results.files", paths=sorted(found[:MOST_FILES]), total=len(found))


class ReadFile(BaseModel):
    path: Text
    start_line: int | None = None
    end_line: int | None = None


@tool(ReadFile)
def read_file(context: ToolContext, given: ReadFile) -> str | Illustrated:
    room = MOST_TO_REWRITE if context.change else MOST_CHARACTERS
    return _picture(context, given.path) or excerpt(context, given.path, given.start_line or 1, given.end_line, room)


def _picture(context: ToolContext, path: str) -> Illustrated | None:
    path = paths.inside(context.workspace.project, path)
    with context.view() as view:
        if not (located := view.locate(path)):
            return None
        with located.open("rb") as file:
            if not is_image(start := file.read(16)):
                return None
            data = start + file.read(FILE_LIMIT)
    try:
        image = load_image(data)
    except BadImage as error:
        raise Refusal("bad_image", path=path, problem=error) from error
    return Illustrated(phrase("results.image", path=path, image=image), image)


def excerpt(context: ToolContext, path: str, first: int, last: int | None, room: int = MOST_CHARACTERS) -> str:
    """Numbered lines of a file, as many of those asked for as fit in one result."""
    project = context.workspace.project
    path = paths.inside(project, path)
    with context.view() as view:
        # Redacted whole, since a range can begin in the middle of a key.
        lines = paths.lines_of(context.redactor.redact(paths.read(project, view, path).text))
    first = max(first, 1)
    if first > max(len(lines), 1):
        raise Refusal("no_line", path=path, line=first, total=len(lines))
    last = min(last if last and last >= first else len(lines), len(lines), first + MOST_LINES - 1)
    shown: list[str] = []
    size = 0
    seen = context.lines_read.setdefault(path, set())
    for number, line in enumerate(lines[first - 1 : last], first):
        shown.append(f"{number}\t{narrowed(line)}")
        if len(line) <= WIDEST_LINE:
            seen.add(number)
        if (size := size + len(shown[-1])) > room:
            break
    last = first + len(shown) - 1
    return phrase("results.source", path=path, text="\n".join(shown), first=first, last=last, total=len(lines))


def narrowed(line: str, width: int = WIDEST_LINE) -> str:
    return line if len(line) <= width else f"{line[:width]}…"
