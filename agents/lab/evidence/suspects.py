"""Ranks functions by all that is held against them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ....state.findings import Suspect
from . import signs
from .checkout import Checkout, is_product
from .failure import Failure
from .outline import TOP_LEVEL, Function
from .recent import Edit
from .recording import Recording
from .signs import Sign
from .spectrum import Covered, spectrum
from .symptom import Symptom
from .words import best_files, terms

MOST_SUSPECTS = 10
_FIRST_BAD_COMMIT, _RECENT = 7.0, 2.0
_ELSEWHERE = 4.0  # Without coverage, the points for the fault being in none of the suspects.
_TEST_CODE = -6.0
_TOP_LEVEL = -1.0


@dataclass(frozen=True)
class Case:
    """All that a ranking goes by."""

    symptom: Symptom
    failures: Sequence[Failure] = ()
    passing: Sequence[Recording] = ()
    recent: Mapping[Function, Edit] = field(default_factory=dict[Function, Edit])
    first_bad: Mapping[Function, Edit] = field(default_factory=dict[Function, Edit])


def rank(checkout: Checkout, case: Case) -> list[Suspect]:
    """The scores are shares of the suspicion: together they come to at most 1."""
    recorded = [failure for failure in case.failures if failure.recording and failure.recording.steps]
    covered = spectrum(checkout, recorded, case.passing)
    found = _with_coverage(checkout, case, recorded, covered) if covered else _without_coverage(checkout, case)
    by_function: defaultdict[Function, list[Sign]] = defaultdict(list)
    for sign in found:
        by_function[sign.function].append(sign)
    odds = {
        function: math.exp(sum(sign.points for sign in held) + _handicap(function))
        for function, held in by_function.items()
    }
    total = sum(odds.values()) + (0 if covered else math.exp(_ELSEWHERE))
    best = sorted(odds, key=lambda function: (-odds[function], function.file, function.first))[:MOST_SUSPECTS]
    return [_suspect(function, by_function[function], odds[function] / total) for function in best]


def _with_coverage(
    checkout: Checkout, case: Case, recorded: Sequence[Failure], covered: Mapping[Function, Covered]
) -> Iterator[Sign]:
    ran = list(signs.from_coverage(checkout, covered, recorded, len(case.passing)))
    by_tests = any(failure.test for failure in case.failures)
    traced = list(signs.from_traces(checkout, case.failures, 1.5 if case.passing else 3))
    # Constants and tables are set at import, outside any test, so a change to them counts in any file that ran.
    best_in_file = {sign.function.file: sign.points for sign in sorted(ran, key=lambda sign: sign.points)}
    constants = [each for each in {**case.recent, **case.first_bad} if each.name == TOP_LEVEL and is_product(each.file)]
    lowest = min(sign.points for sign in ran)
    unseen = {function: best_in_file.get(function.file, lowest) - 2 for function in constants}
    unseen = dict.fromkeys([*(sign.function for sign in traced), *case.first_bad], lowest) | unseen
    functions = {function for function in (*covered, *unseen) if is_product(function.file)}
    yield from [*ran, *traced, *signs.from_nones(checkout, case.failures)]
    yield from signs.from_shape(checkout, covered, recorded, 1)
    yield from (Sign(function, points) for function, points in unseen.items() if function not in covered)
    yield from signs.from_test_names(checkout, functions, case.failures, case.passing, 3.3)
    yield from signs.from_symptom(checkout, functions, case.symptom, 0.5 if by_tests else 2.5)
    yield from _from_changes(case, functions)


def _without_coverage(checkout: Checkout, case: Case) -> Iterator[Sign]:
    traced = list(signs.from_traces(checkout, case.failures, 6))
    in_product = any(is_product(sign.function.file) for sign in traced)
    tests = [failure for failure in case.failures if failure.test or failure.traces]
    of_tests = [f"{' '.join(signs.called_names(failure, checkout))} {failure.title}" for failure in tests[:10]]
    messages = "\n".join(failure.message for failure in case.failures[:10])
    symptom = case.symptom if case.symptom.words else Symptom(prose=messages)
    product = [file for file in checkout.sources if is_product(file)]
    files = [*best_files(checkout, product, symptom.words), *best_files(checkout, product, terms(" ".join(of_tests)))]
    functions = {sign.function for sign in traced} | {*case.recent, *case.first_bad}
    functions |= {function for file in files for function in checkout.functions_and_top_level(file)}
    functions = {function for function in functions if is_product(function.file)}
    found = [
        *traced,
        *signs.from_calls(checkout, functions, [] if in_product else tests),
        *signs.from_test_names(checkout, functions, tests, (), 1 if in_product else 3.5),
        *signs.from_symptom(checkout, functions, symptom, 1.5 if traced else 5),
    ]
    yield from found
    shape_weight = 1.7 if tests and not in_product else 0
    yield from signs.from_shape(checkout, {sign.function for sign in found}, tests, shape_weight)
    yield from _from_changes(case, functions)


def _from_changes(case: Case, functions: set[Function]) -> Iterator[Sign]:
    recent = {each: edit for each, edit in case.recent.items() if each in functions and each not in case.first_bad}
    yield from signs.from_edits(recent, _RECENT)
    yield from signs.from_edits(case.first_bad, _FIRST_BAD_COMMIT)


def _handicap(function: Function) -> float:
    points = 0 if is_product(function.file) else _TEST_CODE
    return points + _TOP_LEVEL if function.name == TOP_LEVEL else points


def _suspect(function: Function, held: Sequence[Sign], share: float) -> Suspect:
    votes: defaultdict[int, float] = defaultdict(float)
    for sign in held:
        for number, vote in sign.lines.items():
            votes[number] += vote
    line = max(sorted(votes), key=votes.__getitem__, default=function.first)
    # The first sign says why the function is a candidate at all; a later one must add something.
    reasons = [sign.reason for sign in held if sign.reason and (sign is held[0] or sign.points >= 0.4)]
    score = max(math.floor(share * 1000), 1) / 1000
    return Suspect(file=function.file, function=function.name, line=line, score=score, reason="; ".join(reasons))
