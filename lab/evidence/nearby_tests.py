"""Chooses where a fix's regression test belongs: beside the tests that already run the code that it edits."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from ...state.errors import Unavailable
from ...state.ids import TestId, loose_spelling
from ...state.results import SuiteRun
from ..languages.interface.functions import Function
from ..languages.interface.probes import Coverage, Execution
from ..languages.probing import can_probe_tests
from ..suites.covering import recorded_coverage, remember_coverage
from ..suites.run_cache import latest_record
from ..suites.test_files import is_test_file
from ..suites.variant import Variant
from .executions import record_tests
from .source_index import SourceIndex
from .test_source import functions_for
from .words import best_files

_MOST_RECORDED = 4  # Files.
_ALLOWANCE, _TIMEOUT = 2.0, 15.0  # Seconds.
_HOLDS_A_TEST = re.compile(
    r"\s*(?:(?:async )?(?:def|func|function) [tT]est|(?:it|test)\b|@Test|\[(?:Fact|Test)|#\[test)"
)


@dataclass(frozen=True)
class NearbyTests:
    files: list[str]  # The best first.
    example: Function | None = None  # A test in the first, which runs the edited code.


def nearby_tests(tree: Variant, edited: Mapping[str, set[int]], *, may_run: bool = True) -> NearbyTests:
    """`edited` holds the lines that the fix is likely to change, by file."""
    return _TestSearch(tree, SourceIndex(tree.workspace.project), edited).result(may_run)


@dataclass
class _TestSearch:
    tree: Variant
    index: SourceIndex
    edited: Mapping[str, set[int]]

    def result(self, may_run: bool) -> NearbyTests:
        files = self._by_words()
        if may_run and len(files) > 1 and self._functions:
            self._record(files[:_MOST_RECORDED])
        covering = self._covering()
        # A test of a far caller may run the very lines by chance, so among covering files the words still decide.
        files.sort(key=lambda file: file not in covering)
        tests = [test for file in files[:1] for test in covering.get(file, ())]
        found = (each for test in tests for each in functions_for(test, self.index.functions(files[0])))
        return NearbyTests(files, next(found, None))

    def _by_words(self) -> list[str]:
        """The files that the test command runs, or where it names none, those that seem to hold tests."""
        files = sorted({*self._homes.values()}) or [
            file for file in self._test_files if any(map(_HOLDS_A_TEST.match, self.index.lines(file)))
        ]
        paths = [PurePosixPath(file) for file in self.edited]
        stems = [(path.parent.name if path.stem in ("__init__", "index") else path.stem) for path in paths]
        names = [each.name.rpartition(".")[2] for each in self._functions] + [
            scope for each in self._functions for scope in each.scopes
        ]
        wanted = [word.strip("_").lower() for word in (*names, *stems) if re.fullmatch(r"[\w-]{3,}", word)]
        files.sort(key=lambda file: (not file.endswith(tuple(path.suffix for path in paths)), file.count("/")))
        return list(dict.fromkeys([*best_files(self.index, files, dict.fromkeys(wanted)), *files]))

    def _covering(self) -> dict[str, list[str]]:
        """By file, the tests that enter an edited function. The narrowest that runs an edited line comes first."""
        recorded, covering = recorded_coverage(self.index.project), defaultdict[str, list[str]](list)

        def distance(test: str) -> tuple[bool, int]:
            ran = recorded[test]
            return all(lines.isdisjoint(ran.get(file, ())) for file, lines in self.edited.items()), len(ran)

        for test in sorted(recorded.keys() & self._homes, key=lambda test: (distance(test), test)):
            ran = recorded[test]
            if any(each.first <= line <= each.last for each in self._functions for line in ran.get(each.file, ())):
                covering[self._homes[test]].append(test)
        return covering

    def _record(self, files: list[str]) -> None:
        tree, run, project = self.tree, self._run, self.index.project
        recorded = {self._homes.get(test) for test in recorded_coverage(project)}
        files = [file for file in files if file not in recorded]
        if not (run and self._homes and files and can_probe_tests(Coverage, run.runner) and tree.selects(files)):
            return
        checks = replace(tree.checks, timeout=min(tree.checks.timeout, _TIMEOUT))
        coverage = Coverage(files[:1], [test.id for test in run.failures], _ALLOWANCE)
        tree.progress("Finding the tests that run the faulty code")
        with suppress(Unavailable), tree.workspace.view(cancel=tree.cancel) as view:
            _, measured = record_tests(view, checks, files, coverage, _TIMEOUT / 2)
            remember_coverage(project, (each for each in measured if isinstance(each, Execution)), adding=True)

    @cached_property
    def _functions(self) -> set[Function]:
        return {self.index.function_at(file, line) for file, lines in self.edited.items() for line in lines}

    @cached_property
    def _run(self) -> SuiteRun | None:
        record = latest_record(self.tree) if self.tree.checks.test_command else None
        return record and record.run

    @cached_property
    def _test_files(self) -> list[str]:
        return list(filter(is_test_file, self.index.sources))

    @cached_property
    def _homes(self) -> dict[str, str]:
        """Each test's file. An id that names none has its module or class among its parts."""
        known, by_stem = set(self._test_files), defaultdict[str, list[str]](list)
        for file in self._test_files:
            by_stem[PurePosixPath(file).stem].append(file)
        homes: dict[str, str] = {}
        for test in self._run.results if self._run else ():
            if (file := test.file or TestId.parse(test.id).file) in known:
                homes[test.id] = file
            elif not file:
                parts = loose_spelling(test.id).split("|")
                named = Counter({file: len({*file.split("/")} & {*parts}) for part in parts for file in by_stem[part]})
                if named:
                    homes[test.id] = named.most_common(1)[0][0]
        return homes
