"""Decides what a root cause is worth: by a sceptic after its experiment, and again once it is stale."""

import threading
from dataclasses import replace
from functools import partial

from ...agents.interface.endings import Reported, Ruled
from ...agents.model.protocol import ModelError
from ...agents.roles import SCEPTIC, SCEPTIC_OF_A_PROOF
from ...agents.spending import OutOfBudget
from ...agents.tools.commands import permitted
from ...agents.tools.context import ToolContext
from ...agents.tools.experiment_record import REFUTED, record_experiment, summary_of, with_findings
from ...agents.tools.root_cause import experiment_on, with_targets
from ...agents.tools.tool import Refusal
from ...lab.evidence.words import terms
from ...lab.verification.counter_checks import counter_check
from ...lab.verification.grading import graded
from ...lab.verification.proposal import edits_of, followed
from ...prompts.render import phrase
from ...state.session import Checkpoint, CounterCheck, Move, RootCause, Session, transition
from ...state.text import first_few, one_line
from . import ageing
from .questions import pose, recall_secrets
from .run import Run
from .team import NoModel, Team
from .trust import checks_for_cause

_REJECTED = "Rejected by a sceptic:"


def reviewed(run: Run, team: Team, report: Reported, cancel: threading.Event) -> RootCause | None:
    """The cause with its proof settled, or None if a sceptic rejected it; the objection is then on file."""
    given_verdict = partial(graded, report.cause, report.experiment)
    cause, if_upheld = given_verdict(upheld=None), given_verdict(upheld=True)
    task = phrase("tasks.review", chosen_by=_chooser_of_check(run.session, cause), has_patch=bool(cause.patch))
    role = SCEPTIC_OF_A_PROOF if if_upheld.proof == "proven" else SCEPTIC
    try:
        if not report.own_check and team.absent_from_recording(SCEPTIC):
            as_recorded = if_upheld if if_upheld.proof == "proven" else cause
            return _with_detail(as_recorded, "No sceptic looked: the recording is from before one always did.")
        ending = team.spawn(team.next_id(role), role, task, team.context(cancel), claim=cause)
    except (OutOfBudget, NoModel, ModelError) as error:
        if isinstance(error, ModelError) and run.settings.replay:
            raise
        run.tell(f"No sceptic could review the root cause. {error}", warning=True)
        ending = None
    if not isinstance(ending, Ruled):
        return _with_detail(cause, "No sceptic gave a verdict.")
    checks = [_counter_check(run, team.context(cancel), cause, command) for command in ending.counter_commands]
    if ending.upheld:
        upheld = _with_detail(if_upheld, f"A sceptic upheld it: {ending.reason}")
        return upheld.model_copy(update={"counter_checks": checks})
    tried = "".join(f" `{one_line(check.command, 200)}`: {check.result}." for check in checks)
    with run.edit() as session:
        session.objections.append(f"{cause.claim} {_REJECTED} {ending.reason}{tried}")
        session.note(f"A sceptic rejected the root cause: {ending.reason}")
    run.tell(f"A sceptic rejected the root cause: {ending.reason}{tried}", warning=True)
    return None


def _chooser_of_check(session: Session, cause: RootCause) -> str:
    if cause.check_by_model:
        return "debugger"
    return "program" if cause.proof_command and not (session.targets_named or session.repro_command) else ""


def _counter_check(run: Run, context: ToolContext, cause: RootCause, text: str) -> CounterCheck:
    try:
        command = permitted(context, text)
    except Refusal:
        return run.redactor.redact_model(CounterCheck(command=text))
    edits = edits_of(run.project, cause.fix) if cause.fix else None
    tree = replace(run.tree(run.checks), cancel=context.cancel)
    return run.redactor.redact_model(counter_check(tree, command, edits or {}))


def _objects_to(objection: str, cause: RootCause) -> bool:
    """Whether an experiment or a sceptic turned down this same cause, perhaps in other words. A user's doubt stays."""
    claim = objection.partition(f" {REFUTED}")[0].partition(f" {_REJECTED}")[0]
    summary, _, place = claim.removesuffix(")").rpartition(" (")
    theirs, ours = terms(summary).keys(), terms(cause.summary).keys()
    is_reworded = place == cause.place and 2 * len(theirs & ours) >= min(len(theirs), len(ours)) > 0
    return claim != objection and (is_reworded or cause.claim.startswith(f"{summary} ("))


