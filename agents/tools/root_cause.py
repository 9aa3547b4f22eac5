"""The tool that reports a root cause, and puts its edits to the experiment."""

from dataclasses import replace

from pydantic import BaseModel

from ...state.session import MEASURED, RootCause
from ..endings import Ending, Reported
from ..lab.judging.checks import Checks
from ..lab.judging.experiment import Experiment, run_experiment
from ..lab.judging.grading import graded, record_experiment
from ..lab.judging.proposal import patch_of
from ..lab.judging.reference import current_run
from ..lab.judging.variant import Variant
from . import paths
from .commands import permitted
from .desk import Desk
from .edits import Edit, proposed
from .refusal import Refusal
from .tool import Note, Text, tool


class ReportRootCause(BaseModel):
    summary: Note
    file: Text
    line: int
    solution: Note
    repro_command: str | None = None
    edits: list[Edit] | None = None


@tool(ReportRootCause)
def report_root_cause(desk: Desk, given: ReportRootCause) -> Ending:
    project = desk.workshop.project
    # What the instruments found is no argument for a cause: an agent must have recorded something.
    if not any(each.source == "asserted" and not each.stale for each in desk.record.session.evidence):
        raise Refusal("no_evidence")
    with desk.workshop.view() as clean:
        file = paths.cite(project, clean, given.file, given.line)
        edits = proposed(desk, clean, given.edits or [])
    cause = RootCause(
        summary=given.summary,
        file=file,
        line=given.line,
        solution=given.solution,
        patch=patch_of(project, edits, desk.redactor),
    )
    reported = _tested(desk, cause, edits, (given.repro_command or "").strip()) if edits else Reported(cause)
    return replace(reported, cause=desk.redactor.redact_model(reported.cause))


def _tested(desk: Desk, cause: RootCause, edits: dict[str, bytes], own_command: str) -> Reported:
    """Run the experiment on the session's check or, only where that shows nothing, on the model's own."""

    def attempt(checks: Checks) -> Experiment:
        return run_experiment(
            desk.workshop,
            checks,
            edits,
            cause.file or "",
            progress=desk.progress,
            cancel=desk.cancel,
            redactor=desk.redactor,
        )

    experiment = attempt(_with_targets(desk))
    own_checks = _own_checks(desk, own_command) if experiment.result == "no-check" else None
    if own_checks:
        experiment = attempt(own_checks)
        if experiment.result == "no-check":
            raise Refusal("check_passes")
    with desk.record.edit() as session:
        record_experiment(session, cause, experiment)
    if experiment.result == "failed":
        raise Refusal("experiment_failed", experiment=experiment, unused_command=own_command and not own_checks)
    if experiment.result == "no-check" and own_command:
        summary = "Nobody approved the debugger's own check, so no experiment ran. With --yes it would."
        experiment = replace(experiment, summary=summary)
    cause = graded(cause, experiment)
    if own_checks and cause.proof == "proven":
        return Reported(cause.model_copy(update={"proof": "unconfirmed"}), own_check=True)
    return Reported(cause)


def _with_targets(desk: Desk) -> Checks:
    """The session's checks. If the instruments had no time to run anything, the targets are all the tests that fail."""
    checks = desk.checks
    measured = any(each.text == MEASURED for each in desk.record.session.evidence)
    if measured or checks.targets or checks.repro_command or not checks.test_command:
        return checks
    tree = Variant(desk.workshop, checks, desk.progress, desk.cancel, desk.redactor, undo=True)
    return replace(checks, targets=tuple(failure.id for failure in current_run(tree).run.failures))


def _own_checks(desk: Desk, command: str) -> Checks | None:
    if not command:
        return None
    try:
        network = permitted(desk, command).network
    except Refusal:
        return None  # The claim still stands, for a sceptic to judge.
    return replace(desk.checks, targets=(), repro_command=command, repro_network=network, faster_than=None)
