"""The first message of a fresh agent: the debug file, and the source that it points at."""

from contextlib import suppress

from ..prompts.render import render
from ..state.redaction import map_strings
from ..state.session import Session
from ..state.text import clip, printable
from .roles import Role
from .tools.desk import Desk, Refusal
from .tools.files import excerpt, list_files

LONGEST_VALUE = 12_000
MOST_EVIDENCE = 60
QUOTED_SUSPECTS = 3
LINES_AROUND = 20
LONGEST_FILE_LIST = 2_500


def brief(desk: Desk, role: Role, task: str, session: Session) -> str:
    desk.known_hypotheses.update(each.text for each in session.hypotheses if each.state == "eliminated")
    shown = map_strings(session, lambda text: clip(desk.redactor.redact(text), LONGEST_VALUE))
    if len(shown.evidence) > MOST_EVIDENCE:  # The first are the instruments'; the last are the freshest.
        shown.evidence = [*shown.evidence[:10], *shown.evidence[10 - MOST_EVIDENCE :]]
    text = render(
        "briefing",
        role=role.name,
        session=shown,
        cause=None if role.name == "debugger" else shown.root_cause,
        checks=desk.checks,
        commands_allowed=desk.permission.possible,
        network=desk.permission.network or not desk.workshop.sandboxed,
        excerpts=_excerpts(desk, role, session),
        files=_files(desk),
        notes=clip(desk.redactor.redact(desk.record.notes()), LONGEST_VALUE),
        task=task,
    )
    return desk.redactor.redact(printable(text))


def _excerpts(desk: Desk, role: Role, session: Session) -> list[str]:
    """The source at the root cause or the top suspects, which every agent would spend its first turn reading."""
    cause = session.root_cause
    if role.name != "debugger" and cause and cause.file:
        places = [(cause.file, cause.line or 1)]
    else:
        places = [(suspect.file, suspect.line) for suspect in session.suspects[:QUOTED_SUSPECTS]]
    spans: list[tuple[str, int, int]] = []
    for file, line in sorted(places):
        if spans and spans[-1][0] == file and line - LINES_AROUND <= spans[-1][2]:
            spans[-1] = (file, spans[-1][1], line + LINES_AROUND)
        else:
            spans.append((file, line - LINES_AROUND, line + LINES_AROUND))
    excerpts: list[str] = []
    for span in spans:
        with suppress(Refusal, OSError, ValueError):  # The debug file may cite what is gone, or is not ours to read.
            excerpts.append(clip(excerpt(desk, *span), LONGEST_VALUE // 3))
    desk.lines_read.clear()  # A quotation that the agent did not ask for is no partial read of its own.
    return excerpts


def _files(desk: Desk) -> str:
    """The list of a small project's files. A large one's would cost more than the call that it saves."""
    listing = str(list_files(desk, {}))
    return listing if len(listing) <= LONGEST_FILE_LIST else ""
