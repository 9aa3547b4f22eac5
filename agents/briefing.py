"""The first message of a fresh agent: the debug file, and the source that it points at."""

from ..lab.evidence.instruments import NOTHING_TO_RUN
from ..lab.evidence.nearby_tests import NearbyTests, nearby_tests
from ..lab.suites.covering import edited_lines
from ..lab.suites.test_files import is_test_file
from ..lab.verification.proposal import edits_of
from ..lab.verification.test_edits import contents
from ..lab.workspace.patch import paths_in
from ..prompts.render import render
from ..state.redaction import map_strings
from ..state.session import Session
from ..state.text import clip
from .roles import Role
from .tools.context import ToolContext
from .tools.conventions import conventions
from .tools.files import list_files
from .tools.quotations import quotations, suspects_lines

LONGEST_VALUE = 12_000
FIRST_EVIDENCE, LAST_EVIDENCE = 10, 50  # The first entries are the instruments'; the last are the freshest.
LONGEST_FILE_LIST = 1_200
MOST_TEST_FILES = 6


def brief(context: ToolContext, role: Role, task: str, session: Session) -> str:
    context.known_hypotheses.update(each.text for each in session.hypotheses if each.state == "eliminated")
    if not role.sees_cause:
        session = session.model_copy(update={"root_cause": None})
    unconfirmed = [note for note in session.instructions if note not in context.user_notes.given]
    session = session.model_copy(update={"instructions": unconfirmed})
    shown = map_strings(session, lambda text: clip(context.redactor.redact(text), LONGEST_VALUE))
    shown.evidence = [each for each in shown.evidence if each.text != NOTHING_TO_RUN]  # That is for the user.
    if len(shown.evidence) > FIRST_EVIDENCE + LAST_EVIDENCE:
        shown.evidence = [*shown.evidence[:FIRST_EVIDENCE], *shown.evidence[-LAST_EVIDENCE:]]
    if shown.root_cause and shown.root_cause.experiment == "holds":
        shown = _without_the_search(shown)
    if is_set_aside := _are_targets_set_aside(context, session):
        shown.evidence = [each for each in shown.evidence if each.source == "asserted" or each.observation]
        session = session.model_copy(update={"suspects": []})
    files = "" if session.root_cause else _files(context)
    needs_a_test = role.writes_tests and session.mode == "find_and_fix" and not context.checks.targets
    nearby = _nearby_tests(context, session) if needs_a_test and not _brings_a_test(session) else NearbyTests([])
    text = render(
        "briefing",
        role=role.name,
        session=shown,
        cause=shown.root_cause,
        checks=context.checks,
        serves=context.workspace.serves,
        commands_allowed=context.permission.possible,
        neighbours=context.workspace.project.may_cite(context.workspace.project.root.parent),
        allowed_patterns=context.permission.patterns,
        network=context.permission.network or not context.workspace.sandboxed,
        spans=suspects_lines(context, session),
        excerpts=quotations(context, session, nearby if context.change else None, with_target=not is_set_aside),
        files=files,
        test_files=[] if files else nearby.files[:MOST_TEST_FILES],
        notes=clip(context.redactor.redact(context.record.notes()), LONGEST_VALUE),
        conventions=conventions(context, session),
        task=task,
    )
    return context.redactor.clean(text)


def _without_the_search(session: Session) -> Session:
    """Once an experiment holds, of all the measurements only the failures still bear on the cause."""
    evidence = [each for each in session.evidence if not each.observation or each.observation.exit_status]
    return session.model_copy(update={"evidence": evidence, "digest": "", "requests": [], "stacks": []})


def _are_targets_set_aside(context: ToolContext, session: Session) -> bool:
    """The traces and suspects are then those of some other bug."""
    by_model = session.root_cause and session.root_cause.check_by_model
    return bool(by_model and context.checks.targets and not (session.targets_named or session.debugger_command))


def _files(context: ToolContext) -> str:
    """The list of a small project's files. A large one's would cost more than the call that it saves."""
    listing = str(list_files(context, {}))
    return listing if len(listing) <= LONGEST_FILE_LIST else ""


def _brings_a_test(session: Session) -> bool:
    patch = session.root_cause and session.root_cause.fix_patch
    return bool(patch and any(map(is_test_file, paths_in(patch))))


def _nearby_tests(context: ToolContext, session: Session) -> NearbyTests:
    """Where a regression test could go. For a debugger that is a guess, and not worth a run of the tests."""
    project, cause = context.workspace.project, session.root_cause
    if not context.change:
        suspected = {each.file: {each.line} for each in reversed(session.suspects[:3])}
        return (
            nearby_tests(context.tree(), suspected, may_run=False) if context.checks.test_command else NearbyTests([])
        )
    edits = (cause and cause.patch and edits_of(project, cause.patch)) or {}
    edited = edited_lines(contents(project.root, edits), edits)
    if not edited and cause and cause.file:
        edited = {cause.file: {cause.line or 1}}
    return nearby_tests(context.tree(), edited)
