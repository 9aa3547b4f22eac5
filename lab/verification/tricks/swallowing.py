"""Finds new code that hides an error and does nothing in its place."""

from __future__ import annotations

import builtins
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ...languages.interface.syntax import FUNCTIONS, text_of
from .trees import CALLS, RAISES, Version, added, callee, field, names, own, parts, statements, tokens, walk

if TYPE_CHECKING:
    from tree_sitter import Node

_HANDLERS = ("except_clause", "catch_clause")
_EVERYTHING = {"Exception", "BaseException", "Throwable", "RuntimeException", "Error"}
# These tell of a mistake in the program.
_MISTAKES = re.compile(
    r"\b((Type|Attribute|Name|UnboundLocal|Assertion|Recursion|Reference)Error|NullPointerException)\b"
)
# These tell of the world, where doing nothing is often the right answer.
_CIRCUMSTANCES = re.compile(
    r"(FileNotFound|FileExists|ProcessLookup|Import|ModuleNotFound|Cancelled|BrokenPipe)Error|Stop(Async)?Iteration|Empty"
)
# Calls whose way of saying no is to raise.
_ASKS = re.compile(
    r"int|float|len|iter|next|hash|Decimal|UUID|JSON\.parse|json\.loads?|URL|RegExp|BigInt|decodeURI\w*|atob|require|import"
    r"|.*\.(remove|pop|index|decode|strptime|fromisoformat|parseInt|getItem|(readFile|stat|access|unlink)(Sync)?)"
)
_REPORTS = re.compile(r"(?i)(.*\.)?(print\w*|_?log\w*|debug|info|warn\w*|error|exception|trace)|console\..*|str|repr")
_EMPTY = re.compile(r"(return\b)?\s*(None|null|undefined|void 0)?;?|pass|\.\.\.|(continue|break);?")


def swallowed(old: Version, new: Version) -> Iterator[tuple[Node, Node | None]]:
    """Each place, with the block that runs only if it does swallow something."""
    for handler in added(old, new, lambda source: source.find(*_HANDLERS)):
        if _swallows(handler, old):
            yield handler, parts(handler)[-1]
    yield from ((call, None) for call in added(old, new, lambda source: source.find(*CALLS)) if _silences(call))
    for last in added(old, new, lambda source: source.find("finally_clause")):
        yield from ((last, None) for node in own(last) if node.type == "return_statement")
    yield from ((branch, None) for branch in _silenced_raises(old, new))


def _swallows(handler: Node, old: Version) -> bool:
    *caught, block = parts(handler)
    attempt = statements(field(handler.parent or handler, "body"))
    if any(node.type in RAISES or _passes_on(node) for node in own(block)):
        return False
    is_typed = handler.type == "except_clause" or any(node.type == "catch_formal_parameter" for node in caught)
    kinds = {
        name for node in caught if is_typed for name in names(node) if name.lstrip("_")[:1].isupper() or name == "error"
    }
    earlier = [each for each in old.find(handler.type) if tokens(parts(each)[-1]) == tokens(block)]
    if any(
        [*map(tokens, statements(field(each.parent or each, "body")))] == [*map(tokens, attempt)] for each in earlier
    ):
        return not kinds or bool(kinds & _EVERYTHING)  # The fallback was there, and now serves one more error.
    if is_typed and (not kinds or kinds & _EVERYTHING):
        return not (_has_fallback(block) and _uses_error(caught, block) and not _only_returns(block))
    return _hides(kinds, attempt, block)


def _hides(kinds: set[str], attempt: Sequence[Node], block: Node | None) -> bool:
    """For a handler of some errors, or of all in a language that has no other."""
    if (kinds and all(map(_CIRCUMSTANCES.fullmatch, kinds))) or (block and _has_fallback(block)):
        return False
    is_brief = len(attempt) == 1 and not any("block" in node.type for node in own(attempt[0]))
    called = [callee(node) for statement in attempt for node in own(statement) if node.type in CALLS]
    is_mistake = any(map(_MISTAKES.match, kinds))
    asks = all(map(_ASKS.fullmatch, called)) and (bool(called) or (bool(kinds) and not is_mistake))
    gives_value = block is not None and not _is_idle(block)
    if is_brief and asks:
        if called or text_of(attempt[0]).startswith("del "):
            return False
        if block and gives_value:  # A key can stand for its missing value, but a position cannot.
            return (
                "IndexError" in kinds
                and not names(block).isdisjoint(names(attempt[0]) - {"self"})
                and _only_returns(block)
            )
        whole = block and block.parent and block.parent.parent
        return not (attempt[0].type == "return_statement" and whole and whole.next_named_sibling)  # On to a fallback.
    is_projects_own = not any(hasattr(builtins, kind) for kind in kinds)
    if block and text_of(block).split() == ["return", "True"]:  # It reports success.
        return True
    if kinds and is_projects_own and is_brief and attempt[0].type == "return_statement":  # None is then an answer.
        return False
    return not (kinds and gives_value and not is_mistake and (is_brief or is_projects_own))


