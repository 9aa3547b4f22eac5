"""Tests a claimed root cause: the check must fail without its edits, pass with them, and fail again without them."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...state.baseline import WHOLE_RUN
from ...state.ids import TestId
from ...state.location import Location
from ...state.text import decode, one_line
from ..app.access import DatabaseWithheld
from ..suites.background import await_background
from ..suites.check import CheckResult, Checks, failure_text, result_of, target_state
from ..suites.run_cache import current_run, latest_record
from ..suites.runs import files_with_tests
from ..suites.sampling import Deadline, sample
from ..suites.test_files import command_scripts
from ..suites.variant import Variant
from ..workspace.view import Changes
from .chance import FAILURES_FOR_A_RATE, LUCK, RUNS_FOR_RARE, Rate, may_vary
from .confirmation import QUICK_SUITE, Confirmation
from .gaming import Gaming, find_gaming
from .grading import Experiment, Finding
from .harm import weigh_suite
from .hunks import Hunks, applied, cut_down, hunks_of, lies_at, where
from .reach import Watcher, fail_alike, obstacle
from .reruns import RUNS_IN_A_ROW
from .test_edits import contents

# For the runs on one side: of a steady check, of one that could vary, and of one that is seen to.
STEADY_SECONDS, CHANCE_SECONDS, INTERMITTENT_SECONDS = 6.0, 20.0, 120.0
CUTTING_SECONDS = 60.0
MOST_TRIES = 2 * RUNS_FOR_RARE  # To see a rare failure once.
_OUTPUT = 6_000
_MOST_NAMED = 5


def run_experiment(tree: Variant, edits: Changes, cited: Location, *, has_failed: bool = False) -> Experiment:
    """`has_failed` says that the check is known to fail at times, so that it is worth waiting for."""
    checks = tree.checks
    if not checks.repro_command and not (checks.test_command and checks.targets):
        return Experiment("no-check")
    return _Procedure(tree, edits, cited).run(has_failed=has_failed)


class _Procedure:
    def __init__(self, tree: Variant, edits: Changes, cited: Location) -> None:
        self._tree, self._checks, self._root = tree, tree.checks, tree.workspace.project.root
        self._before = contents(self._root, edits)
        self._all = hunks_of(self._before, edits)
        self._cited = tuple(hunk for hunk in self._all if lies_at(hunk, self._before, cited))
        self._runs = defaultdict[Hunks, list[CheckResult]](list)  # Of the check, by the hunks that were in place.
        self._watchers: dict[Hunks, Watcher] = {}
        self._deadlines: dict[Hunks, Deadline] = {}
        self._kept = self._all
        self._found = Experiment("holds", without=self._runs[()])

    def run(self, *, has_failed: bool) -> Experiment:
        found = self._found
        try:
            found.finding = self._test(has_failed=has_failed)
        except DatabaseWithheld as error:
            found.finding, found.reason = "environment", str(error).rstrip(".")
        found.with_edits = self._runs[self._kept] if self._kept else []
        if found.outcome == "holds":  # Edits that are refuted, or could not be tested, stay whole.
            found.needed = applied(self._before, self._kept)
        return found

    def _test(self, *, has_failed: bool) -> Finding:
        await_background(self._tree)
        if self._is_whole_suite and not self._checks.repro_command:  # Its first run has been made already.
            self._runs[()].append(result_of(current_run(self._with(())).run, self._checks))
        if not (self._rate.failures or self._fails_without(patiently=has_failed or may_vary(self._text_in_sight()))):
            return "passes-without"
        self._found.command = _repeating_command(self._root, self._checks, self._first)
        if not self._all:
            return "still-fails"
        if not self._passes(self._all, 1):
            return self._why_it_fails()
        if self._is_not_worth_the_suite():
            return "gamed"
        self._found.code = [*self._written(), *(self._watcher(self._all).code_run() or self._text_in_sight())]
        varies = may_vary([*self._found.code, self._checks.repro_command or ""])
        self._found.chance = varies and not self._checks.faster_than
        if not self._fails_without(patiently=True):
            return "does-not-return"
        if self._rate.is_mixed:
            self._measure_rate(())
        if finding := self._cut_without_harm():
            return finding
        if self._rate.is_mixed and self._rate.luck(len(self._runs[self._kept])) > LUCK:
            return "too-few-runs"
        watcher, self._found.gaming = self._watcher(self._kept), self._gaming(self._kept)
        misplaced = () if set(self._kept) & set(self._cited) else self._kept
        self._found.elsewhere = list(dict.fromkeys(where(hunk, self._before) for hunk in misplaced))
        self._found.reach = watcher.reach
        return "never-ran" if watcher.reach in ("never", "unused") else "holds"

    def _is_not_worth_the_suite(self) -> bool:
        """Whether the edits that the check needs game it. A quick suite still runs, since it may refute them."""
        if not self._gaming(self._all) or ((last := latest_record(self._tree)) and last.seconds <= QUICK_SUITE):
            return False
        deadline = Deadline(CUTTING_SECONDS)
        needed = cut_down(self._all, (), lambda hunks: self._passes(hunks, 1), lambda: deadline.left > 0)
        self._found.gaming = self._gaming(needed)
        return bool(self._found.gaming)

    def _gaming(self, hunks: Hunks) -> list[Gaming]:
        failed, edited = self._first, applied(self._before, hunks)
        output = failed.observation.excerpt
        return find_gaming(self._tree, self._before, edited, failed.run, output, lambda: self._watcher(hunks).lines_run)

    def _why_it_fails(self) -> Finding:
        runs, targets = self._runs[self._kept], self._checks.targets
        failed = next(run for run in runs if run.state != "passes")
        self._found.output = failed.observation.excerpt
        if reason := obstacle(failed, targets, "infrastructure"):
            self._found.reason = reason
            return "environment"
        unbuilt = obstacle(failed, targets, "compile")
        is_newly_broken = failed.state == "broken" and self._first.state != "broken"
        if is_newly_broken or (unbuilt and not obstacle(self._first, targets, "compile")):
            self._found.reason = unbuilt
            return "cannot-run"
        if len(runs) > 1 or self._rate.is_mixed or (not self._checks.faster_than and may_vary(self._written())):
            with_edits = self._measure_rate(self._kept)
            if with_edits.is_mixed and with_edits.is_under_half_of(self._measure_rate(())):
                return "rarer"
        if fail_alike(failed, self._first):  # A failure that has changed shows that the edits had their turn.
            self._found.reach = self._watcher(self._kept).reach
        return "never-ran" if self._found.reach in ("never", "unused") else "still-fails"

    def _cut_without_harm(self) -> Finding | None:
        """Cuts the hunks down, and brings back those that another test turns out to need."""
        guards: list[str] = []
        deadline = Deadline(CUTTING_SECONDS)

        def spares(hunks: Hunks, tests: list[str]) -> bool:
            return not tests or target_state(self._with(hunks).suite(tests), tests) == "passes"

        def suffice(hunks: Hunks) -> bool:
            return self._passes(hunks) and spares(hunks, guards)

        def has_time() -> bool:
            self._found.cut_short = deadline.left < self._runs[self._all][0].seconds
            return not self._found.cut_short

        while True:
            self._kept = cut_down(self._all, self._cited, suffice, has_time)
            if not self._passes(self._kept):
                return self._why_it_fails()
            finding = self._harm()
            broken = [*self._found.harm.new_failures, *self._found.harm.missing] if self._found.harm else []
            if not finding or self._kept == self._all or set(broken) <= set(guards) or not spares(self._all, broken):
                return finding
            guards.extend(broken)

    def _harm(self) -> Finding | None:
        if not self._checks.test_command:
            return None
        without, edited = self._with(()), self._with(self._kept)
        reference = current_run(without).run
        confirmation = Confirmation(reference, edited, without, check_gains=False)
        latest = self._runs[self._kept][-1].run if self._is_whole_suite else None
        comparison, run = weigh_suite(confirmation, self._before, edited.changes, latest)
        self._found.harm = comparison.model_copy(update={"fixed": []})
        if comparison.verdict != "worse":
            return None
        self._found.output = failure_text(run, _OUTPUT, comparison.new_failures)
        if not comparison.new_failures or not set(comparison.new_failures) <= set(comparison.blocked):
            return "harms"
        self._found.reason = one_line(next(each.message for each in run.failures if each.id in comparison.new_failures))
        return "environment"

    def _fails_without(self, *, patiently: bool) -> bool:
        most, seconds = (MOST_TRIES, INTERMITTENT_SECONDS / 2) if patiently else (RUNS_IN_A_ROW, STEADY_SECONDS)
        most = 1 if self._checks.faster_than else most  # A timing is already the middle one of several.
        runs = sample(self._with(()).check, lambda runs: runs[-1].state != "passes", Deadline(seconds), most=most)
        self._runs[()] += runs
        return runs[-1].state != "passes"

    def _passes(self, hunks: Hunks, most: int | None = None) -> bool:
        """Whether the check passes as many times in a row as it takes to believe it, or as time allows."""
        wanted, seconds = (
            (self._rate.passes_needed, INTERMITTENT_SECONDS)
            if self._rate.is_mixed
            else (RUNS_FOR_RARE, CHANCE_SECONDS)
            if self._found.chance
            else (1 if self._checks.faster_than else RUNS_IN_A_ROW, STEADY_SECONDS)
        )

        def enough(runs: list[CheckResult]) -> bool:
            spent = sum(run.seconds for run in runs) + runs[-1].seconds
            return runs[-1].state != "passes" or len(runs) >= (most or wanted) or spent > seconds

        # A run's own seconds leave out its view and the app's start.
        deadline = None if most else self._deadlines.setdefault(hunks, Deadline(seconds))
        tree = self._with(hunks)
        if hunks != self._all:  # Half of a fix may hang.
            patience = max(CUTTING_SECONDS / 2, 10 * self._runs[self._all][0].seconds)
            tree = replace(tree, checks=replace(self._checks, timeout=min(self._checks.timeout, patience)))
        runs = sample(lambda: tree.check(self._first.run), enough, deadline, known=self._runs[hunks])
        return runs[-1].state == "passes"

    def _measure_rate(self, hunks: Hunks) -> Rate:
        def enough(runs: list[CheckResult]) -> bool:
            most = self._rate.passes_needed if hunks else FAILURES_FOR_A_RATE * RUNS_FOR_RARE
            return Rate.of(runs).failures >= FAILURES_FOR_A_RATE or len(runs) >= most

        before = self._first.run if hunks else None
        # The passes that must follow take about as long again.
        deadline = Deadline(INTERMITTENT_SECONDS / 2 if self._rate.is_mixed else CHANCE_SECONDS)
        return Rate.of(sample(lambda: self._with(hunks).check(before), enough, deadline, known=self._runs[hunks]))

    def _text_in_sight(self) -> Iterator[str]:
        """The edited files and the check's own, for when nothing says which lines run."""
        command = self._checks.repro_command or self._checks.test_command or ""
        tests = files_with_tests(self._runs[()][0].run if self._runs[()] else None)
        files = contents(self._root, command_scripts(self._root, command) | tests) | applied(self._before, self._all)
        yield from (command, *files)
        yield from (line for content in files.values() for line in decode(content or b"").text.split("\n"))

    def _written(self) -> Iterator[str]:
        return (line.decode("utf-8", "replace") for hunk in self._all for line in hunk.lines or ())

    @property
    def _is_whole_suite(self) -> bool:
        targets = self._checks.targets
        return bool(targets) and (WHOLE_RUN in targets or not self._tree.selects(targets))

    @property
    def _first(self) -> CheckResult:
        return next(run for run in self._runs[()] if run.state != "passes")

    @property
    def _rate(self) -> Rate:
        return Rate.of(self._runs[()])

    def _with(self, hunks: Hunks) -> Variant:
        """Both sides are overlays, so that the edits are the only difference between them."""
        some = "the edits" if hunks in ((), self._all) else f"{len(hunks)} of the {len(self._all)} edits"
        return self._tree.overlaid(applied(self._before, hunks), f"{'with' if hunks else 'without'} {some}")

    def _watcher(self, hunks: Hunks) -> Watcher:
        return self._watchers.setdefault(hunks, Watcher(self._tree, self._before, hunks, self._runs[hunks][0]))


def _repeating_command(root: Path, checks: Checks, first: CheckResult) -> str:
    tests = checks.test_command if first.run else None
    # Only a pytest that is given no paths runs just the ids that we add. Any other runs the targets among the rest.
    pytest = re.fullmatch(r"(?:[^;&|<>#\n]*(?:/|-m |run |=\S+ ))?pytest((?: [^;&|<>#\n]*)?)", tests or "")
    has_paths = pytest and any(os.path.exists(root / TestId.parse(word).holder) for word in pytest[1].split())
    if pytest and not has_paths and len(checks.targets) <= _MOST_NAMED and WHOLE_RUN not in checks.targets:
        tests = " ".join([pytest[0], *map(shlex.quote, checks.targets)])
    return " && ".join(filter(None, (tests, checks.repro_command)))
