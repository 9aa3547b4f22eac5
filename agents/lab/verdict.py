"""Compares two runs of a suite, test by test and never by count."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace

from pydantic import BaseModel

from ...state.results import Result, SuiteRun
from ...state.session import Verdict
from .harness import is_test_file

# Stands among the test ids for a failure that no test accounts for: a crash, a hang, an unknown runner's exit status.
WHOLE_RUN = "(the test run)"
CANNOT_START = (126, 127)  # The shell's statuses for a program that is not executable, or not there.
_ID_SEPARATOR = re.compile(r"::|[./#\[]| > ")


class Comparison(BaseModel):
    """The document of `gsd loop compare --json`."""

    verdict: Verdict = "same"
    new_failures: list[str] = []
    fixed: list[str] = []
    revealed: list[str] = []  # Failures of tests that could not run before. They never count against a change.
    missing: list[str] = []  # Tests that vanished, or are newly skipped or expected to fail.
    added: list[str] = []  # New tests that pass.
    flaky: list[str] = []  # Tests whose changed outcome did not hold when they ran again.
    blocked: list[str] = []  # Tests that infrastructure kept from running.
    edited_tests: list[str] = []  # Test and runner configuration files that differ from the baseline's.
    passing_delta: int = 0
    problem: str = ""  # Why the later run cannot be believed.

    def decided(self) -> "Comparison":
        """With the verdict that follows from the lists."""
        verdict: Verdict = "improved" if self.fixed and not self.problem else "same"
        return self.model_copy(update={"verdict": "worse" if self.new_failures or self.missing else verdict})

    def discounting(self, tests: Iterable[str]) -> "Comparison":
        """The verdict as it is when these tests count neither for nor against the change."""
        tests = set(tests)
        kept = {
            name: [test for test in getattr(self, name) if test not in tests]
            for name in ("new_failures", "fixed", "missing", "revealed")
        }
        swing = len(tests.intersection(self.fixed)) - len(tests.intersection(self.new_failures))
        return self.model_copy(update={**kept, "passing_delta": self.passing_delta - swing}).decided()

    def joined(self, other: "Comparison") -> "Comparison":
        """With what another comparison found as well."""
        names = ("new_failures", "fixed", "revealed", "missing", "added", "flaky", "blocked")
        lists = {name: list(dict.fromkeys([*getattr(self, name), *getattr(other, name)])) for name in names}
        return self.model_copy(update=lists).decided()


def compare(before: SuiteRun, after: SuiteRun) -> Comparison:
    old, new = by_id(before), by_id(after)
    gone = [result for result in old.values() if result.outcome == "failed" and not _fails(new, result.id)]
    obstacles = Obstacles(result for result in gone if not result.is_test)
    # A run that ended early hid whatever came after, until something that was in its way has gone.
    opened = is_cut_short(before) and (bool(gone) or not before.failures)
    comparison = Comparison(passing_delta=after.count("passed") - before.count("passed"))

    for result in new.values():
        earlier = old.get(result.id)
        hidden = earlier is None and (
            opened or obstacles.over(result.id, result.file) is not None or _is_opaque(before)
        )
        if result.outcome == "failed":
            if result.category == "infrastructure":
                comparison.blocked.append(result.id)
            if not _fails(old, result.id):
                (comparison.revealed if hidden else comparison.new_failures).append(result.id)
        elif result.outcome == "passed" and earlier is None and not hidden and lists_passes(before):
            comparison.added.append(result.id)

    _follow_tests(before, after, comparison)
    _follow_obstacles(obstacles, after, comparison)
    _judge_whole_run(before, after, comparison)
    return comparison.decided()


def by_id(run: SuiteRun) -> dict[str, Result]:
    """Where two results share an id, the failure stands."""
    return {result.id: result for result in (*run.results, *run.failures)}


def restricted(run: SuiteRun, tests: Container[str]) -> SuiteRun:
    """The run as if only these tests had been selected."""
    results = [result for result in run.results if result.id in tests]
    failed = any(result.outcome == "failed" for result in results)
    return replace(run, results=results, exit_status=run.exit_status if failed or not run.failures else 0)


def is_cut_short(run: SuiteRun) -> bool:
    return run.timed_out or run.state in ("partial", "no-results")


def lists_passes(run: SuiteRun) -> bool:
    return run.state not in ("failures-only", "exit-status")


def run_problem(run: SuiteRun) -> str:
    """Why the run is not whole, or nothing if it is."""
    if run.timed_out:
        return run.problem or "the test command timed out"
    if run.state in ("partial", "empty", "no-results", "run-error"):
        return run.problem or ("no tests ran" if run.state == "empty" else "the test run did not finish")
    if run.exit_status != 0 and not run.failures:
        return f"the test command exited with status {run.exit_status}"
    return ""


def stopped_at_failure(run: SuiteRun) -> bool:
    """Whether the runner itself ended early because of a failure that it named, as with -x."""
    return run.state == "partial" and not run.timed_out and 0 < run.exit_status < 126 and bool(run.failures)


def shows_nothing(run: SuiteRun) -> bool:
    """Whether the run says nothing about the code: no test ran, or the command could not start."""
    return could_not_start(run) or (run.state != "exit-status" and not run.results and bool(run_problem(run)))


def could_not_start(run: SuiteRun) -> bool:
    return run.exit_status in CANNOT_START and not any(result.is_test for result in run.results)


def enclosing_ids(test: str) -> Iterator[str]:
    """The id itself, then its function, class, file and folders."""
    yield test
    yield from reversed([test[: found.start()] for found in _ID_SEPARATOR.finditer(test)])


class Obstacles:
    """Failures that stand for a file, package or fixture whose tests could not run."""

    def __init__(self, results: Iterable[Result]) -> None:
        self.results = list(results)
        self._by_scope: dict[str | None, Result] = {
            scope: result for result in self.results for scope in (result.file, _scope(result.id)) if scope
        }

    def over(self, test: str, file: str | None = None) -> Result | None:
        if not self._by_scope:
            return None
        scopes = (*enclosing_ids(test), file)
        return next((self._by_scope[scope] for scope in scopes if scope in self._by_scope), None)


def _scope(obstacle: str) -> str:
    return obstacle.removesuffix("/conftest.py").removesuffix(".setUpClass").removesuffix(".setUpModule")


def _fails(results: Mapping[str, Result], test: str) -> bool:
    return test in results and results[test].outcome == "failed"


def _is_opaque(run: SuiteRun) -> bool:
    """An unknown runner's failing status may hide any failure."""
    return run.state == "exit-status" and run.exit_status != 0


