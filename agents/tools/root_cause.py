"""The tool that reports a root cause, and puts its edits to the experiment."""

from dataclasses import replace

from pydantic import BaseModel

from ...lab.evidence.relevance import points_elsewhere
from ...lab.evidence.targets import spelled_out
from ...lab.suites.check import Checks
from ...lab.suites.run_cache import current_run, known_run
from ...lab.suites.runs import failures_to_mend
from ...lab.suites.variant import Variant
from ...lab.verification.chance import Rate
from ...lab.verification.experiment import run_experiment
from ...lab.verification.grading import Experiment
from ...lab.verification.proposal import patch_of
from ...lab.workspace.view import Changes
from ...prompts.render import phrase
from ...state.baseline import WHOLE_RUN
from ...state.location import Location
from ...state.session import RootCause, Session
from ...state.text import one_line
from ..interface.endings import Ending, Reported
from . import paths
from .commands import permitted
from .context import ToolContext
from .conventions import has_unseen_conventions
from .edits import Edit, proposed, with_test
from .experiment_record import record_experiment, summary_of, with_findings
from .tool import Note, Refusal, Text, tool


class ReportRootCause(BaseModel):
    summary: Note
    file: Text
    line: int
    solution: Note
    repro_command: str | None = None
    edits: list[Edit] | None = None
    targets_unrelated: bool = False
    commit_subject: str = ""
    test_file: str = ""
    test: str = ""


@tool(ReportRootCause)
def report_root_cause(context: ToolContext, given: ReportRootCause) -> Ending:
    project = context.workspace.project
    # What the instruments found is no argument for a cause: an agent must have recorded something.
    if not any(each.source == "asserted" and not each.stale for each in context.record.session.evidence):
        raise Refusal("no_evidence")
    with context.workspace.view() as clean:
        file = paths.cite(project, clean, given.file, given.line)
        edits = whole = proposed(context, clean, given.edits or [])
        if given.test.strip():
            if not given.test_file.strip():
                raise Refusal("no_test_file")
            whole = with_test(context, clean, edits, given.test_file.strip(), given.test)
    cause = RootCause(
        summary=given.summary,
        file=file,
        line=given.line,
        solution=given.solution,
        patch=patch_of(project, edits, context.redactor),
    )
    if edits and (given.commit_subject.strip() or given.test.strip()):
        cause.fix_patch = patch_of(project, whole, context.redactor)
        if not has_unseen_conventions(context, whole):
            cause.fix_subject = one_line(given.commit_subject, 500)
    own_command = (given.repro_command or "").strip()
    if context.checks.repro_by_model:  # It counts as the model's own, though it is on file.
        own_command = own_command or context.checks.repro_command or ""
        context = replace(context, checks=replace(context.checks, repro_command=None, repro_by_model=False))
    own_command = own_command or context.record.session.debugger_command or ""
    alone = given.targets_unrelated and bool(own_command) and not context.record.session.targets_named
    reported = _tested(context, cause, edits, own_command, without_targets=alone) if edits else Reported(cause)
    return replace(reported, cause=context.redactor.redact_model(reported.cause), notes_heard=context.user_notes.heard)