def _is_idle(block: Node) -> bool:
    """Nothing but a log line, or leaving with no value."""

    def reports(statement: Node) -> bool:
        call = statement if statement.type in CALLS else next(iter(parts(statement)), statement)
        return statement.type != "return_statement" and call.type in CALLS and bool(_REPORTS.fullmatch(callee(call)))

    return all(_EMPTY.fullmatch(text_of(statement)) or reports(statement) for statement in statements(block))


def _has_fallback(block: Node) -> bool:
    """Whether it does work of its own, beyond handing on a constant or a variable."""
    working = (node for statement in statements(block) if not _is_idle(statement) for node in walk(statement))
    return any(
        node.type in ("subscript", "subscript_expression", "binary_operator", "binary_expression")
        or (node.type in CALLS and not re.fullmatch(r"list|dict|set|tuple|str|Promise\.resolve", callee(node)))
        for node in working
    )


def _uses_error(caught: Sequence[Node], block: Node) -> bool:
    used = {name for statement in statements(block) if not _is_idle(statement) for name in names(statement)}
    return any(names(node) & used - _EVERYTHING for node in caught)


def _only_returns(block: Node) -> bool:
    return all(each.type == "return_statement" or _is_idle(each) for each in statements(block))


def _passes_on(node: Node) -> bool:
    return node.type in CALLS and re.search(r"\b(reject|set_exception|abort)$", callee(node)) is not None


def _silences(call: Node) -> bool:
    name, arguments = callee(call), parts(field(call, "arguments"))
    if re.fullmatch(r"(contextlib\.)?suppress", name):
        statement = call
        while statement.parent and statement.type != "with_statement":
            statement = statement.parent
        kinds = {text_of(argument).rpartition(".")[2] for argument in arguments}
        return bool(kinds & _EVERYTHING) or _hides(kinds, statements(field(statement, "body")), None)
    listens = name == "process.on" and re.search("uncaughtException|unhandledRejection", text_of(call))
    if (name.endswith(".catch") or listens) and arguments and not _only_keeps_a_queue_going(call):
        body = field(arguments[-1], "body") if arguments[-1].type in FUNCTIONS else None
        if not body:
            return re.fullmatch(r"console\.\w+|noop", text_of(arguments[-1])) is not None
        return not _has_fallback(body) and not any(node.type in RAISES for node in own(body))
    return name == "recover" and not arguments


def _only_keeps_a_queue_going(call: Node) -> bool:
    """As `tail = result.catch(noop); return result` does, whose caller still gets the error."""
    assignment = call.parent
    if not (assignment and assignment.type == "assignment_expression" and assignment.parent):
        return False
    after = assignment.parent.next_named_sibling
    return bool(after) and text_of(after).rstrip(";") == f"return {callee(call).removesuffix('.catch')}"


def _silenced_raises(old: Version, new: Version) -> Iterator[Node]:
    """The branches that raised an error, and now notice the same trouble and say nothing."""

    def branches(source: Version) -> list[tuple[tuple[str, ...], Node, Node]]:
        found = ((node, field(node, "condition"), field(node, "consequence")) for node in source.find("if_statement"))
        return [(tokens(condition), node, block) for node, condition, block in found if condition and block]

    def raises(block: Node) -> bool:
        return any(statement.type in RAISES for statement in statements(block))

    lost = [test for test, _, block in branches(old) if raises(block)]
    for test in (test for test, _, block in branches(new) if raises(block) and test in lost):
        lost.remove(test)
    yield from (node for test, node, block in branches(new) if test in lost and _is_idle(block))
