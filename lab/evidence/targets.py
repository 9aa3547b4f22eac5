"""Which failing tests the user's symptom is about."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...state.ids import enclosing_ids, loose_spelling
from ...state.results import Result, SuiteRun
from ...state.text import first_few
from ..languages.interface.functions import Function
from ..suites.check import matching
from ..suites.runs import lists_passes, names_of, run_problem
from .failure import ObservedFailure
from .source_index import SourceIndex, is_product
from .spectrum import function_of, moves
from .symptom import Symptom
from .words import best_files, matches, terms

_ENOUGH = 1.0  # One word of the test's name, or two from elsewhere.
_NEARLY_AS_GOOD = 0.7
_TELLING = 0.3  # A weaker match anywhere in the project leaves the failing tests as the best lead.


def spelled_out(targets: Sequence[str], run: SuiteRun, root: Path) -> tuple[str, ...]:
    """`targets`, with a part or another spelling of an id replaced by the ids of the failing tests that it fits."""
    known = matching(run, targets)
    tests: list[str] = []
    for name in targets:
        wanted = loose_spelling(name.removeprefix(f"{root}/"))
        namesakes = [result.id for result in run.failures if wanted in loose_spelling(result.id)]
        tests += namesakes if namesakes and name not in known else [name]
    return tuple(tests)


def doubts_about(targets: Sequence[str], run: SuiteRun) -> list[str]:
    """A line for each named test that does not fail in a whole run of the suite, and then what does."""
    if run_problem(run) or not lists_passes(run):
        return []
    found = matching(run, targets)
    outcomes = {name: {result.outcome for result in found.get(name, [])} for name in targets}
    doubts = [
        f"{name} {'passes in' if 'passed' in seen else 'is skipped in' if seen else 'names no test of'} the suite."
        for name, seen in outcomes.items()
        if "failed" not in seen
    ]
    if doubts and run.failures:
        doubts.append(f"Failing: {some_ids(run.failures)}.")
    return doubts


def some_ids(results: Sequence[Result]) -> str:
    return first_few([result.id for result in results], 3)


def with_reported(failed: Sequence[Result], elsewhere: Sequence[Result]) -> list[Result]:
    """The failures that count, given those of a report from another machine."""
    here = {result.id: result for result in failed}
    # A report's ids start from where its runner ran, which may be a folder of the project.
    by_ending = {test[cut.end() :]: here[test] for test in here for cut in re.finditer("/|^", test)} | here
    reported = {same.id: same for same in (by_ending.get(result.id, result) for result in elsewhere)}
    # Where a report's failures recur here, the tests that fail only here are this machine's trouble.
    return list((reported if reported.keys() & here.keys() else reported | here).values())


def named_by(targets: Sequence[str], failed: Sequence[Result]) -> list[Result]:
    """The failures that `targets` name, or those that kept the named tests from running."""
    wanted = set(targets)
    named = [result for result in failed if wanted.intersection(names_of(result))]
    around = {scope for target in targets for scope in enclosing_ids(target)}
    obstacles = [result for result in failed if not result.is_test]
    return (
        named
        or [result for result in obstacles if around & {result.id, result.file}]
        or [result for result in obstacles if result.id.endswith("conftest.py")]
    )


def bear_on(
    failures: Sequence[ObservedFailure], symptom: Symptom, repro: ObservedFailure | None, index: SourceIndex
) -> bool:
    """Whether tests that do not match the symptom by name may still be about it, going by the code that they run."""
    if not repro and not any(failure.execution for failure in failures):  # Nothing shows what they run.
        return True
    theirs = {function for failure in failures for function in _functions(failure, index)}
    shown = [ObservedFailure(None, traces=[trace]) for trace in symptom.traces] + ([repro] if repro else [])
    if ends := {origin for each in shown if (origin := each.origin())}:
        return any((function.file, function.short_name) in ends for function in theirs)
    if repro and (its := _functions(repro, index)):
        return len(its & theirs) * 2 >= len(its)
    if not symptom.words:
        return True
    # One stray word in the code that they run is chance when other code is all about the symptom.
    files = best_files(index, filter(is_product, index.sources), symptom.words)
    functions = theirs | {function for file in files for function in index.functions_and_top_level(file)}
    found = matches(index, functions, dict.fromkeys(symptom.words, 1))
    # One word is chance too: "red on main" is not about `main()`.
    best = max((match.strength for match in found.values() if len(match.shared) > 1), default=0)
    return best < _TELLING or any(found[function].strength >= best / 2 for function in theirs & found.keys())


def _functions(failure: ObservedFailure, index: SourceIndex) -> set[Function]:
    ran = {function_of(move, index) for move in moves(failure.execution.steps if failure.execution else ())}
    return ran | {index.function_at(frame.file, frame.line) for trace in failure.traces for frame in trace.frames}


def matching_symptom(
    failures: Sequence[ObservedFailure], symptom: Symptom, index: SourceIndex
) -> list[ObservedFailure]:
    """Those that the user names, else those that fail as a pasted trace does, else those that share the most words."""
    named = [failure for failure in failures if _is_named(failure, symptom.text)]
    in_file = [failure for failure in failures if failure.file and _mentions(symptom.text, failure.file.split("/")[-1])]
    origins = {ObservedFailure(None, traces=[trace]).origin() for trace in symptom.traces} - {None}
    alike = [failure for failure in failures if failure.origin() in origins]
    return named or alike or _by_words(in_file or failures, symptom, index) or in_file


def _is_named(failure: ObservedFailure, text: str) -> bool:
    ordinary_word = failure.title.isalpha() and failure.title.islower()
    return _mentions(text, failure.test or "") or (not ordinary_word and _mentions(text, failure.title))


def _mentions(text: str, name: str) -> bool:
    return len(name) > 4 and name in text and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def _by_words(failures: Sequence[ObservedFailure], symptom: Symptom, index: SourceIndex) -> list[ObservedFailure]:
    shared = [_shared_words(failure, symptom, index) for failure in failures]
    # A parametrised test counts once, however many of its cases fail.
    uses = {(failure.title, term) for failure, words in zip(failures, shared, strict=True) for term in words}
    spread = Counter(term for _, term in uses)
    if max((sum(words.values()) for words in shared), default=0) < _ENOUGH:
        return []
    scores = [sum(weight / math.sqrt(spread[term]) for term, weight in words.items()) for words in shared]
    best = [failure for failure, score in zip(failures, scores, strict=True) if score >= _NEARLY_AS_GOOD * max(scores)]
    # Two words in a test's own name are a match, though another test has three.
    best += [failure for failure in failures if len(terms(failure.title).keys() & symptom.words.keys()) > 1]
    crashes = {(failure.origin(), failure.message) for failure in best if failure.origin()}
    return [failure for failure in failures if failure in best or (failure.origin(), failure.message) in crashes]


def _shared_words(failure: ObservedFailure, symptom: Symptom, index: SourceIndex) -> dict[str, float]:
    frames = [frame for trace in failure.traces for frame in trace.frames if is_product(frame.file)]
    around = [failure.message, *failure.test_source(index), *(f"{frame.file} {frame.function}" for frame in frames)]
    # A name's folders are shared with tests about anything.
    files = {frame.file for trace in failure.traces for frame in trace.frames[:1] if not is_product(frame.file)}
    name = terms(" ".join(re.sub(r"^[^:]*/", "", each) for each in (failure.test or "", *files)))
    rest = terms("\n".join(around))
    weights = {term: (1 if term in name else 0) + (0.5 if term in rest else 0) for term in symptom.words}
    return {term: weight for term, weight in weights.items() if weight}
