"""Runs the tests, the repro command and the working command, plainly and under the recorder."""

import math
import os
import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ...state.findings import Observation, Request, clip_output, last_line
from ...state.ids import loose_spelling
from ...state.redaction import Redactor
from ...state.results import Result, SuiteRun
from ...state.text import one_line
from ..languages.interface.probes import Calls, Coverage, Execution, Measurement, ProbeNote, Repeat
from ..languages.probing import can_probe, can_probe_tests
from ..suites.check import Checks, State, matching, run_repro
from ..suites.covering import remember_coverage
from ..suites.run_cache import first_run
from ..suites.runs import CANNOT_START, run_problem
from ..suites.suite import can_select, selector
from ..suites.test_files import is_test_file, reached_files
from ..suites.variant import Variant
from ..workspace.view import Command, Finished, Workspace
from .budget import TimeBudget
from .executions import record_program, record_tests
from .failure import ObservedFailure
from .intermittent import RepeatedRun
from .profiling import Profiled, take_profile
from .source_index import SourceIndex
from .spectrum import Move, function_of, line_of, moves, split_at_last_assertion
from .traces import find_traces
from .traffic import Traffic, errors_in
from .words import best_files

_MOST_RECORDED = 30
_FEW_COMPARED = 5
_MOST_TEST_FILES = 8  # Starting more, only for comparison, takes longer than it is worth.
_COMPARISON_SHARE, _LEAST_COMPARISON, _MOST_COMPARISON = 0.3, 0.3, 15.0  # Of a plain run's time, and in seconds.
_AMPLE_COMPARISON = 4.0
_HOLDS_NO_TESTS = re.compile(r"(^|/)(_|conftest\.|fixtures?/|helpers?\b|utils?\.|support/)")
_TIMEOUT = re.compile(r"time(d )?out", re.IGNORECASE)
_HANG_SECONDS = 2.0  # Patience with what is already known to hang.
_SLOW_SECONDS, _MOST_PROFILED = 1.0, 20.0
_SHARE = 0.6  # Of the time that is left, so that a run which hangs leaves time to see where.


