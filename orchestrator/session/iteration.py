"""One attempt at a fix: the code is changed, the gate judges it, and the change is kept or reverted."""

from typing import cast

from ...agents.interface.endings import GaveUp, Stuck, Submitted
from ...agents.interface.events import FixJudged
from ...agents.roles import FIXER
from ...agents.tools.conclusions import submit_fix
from ...agents.tools.edits import apply_proven_edits
from ...agents.tools.tool import Refusal
from ...lab.suites.check import Checks, matching
from ...lab.suites.runs import could_not_start
from ...lab.verification.gate import Gate, Judgement
from ...lab.verification.proposal import edits_of
from ...lab.workspace.changes.change import Change, work_tree_lock
from ...lab.workspace.view import Changes
from ...prompts.render import phrase
from ...state.errors import Exit
from ...state.results import SuiteRun
from ...state.session import Iteration, Move, transition
from ...state.text import clip, one_line
from . import pending
from .pending import LONGEST_DIFF, SAVED_DIFF, SHOWN_DIFF
from .questions import pose, review_of_tests, verification
from .review import command_to_run
from .run import Run, Stop
from .team import Team


def gate_for(run: Run, checks: Checks) -> Gate:
    if run.session.test_command and not checks.test_command:
        raise Stop(Exit.UNAVAILABLE, "No fix can be judged without the test command. Give --test-command, or --yes.")
    baseline = run.project.make_disposable_dir("sessions", run.session.slug) / "baseline.json"
    return Gate(run.tree(checks), baseline)


def attempt(run: Run, team: Team, checks: Checks, task: str) -> Judgement | GaveUp | Stuck:
    gate = gate_for(run, checks)
    with work_tree_lock(run.project):
        pending.undo_unfinished(run)
        team.budget.check()
        begun = Change.paused(run.project, run.session.slug)
        reference = gate.reference(begun)
        if reference and could_not_start(reference, itself=True):  # Every change would be judged the same.
            said = one_line(reference.output)
            raise Stop(Exit.UNAVAILABLE, f"The test command cannot start, so no fix can be judged: {said}")
        run.background = _background(reference, checks)
        run.attempts += 1
        proven = _proven_edits(run, checks)
        run.workspace.services.tree_is_edited = True
        change = begun or Change.begin(run.project, run.session.slug)
        answers = len(run.session.answers)
        try:
            if begun:
                begun.pause(False)
            ending = _debuggers_fix(run, team, change) or team.run_to_end(
                FIXER, lambda: phrase("tasks.carry_on", task=task, diff=change.diff()), run.cancel, change=change
            )
            if isinstance(ending, GaveUp | Stuck):
                pending.set_aside(run, change)
                return ending
            if len(run.session.answers) > answers:  # What a secret or the user's own work mends is not the fix's doing.
                gate.reference(change)
            judgement, keep = _weigh(run, gate, change, proven)
        except BaseException:
            if not change.is_paused:
                pending.set_aside(run, change)
            raise
        assert isinstance(ending, Submitted)
        _decide(run, checks, change, ending, judgement, keep=keep)
        return judgement


def _debuggers_fix(run: Run, team: Team, change: Change) -> Submitted | None:
    """Make the fix that came with a proven cause, once. None where there is work for a fixer."""
    cause = run.session.root_cause
    if not cause or not (subject := cause.fix_subject):
        return None
    with run.edit() as session:
        session.root_cause = cause.model_copy(update={"fix_subject": ""})
    if cause.proof != "proven" or any(check.exit_with for check in cause.counter_checks):
        return None
    context = team.context(run.cancel, change)
    try:
        apply_proven_edits(context, {})
        submitted = submit_fix(context, {"hypothesis": subject, "change": cause.solution or subject})
    except Refusal:
        return None
    run.tell("The proven edits are the whole fix, so no fixer is needed.")
    return cast(Submitted, submitted)


def _proven_edits(run: Run, checks: Checks) -> Changes | None:
    """Those of a cause that was proven on this very check."""
    cause = run.session.root_cause
    if not cause or cause.proof != "proven" or cause.stale or not cause.patch:
        return None
    if checks.repro_command:
        is_same_check = checks.repro_command in cause.proof_command
    else:
        is_same_check = bool(checks.targets) and not cause.check_by_model
    return edits_of(run.project, cause.patch) if is_same_check else None


