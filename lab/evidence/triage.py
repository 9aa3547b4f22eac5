"""Runs the suite, records its failures and its passing tests, and names each group of failures."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from pathlib import Path

from ...state.errors import Unavailable, UsageError
from ...state.findings import last_line
from ...state.ids import family
from ...state.results import Result, SuiteRun
from ...state.slugs import slugify
from ...state.text import one_line, plural
from ...state.triage import Triage, TriageGroup
from ..languages.interface.probes import Coverage, Execution
from ..languages.probing import can_probe_tests
from ..suites.run_cache import first_run
from ..suites.runs import run_problem
from ..suites.suite import read_junit
from ..suites.variant import Variant
from .budget import TimeBudget
from .executions import record_tests
from .failure import ObservedFailure
from .grouping import by_cause
from .source_index import SourceIndex
from .suspects import RankingInput, rank
from .symptom import Symptom
from .targets import with_reported

_MOST_RECORDED = 200
_MOST_RANKED = 30  # Of one group.
_PASSING_SHARE = 0.4  # Of the time, for the passing tests.


@dataclass(frozen=True)
class RedSuite:
    failures: list[ObservedFailure]
    passing: list[Execution]
    notes: list[str]


def observe(tree: Variant, index: SourceIndex, seconds: float, junit: Sequence[Path] = ()) -> RedSuite:
    """The plain run has the test command's own time limit. `seconds` is for the recording."""
    if not tree.checks.test_command:
        raise UsageError("No test command was found. Give one with --test-command.")
    reported = [each for path in junit for each in read_junit(path, index.project.root) if each.outcome == "failed"]
    tree.progress("Running the test suite")
    run = first_run(tree, tree.checks.timeout)
    failed, problem = with_reported(run.failures, reported), run_problem(run)
    if problem and not failed:
        said = one_line(last_line(run.output), 200)
        raise Unavailable(f"There are no failing tests to group: {problem}." + (said and f" It ended with: {said}"))
    budget = TimeBudget(seconds, tree.progress, tree.cancel)
    budget.note(problem and f"More tests may fail: {problem}.")
    recorded = budget.spend("recording coverage", lambda: _record(tree, run, failed, budget)) if failed else []
    executions = {each.test: each for each in recorded or ()}
    failing = {result.id for result in failed}
    if alone := [test for test in failing if test in executions and not executions[test].failed]:
        budget.note(f"{plural(len(alone), 'test')} passed on a second run, and may be flaky or depend on the order.")
    if unrecorded := len(failing - executions.keys()):
        budget.note(f"{unrecorded} of {len(failing)} failures have no coverage, and go by their traces and messages.")
    return RedSuite(
        [ObservedFailure.of_test(result, executions.get(result.id), index) for result in failed],
        [each for each in executions.values() if not each.failed and each.test not in failing],
        budget.notes,
    )


def _record(tree: Variant, run: SuiteRun, failed: Sequence[Result], budget: TimeBudget) -> list[Execution]:
    """One case of each test comes before any test's second."""
    if not can_probe_tests(Coverage, run.runner):
        return []
    families: defaultdict[str, list[str]] = defaultdict(list)
    for result in failed:
        families[family(result.id)].append(result.id)
    targets = [test for test in chain(*zip_longest(*families.values())) if test][:_MOST_RECORDED]
    seconds = min(tree.checks.timeout, budget.deadline.left)
    coverage = Coverage(targets, [result.id for result in failed], seconds * _PASSING_SHARE)
    with tree.workspace.view(cancel=tree.cancel) as view:
        _, measured = record_tests(view, replace(tree.checks, timeout=seconds), (), coverage, seconds / 4)
    return [each for each in measured if isinstance(each, Execution)]


def triage(index: SourceIndex, suite: RedSuite) -> Triage:
    """Not yet redacted."""
    groups: list[TriageGroup] = []
    for failures in sorted(by_cause(index, suite.failures, suite.passing), key=len, reverse=True):
        spread = failures[:: len(failures) // _MOST_RANKED + 1]
        suspects = rank(index, RankingInput(Symptom(), spread, suite.passing))
        suspect = next((each for each in suspects if not each.guess), None)
        description = _description(failures)
        if slugify(description) in {group.slug for group in groups}:
            description = f"{len(groups) + 1}: {description}"
        error = Counter(one_line(failure.message, 200) for failure in failures).most_common(1)[0][0]
        failing = [failure.test or "" for failure in failures]
        groups.append(
            TriageGroup(
                slug=slugify(description), description=description, failing=failing, suspect=suspect, error=error
            )
        )
    return Triage(groups=groups, notes=suite.notes)


def _description(failures: Sequence[ObservedFailure]) -> str:
    """It becomes a session's symptom, so it says what was seen and leaves the suspect out."""
    first = one_line((failures[0].title if failures[0].file != failures[0].test else "") or failures[0].test or "", 100)
    first = first.lstrip("@")  # As a description, that would name a file.
    return f"{first} fails" if len(failures) == 1 else f"{first} and {len(failures) - 1} more fail"
