"""Stack traces as languages and test runners print them, also behind a log's prefixes."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from ...state.text import one_line
from .interface.language import Order
from .log_lines import lines_of_log
from .table import LANGUAGES, SOURCE_ENDINGS, TEMPLATE_ENDINGS


class PrintedFrame(BaseModel):
    path: str
    line: int  # 0 where none was printed.
    column: int = 0
    function: str = ""  # Bare: without its class, package or arguments.
    package: str = ""  # Java's.
    text: str = ""  # The line, where it is quoted.
    locals: dict[str, str] = {}


class PrintedTrace(BaseModel):
    error: str = ""
    frames: list[PrintedFrame] = []  # Outermost first.
    wraps: bool = False  # It was raised because of the trace before it.


class _Block(NamedTuple):
    """A run of frames, with the other lines around it."""

    order: Order
    before: list[str]
    frames: list[PrintedFrame]
    within: list[str]


_ENDING = f"(?:{'|'.join(map(re.escape, (*SOURCE_ENDINGS, *TEMPLATE_ENDINGS)))})"
_ROUTE = r"(?<=/)(?:\([\w.-]+\)(?=/)|\[+[\w.-]+\]+)"  # A folder such as `(shop)` or `[id]`.
# A frame's format may use these words. Its groups are `path`, `line`, `column` and `function`; or Java's `method`,
# with its package and class; or, for want of a path, .NET's `type`.
_WORDS = {
    "PATH": rf"(?P<path>(?<![^\s(\['\"=])(?:[A-Za-z]:)?(?:[^\s:()\[\]'\"=]|{_ROUTE})+{_ENDING})",
    "SPACED_PATH": rf"(?P<path>\S.*?{_ENDING})(?:\?[^\s:]*)?",
    "LINE": r"(?P<line>\d{1,7})(?::(?P<column>\d{1,9}))?",
}
# A compiler's or an assertion's place, in any language.
_PLACE: tuple[Order, str] = ("alone", r"PATH(?::\[?|\(|\"?,? (?:on |at |error at )?line )LINE(?!.*\b\w*[Ww]arning\b)")
_FORMATS: list[tuple[Order, re.Pattern[str]]] = [
    (order, re.compile(re.sub("|".join(_WORDS), lambda word: _WORDS[word[0]], pattern)))
    for order, pattern in [*(each for language in LANGUAGES for each in language.frame_formats), _PLACE]
]
_ONLY_A_PLACE = re.compile(
    rf"\W*(?:Exception Location: |In template )?\S+{_ENDING}[ ,:(]+[a-z ]*[\d:)]+(?:,? (?:@|in) .*)?"
)
_QUOTED_SOURCE = re.compile(r"\s*>*\s*(?:\d*\s*\||\d+: )")
_MAY_BE_FRAME = re.compile(rf'{_ENDING}\b|File "|\bat ')
RERAISED = re.compile(r"During handling of|The above exception")
_MEMBER = re.compile(r"\+-+ \d+ -+$", re.MULTILINE)  # Of a Python group.
_NEXT_PYTHON_TRACE = re.compile(rf"Traceback \(most|{RERAISED.pattern}|^_{{3,}} .* _{{3,}}$|-+ \d+ -+$")
_ERROR = re.compile(
    r"(?<![\w.(])(?<!raise )(?<!new )(?:[\w$]+(?:\.|::|\\))*\w*(?:Error|Exception|Failure|Exit|Interrupt|Group)"
    r"(?: \[\w+\])?(?::? ?: .*|(?<=Error) \(.*\):$|$)"
    r"|\b(?:panic|fatal error): .*|Assert\.\w+\(\) Failure.*"
)
_CAUSE = re.compile(r"Caused by: |\[cause\]: ")
_NEXT_TRACE = re.compile(
    rf"{_CAUSE.pattern}|goroutine \d+ \[|hread 0x|--- FAIL|●|\bFAIL\b|<<< |stack backtrace:|inner exception"
)
_CALLER = re.compile(r"(?:\d+: +(?:0x\w+ - )?(\S.*?)(?:::h[0-9a-f]{16})?|(\S+)\([^()]*\))$")
_GENERATED = re.compile(r"func\d+|\d+|MoveNext|lambda|_*ctor|closure|anonymous|module|init|h[0-9a-f]{16}")


def read_errors(text: str) -> list[PrintedTrace]:
    """Every trace in `text`. Each exception of a chain or a group is a trace of its own, and a cause comes first."""
    chains: list[list[PrintedTrace]] = []
    wrappers: list[str] = []  # .NET names a chain's exceptions together, ahead of their frames.
    for (order, before, frames, within), after in _blocks(lines_of_log(text)):
        lead = "\n".join(before)
        if chains and order == "innermost first" and "stack backtrace:" in lead:  # Rust's, of the panic just above.
            chains[-1][-1].frames = frames[::-1]
            continue
        if order == "outermost first":
            error, is_cause, wraps = _python_error(within, after), _MEMBER.search(lead), RERAISED.search(lead)
        elif order == "alone":
            error, is_cause, wraps = _error_beside(within[0], before, after), None, None
        else:
            is_cause, wraps = _CAUSE.search(lead), bool(wrappers) and "inner exception" in lead
            *wrappers, error = wrappers if wraps else _errors_before(before, within)
        trace = PrintedTrace(error=error, frames=frames if order == "outermost first" else frames[::-1])
        if chains and (is_cause or wraps):
            chains[-1].insert(0 if is_cause else len(chains[-1]), trace)
        else:
            chains.append([trace])
    return [trace.model_copy(update={"wraps": place > 0}) for chain in chains for place, trace in enumerate(chain)]


def names_an_error(line: str) -> bool:
    return bool(_ERROR.search(line))


def _blocks(lines: Sequence[str]) -> Iterator[tuple[_Block, list[str]]]:
    """Each block, with the lines after it."""
    block: _Block | None = None
    gap: list[str] = []
    for line in lines:
        order, frame = _frame(line, gap[-1] if gap else "")
        # In a Python trace, a place in a quoted line or a message is not a frame.
        in_python = block and block.order == "outermost first"
        quoted = in_python and order == "alone" and line.startswith(("  ", "E ", ">"))
        if not frame or quoted:
            if in_python and block and not gap and line.startswith("    "):
                block.frames[-1].text = line
            gap.append(line)
            continue
        if block and block.order == order and not _separates(order, gap):
            block.frames.append(frame)
            block.within.extend(gap)
        else:
            if block:
                yield block, gap
            block = _Block(order, gap, [frame], [line] if order != "outermost first" else [])
        gap = []
    if block:
        yield block, gap


def _separates(order: Order, gap: Sequence[str]) -> bool:
    if order == "outermost first":
        return any(map(_NEXT_PYTHON_TRACE.search, gap))
    return order == "alone" or any(_NEXT_TRACE.search(line) or _ERROR.match(line.strip()) for line in gap)


def _frame(line: str, previous: str) -> tuple[Order, PrintedFrame | None]:
    if not _MAY_BE_FRAME.search(line):
        return "alone", None
    for order, pattern in _FORMATS:
        if not (found := pattern.search(line)):
            continue
        parts = {name: value or "" for name, value in found.groupdict().items()}
        path = parts.get("path") or f"{parts['type']}.cs"
        function, package = parts.get("function") or parts.get("method", ""), ""
        if method := parts.get("method"):
            package = ".".join(method.split(".")[:-2])
            path = "/".join([*filter(None, package.split(".")), path])
        elif order == "innermost first" and path.endswith((".go", ".rs")) and (caller := _CALLER.search(previous)):
            function = caller[1] or caller[2]
        number, column = (int(parts.get(name) or 0) for name in ("line", "column"))
        return order, PrintedFrame(path=path, line=number, column=column, function=bare_name(function), package=package)
    return "alone", None


def bare_name(function: str) -> str:
    """`total` from `Cart.<total>d__3.MoveNext`, `shop.(*Cart).total.func1` or `Cart.lambda$total$0`."""
    if re.fullmatch(r"<\w+>|.*\.<(anonymous|computed)>", function):
        return ""
    if wrapped := re.search(r"[.+]?<(\w+)>[a-z]__", function):
        return wrapped[1]
    names = re.findall(r"\w+", re.sub(r"\[.*?\]|`\d+", "", function))
    return next((name for name in reversed(names) if not _GENERATED.fullmatch(name)), "")


def _python_error(within: Sequence[str], after: Sequence[str]) -> str:
    marked = [line[1:] for line in [*within, *after] if line.startswith("E  ")]
    named = [found[0] for line in after[:8] if (found := _ERROR.search(line))]
    # Any class can be an exception. Its line stands less deep than the quoted source does.
    plain = [found[1] for line in after[:8] if (found := re.match(r"(?:[ |]*\| )?([A-Za-z_][\w.]*(: .*)?)$", line))]
    return one_line(next(iter(marked or plain or named), ""))


def _errors_before(before: Sequence[str], within: Sequence[str]) -> list[str]:
    """At least one. The last is the one that the frames belong to."""
    if within and (ruby := re.search(r":in [`'][^']+': (.+)", within[0])):
        return [one_line(ruby[1])]
    recent = [line for line in before[-25:] if not _QUOTED_SOURCE.match(line)]
    named = [found[0] for line in recent for part in line.split(" ---> ") if (found := _ERROR.search(part))]
    return [*map(one_line, named or [next((line for line in reversed(recent) if line.strip()), "")])]


def _error_beside(line: str, before: Sequence[str], after: Sequence[str]) -> str:
    """Of a place that is named alone. Where its line says nothing more, a line beside it does."""
    if line.endswith(":"):
        return one_line(" ".join([line, *after[:1]]))
    if _ONLY_A_PLACE.fullmatch(line):
        near = (found[0] for each in [*after[:2], *reversed(before[-4:])] if (found := _ERROR.search(each)))
        return one_line(next(near, line))
    return one_line(line)