def _background(reference: SuiteRun | None, checks: Checks) -> frozenset[str]:
    if not reference or not checks.targets:
        return frozenset()
    targeted = {test.id for tests in matching(reference, checks.targets).values() for test in tests}
    return frozenset(test.id for test in reference.failures if test.is_test) - targeted


def _weigh(run: Run, gate: Gate, change: Change, proven: Changes | None) -> tuple[Judgement, bool]:
    """The gate's judgement, and whether the change stays for now."""
    if not (diff := change.diff()):
        return Judgement("same", summary="The fixer changed no file."), False
    judgement = gate.judge(change, proven=proven)
    reviewable = judgement.review_diff and judgement.check_passes
    if judgement.verdict != "same" or reviewable or _tests_cannot_tell(run, judgement):
        return judgement, judgement.verdict != "worse"
    question = (
        f"{clip(run.redactor.redact(diff), 4_000)}\nThe tests are no better with this change. Is it right anyway?"
    )
    if not run.user.confirm(question, default=False):
        return judgement, False
    if not judgement.run:  # A slow suite was spared, and must have its say before anything is kept.
        judgement = gate.judge(change, whole=True)
    return judgement, judgement.verdict != "worse"


def _tests_cannot_tell(run: Run, judgement: Judgement) -> bool:
    """Nothing here shows the bug, so only the user can say whether the change fixes it."""
    return judgement.verdict == "same" and judgement.check_passes and run.session.kind != "loop"


def _decide(run: Run, checks: Checks, change: Change, claim: Submitted, judgement: Judgement, *, keep: bool) -> None:
    diff = clip(run.redactor.redact(change.diff()), LONGEST_DIFF)
    iteration = Iteration(
        hypothesis=claim.hypothesis,
        change=claim.change,
        verdict=judgement.verdict,
        action="kept" if keep else "reverted",
        passing_delta=judgement.passing_delta,
        detail=run.cleaned(judgement.summary),
        files=list(change.files),
        pending=keep,
        diff=clip(diff, SAVED_DIFF) if keep else "",
        then_run=command_to_run(run, change) if keep else "",
    )
    undecided = judgement.review_diff or _tests_cannot_tell(run, judgement)
    if keep:
        change.hold()  # From here on, a run that is killed leaves enough behind to finish the decision.
    else:
        iteration.detail = " ".join([iteration.detail, *change.revert()])
    with run.edit() as session:
        session.iterations.append(iteration)
        session.handover = "" if keep or not diff else phrase("tasks.reverted", diff=clip(diff, SHOWN_DIFF))
        session.next_action = "Try another fix"
        session.note(f"Fix {iteration.action}, tests {iteration.verdict}: {iteration.hypothesis}")
        if keep and judgement.review_diff:
            pose(session, review_of_tests(clip(judgement.review_diff, LONGEST_DIFF), run.cleaned(judgement.gaming)))
        elif keep and session.kind != "loop" and _may_be_enough(run, judgement):
            if not undecided or not judgement.checked:
                transition(session, Move.FIX_PASSED)
            pose(
                session,
                verification(diff, run.cleaned(f"{judgement.gaming} {_caveat(judgement)}".strip()), session.then_run),
            )
    if keep and not undecided:
        diff = pending.commit(run, checks) or diff
    else:
        pending.restamp(run)
    run.emit(FixJudged(run.session.iterations[-1], diff))


def _may_be_enough(run: Run, judgement: Judgement) -> bool:
    """Whether to ask the user now, or to try a further fix first."""
    if judgement.check_passes or judgement.verdict == "same":
        return True
    # Targets that the program chose may span two bugs, unless one cause was proven to mend them all.
    cause, checks = run.session.root_cause, run.checks
    if run.settings.failing or checks.repro_command or (cause and cause.proof == "proven") or not judgement.run:
        return False
    return any(test.outcome == "passed" and test.id in checks.targets for test in judgement.run.results)


def _caveat(judgement: Judgement) -> str:
    if not judgement.checked:
        return "There is no test command, so nothing has checked this change."
    if judgement.verdict == "same":
        return "The tests are the same with this change, so it stays only if you say that it is right."
    if not judgement.check_passes:
        return "The change passed the test gate, but some target tests still fail. They may have another cause."
    return "The change passed the test gate."
