"""Chooses the few calls of a failing run that tell its story: the suspects', those around them, and where it parts."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ...state.findings import Digest, DigestCall, Suspect
from ...state.redaction import looks_secret
from ...state.text import one_line
from ..languages.interface.functions import Function
from ..languages.interface.probes import Call, Execution
from .failure import ObservedFailure
from .source_index import SourceIndex, is_product
from .spectrum import line_of, moves, split_at_last_assertion

_CALLS_OF_SUSPECTS = (3, 2, 1, 1, 1)  # By rank.
_WITH_VARIABLES = 2  # Suspects.
_CALLEES, _CALLERS, _OUTERMOST = 3, 2, 2
_FEW_CALLS, _MOST_CALLS, _MOST_CHARACTERS = 8, 20, 2_200
_LONGEST_VALUE, _SHORT_VALUE, _MOST_VALUES, _WORTH_REPEATING = 170, 90, 8, 30
_RECEIVERS = ("self", "cls", "this")
_NAME_OF_TEXT = re.compile(r"""(\w+)['"]?(?:=|: )b?['"`]""")


@dataclass(eq=False)
class _Node:
    call: Call
    function: Function
    place: int
    caller: "_Node | None"
    callees: list["_Node"] = field(default_factory=list["_Node"])

    @property
    def callers(self) -> list["_Node"]:
        """The nearest first."""
        found: list[_Node] = []
        node = self
        while node := node.caller:
            found.append(node)
        return found

    @property
    def values(self) -> tuple[object, ...]:
        return self.function, *self.call.arguments.values(), self.call.result


def digest(
    index: SourceIndex,
    failure: ObservedFailure,
    working: Execution | None,
    suspects: Sequence[Suspect],
    redact: Callable[[str], str],
) -> Digest | None:
    """Redacted, since a secret is known by its name in one call and goes by another in the next."""
    nodes = _tree(index, failure.execution.calls if failure.execution else [])
    if not nodes or not failure.execution:
        return None
    theirs = _tree(index, working.calls if working else [])
    late = {step.line for step in split_at_last_assertion(failure, index)[1]}
    relevant = [node for node in nodes if node.call.step in late or not node.call.step] or nodes
    parting = _parting(index, relevant, failure.execution, working) if working else None
    focus = [
        _telling(index, suspect, nodes, relevant, theirs)[:most]
        for suspect, most in zip(suspects, _CALLS_OF_SUSPECTS, strict=False)
    ]
    detailed = {node for calls in focus[:_WITH_VARIABLES] for node in calls[:1]}
    compared = {parting, *(focus[0][:1] if focus else [])}
    _learn_secrets([node.call for node in (*nodes, *theirs)], redact)
    times = Counter((node.caller, node.values) for node in nodes)

    def hide(name: str, value: str) -> str:
        return redact(f"{name}={value}").removeprefix(f"{name}=")

    def written(shown: set[_Node]) -> Digest:
        calls: list[DigestCall] = []
        seen: dict[str, str] = {}
        for node in sorted(shown, key=lambda node: [each.place for each in (*reversed(node.callers), node)]):
            entry = _entry(node, hide, seen, in_full=node in detailed)
            entry.depth = sum(caller in shown for caller in node.callers)
            entry.times, entry.parts = times[node.caller, node.values], node is parting
            if node in compared and (other := _counterpart(node, theirs)):
                entry.working = _entry(other, hide, seen, in_full=False)
            calls.append(entry)
        return Digest(test=failure.test, recorded=len(nodes), calls=calls)

    chosen: set[_Node] = set()
    for node in _by_importance(relevant, parting, focus, {node.values for node in theirs}, chosen):
        more = {node, *node.callers[:_CALLERS], *node.callers[-1:]} - chosen
        if not more or any((node.caller, node.values) == (each.caller, each.values) for each in chosen):
            continue
        if chosen and (len(chosen | more) > _MOST_CALLS or len(str(written(chosen | more))) > _MOST_CHARACTERS):
            break
        chosen |= more
    return written(chosen)


def _tree(index: SourceIndex, calls: Sequence[Call]) -> list[_Node]:
    nodes: list[_Node] = []
    around: list[_Node] = []
    for call in calls:
        while around and around[-1].call.depth >= call.depth:
            around.pop()
        if is_product(call.file):
            node = _Node(call, index.function_at(call.file, call.line), len(nodes), around[-1] if around else None)
            if around:
                around[-1].callees.append(node)
            nodes.append(node)
            around.append(node)
    return nodes


