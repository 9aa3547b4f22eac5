"""Runs every instrument on one time budget, cheapest first, and gathers what they found."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...state.findings import Digest, Findings, Observation, Suspect, Trace
from ...state.results import Result
from ...state.session import Symptoms
from ..app.strangers import strangers_port
from ..suites.background import stop_background
from ..suites.check import Checks, failure_text
from ..suites.runners.categories import categorize
from ..suites.suite import read_junit
from ..suites.variant import Variant
from .bisect import Culprit, find_culprit, resolve_good
from .budget import TimeBudget
from .digest import digest
from .failure import ObservedFailure
from .incident import Incident, request_to_replay
from .intermittent import Steadiness, study_failures
from .measurements import Measurements
from .memory import similar_sessions
from .rebuilding import Rebuilder
from .recent import commit_edits, recent_edits
from .signals import Signal
from .slowness import ABOUT_SPEED, from_profile, from_repeats, from_spans
from .source_index import SourceIndex, is_product
from .spectrum import moves
from .suspects import RankingInput, rank
from .symptom import Symptom
from .targets import bear_on, doubts_about, matching_symptom, named_by, some_ids, spelled_out, with_reported
from .traffic import errors_in

NOTHING_TO_RUN = "No test command was found, so nothing was run. Give one with --test-command."
_MOST_FAILURES = 200  # Read closely, when the symptom is matched and the suspects are ranked.
_MOST_TRACES = 12
_MOST_PLACED = 6  # Notes on pasted frames.
_EXCERPT = 2_000
_HANG_TIMEOUT = 15.0
_MISTAKE = re.compile(
    r"(Name|Reference)Error\b|.*(can't open file|No module named|file or directory not found|no tests ran)"
)


@dataclass
class NotReproduced(Exception):
    observation: Observation
    passes: bool  # Else it broke before it came to the project's code.


class Instruments:
    def __init__(self, tree: Variant, *, seconds: float, good: str | None = None, junit: Sequence[Path] = ()) -> None:
        """Raises `UsageError` at once for a bad `good` or an unreadable report."""
        self._tree, self._checks, self._good = tree, tree.checks, good
        project = tree.workspace.project
        if good:
            resolve_good(project, good)
        reported = (result for path in junit for result in read_junit(path, project.root))
        self._reported = [result for result in reported if result.outcome == "failed"]
        self._strangers_port = strangers_port(tree.workspace, tree.checks.repro_command or "")
        self._index = SourceIndex(project)
        self._budget = TimeBudget(seconds, tree.progress, tree.cancel)
        self._measured = Measurements(tree.workspace, tree.checks, self._index, self._budget, tree.cancel)

    def measure(self) -> None:
        """All that needs no symptoms, so that it can run while the user is still giving them."""
        checks, measured, spend = self._checks, self._measured, self._budget.spend
        if checks.test_command and checks.targets:
            spend("running the target tests", measured.run_named_tests)
        if self._strangers_port:
            self._budget.note(
                f"The repro command talks to a server on port {self._strangers_port} that gsd did not start. "
                "If that is your app, give --serve and --url: no edit reaches it, so nothing can be proven there."
            )
        if checks.repro_command:
            spend("running the repro command", measured.run_repro)
        if measured.repro_state == "passes" and self._tree.workspace.serves:  # It may still hide an error, or be slow.
            spend("recording its requests", measured.record_repro)
        if checks.works_command:
            spend("running the working command", measured.run_works)
        if not checks.test_command and not checks.repro_command:
            self._budget.note(NOTHING_TO_RUN)
        if checks.test_command:
            spend("running the test suite", measured.run_suite)
            if checks.targets and measured.suite:
                targets = spelled_out(checks.targets, measured.suite, self._tree.workspace.project.root)
                self._checks = measured.checks = replace(checks, targets=targets)
                self._budget.note(*doubts_about(self._checks.targets, measured.suite))
            self._record([result.id for result in self._candidates()])

    def measure_repro(self) -> None:
        """In place of `measure`, where only the repro command is new. Raises `NotReproduced`."""
        measured = self._measured
        self._checks = measured.checks = replace(self._checks, targets=())
        self._budget.spend("running the repro command", measured.run_repro)
        if measured.repro and (not measured.repro_failure or _is_mistaken(measured.repro_failure, measured.repro)):
            raise NotReproduced(measured.repro, measured.repro_state == "passes")
        if self._checks.works_command:
            self._budget.spend("running the working command", measured.run_works)

    def keeps_replay(self) -> bool:
        """After `measure`, where the repro command replays an attached request. It is dropped if it does not fail."""
        if self._measured.repro_state not in ("passes", "broken"):
            return True
        self._checks = self._measured.checks = replace(self._checks, repro_command=None)
        self._budget.note(
            "The attached request does not fail here, so it is not the check. It may need production's data, or a "
            "login: the variables REQUEST_COOKIE and REQUEST_AUTHORIZATION give it those headers."
        )
        return False

    def conclude(
        self,
        description: str,
        symptoms: Symptoms,
        incidents: Sequence[Incident] = (),
        *,
        may_bisect: Callable[[], bool],
        may_run: Callable[[str], bool] = lambda command: False,
    ) -> Findings:
        """The findings, not yet redacted."""
        index, measured, attempt = self._index, self._measured, self._budget.attempt
        rebuild = Rebuilder(self._tree, self._budget, may_run)
        symptom = attempt(
            "reading the symptoms", lambda: Symptom.read(description, symptoms, index, incidents, rebuild)
        )
        symptom = symptom or Symptom()
        self._budget.note(*symptom.notes[:_MOST_PLACED])
        if (replay := request_to_replay(incidents, self._checks.faster_than)) and not self._tree.checks.repro_command:
            serves = self._tree.workspace.serves
            needs = "Nobody approved it: --yes does" if serves else "That needs --serve"
            self._budget.note(f"The attached request was not replayed. {needs}.")
        tests = attempt("choosing the target tests", lambda: self._choose(symptom)) or []
        targets = self._targets(tests)
        checks = replace(self._checks, targets=tuple(targets))
        # Every further run of a test that hangs would take all the time that is left.
        if hangs := any(failure.execution and failure.execution.outcome == "stalled" for failure in tests):
            checks = replace(checks, timeout=min(checks.timeout, _HANG_TIMEOUT))
            stop_background(self._tree.workspace)
        timings = self._timings(symptom)
        steadiness = Steadiness() if hangs else self._study(checks, symptom, symptoms.timeline)
        unsteady = steadiness.flaky or steadiness.order_dependent
        culprit = Culprit() if unsteady or self._strangers_port else self._bisect(checks, may_bisect)
        tests = [self._with_polluter(failure, steadiness) for failure in tests]
        others = [ObservedFailure(None, chain[0].error, chain) for chain in symptom.chains]
        others += filter(None, [measured.repro_failure, measured.command_failure])
        if not measured.repro_failure and (hidden := errors_in(measured.traffic.executions, (), index)):
            others.append(ObservedFailure(None, hidden[0].error, hidden))
        shown = [*filter(None, [measured.repro_failure]), *tests, *filter(None, [measured.command_failure])]
        if checks.test_command and any(failure.execution for failure in shown):
            self._budget.spend("recording passing tests", lambda: measured.compare(shown[:_MOST_FAILURES]))
        suspects = attempt("ranking the suspects", lambda: self._suspects(symptom, tests, others, culprit, timings))
        project = self._tree.workspace.project
        leads = attempt("reading resolved sessions", lambda: similar_sessions(project, description, symptoms))
        return Findings(
            targets=targets,
            observations=self._observations(targets),
            suspects=suspects or [],
            traces=_traces([*others, *tests], symptom),
            digest=attempt("choosing the calls to show", lambda: self._digest(shown, suspects or [])),
            first_bad_commit=culprit.commit,
            first_bad_diff=culprit.diff,
            flaky=steadiness.flaky,
            order_dependent=steadiness.order_dependent,
            requests=measured.requests() or symptom.requests,
            repeated=measured.timed_traffic.repeated or symptom.repeated,
            hot=measured.profiled.hot if measured.profiled else [],
            stacks=measured.profiled.stacks if measured.profiled else [],
            attachments=[each.attachment for each in incidents],
            replay_command=replay,
            leads=leads or [],
            notes=self._budget.notes,
        )

    def _candidates(self) -> list[Result]:
        """The failures that the targets are chosen from."""
        failed = with_reported(self._measured.failed_tests(), self._reported)
        return named_by(self._checks.targets, failed) if self._checks.targets else failed

    def _record(self, tests: Sequence[str]) -> None:
        if fresh := self._measured.unrecorded(tests):
            self._budget.spend("recording coverage and locals", lambda: self._measured.record(fresh))

    def _failures(self, results: Sequence[Result]) -> list[ObservedFailure]:
        executions = self._measured.executions
        return [
            ObservedFailure.of_test(result, self._measured.execution_of(result), self._index)
            if place < _MOST_FAILURES or result.id in executions
            else ObservedFailure(result.id, result.message, file=result.file)
            for place, result in enumerate(results)
        ]

    def _choose(self, symptom: Symptom) -> list[ObservedFailure]:
        """The target tests' failures."""
        candidates = self._candidates()
        failures = self._failures(candidates)
        if self._checks.targets or not failures:
            return failures
        chosen = {failure.test for failure in matching_symptom(failures, symptom, self._index)}
        if not chosen:
            if bear_on(failures, symptom, self._measured.repro_failure, self._index):
                return failures
            self._budget.note(
                f"No failing test runs the code that the symptom is about, so these are background: "
                f"{some_ids(candidates)}. Name one with --failing if it shows the bug."
            )
            return []
        if background := len(failures) - len(chosen):
            self._budget.note(
                f"Background, as they do not match the symptom: {background} of {len(failures)} failing tests."
            )
        results = [result for result in candidates if result.id in chosen]
        self._record([result.id for result in results])
        return self._failures(results)

    def _targets(self, tests: Sequence[ObservedFailure]) -> list[str]:
        if self._checks.targets:
            return list(self._checks.targets)
        ids = [failure.test for failure in tests if failure.test]
        if not (suite := self._measured.suite) or suite.timed_out:
            return ids
        known = {result.id for result in suite.results}
        if unknown := [test for test in ids if test not in known]:
            self._budget.note(f"The test command does not run {unknown[0]}, which failed in the report.")
        return [test for test in ids if test in known]

    def _study(self, checks: Checks, symptom: Symptom, timeline: str) -> Steadiness:
        measured = self._measured
        if not (checks.repro_command or (checks.test_command and (checks.targets or measured.command_failure))):
            return Steadiness()
        tree = replace(self._tree, checks=replace(checks, repro_command=None) if measured.repro_hangs else checks)
        steadiness = self._budget.spend(
            "checking for flaky failures",
            lambda: study_failures(
                tree,
                self._budget.deadline,
                measured.suite,
                f"{symptom.prose}\n{timeline}",
                recorded=measured.repeated,
                repro_failures=measured.repro_failures,
            ),
        )
        self._budget.note(*steadiness.notes if steadiness else ())
        return steadiness or Steadiness()

    def _timings(self, symptom: Symptom) -> list[Signal]:
        """Takes a profile if anything is slow. It counts against a function only if slowness is the complaint."""
        measured = self._measured
        failure = measured.repro_failure
        is_complaint = measured.fails_by_time or bool(ABOUT_SPEED.search(symptom.prose))
        is_complaint |= measured.has_slow_requests and not (failure and failure.traces)
        if measured.repro_state in ("fails", "passes") and (is_complaint or measured.has_slow_requests):
            self._budget.spend("taking a profile", measured.profile_repro)
        profiled = measured.profiled if is_complaint else None

        def weigh() -> list[Signal]:
            repeats = from_repeats(self._index, measured.timed_traffic, profiled.ms if profiled else None)
            is_only_slow = not symptom.traces and all(0 < request.status < 500 for request in symptom.requests)
            attached = from_spans(self._index, symptom.repeated, is_complaint=is_complaint or is_only_slow)
            return [*(from_profile(profiled) if profiled else ()), *([*repeats] or attached)]

        return self._budget.attempt("weighing the timings", weigh) or []

    def _bisect(self, checks: Checks, may_bisect: Callable[[], bool]) -> Culprit:
        def bisect() -> Culprit:
            tree = replace(self._tree, checks=checks)
            return find_culprit(tree, self._budget.deadline, good=self._good, may_run=may_bisect)

        wanted = bool(checks.repro_command or (checks.test_command and checks.targets))
        culprit = (wanted and self._budget.spend("bisecting", bisect)) or Culprit()
        self._budget.note(culprit.note)
        return culprit

    def _with_polluter(self, failure: ObservedFailure, steadiness: Steadiness) -> ObservedFailure:
        """What the polluting test ran is part of how its victim fails."""
        polluter = next((each.polluter for each in steadiness.order_dependent if each.test == failure.test), "")
        earlier = self._measured.executions.get(polluter)
        if not (earlier and failure.execution):
            return failure
        steps = [step.model_copy(update={"line": 0}) for step in earlier.steps] + failure.execution.steps
        return replace(failure, execution=failure.execution.model_copy(update={"steps": steps}))

    def _suspects(
        self,
        symptom: Symptom,
        tests: list[ObservedFailure],
        others: list[ObservedFailure],
        culprit: Culprit,
        timings: list[Signal],
    ) -> list[Suspect]:
        index, attempt, commit = self._index, self._budget.attempt, culprit.commit
        recent = attempt("reading recent changes", lambda: recent_edits(index)) or {}
        first_bad = (commit and attempt("reading the first bad commit", lambda: commit_edits(index, commit))) or {}
        failing = {failure.test for failure in tests}
        passing = [each for each in self._measured.executions.values() if not each.failed and each.test not in failing]
        failures = [*tests[:_MOST_FAILURES], *others]
        return rank(index, RankingInput(symptom, failures, passing, recent, first_bad, self._measured.working, timings))

    def _digest(self, failures: Sequence[ObservedFailure], suspects: Sequence[Suspect]) -> Digest | None:
        """Of the first failure that has one."""
        working, redact = self._measured.working, self._tree.redactor.redact
        return next(filter(None, (digest(self._index, each, working, suspects, redact) for each in failures)), None)

    def _observations(self, targets: Sequence[str]) -> list[Observation]:
        measured = self._measured
        observations = [each for each in (measured.repro, measured.works) if each]
        if run := measured.suite or measured.focused:
            counts = f"{run.count('passed')} passed, {run.count('failed')} failed.\n\n" if run.results else ""
            tells_nothing = run.green or (run.failures and not targets)  # Those failures are background.
            excerpt = counts + ("" if tells_nothing and counts else failure_text(run, _EXCERPT, targets))
            observations.insert(
                0, Observation(command=run.command, exit_status=run.exit_status, excerpt=excerpt.strip())
            )
        return observations


def _is_mistaken(failure: ObservedFailure, run: Observation) -> bool:
    """Whether a command fails by a slip of its own, such as a misspelt import, before it runs the project's code."""
    steps = [step for step in failure.execution.steps if not step.loading] if failure.execution else []
    lines = run.excerpt.split("\n")
    slipped = any(_MISTAKE.match(line) or categorize(line) == "compile" for line in lines)
    return (
        slipped and not moves(steps) and not any(is_product(f.file) for trace in failure.traces for f in trace.frames)
    )


def _traces(failures: Sequence[ObservedFailure], symptom: Symptom) -> list[Trace]:
    """The pasted traces, and of the others those that end in different places before any that repeat."""
    measured = [trace for failure in failures for trace in failure.traces if trace not in symptom.traces]
    ends = [(trace.frames[-1].file, trace.frames[-1].line) for trace in measured]
    order = sorted(range(len(measured)), key=lambda place: ends.index(ends[place]) != place)
    return symptom.traces + [measured[place] for place in sorted(order[:_MOST_TRACES])]
