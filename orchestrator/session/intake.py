"""The start of an investigation: the user's symptoms, and what the instruments measure meanwhile and later."""

import re
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from ...agents.interface.events import EvidenceGathered
from ...lab.app.services import Services
from ...lab.evidence.incident import request_to_replay
from ...lab.evidence.instruments import Instruments
from ...lab.production.attachments import Attached
from ...lab.suites.check import Checks
from ...lab.suites.variant import Variant
from ...state.findings import Findings, Trace, clip_output
from ...state.session import MEASURED, Evidence, Session, Symptoms
from ...state.text import clip, one_line
from ..configuration.settings import Settings
from ..interface.user import User
from . import ageing, attaching
from .run import Run
from .showing import show_me

QUESTIONS = {
    "expected": "Expected behavior - What should happen?",
    "actual": "Actual behavior - What happens instead?",
    "errors": "Error messages - Any errors? (paste or describe)",
    "timeline": "Timeline - When did this start? Ever worked?",
    "reproduction": "Reproduction - How do you trigger it?",
}
AWAITING_A_MODEL = "Investigate with a model"
_REPRODUCED = "Ran for a debugger"
_GUESSED = "The fault may be in "
_LEAST_SECONDS = 60  # For a debugger's command, though the user gave the instruments less.


def instruments_for(tree: Variant, settings: Settings) -> Instruments:
    return Instruments(tree, seconds=settings.evidence_seconds, good=settings.good, junit=settings.junit)


def may_bisect(user: User, services: Services) -> bool:
    question = "Run older commits to find the one that broke it? Old code can migrate a database that your tests use."
    return not user.present or bool(services.access.copies) or user.confirm(question, default=False)


def gather(run: Run, unanswered: Sequence[str] = (), *, is_new: bool = False) -> None:
    """Measure, ask the `unanswered` questions meanwhile, and file what was found."""
    findings = _concluded(run, _measure(run, unanswered, may_be_shown=is_new))
    run.checks = replace(run.checks, targets=tuple(findings.targets) if run.checks.test_command else ())
    findings = run.redactor.redact_model(findings)
    with run.edit() as session:
        session.targets = findings.targets or session.targets
        session.measured |= bool(findings.observations)
        _put_on_file(session, findings, MEASURED)
        session.next_action = session.next_action or AWAITING_A_MODEL
        session.note(f"Measured. Target tests: {len(findings.targets)}, suspects: {len(findings.suspects)}")
    ageing.stamp(run)
    run.emit(EvidenceGathered(findings))


def _measure(run: Run, unanswered: Sequence[str] = (), *, may_be_shown: bool = False) -> Instruments:
    checks = attaching.replaying(run.checks, run.attached, run.permission, run.secrets, serves=run.workspace.serves)
    instruments, pasted = instruments_for(run.tree(checks), run.settings), list[Attached]()
    run.workspace.try_services(run.cancel, run.progress)
    with ThreadPoolExecutor(1) as background:
        measuring = background.submit(instruments.measure)
        try:
            for name in unanswered if run.user.present else ():
                answer = run.user.describe(QUESTIONS[name])
                if name == "errors":
                    symptoms, pasted = attaching.with_pasted(Symptoms(errors=answer), (), run.redactor)
                    answer = symptoms.errors
                    attaching.adopt(run, pasted)
                with run.edit() as session:
                    setattr(session.symptoms, name, run.cleaned(answer).strip())
            has_check = checks.repro_command or checks.targets or any(e.incident.failing_request for e in pasted)
            if may_be_shown and not has_check and (shown := show_me(run)):
                attaching.adopt(run, pasted := shown)
            run.inbox.inviting.set()
            measuring.result()
        except BaseException:
            run.cancel.set()
            raise
    replay = request_to_replay([each.incident for each in pasted], checks.faster_than)
    if run.workspace.serves and replay and not checks.repro_command:
        return _measure(run)
    if checks != run.checks and instruments.keeps_replay():
        run.checks = checks
        with run.edit() as session:
            session.repro_command = checks.repro_command
    return instruments


