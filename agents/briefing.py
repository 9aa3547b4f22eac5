"""The first message of a fresh agent: the debug file, and the source that it points at."""

from ..prompts.render import render
from ..state.redaction import map_strings
from ..state.session import Session
from ..state.text import clip, printable
from .quotations import quotations
from .roles import Role
from .tools.desk import Desk
from .tools.files import list_files

LONGEST_VALUE = 12_000
MOST_EVIDENCE = 60
LONGEST_FILE_LIST = 1_200


def brief(desk: Desk, role: Role, task: str, session: Session) -> str:
    desk.known_hypotheses.update(each.text for each in session.hypotheses if each.state == "eliminated")
    if role.name == "debugger":
        session = session.model_copy(update={"root_cause": None})
    shown = map_strings(session, lambda text: clip(desk.redactor.redact(text), LONGEST_VALUE))
    if len(shown.evidence) > MOST_EVIDENCE:  # The first are the instruments'; the last are the freshest.
        shown.evidence = [*shown.evidence[:10], *shown.evidence[10 - MOST_EVIDENCE :]]
    text = render(
        "briefing",
        role=role.name,
        session=shown,
        cause=shown.root_cause,
        checks=desk.checks,
        commands_allowed=desk.permission.possible,
        network=desk.permission.network or not desk.workshop.sandboxed,
        excerpts=quotations(desk, session),
        files=_files(desk),
        notes=clip(desk.redactor.redact(desk.record.notes()), LONGEST_VALUE),
        task=task,
    )
    return desk.redactor.redact(printable(text))


def _files(desk: Desk) -> str:
    """The list of a small project's files. A large one's would cost more than the call that it saves."""
    listing = str(list_files(desk, {}))
    return listing if len(listing) <= LONGEST_FILE_LIST else ""
