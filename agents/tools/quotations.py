"""The source that comes with a briefing or a new ranking, since an agent would otherwise spend a turn reading it."""

from contextlib import suppress
from typing import NamedTuple

from ...lab.evidence.nearby_tests import NearbyTests
from ...lab.evidence.source_index import SourceIndex
from ...lab.evidence.test_source import functions_for
from ...lab.languages.interface.functions import TOP_LEVEL
from ...lab.languages.table import outline
from ...state.ids import TestId
from ...state.location import Location, mentioned_in
from ...state.session import Session
from . import paths
from .context import ToolContext
from .files import excerpt
from .tool import Refusal

MOST_PLACES = 3
LINES_AROUND = 12
SHORT_FILE = 40  # Lines. It is quoted whole.
LONGEST_FUNCTION = 70  # Lines. Of a longer one, only the part around the cited line is quoted.
LONGEST_QUOTATION = 5_000
ALL_QUOTATIONS = 5_000
RIVAL_SCORE = 0.3

# The debug file may cite what is gone, or is not ours to read.
_UNREADABLE = (Refusal, OSError, ValueError)


class LineRange(NamedTuple):
    file: str
    first: int
    last: int

    def holds(self, other: "LineRange") -> bool:
        return self.file == other.file and self.first <= other.first and other.last <= self.last


def quotations(
    context: ToolContext, session: Session, nearby: NearbyTests | None = None, *, with_target: bool = True
) -> list[str]:
    """A target test or a sample of the tests, and the functions at the root cause or else at the top suspects."""
    spans = _target_test(context) if with_target else []
    spans += _sample(context, nearby) if nearby and nearby.files else []
    for place in list(dict.fromkeys(_places(context, session)))[:MOST_PLACES]:
        with suppress(*_UNREADABLE):
            spans.append(_around(context, place.file, place.line or 1))
    quoted: list[str] = []
    asked_for, context.lines_read = context.lines_read, {}  # A quotation is no partial read of the agent's own.
    for span in _joined(spans):
        lines = {(span.file, number) for number in range(span.first, span.last + 1)}
        unseen = [line for line in lines - context.lines_quoted if line[1] not in asked_for.get(span.file, ())]
        if sum(map(len, quoted)) < ALL_QUOTATIONS and 4 * len(unseen) > len(lines):
            with suppress(*_UNREADABLE):
                quoted.append(excerpt(context, *span, room=LONGEST_QUOTATION))
                context.lines_quoted |= lines
    context.lines_read = asked_for
    return quoted


def suspects_lines(context: ToolContext, session: Session) -> dict[tuple[str, int], tuple[int, int]]:
    """By each suspect's file and line, where its function starts and ends, so that an agent can read just that."""
    index = SourceIndex(context.workspace.project)
    functions = {(each.file, each.line): index.function_at(each.file, each.line) for each in session.suspects}
    return {place: (each.first, each.last) for place, each in functions.items() if each.name != TOP_LEVEL}


def _places(context: ToolContext, session: Session) -> list[Location]:
    """The top suspects are a claim's rivals: one may be the faulty code that its edits only work around."""
    cause, top = session.root_cause, max((suspect.score for suspect in session.suspects), default=0)
    least = RIVAL_SCORE if cause and cause.file else top / 10
    suspects = [Location(each.file, each.line) for each in session.suspects if each.score >= least and not each.guess]
    if not (cause and cause.file):
        return suspects
    cited = [each.place for each in reversed(session.evidence) if each.source == "asserted" and each.place.line]
    rivals = suspects if context.claimed_patch else []
    return [Location(cause.file, cause.line or 1), *cited[:1], *rivals, *_mentioned(context, session), *cited[1:]]


def _mentioned(context: ToolContext, session: Session) -> list[Location]:
    """The lines that the argument for a cause rests on, which it may name as briefly as `table.py:614`."""
    claim = [session.root_cause.summary] if session.root_cause else []
    prose = "\n".join([*claim, *(each.text for each in reversed(session.evidence) if each.source == "asserted")])
    index = SourceIndex(context.workspace.project)
    return [Location(file, each.line) for each in mentioned_in(prose) if each.line and (file := index.find(each.file))]


def _lines(context: ToolContext, file: str) -> list[str]:
    project = context.workspace.project
    with context.view() as view:
        return paths.lines_of(paths.read(project, view, paths.inside(project, file)).text)


def _around(context: ToolContext, file: str, line: int) -> LineRange:
    if len(lines := _lines(context, file)) <= SHORT_FILE:
        return LineRange(file, 1, len(lines))
    fitting = (each for each in outline(file, "\n".join(lines)) if each.last - each.first < LONGEST_FUNCTION)
    if function := next((each for each in fitting if each.first <= line <= each.last), None):
        return LineRange(file, function.first, function.last)
    return LineRange(file, line - 2 * LINES_AROUND, line + LINES_AROUND)


def _sample(context: ToolContext, nearby: NearbyTests) -> list[LineRange]:
    """A test file's imports, a test that runs the faulty code, and the place where a new test would go."""
    file, test = nearby.files[0], nearby.example
    with suppress(*_UNREADABLE):
        total = len(_lines(context, file))
        example = [LineRange(file, test.first, min(test.last, test.first + LINES_AROUND))] if test else []
        return [LineRange(file, 1, 2 * LINES_AROUND), *example, LineRange(file, total - LINES_AROUND, total)]
    return []


def _target_test(context: ToolContext) -> list[LineRange]:
    if not context.checks.targets:
        return []
    test = TestId.parse(context.checks.targets[0])
    # Most ids start with the file, and unittest's with the module.
    file = test.file or "/".join(test.scopes[:-1]) + ".py"
    with suppress(*_UNREADABLE):
        named = functions_for(str(test), outline(file, "\n".join(_lines(context, file))))
        return [LineRange(file, each.first, each.last) for each in named[:1]]
    return []


def _joined(spans: list[LineRange]) -> list[LineRange]:
    """With those that overlap made one, in the order in which they first come."""
    joined: list[LineRange] = []
    for span in sorted(spans):
        if joined and joined[-1].file == span.file and span.first <= joined[-1].last + 1:
            joined[-1] = joined[-1]._replace(last=max(span.last, joined[-1].last))
        else:
            joined.append(span)
    return list(dict.fromkeys(whole for span in spans for whole in joined if whole.holds(span)))