def _parting(index: SourceIndex, nodes: Sequence[_Node], failing: Execution, working: Execution) -> _Node | None:
    """The first call to run a line that the working run does not; of several inside each other, the innermost."""
    ours, theirs = ({(move[0], line_of(move)) for move in moves(each.steps)} for each in (failing, working))
    peculiar = ours - theirs
    functions, shared = ({index.function_at(*place) for place in places} for places in (peculiar, theirs))
    # Where only the working run takes a branch, the failing one has no line of its own.
    skipped = {index.function_at(*place) for place in theirs - ours}
    exact = [node for node in nodes if any((node.call.file, line) in peculiar for line in node.call.lines)]
    # A callback counts as part of the function around it, and says nothing of that one's branches.
    whole = [node for node in nodes if all(caller.function != node.function for caller in node.callers)]
    differing = exact or [node for node in whole if node.function in (functions or skipped)]
    # A function that the working run never calls differs only because its caller does.
    differing = [node for node in differing if node.function in shared] or differing[:1]
    outer = {caller for node in differing for caller in node.callers}
    return next((node for node in differing if node not in outer), None)


def _telling(
    index: SourceIndex, suspect: Suspect, nodes: Sequence[_Node], relevant: Sequence[_Node], theirs: Sequence[_Node]
) -> list[_Node]:
    """A suspect's calls that differ from each other. First those that fail, run its line, or go a rare way."""
    function = index.function_at(suspect.file, suspect.line)
    own = [node for node in relevant if node.function == function] or [
        node for node in nodes if node.function == function
    ]
    also_working = {node.values for node in theirs}
    ways = Counter(tuple(node.call.lines) for node in own)

    def interest(node: _Node) -> tuple[int, ...]:
        call = node.call
        return (
            node.values not in also_working,
            suspect.line in call.lines,
            call.raised,
            -ways[tuple(call.lines)],
            node.place,
        )

    ranked = list({node.values: node for node in sorted(own, key=interest)}.values())
    ranked.sort(key=interest, reverse=True)
    first_of_its_way = {tuple(node.call.lines): node for node in reversed(ranked)}.values()
    return sorted(ranked, key=lambda node: node not in first_of_its_way)


def _by_importance(
    nodes: Sequence[_Node],
    parting: _Node | None,
    focus: Sequence[Sequence[_Node]],
    also_working: set[tuple[object, ...]],
    chosen: set[_Node],
) -> Iterator[_Node]:
    """`chosen` grows meanwhile. What is merely nearby comes last, and only while the digest is short."""
    yield from (node for calls in focus[:1] for node in calls[:1])
    yield from filter(None, [parting])
    yield from [node for node in nodes if not node.caller][-_OUTERMOST:]
    yield from (node for calls in focus for node in calls[:1])
    for node in (node for calls in focus[:1] for node in calls[:1]):
        yield from list({callee.function: callee for callee in node.callees}.values())[-_CALLEES:]
    yield from (node for calls in focus for node in calls)
    later = [node for node in nodes if node.place >= (parting.place if parting else 0)]
    for node in sorted(later, key=lambda node: node.call.depth):
        if len(chosen) >= _FEW_CALLS:
            return
        if node.values not in also_working and sum(each.function == node.function for each in chosen) < _CALLEES:
            yield node


def _counterpart(node: _Node, theirs: Sequence[_Node]) -> _Node | None:
    """The working run's call that has the most in common with this one, unless it is just the same."""

    def likeness(other: _Node) -> tuple[bool, int]:
        same_way = [each.function for each in other.callers] == [each.function for each in node.callers]
        return same_way, len(other.call.arguments.items() & node.call.arguments.items())

    alike = [other for other in theirs if other.function == node.function and other.values != node.values]
    return max(reversed(alike), key=likeness, default=None)


def _entry(node: _Node, hide: Callable[[str, str], str], seen: dict[str, str], *, in_full: bool) -> DigestCall:
    """`seen` holds the value that was last shown under each name. A long one is not written twice in a row."""

    def shown(values: dict[str, str]) -> dict[str, str]:
        found: dict[str, str] = {}
        for name, value in list(values.items())[:_MOST_VALUES]:
            if name in _RECEIVERS and not in_full:
                continue
            text = one_line(hide(name, value), longest)
            found[name] = "…" if len(text) > _WORTH_REPEATING and seen.get(name) == text else text
            seen[name] = text
        return found

    longest = _LONGEST_VALUE if in_full else _SHORT_VALUE
    call, function = node.call, node.function
    variables = {name: value for name, value in call.variables.items() if value != call.result}
    return DigestCall(
        file=call.file,
        line=call.lines[-1] if call.lines else call.line,
        function=function.name if function.short_name == call.function else call.function or function.name,
        arguments=shown(call.arguments),
        result=None if call.result is None else one_line(hide(call.function, call.result), _LONGEST_VALUE),
        raised=call.raised,
        variables=shown(variables) if in_full else {},
    )


def _learn_secrets(calls: Sequence[Call], redact: Callable[[str], str]) -> None:
    """Redaction remembers a secret that it has seen under its name, also in a call that is not shown."""
    named = {
        f"{name}={value}"
        for call in calls
        for name, value in (*call.arguments.items(), *call.variables.items(), (call.function, call.result))
    }
    redact("\n".join(sorted(each for each in named if any(map(looks_secret, _NAME_OF_TEXT.findall(each))))))