def _follow_tests(before: SuiteRun, after: SuiteRun, comparison: Comparison) -> None:
    """Finds what became of each real test of the earlier run."""
    new = by_id(after)
    # When neither run prints its passes, a failure that is no longer printed has passed, unless it could not run.
    unlisted_passed = not lists_passes(before) and not run_problem(after) and not after.count("passed")
    in_the_way = Obstacles(result for result in after.failures if not result.is_test)
    for test in by_id(before).values():
        if not test.is_test:
            continue
        if later := new.get(test.id):
            outcome = later.outcome
        else:
            outcome = "passed" if unlisted_passed and not in_the_way.over(test.id, test.file) else None
        if outcome is None or (outcome == "skipped" and test.outcome != "skipped"):
            comparison.missing.append(test.id)
        elif outcome == "passed" and test.outcome == "failed":
            comparison.fixed.append(test.id)


def _follow_obstacles(obstacles: Obstacles, after: SuiteRun, comparison: Comparison) -> None:
    """A compile error is mended when the tests behind it run. A test file can also be deleted or skipped."""
    if not obstacles.results:
        return
    ran = [result for result in after.results if result.is_test and result.outcome != "skipped"]
    cleared = {obstacle.id for result in ran if (obstacle := obstacles.over(result.id, result.file))}
    placed = any(result.file for result in ran) and lists_passes(after)
    for obstacle in obstacles.results:
        name = obstacle.file or obstacle.id
        held_tests = is_test_file(name) and re.search(
            r"(?i)test|spec", name.rpartition("/")[2].removeprefix("conftest")
        )
        if obstacle.id in cleared:
            comparison.fixed.append(obstacle.id)
        elif run_problem(after) and not ran:
            continue
        elif held_tests and not is_cut_short(after) and (placed or (lists_passes(after) and "." in obstacle.id)):
            comparison.missing.append(obstacle.id)
        else:
            comparison.fixed.append(obstacle.id)


def _judge_whole_run(before: SuiteRun, after: SuiteRun, comparison: Comparison) -> None:
    was, now = run_problem(before), run_problem(after)
    if not now:
        if was and before.state != "empty" and (not before.failures or before.state == "run-error"):
            comparison.fixed.append(WHOLE_RUN)
    elif not (stopped_at_failure(after) and (is_cut_short(before) or comparison.revealed)):
        comparison.problem = now
        newly = not was or (after.timed_out and not before.timed_out)
        if newly and not comparison.new_failures:
            comparison.new_failures.append(WHOLE_RUN)