def _tested(
    context: ToolContext, cause: RootCause, edits: Changes, own_command: str, *, without_targets: bool
) -> Reported:
    """Run the experiment on the session's check or, only where that cannot test the edits, on the model's own."""
    session = context.record.session
    tree = context.tree()
    tree = with_targets(tree, measured=session.measured)
    if without_targets:
        tree = replace(tree, checks=replace(tree.checks, targets=()))
    runs = [each.observation for each in session.evidence if each.observation]
    commands = (tree.checks.repro_command, tree.checks.targets and tree.checks.test_command)
    has_failed = not session.measured or any(run.exit_status and run.command in commands for run in runs)
    experiment = first = experiment_on(tree, session, cause, edits, has_failed=has_failed)
    is_blind = not first.shows_the_bug or first.finding in ("never-ran", "environment")
    if own_checks := _own_checks(context, own_command) if is_blind else None:
        tree = replace(tree, checks=own_checks)
        experiment = run_experiment(tree, edits, Location(cause.file or "", cause.line))
        if not experiment.shows_the_bug:
            raise Refusal("check_passes", output=experiment.without[-1].observation.excerpt)
        if first.shows_the_bug and (session.targets_named or session.repro_command):
            experiment.doubt = "other-check"
    summary = summary_of(experiment, tree.checks)
    with context.record.edit() as session:
        record_experiment(session, cause, experiment, summary)
    if _goes_back(context, cause, experiment, tree.checks):
        unused = own_command and not own_checks
        raise Refusal("experiment_failed", experiment=experiment, summary=summary, unused_command=unused)
    if own_command and not experiment.shows_the_bug:
        summary = phrase("experiment.unapproved")
    cause = with_findings(cause, tree, edits, experiment, summary)
    found = {"proof_command": experiment.command, "check_by_model": bool(own_checks)}
    return Reported(cause.model_copy(update=found), experiment, bool(own_checks))


def experiment_on(
    tree: Variant, session: Session, cause: RootCause, edits: Changes, *, has_failed: bool = False
) -> Experiment:
    """With a doubt if the program chose the check, and the user seems to speak of something else."""
    experiment = run_experiment(tree, edits, Location(cause.file or "", cause.line), has_failed=has_failed)
    if experiment.outcome == "holds" and not session.targets_named and not tree.checks.repro_command:
        about = [*tree.checks.targets, *(run.observation.excerpt for run in experiment.without), *experiment.code]
        experiment.doubt = "unrelated-check" if points_elsewhere(tree.workspace.project, session, about) else None
    return experiment


def _goes_back(context: ToolContext, cause: RootCause, experiment: Experiment, checks: Checks) -> bool:
    """Whether the debugger is told, and goes on. What it may be right to insist on, it is told only once."""
    is_wrong = experiment.outcome == "refuted" or experiment.finding == "cannot-run"
    is_misplaced = bool(experiment.elsewhere) and not experiment.gaming  # Citing such edits would be no better.
    is_amiss = is_misplaced or (experiment.finding == "never-ran" and Rate.of(experiment.with_edits).failures > 0)
    if (as_recorded := context.goes_on_in_recording()) is not None:
        # When it was made, neither a bare exit status nor a flaky check could refute a cause.
        is_flaky = Rate.of(experiment.without).is_mixed or Rate.of(experiment.with_edits).is_mixed
        was_wrong = is_wrong and not is_flaky and WHOLE_RUN not in checks.targets
        return was_wrong or (as_recorded and not experiment.proves)
    is_news = (cause.place, cause.patch) not in context.reports_sent_back
    context.reports_sent_back.add((cause.place, cause.patch))
    return is_wrong or (is_amiss and is_news)


def with_targets(tree: Variant, *, measured: bool) -> Variant:
    """With the targets as the runner names them. Where none were chosen, what fails in the suite may stand in."""
    checks, project = tree.checks, tree.workspace.project
    if not checks.test_command or (checks.repro_command and not checks.targets):
        return tree
    record = known_run(tree) if measured and checks.targets else current_run(tree)
    known = record.run if record else None
    if checks.targets:
        targets = spelled_out(checks.targets, known, project.root) if known else checks.targets
    else:  # The instruments have set aside any failing test that they saw, but not a command that names none.
        failures = failures_to_mend(known) if known and not (measured and known.failures) else []
        targets = tuple(failure.id for failure in failures)
    return replace(tree, checks=replace(checks, targets=targets))


def _own_checks(context: ToolContext, command: str) -> Checks | None:
    if not command:
        return None
    try:
        network = permitted(context, command).network
    except Refusal:
        return None  # The claim still stands, for a sceptic to judge.
    return replace(context.checks, targets=(), repro_command=command, repro_network=network, faster_than=None)
