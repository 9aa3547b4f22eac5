"""Groups and counts a log's errors, a line at a time. What it keeps does not grow with the log."""

import re
from collections import Counter, deque
from dataclasses import dataclass, field

from ...state.loose_json import Loose
from ..languages.errors import RERAISED
from ..languages.logged_errors import MESSAGE_KEYS

LEVEL_KEYS = ("level", "levelname", "severity", "log.level", "lvl", "@l", "Level", "LogLevel", "level_name")
_AROUND = 3
_ENDS = 8
_LONGEST_LINE = 2_000
_LONGEST_RECORD = 60_000
_MOST_LINES = 200  # Of one error. Its middle is left out.
_MOST_GROUPS = 200  # Of each rank.
_MOST_VARIANTS = 10  # Of messages that start alike.

# What Docker Compose, Kubernetes, Heroku, GitHub Actions and syslog put before each line, also of a trace.
_PREFIX = re.compile(
    r"(?:[\w.-]+ +\| ?)?(?:\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+) (?:std(?:out|err) [FP] |\w+\[[\w.]+\]: )?"
    r"|\w{3} [ \d]\d [\d:]{8} \S+ [\w.-]+(?:\[\d+\])?: )?"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_HINT = re.compile(r'err|exception|traceback|fatal|crit|panic|severe|fail|warn|":\s?[456]0\b|" 5\d\d |⨯')
_EXCEPTION = r"(?:[\w$]+(?:\.|::))*\w*(?:Error|Exception)(?: \[\w+\])?(?::|$| \()"
_LEVEL = re.compile(
    r"(?P<error>\b(?:ERROR|ERR|FATAL|CRITICAL|PANIC|SEVERE|FAIL(?:ED)?)\b|Traceback \(most|\bpanicked at|⨯"
    rf"|(?i:(?:level=\"?|\[)(?:error|fatal|crit)|\b(?:error|fatal|panic|fail)(?: \w+\d)?:)|\b{_EXCEPTION}"
    r'|HTTP/[\d.]+" 5\d\d )'
    r"|(?P<warning>\bWARN(?:ING)?\b|(?i:(?:level=\"?|\[)warn|warning:))"
    r"|\b(?:INFO|DEBUG|TRACE)\b|level=\"?(?:info|debug)"
)
_GOES_ON = re.compile(
    r"\s|$|Traceback \(most|During handling|The above exception|Caused by|goroutine \d|\[signal |stack backtrace"
    r"|Stack trace:|#\d+ |[\w./*()-]+\(.*\)$|\S+:\d+:in |[│╭╰}]|at "
)
_NAMES_EXCEPTION = re.compile(_EXCEPTION)
_PYTHON_END = re.compile(r"[A-Za-z_][\w.]*(?:: |$)")
_PLACE = re.compile(r'\.\w{1,6}(?::|\\?", line |:line |", ?"line(?:no)?": ?)\d+(?::\d+)?')
_STACK_SIGN = re.compile(r'(?:\n|\\n)(?:\s|\\t)+\S|"frames"|:in ')
_VARIABLE = re.compile(r"""\S*[\d@]\S*|(?<!\w)(["']).*?\1""")


@dataclass
class ErrorGroup:
    rank: int  # 2 with a stack, 1 for another error, 0 for a warning.
    first: int  # The number of its first line.
    before: list[str]
    lines: list[str]
    after: list[str] = field(default_factory=list[str])
    count: int = 1
    last: int = 0
    last_line: str = ""


class LogGroups:
    def __init__(self) -> None:
        self.count = 0
        self.head: list[str] = []
        self.tail: deque[str] = deque(maxlen=_ENDS)
        self.groups: dict[tuple[str, ...], ErrorGroup] = {}
        self.ungrouped = 0
        self._open: ErrorGroup | None = None
        self._awaiting: list[ErrorGroup] = []
        self._sizes = Counter[int | str]()

    def add(self, line: str) -> None:
        if line.startswith('{"log":"'):  # Docker's own file.
            line = Loose.parse(line)("log").text.rstrip("\n") or line
        if "\x1b" in line:
            line = _COLOUR.sub("", line)
        self.count += 1
        if not (self._open and self._continues(self._open, body_of(line))):
            self.close()
            self._begin(line)
        line = line[:_LONGEST_LINE]
        self.tail.append(line)
        if self.count <= _ENDS:
            self.head.append(line)

    def close(self) -> None:
        """Ends the error that is being read."""
        if not (group := self._open):
            return
        self._open, text = None, "\n".join(group.lines)
        places = _PLACE.findall(text) if _STACK_SIGN.search(text) else []
        group.rank = 2 if places else group.rank
        record = record_in(group.lines[0])
        said = f"{record(*MESSAGE_KEYS).text} {record('err.message', 'error').text}" if record else group.lines[0]
        words = re.findall(r"[^\W\d]+", _VARIABLE.sub("", body_of(said)[:400]))
        start = " ".join(words[:3])
        key = (*places[:4], *places[-4:]) if places else (start, *words[3:12])
        if key not in self.groups and not places and self._sizes[start] >= _MOST_VARIANTS:
            key = (start,)
        if known := self.groups.get(key):
            known.count, known.last, known.last_line = known.count + 1, group.first, group.lines[0][:_LONGEST_LINE]
        elif self._sizes[group.rank] < _MOST_GROUPS:
            self._sizes.update([group.rank, start])
            self.groups[key] = group
            self._awaiting.append(group)
        else:
            self.ungrouped += 1

    def _begin(self, line: str) -> None:
        if self._awaiting:
            for group in self._awaiting:
                group.after.append(line[:_LONGEST_LINE])
            self._awaiting = [group for group in self._awaiting if len(group.after) < _AROUND - 1]
        if _HINT.search(line[:_LONGEST_RECORD].lower()) and (rank := _rank(line)) is not None:
            kept = line if len(line) <= _LONGEST_RECORD else line[:_LONGEST_LINE]
            self._open = ErrorGroup(rank, self.count, list(self.tail)[-_AROUND:], [kept])

    def _continues(self, group: ErrorGroup, body: str) -> bool:
        lines = group.lines
        if len(lines) == 1 and lines[0].endswith("}") and record_in(lines[0]):
            return False
        if not _GOES_ON.match(body):
            # Python names an exception after its frames. Others name it below the line that the logger wrote.
            ends_python = (
                lines[-1].startswith(" ") and _PYTHON_END.match(body) and any("File " in e for e in lines[-4:])
            )
            follows_heading = len(lines) == 1 and not _NAMES_EXCEPTION.match(body_of(lines[0]))
            if not (ends_python or (follows_heading and _NAMES_EXCEPTION.match(body))):
                return False
        elif body.startswith("Traceback") and len(lines) > 1 and not any(map(RERAISED.match, lines[-2:])):
            return False
        if len(lines) >= _MOST_LINES:
            del lines[_MOST_LINES // 2]
        lines.append(body[: _LONGEST_LINE // 4])
        return True


def body_of(line: str) -> str:
    prefix = _PREFIX.match(line)
    return line[prefix.end() :] if prefix else line


def record_in(line: str) -> Loose:
    """The JSON object that a line is, perhaps behind a prefix."""
    start = line.find('{"', 0, 200)
    return Loose.parse(line[start:]) if start >= 0 and line.endswith("}") else Loose()


def level_of(record: Loose) -> str:
    level = record(*LEVEL_KEYS)
    names = {10: "trace", 20: "debug", 30: "info", 40: "warn", 50: "error", 60: "fatal"}  # As pino and bunyan count.
    return record("level_name").text.lower() or names.get(int(level.number), level.text.lower())


def _rank(line: str) -> int | None:
    """1 for an error, 0 for a warning, and None for any other line."""
    if level := level_of(record := record_in(line)):
        if level.startswith(("err", "fatal", "crit", "panic", "severe", "alert", "emerg", "exception")):
            return 1
        if record("res.statusCode", "status", "status_code").number >= 500:
            return 1
        return 0 if level.startswith("warn") else None
    found = _LEVEL.search(line[:_LONGEST_LINE])
    if found and not found.lastgroup:  # An access log calls a 500 information.
        return 1 if re.search(r'HTTP/[\d.]+" 5\d\d ', line) else None
    return None if not found else int(found.lastgroup == "error")