@dataclass
class Measurements:
    workspace: Workspace
    checks: Checks
    index: SourceIndex
    budget: TimeBudget
    cancel: threading.Event

    suite: SuiteRun | None = None  # Plain and whole.
    focused: SuiteRun | None = None  # Of some tests, under the recorder.
    repeated: RepeatedRun | None = None  # The latest such run.
    repro: Observation | None = None
    repro_state: State | None = None
    repro_failures: int = 0  # Its runs that failed.
    repro_failure: ObservedFailure | None = None
    repro_hangs: bool = False
    repro_seconds: float = 0
    fails_by_time: bool = False  # It hangs, or takes longer than it may.
    traffic: Traffic = field(default_factory=Traffic)  # Of the repro command.
    works_traffic: Traffic = field(default_factory=Traffic)
    profiled: Profiled | None = None
    works: Observation | None = None
    working: Execution | None = None
    command_failure: ObservedFailure | None = None  # Of a test command that names no failing test.
    executions: dict[str | None, Execution] = field(default_factory=dict[str | None, Execution])
    _tried: set[str] = field(default_factory=set[str])

    def run_named_tests(self) -> None:
        if self._can_record or can_select(self.workspace.project.root, self.checks.test_command or ""):
            self._record(self.checks.targets)

    def run_repro(self) -> None:
        checks = self._limited()
        with self.workspace.view(cancel=self.cancel) as view:
            result = run_repro(view, checks)
        self.repro, self.repro_state, self.repro_seconds = result.observation, result.state, result.seconds
        if result.state == "fails":
            self.repro_hangs = result.seconds >= checks.timeout
            if checks.faster_than and not self.repro.exit_status:
                self.budget.note(
                    f"The repro command fails by taking {result.seconds:.2f} s; the limit is {checks.faster_than:g} s."
                )
            self.fails_by_time = self.repro_hangs or bool(checks.faster_than and not self.repro.exit_status)
            finished = self.record_repro()
            self.repro_failure = self._failure_of(self.repro.command, self.repro.excerpt, self.traffic.executions)
            self._contrast_requests()
            self.repro_failures = 1 + bool(finished and finished.exit_status)
        else:
            outcome = "passes, so it does not show the bug" if result.state == "passes" else "could not start"
            self.budget.note(f"The repro command {outcome}.")

    def record_repro(self) -> Finished | None:
        checks, patience, limit = self.checks, 5 + 20 * self.repro_seconds, math.inf
        if self.fails_by_time and not self.workspace.serves:
            patience = min(_HANG_SECONDS, checks.faster_than or _HANG_SECONDS)
        elif self.repro_hangs:  # No probe ends a client such as curl.
            limit = 2 * _HANG_SECONDS
        finished, executions = self._record_program(checks.repro_command or "", patience, checks.repro_network, limit)
        self.traffic = Traffic(executions)
        return finished

    @property
    def has_slow_requests(self) -> bool:
        """Probes slow a request, so the plain run must agree."""
        slowest = max((request.ms for request, _ in self.traffic.served), default=0)
        return min(slowest / 1000, self.repro_seconds) >= _SLOW_SECONDS

    def profile_repro(self) -> None:
        seconds = min(self._limited().timeout, 2 * _HANG_SECONDS if self.repro_hangs else _MOST_PROFILED)
        command = Command(self.checks.repro_command or "", seconds, network=self.checks.repro_network)
        if self._can_record:
            with self.workspace.view(cancel=self.cancel) as view:
                self.profiled = take_profile(view, command, self.index)
            self.budget.note(*(f"No profile: {one_line(problem, 200)}." for problem in self.profiled.problems))

    @property
    def timed_traffic(self) -> Traffic:
        """A profile's run has the truer times."""
        return self.profiled.traffic if self.profiled and self.profiled.spent else self.traffic

    def requests(self) -> list[Request]:
        return [*self.timed_traffic.requests(), *self.works_traffic.requests(works=True)]

    def _contrast_requests(self) -> None:
        """With no working command, the repro command's own requests that went well stand in for one."""
        if not (self.traffic.served and self.repro_failure and self.repro_failure.execution):
            return
        failing, sound = self.traffic.split(by_time=self.fails_by_time)
        if self.works_traffic.served and self.works and not self.works.exit_status:
            sound = self.works_traffic.executions
        else:
            self.working = _as_one(sound)
        own = [trace for each in self.traffic.executions if not each.request for trace in each.traces]
        traces = errors_in([*failing, *(each for _, each in self.traffic.served)], sound, self.index) + own
        printed = find_traces(self.repro.excerpt, self.index) if self.repro and not traces else []
        execution = self.repro_failure.execution.model_copy(
            update={"calls": [c for each in failing for c in each.calls]}
        )
        self.repro_failure = replace(self.repro_failure, traces=traces or printed, execution=execution)

    def run_works(self) -> None:
        command = self.checks.works_command or ""
        finished, executions = self._record_program(command, self.checks.timeout, self.checks.works_network)
        if not finished:
            return
        excerpt = clip_output(finished.output, 600).strip()
        self.works = Observation(command=command, exit_status=finished.exit_status, excerpt=excerpt)
        self.works_traffic = Traffic(executions)
        if finished.exit_status or finished.timed_out:
            self.budget.note("The working command fails too, so the runs were not contrasted.")
        else:
            self.working = _as_one([each for each in executions if each.test] or executions)
            self._contrast_requests()

    def run_suite(self) -> None:
        """No probe rides along, so the test gate can take this run as its own."""
        project, command = self.workspace.project, self.checks.test_command or ""
        tree = Variant(self.workspace, self.checks, lambda _: None, self.cancel, Redactor.for_project(project))
        run = self.suite = first_run(tree, self._limited().timeout)
        if run.timed_out:
            self.budget.note(
                f"The test suite ran out of time after {run.seconds:.0f} s; later tests are not in the evidence. "
                "Name the test with --failing, or raise --evidence-seconds."
            )
        elif not run.results and run.exit_status in CANNOT_START:
            cause = one_line(last_line(run.output), 200)
            self.budget.note(f"The test command could not start: {cause}. Give another, or none, with --test-command.")
            return
        elif not run.failures and not run.green:
            self.budget.note(f"The test command names no failing test: {run_problem(run)}.")
        if not run.failures and run.exit_status:
            patience = _HANG_SECONDS if run.timed_out else 5 + 20 * run.seconds
            script = command if run.state == "exit-status" else ""
            _, executions = self._record_program(script, patience, self.checks.test_network) if script else (None, [])
            self.command_failure = self._failure_of("", run.output, executions)

    def unrecorded(self, tests: Sequence[str]) -> list[str]:
        """Those of `tests` that are still worth a run under the recorder."""
        if not self.suite or not tests:
            return []
        if not can_probe_tests(Coverage, self.suite.runner):
            self._note_unmeasured(f"they cannot be recorded under {self.suite.runner}")
            return []
        if sum(test in self.executions for test in tests) >= _MOST_RECORDED // 3:
            return []
        fresh = [test for test in tests if test not in self.executions and test not in self._tried]
        return fresh[:: len(fresh) // _MOST_RECORDED + 1]  # Spread out, since neighbours tend to fail alike.

    def record(self, tests: Sequence[str]) -> None:
        self._tried.update(tests)
        self._record(tests)
        if not any(test in self.executions for test in tests):
            self._note_unmeasured("the recorder did not reach the failing tests")

    def compare(self, failures: Sequence[ObservedFailure]) -> None:
        """Record passing tests that run the same code, if there are few so far."""
        ran = {move for failure in failures if failure.execution for move in moves(failure.execution.steps)}
        passing = [each for each in self.executions.values() if not each.failed and ran & moves(each.steps)]
        # Each line of a test up to its last assertion that held is a small passing test.
        held = [step for each in failures[:1] for step in split_at_last_assertion(each, self.index)[0] if step.line]
        if not ran or len(passing) + len(held) >= _FEW_COMPARED:
            return
        if self.working and not ran <= moves(self.working.steps):  # It tells more, being so alike.
            return
        recorded = {failure.file for failure in failures} if self.focused else set[str | None]()
        if not (files := [file for file in self._test_files_about(ran) if file not in recorded][:_MOST_TEST_FILES]):
            return
        checks, allowance = self._limited(), max(self._allowance(), 1)
        avoided = [result.id for result in self.suite.failures] if self.suite else []
        checks = replace(checks, timeout=min(checks.timeout, 2 * _MOST_COMPARISON))
        with self.workspace.view(cancel=self.cancel) as view:
            _, measured = record_tests(view, checks, files, Coverage(files[:1], avoided, allowance), 5 + allowance)
        self.executions = {
            each.test: each for each in self._executions_in(measured) if not each.failed
        } | self.executions
        remember_coverage(self.workspace.project, self.executions.values())

    def _test_files_about(self, ran: set[Move]) -> list[str]:
        """First those that name the functions that ran, and their files."""
        files = [file for file in self._test_files if not _HOLDS_NO_TESTS.search(file)]
        functions = {function_of(move, self.index) for move in ran}
        names = [os.path.splitext(os.path.basename(function.file))[0].strip("_") for function in functions]
        names += [function.short_name for function in functions if re.fullmatch(r"[^\W_]\w{3,}", function.short_name)]
        wanted = sorted({name.lower() for name in names if len(name) > 2}, key=lambda name: (-len(name), name))
        return list(dict.fromkeys([*best_files(self.index, files, wanted), *files]))

    def failed_tests(self) -> list[Result]:
        failed = {result.id: result for result in self.suite.failures} if self.suite else {}
        if self.suite and self.suite.timed_out:  # The test that the time limit happened to cut short may be sound.
            failed = {test: result for test, result in failed.items() if not self._merely_cut_short(result)}
        named = matching(self.focused, self.checks.targets) if self.focused else {}
        focused = {result.id: result for results in named.values() for result in results if result.outcome == "failed"}
        return list((focused | failed).values())

    def execution_of(self, result: Result) -> Execution | None:
        """A test that ends in a plain run and stalls under the recorder is only slowed by it, and is no hang."""
        execution = self.executions.get(result.id)
        ends = (
            self.suite and result in self.suite.results and not (result.unfinished or _TIMEOUT.search(result.message))
        )
        if execution and execution.outcome == "stalled" and ends:
            return execution.model_copy(update={"outcome": "failed", "raised": []})
        return execution

    def _merely_cut_short(self, result: Result) -> bool:
        execution = self.executions.get(result.id)
        return result.unfinished and execution is not None and not execution.failed

    def _record(self, tests: Sequence[str]) -> None:
        checks, suite = self._limited(), self.suite
        failed = suite.failures if suite else []
        hangs = any(result.id in tests and result.unfinished for result in failed)
        patience = min(checks.timeout / 3, 3 * _HANG_SECONDS if hangs else 15 + 10 * (suite.seconds if suite else 0))
        # Last first, and with only their own files, the run also shows whether they fail alone.
        coverage = Coverage(tests[::-1], [result.id for result in failed], self._allowance())
        probes = [Calls(), Repeat([selector(test) for test in tests])]
        with self.workspace.view(cancel=self.cancel) as view:
            run, measured = record_tests(view, checks, [*self._files_of(tests), *tests], coverage, patience, probes)
        self.focused = self.focused or run
        for execution in self._executions_in(measured):
            if not execution.failed or execution.raised or execution.test in tests:  # Others are not recorded in full.
                self.executions[execution.test] = execution
        remember_coverage(self.workspace.project, self.executions.values())
        steps = [step for execution in self.executions.values() if execution.failed for step in execution.steps]
        code = (line for move in moves(steps) for line in self.index.lines(move[0])[line_of(move) - 1 : line_of(move)])
        self.repeated = RepeatedRun(run, ProbeNote(reason="varies") in measured, "\n".join(code)) if steps else None

    def _allowance(self) -> float:
        """Seconds for tests that only serve for comparison."""
        share = _COMPARISON_SHARE * self.suite.seconds if self.suite and not self.suite.timed_out else 0
        share = min(share, max(_AMPLE_COMPARISON, share / 10))  # On a slow suite it must not add up to another run.
        return min(max(share, _LEAST_COMPARISON), _MOST_COMPARISON, self._limited().timeout / 4)

    def _files_of(self, tests: Sequence[str]) -> list[str]:
        """An id starts with its file or its module. So may a name that the user gave."""
        spelled = [loose_spelling(test) for test in tests]
        return [file for file in self._test_files if any(each.startswith(loose_spelling(file)) for each in spelled)] + [
            result.file for result in (self.suite.failures if self.suite else ()) if result.file and result.id in tests
        ]

    def _record_program(
        self, command: str, patience: float, network: bool, limit: float = math.inf
    ) -> tuple[Finished | None, list[Execution]]:
        finished, executions = None, list[Execution]()
        timeout = min(self.checks.timeout, self.budget.deadline.left * _SHARE, limit)
        if self._can_record and timeout > 0:
            with self.workspace.view(cancel=self.cancel) as view:
                limited = Command(command, timeout, network=network)
                finished, measured = record_program(view, limited, min(patience, timeout / 2))
            executions = [self._without_scratch_files(each) for each in self._executions_in(measured)]
        if self.workspace.serves and not any(each.request for each in executions):  # The app only started.
            executions = [each for each in executions if not _is_start_up(each)]
        if not executions:
            self._note_unmeasured(f"the recorder did not reach `{one_line(command, 80)}`")
        return finished, executions

    def _without_scratch_files(self, execution: Execution) -> Execution:
        """A script that the command wrote for itself is gone, and no suspect."""
        exists = self.index.lines
        for step in execution.steps:
            step.moves = {file: taken for file, taken in step.moves.items() if exists(file)}
        for raised in execution.raised:
            raised.frames = [frame for frame in raised.frames if exists(frame.file)]
        execution.calls = [call for call in execution.calls if exists(call.file)]
        return execution

    def _failure_of(self, command: str, output: str, executions: Sequence[Execution]) -> ObservedFailure:
        """What is known of a failing command: its printed traces, or better where it was recorded."""
        failed = [execution for execution in executions if execution.failed]
        failed = [execution for execution in failed if execution.test] or failed  # The command may run tests.
        self.executions |= {execution.test: execution for execution in executions if not execution.failed}
        traces = [trace for execution in failed for trace in execution.traces]
        # A script that checks a result and exits has often printed the trace that matters.
        if all(trace.error.startswith("SystemExit") for trace in traces):
            traces = find_traces(output, self.index) + traces
        message = last_line(output)
        if len(failed) == 1 and failed[0].test:
            return ObservedFailure(failed[0].test, message, traces, failed[0])
        scripts = [
            line for file in reached_files(self.workspace.project.root, command) for line in self.index.lines(file)
        ]
        return ObservedFailure(None, message, traces, _as_one(failed), script="\n".join([command, *scripts]).strip())

    def _executions_in(self, measured: Sequence[Measurement]) -> list[Execution]:
        for note in measured:
            if isinstance(note, ProbeNote) and note.reason != "varies":
                self._note_unmeasured(f"a probe did not work ({note.reason}: {one_line(note.detail, 200)})")
        return [each for each in measured if isinstance(each, Execution)]

    def _note_unmeasured(self, why: str) -> None:
        self.budget.note(f"No coverage or locals: {why}.")

    def _limited(self) -> Checks:
        return replace(self.checks, timeout=max(min(self.checks.timeout, self.budget.deadline.left * _SHARE), 0.1))

    @property
    def _can_record(self) -> bool:
        return any(can_probe(Coverage, file) for file in self.index.sources)

    @cached_property
    def _test_files(self) -> list[str]:
        return [file for file in self.index.sources if is_test_file(file) and can_probe(Coverage, file)]


def _is_start_up(execution: Execution) -> bool:
    return bool(execution.steps) and not execution.raised and all(step.loading for step in execution.steps)


def _as_one(executions: Sequence[Execution]) -> Execution | None:
    steps = [step for execution in executions for step in execution.steps]
    calls = [call for execution in executions for call in execution.calls]
    return Execution(test=None, outcome="program", steps=steps, calls=calls) if steps else None