def reproduce(run: Run, cancel: threading.Event, checks: Checks) -> Session:
    """As `ToolContext.measure`. Raises `NotReproduced`, with nothing filed."""
    seconds = max(run.settings.evidence_seconds, _LEAST_SECONDS)
    instruments = Instruments(replace(run.tree(checks), cancel=cancel), seconds=seconds, good=run.settings.good)
    instruments.measure_repro()
    findings = run.redactor.redact_model(_concluded(run, instruments))
    with run.edit() as session:
        if checks.repro_by_model:
            session.debugger_command = checks.repro_command
        _put_on_file(session, findings, _REPRODUCED)
        session.note(f"Reproduced. Suspects: {len(findings.suspects)}")
    run.checks = run.checks.with_repro_of(checks)
    ageing.stamp(run)
    run.emit(EvidenceGathered(findings))
    _put_on_file(found := Session(slug=""), findings, _REPRODUCED)
    return found


def _concluded(run: Run, instruments: Instruments) -> Findings:
    session, incidents = run.session, [each.incident for each in run.attached]
    may_bisect, may_run = partial(_may_bisect, run), run.permission.allows
    return instruments.conclude(
        session.description, session.symptoms, incidents, may_bisect=may_bisect, may_run=may_run
    )


def _may_bisect(run: Run) -> bool:
    with run.asking:
        if run.may_bisect is None:
            run.may_bisect = may_bisect(run.user, run.workspace.services)
        return run.may_bisect


def _put_on_file(session: Session, findings: Findings, occasion: str) -> None:
    """What was measured before and now again stands once, as it is now."""
    session.suspects, session.digest, session.leads = findings.suspects, str(findings.digest or ""), findings.leads
    session.requests, session.repeated = findings.requests, findings.repeated
    session.hot, session.stacks = findings.hot, findings.stacks
    fresh = {_subject(each): each for each in _evidence(findings, occasion)}
    measured = [each.source == "observed" and not each.stale for each in session.evidence]
    kept = zip(session.evidence, measured, strict=True)
    session.evidence = [fresh.pop(_subject(each), each) if is_ours else each for each, is_ours in kept]
    session.evidence += fresh.values()
    if findings.suspects and (not session.hypothesis or session.hypothesis.startswith(_GUESSED)):
        top = findings.suspects[0]
        session.hypothesis = f"{_GUESSED}{top.function} ({top.file}:{top.line})"


def _subject(evidence: Evidence) -> tuple[str, str]:
    """What an entry is about. Output and values differ from run to run."""
    if evidence.observation and evidence.text in (MEASURED, _REPRODUCED):
        return evidence.observation.command, ""
    return re.sub(r" in (both|all \d+) runs\.$", "", evidence.text.partition("\n")[0]), evidence.location


def _evidence(findings: Findings, occasion: str) -> Iterator[Evidence]:
    """The findings in a few thousand tokens."""
    for observation in findings.observations[:3]:
        shortened = observation.model_copy(update={"excerpt": clip_output(observation.excerpt, 1_200)})
        yield Evidence(text=occasion, source="observed", observation=shortened)
    for trace in [trace for trace in findings.traces if trace.frames][:2]:
        innermost = trace.frames[-1]
        yield Evidence(text=_described(trace), location=f"{innermost.file}:{innermost.line}", source="observed")
    texts = [f"Flaky: {test}" for test in findings.flaky[:5]]
    texts += [f"{each.test} fails only after {each.polluter}" for each in findings.order_dependent[:5]]
    if findings.first_bad_commit:
        texts.append(f"First bad commit: {findings.first_bad_commit}\n{clip(findings.first_bad_diff, 2_500)}".strip())
    for text in (*texts, *findings.notes[:10]):
        yield Evidence(text=text, source="observed")


def _described(trace: Trace) -> str:
    lines = [f"Trace{f' of {trace.test}' if trace.test else ''}, innermost last: {one_line(trace.error, 300)}"]
    for frame in trace.frames[-5:]:
        values = ", ".join(f"{name}={one_line(value, 120)}" for name, value in frame.locals.items())
        lines.append(one_line(f"{frame.file}:{frame.line} in {frame.function}{f': {values}' if values else ''}", 500))
    return "\n".join(lines)
