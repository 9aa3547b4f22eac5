"""What is kept of an experiment: in words, in the root cause, and in the debug file."""

from ...lab.suites.check import Checks
from ...lab.suites.variant import Variant
from ...lab.verification import chance, summaries
from ...lab.verification.grading import Experiment
from ...lab.verification.proposal import patch_of
from ...lab.workspace.view import Changes
from ...prompts.render import phrase
from ...state.findings import clip_output
from ...state.session import Evidence, RootCause, Session

REFUTED = "Refuted by experiment:"
_EXCERPT = 600


def summary_of(experiment: Experiment, checks: Checks) -> str:
    return phrase("experiment.summary", it=experiment, limit=checks.faster_than, words=summaries, chance=chance)


def with_findings(cause: RootCause, tree: Variant, edits: Changes, experiment: Experiment, summary: str) -> RootCause:
    project, needed = tree.workspace.project, experiment.needed or edits
    found = {
        "experiment": experiment.outcome,
        "proof_detail": summary,
        "patch": patch_of(project, needed, tree.redactor),
        "unproven_patch": patch_of(project, edits, tree.redactor, on_top_of=needed),
    }
    return cause.model_copy(update=found)


def record_experiment(session: Session, cause: RootCause, experiment: Experiment, summary: str) -> None:
    if not experiment.with_edits:
        return
    session.note(f"Experiment: {summary}")
    seen = {each.observation.command for each in session.evidence if each.observation and not each.stale}
    failed = next(run for run in experiment.without if run.state != "passes")
    telling = next((run for run in experiment.with_edits if run.state != "passes"), experiment.with_edits[-1])
    runs = [] if failed.observation.command in seen else [("Experiment: the check without the edits", failed)]
    # Passing tests say no more than the summary does, but a repro command may print what the edits changed.
    if telling.state != "passes" or (experiment.proves and not telling.run and telling.observation.excerpt):
        runs.append((f"Experiment: the check with the edits for {cause.place}", telling))
    for text, run in runs:
        observation = run.observation.model_copy(update={"excerpt": clip_output(run.observation.excerpt, _EXCERPT)})
        if (entry := Evidence(text=text, source="observed", observation=observation)) not in session.evidence:
            session.evidence.append(entry)
    if experiment.outcome == "refuted":
        session.objections.append(f"{cause.claim} {REFUTED} {summary}")
