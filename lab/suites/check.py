"""Runs the check that says whether the bug is there: the target tests, the repro command, or both."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Literal

from ...state.baseline import WHOLE_RUN
from ...state.findings import Observation, clip_output
from ...state.results import Result, SuiteRun
from ...state.text import clip, one_line
from ..workspace.view import Command, Finished, View
from .runs import CANNOT_START, lists_passes, names_of, run_problem
from .sampling import sample
from .suite import can_select, run_suite
from .verdict import compare

State = Literal["passes", "fails", "broken"]

_EXCERPT = 2_000
_MOST_SHOWN = 5
_TIMINGS = 3


@dataclass(frozen=True)
class Checks:
    """Commands that are already allowed to run."""

    test_command: str | None = None
    targets: tuple[str, ...] = ()
    repro_command: str | None = None  # Fails while the bug is there.
    faster_than: float | None = None  # Seconds. The repro command also fails when it is slower than this.
    timeout: float = 900
    # False for a command from a model or a debug file, which only the sandbox vouches for.
    test_network: bool = True
    repro_network: bool = True
    repro_by_model: bool = False
    works_command: str | None = None  # Like the repro command, but it passes. Only the instruments run it.
    works_network: bool = True
    linters: tuple[tuple[str, bool], ...] = ()  # The gate's further commands, each with whether it has the network.

    def with_repro_of(self, other: "Checks") -> "Checks":
        """A model's command becomes the check only where neither a test nor the user's command is."""
        if self.targets or (self.repro_command and not self.repro_by_model):
            return self
        return replace(self, repro_command=other.repro_command, repro_network=other.repro_network, repro_by_model=True)


@dataclass(frozen=True)
class CheckResult:
    state: State  # broken: the project does not build, or the tests are absent or skipped.
    observation: Observation
    seconds: float  # The repro command's if there is one; under `faster_than`, a median.
    run: SuiteRun | None = None  # Of the target tests.


def run_check(view: View, checks: Checks, before: SuiteRun | None = None) -> CheckResult:
    """Runs the targets and the repro command. With neither, the whole suite is the check.

    `before` is a run with the bug in place, as `target_state` takes it.
    """
    results: list[CheckResult] = []
    if checks.test_command and (checks.targets or not checks.repro_command):
        only = () if WHOLE_RUN in checks.targets else checks.targets
        run = run_suite(view, checks.test_command, timeout=checks.timeout, only=only, network=checks.test_network)
        results.append(result_of(run, checks, before, narrowed=bool(only) and can_select(view.root, run.command)))
    if checks.repro_command:
        results.append(run_repro(view, checks))
    if not results:
        return CheckResult("broken", Observation(command="", exit_status=0, excerpt="There is nothing to run."), 0)
    telling = min(results, key=lambda result: ("broken", "fails", "passes").index(result.state))
    return replace(telling, seconds=results[-1].seconds, run=results[0].run)


def result_of(run: SuiteRun, checks: Checks, before: SuiteRun | None = None, *, narrowed: bool = False) -> CheckResult:
    excerpt = ("Narrowed to the target tests.\n" if narrowed else "") + failure_text(run, _EXCERPT)
    observation = Observation(command=run.command, exit_status=run.exit_status, excerpt=excerpt)
    return CheckResult(target_state(run, checks.targets, before), observation, run.seconds, run)


def run_repro(view: View, checks: Checks) -> CheckResult:
    """Under `faster_than` the command is timed until most of three runs agree, since one timing is noise."""
    command = Command(checks.repro_command or "", checks.timeout, network=checks.repro_network)
    limit = checks.faster_than

    def enough(runs: list[Finished]) -> bool:
        if limit is None or runs[-1].exit_status != 0 or runs[-1].timed_out:
            return True
        return max(Counter(run.seconds > limit for run in runs).values()) > _TIMINGS / 2

    runs = sample(lambda: view.run(command), enough)
    finished, seconds = runs[-1], median(run.seconds for run in runs)
    failed = finished.exit_status != 0 or finished.timed_out
    excerpt = clip_output(finished.output, _EXCERPT).rstrip()
    if finished.timed_out:
        excerpt += f"\nTimed out after {checks.timeout:g} s."
    elif limit is not None and not failed:
        excerpt += f"\nTook {seconds:.2f} s (median of {len(runs)} runs); the limit is {limit:g} s."
    state: State = "fails" if failed or (limit is not None and seconds > limit) else "passes"
    observation = Observation(command=command.text, exit_status=finished.exit_status, excerpt=excerpt.strip())
    return CheckResult(
        "broken" if finished.unprepared or finished.exit_status in CANNOT_START else state, observation, seconds
    )


def target_state(run: SuiteRun, targets: Sequence[str], before: SuiteRun | None = None) -> State:
    """Whether the targets (test ids, classes or files) pass in `run`.

    Given `before`, a run with the bug in place, two kinds of failure are not held against them: those revealed by
    mending a compile error, and those that infrastructure causes in both runs while other targets are mended.
    """
    if not targets or WHOLE_RUN in targets or run.state == "exit-status":
        if not run.failures and not run_problem(run):
            return "passes"
        opaque = run.state == "exit-status" and run.exit_status not in CANNOT_START
        return "fails" if opaque or run.timed_out or any(result.is_test for result in run.failures) else "broken"
    found = matching(run, targets)
    states: dict[str, State] = {target: _state(run, found.get(target, [])) for target in targets}
    if before is not None and any(state != "passes" for state in states.values()):
        return _state_since(before, run, states)
    return _worst(list(states.values()))


def matching(run: SuiteRun, targets: Sequence[str]) -> dict[str, list[Result]]:
    """The results that each target names. A target that names none is left out."""
    wanted = set(targets)
    found: defaultdict[str, list[Result]] = defaultdict(list)
    for result in run.results:
        for target in wanted.intersection(names_of(result)):
            found[target].append(result)
    return dict(found)


def failure_text(run: SuiteRun, limit: int, about: Sequence[str] = ()) -> str:
    """The failures that `about` names, else all: as many whole traces as fit, then a line for each of the others.

    The console stands in where there are no traces.
    """
    wanted = set(about)
    failures = [failure for failure in run.failures if failure.id in wanted] or run.failures
    headings = [one_line(f"{failure.id}: {failure.message}", limit // 10) for failure in failures[:_MOST_SHOWN]]
    closing = [f"{len(failures) - len(headings)} more failed."] if len(failures) > len(headings) else []
    closing += filter(None, [one_line(run_problem(run), limit // 10)])
    room = limit - sum(len(line) + 3 for line in (*headings, *closing))
    parts: list[str] = []
    for heading, failure in zip(headings, failures, strict=False):
        trace = _whole_lines(failure.detail, room) if not parts or len(failure.detail) <= room else ""
        parts.append(f"{heading}\n{trace}".strip())
        room -= len(trace)
    console = "" if any(failure.detail for failure in failures) else _whole_lines(run.output.strip(), room)
    return "\n\n".join([*parts, *closing, console]).strip()


def _whole_lines(text: str, limit: int) -> str:
    """Head and tail, without the broken lines on either side of the cut."""
    if len(text) <= limit:
        return text
    return re.sub(r"(\n.*)?\n\[\.\.\. [\d,]+ characters left out \.\.\.\]\n(.*\n)?", "\n[...]\n", clip(text, limit))


def _state(run: SuiteRun, results: Sequence[Result]) -> State:
    if any(result.outcome == "failed" and result.is_test for result in results):
        return "fails"
    if any(result.outcome == "failed" for result in results):
        return "broken"
    if any(result.outcome == "passed" for result in results):
        return "passes"
    if not results and run.timed_out:
        return "fails"
    builds = not run_problem(run) and all(failure.is_test for failure in run.failures)
    return "passes" if not results and not lists_passes(run) and builds else "broken"


def _state_since(before: SuiteRun, run: SuiteRun, states: dict[str, State]) -> State:
    comparison = compare(before, run)
    mended, blocked, broke = set(comparison.fixed), set(comparison.blocked), set(comparison.new_failures)
    earlier, later = matching(before, list(states)), matching(run, list(states))
    progress = False
    for target in states:
        failed = [result for result in earlier.get(target, []) if result.outcome == "failed"]
        waiting = [result for result in failed if result.id not in mended]
        progress |= len(waiting) < len(failed)
        excused = all(result.category == "infrastructure" and result.id in blocked for result in waiting)
        if failed and excused and broke.isdisjoint(result.id for result in later.get(target, [])):
            states[target] = "passes"
    state = _worst(list(states.values()))
    return "fails" if state == "passes" and not progress else state


def _worst(states: Sequence[State]) -> State:
    return "fails" if "fails" in states else "broken" if "broken" in states else "passes"