def _with_detail(cause: RootCause, detail: str) -> RootCause:
    return cause.model_copy(update={"proof_detail": f"{cause.proof_detail} {detail}".strip()})


def accept(run: Run, cause: RootCause) -> None:
    with run.edit() as session:
        session.root_cause, session.checkpoint, session.handover = cause, None, ""
        transition(session, Move.CAUSE_ACCEPTED)
        session.objections = [each for each in session.objections if not _objects_to(each, cause)]
        confirmed = [each.text for each in session.hypotheses if each.state == "confirmed"]
        session.hypothesis = confirmed[-1] if confirmed else one_line(cause.summary)
        session.next_action = "Ready to fix"
        session.note(f"Root cause ({cause.proof}): {cause.claim}")
        if aside := session.targets if _holds_without_targets(session, cause) else []:
            session.targets, run.checks = [], replace(run.checks, targets=())
    if aside:
        run.tell(f"These tests fail for another reason, and are no longer targets: {first_few(aside, 5)}", warning=True)
    run.attempts = 0
    ageing.stamp(run)
    run.show(cause)


def _holds_without_targets(session: Session, cause: RootCause) -> bool:
    """The program's choice of targets was a guess, which an experiment and its sceptic have now overruled."""
    return cause.has_trusted_check and cause.check_by_model and not session.targets_named


def spell_out_targets(run: Run) -> None:
    """A user may give a test's bare name, and no instrument need have run since."""
    if run.checks.targets:
        run.checks = with_targets(run.tree(run.checks), measured=False).checks
        with run.edit() as session:
            session.targets = list(run.checks.targets)


def reopen(session: Session, objection: str) -> None:
    """Go back to investigating, with the reason on file for the next debugger."""
    if session.root_cause:
        session.objections.append(f"{session.root_cause.claim} {objection}")
    session.root_cause = session.checkpoint = session.plan = None
    transition(session, Move.REOPENED)
    session.hypothesis, session.next_action = "", "Investigate again"
    session.note(objection)


def repeat(run: Run, team: Team, cause: RootCause) -> None:
    """Test a stale root cause against the project as it is now."""
    with run.edit() as session:
        session.checkpoint = None  # The choice at this cause is put again if the cause still holds.
    recall_secrets(run)
    run.tell("Repeating the proof, since the code has changed.")
    checks = checks_for_cause(run, cause)
    was_the_suite = bool(checks.test_command) and cause.proof_command == checks.test_command
    tree = run.tree(checks)
    if checks.targets or was_the_suite:
        tree = with_targets(tree, measured=bool(checks.targets))
    edits = edits_of(run.project, cause.patch) if cause.patch else None
    cause = followed(run.project, cause, edits) if edits else cause
    experiment = experiment_on(tree, run.session, cause, edits or {})
    summary = summary_of(experiment, tree.checks)
    if experiment.finding == "passes-without" or (experiment.finding == "no-check" and was_the_suite):
        with run.edit() as session:
            message = "The check no longer fails, so the bug may have been fixed by other means. Is it fixed?"
            pose(session, Checkpoint(kind="human-verify", subject="fix", message=message))
        return
    if cause.patch and (not edits or experiment.outcome == "refuted"):
        reason = summary if edits else "Its edits no longer apply."
        with run.edit() as session:
            reopen(session, f"Not proven again after the code changed. {reason}")
        run.tell(f"The root cause could not be proven again. {reason}", warning=True)
        return
    found: dict[str, object] = {"stale": False, "counter_checks": [], "fix_patch": "", "fix_subject": ""}
    if edits:
        with run.edit() as session:
            record_experiment(session, cause, experiment, summary)
        earlier, cause = cause, with_findings(cause, tree, edits, experiment, summary)
        found["unproven_patch"] = cause.unproven_patch + earlier.unproven_patch
        is_still_the_models = cause.check_by_model and (checks != run.checks or checks.repro_by_model)
        if not is_still_the_models:
            found |= {"proof_command": experiment.command, "check_by_model": False}
    else:
        found["proof_detail"] = ""
    fresh = run.redactor.redact_model(cause.model_copy(update=found))
    if accepted := reviewed(run, team, Reported(fresh, experiment if edits else None), run.cancel):
        accept(run, accepted)
        return
    with run.edit() as session:
        session.root_cause = None
        reopen(session, "The stale root cause was rejected.")
