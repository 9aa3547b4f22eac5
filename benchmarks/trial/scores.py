"""The runs as a table, and their totals beside the targets."""

from collections.abc import Iterator, Sequence
from statistics import median

from .runs import Result

Pair = tuple[Result, Result]  # gsd's and the peer's.


def report(results: Sequence[Result]) -> Iterator[str]:
    peers = {result.bug: result for result in results if result.program == "peer"}
    pairs = [(result, peers[result.bug]) for result in results if result.program == "gsd" and result.bug in peers]
    yield f"{'Bug':36} {'Kind':22} {'gsd':33} Peer"
    for ours, peer in pairs:
        kind = f"{ours.kind}, planted" if ours.planted else ours.kind
        yield f"{ours.bug:36} {kind:22} {_cell(ours)} {ours.proof or '':11} {_cell(peer)}"
    for title, is_library in (("Library", True), ("Run-time", False)):
        if group := [pair for pair in pairs if (pair[0].kind == "library") == is_library]:
            yield f"\n{title} bugs: {len(group)}"
            for figures, target, met in totals(group, is_library):
                yield f"  {figures:46} {target:36} {'met' if met else 'MISSED'}"
    if not all(result.live for result in results):
        yield "\nThe replies are not the live API's, and tokens are estimated."


def totals(pairs: Sequence[Pair], is_library: bool) -> Iterator[tuple[str, str, bool]]:
    sides = list(zip(*pairs, strict=True))
    ours, theirs = (sum(result.fixed for result in side) for side in sides)
    target = "no fewer" if is_library else "no fewer, and 90%"
    yield f"Fixed: {ours} against {theirs}", target, ours >= max(theirs, 0 if is_library else 0.9 * len(pairs))
    ours, theirs = (median(len(result.turns) for result in side) for side in sides)
    most = theirs + 1 if is_library else 0.7 * theirs
    yield f"Median turns: {ours:g} against {theirs:g}", f"at most {most:g}", ours <= most
    ours, theirs = (sum(result.dollars for result in side) for side in sides)
    most = 1.0 if is_library else 0.6
    yield f"Cost: ${ours:.2f} against ${theirs:.2f}, {ours / theirs:.2f}×", f"at most {most}×", ours <= most * theirs
    proven = [result for result in sides[0] if result.proof == "proven"]
    wrong = sum(result.wrongly_proven for result in proven)
    yield f"Wrong causes among {len(proven)} proven: {wrong}", "none", not wrong


def _cell(result: Result) -> str:
    return f"{'fixed' if result.fixed else 'lost':5} {len(result.turns):2} turns ${result.dollars:.3f}"
