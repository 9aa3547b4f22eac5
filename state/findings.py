"""What the instruments measured. `Findings` is also the JSON of `gsd evidence`."""

from typing import Literal

from pydantic import BaseModel

from .text import clip

AttachmentKind = Literal["sentry", "otlp", "har", "log", "text", "image", "source map", "issue", "run"]
APP_OUTPUT = "[the app's own output]"  # What follows it in a command's output is not the command's.
PASTED = "--errors"  # The name of an attachment that came as text among the symptoms.


def last_line(output: str) -> str:
    """Of the command's own, and not npm's advertisement for a newer npm."""
    lines = output.partition(APP_OUTPUT)[0].strip().split("\n")
    return next((line for line in reversed(lines) if line.strip() and not line.startswith("npm notice")), "")


def clip_output(output: str, limit: int) -> str:
    """The command's and the app's are cut apart, since each has its error at its end."""
    own, mark, apps = output.partition(f"\n{APP_OUTPUT}\n")
    apps = clip(apps, max(limit - len(own + mark), limit // 2))
    return clip(own, limit - len(mark + apps)) + mark + apps


class Suspect(BaseModel):
    file: str
    function: str
    line: int
    score: float  # From 0 to 1, to three decimals.
    reason: str = ""
    guess: bool = False  # Nothing but shared words and recent changes speaks for it.


class Frame(BaseModel):
    file: str
    line: int
    function: str
    locals: dict[str, str] = {}


class Trace(BaseModel):
    test: str | None  # None for a pasted trace or the repro command.
    error: str = ""
    frames: list[Frame]  # The project's frames, outermost first.


class CallValues(BaseModel):
    file: str
    line: int  # Where it ended.
    function: str
    arguments: dict[str, str] = {}  # A long value that was just shown under the same name is "…".
    result: str | None = None  # What it returned or raised, if that is known.
    raised: bool = False
    variables: dict[str, str] = {}  # At its end.
    times: int = 1  # Its caller made just this call at least so often.

    def __str__(self) -> str:
        result = "" if self.result is None else f" {'raised' if self.raised else '->'} {self.result}"
        return f"{self.function}({_listed(self.arguments)}){result}" + (f" ×{self.times}" if self.times > 1 else "")


class DigestCall(CallValues):
    depth: int = 0  # How many of the digest's calls it is inside.
    parts: bool = False  # Here the run first goes another way than the working command's.
    working: CallValues | None = None  # The like call of the working command.


class Digest(BaseModel):
    """The calls that tell the most about one failing run, in the order in which they began."""

    test: str | None  # None for a command.
    recorded: int
    calls: list[DigestCall]

    def __str__(self) -> str:
        lines = [f"{len(self.calls)} of {self.recorded} recorded calls of {self.test or 'the failing command'}:"]
        for call in self.calls:
            margin = "  " * call.depth
            lines.append(f"{margin}{call}  [{call.file}:{call.line}]")
            lines += [f"{margin}  | at its end: {_listed(call.variables)}"] * bool(call.variables)
            lines += [f"{margin}  | the two runs part in this call"] * call.parts
            lines += [f"{margin}  | working run: {call.working}  [line {call.working.line}]"] if call.working else []
        return "\n".join(lines)


def _listed(values: dict[str, str]) -> str:
    """As `name=value`, by which redaction knows a secret."""
    return ", ".join(f"{name}={value}" for name, value in values.items())


class Pollution(BaseModel):
    test: str
    polluter: str


class Observation(BaseModel):
    """A command that the program itself ran, and what came of it."""

    command: str
    exit_status: int
    excerpt: str = ""


class Operation(BaseModel):
    """An SQL statement or an outgoing HTTP call inside a request."""

    statement: str  # Without its values: `SELECT * FROM users WHERE id = ?`, or `GET https://host/users/?`.
    start_ms: float  # From the start of the request.
    ms: float
    file: str = ""  # The project's line that made it, if that is known.
    line: int = 0


class Request(BaseModel):
    method: str
    path: str  # With its query.
    status: int  # 0 if it was never answered.
    ms: float
    start_ms: float = 0  # From the start of its command's first request.
    works: bool = False  # The working command made it.
    operations: list[Operation] = []  # The first ones, in the order in which they began.
    operation_count: int = 0  # Of all of them.


class Repeated(BaseModel):
    """A statement that one line made several times within one request or command."""

    statement: str  # As an `Operation` has it.
    count: int
    file: str  # Empty if the line is not known.
    line: int
    ms: float = 0  # Of all of them together.


class Hot(BaseModel):
    file: str
    function: str
    line: int
    share: float  # Of the profile's time, from 0 to 1: in the function itself, or in the libraries that it called.
    ms: float = 0


class FoldedStack(BaseModel):
    """Where a profile found the program for so long."""

    functions: list[str]  # Outermost first. The project's are `name (file:line)`; the last may be a library's.
    ms: float


class Attachment(BaseModel):
    """A file or a link that the user gave."""

    name: str
    kind: AttachmentKind = "text"
    summary: str = ""  # What a model is told of it.
    id: str = ""  # A hash, under which the rest is kept outside the debug file.


class Findings(BaseModel):
    targets: list[str] = []
    observations: list[Observation] = []  # The runs of the test, repro and working commands.
    suspects: list[Suspect] = []
    traces: list[Trace] = []
    digest: Digest | None = None
    first_bad_commit: str | None = None
    first_bad_diff: str = ""  # That commit's subject and bounded diff.
    flaky: list[str] = []
    order_dependent: list[Pollution] = []
    requests: list[Request] = []
    repeated: list[Repeated] = []
    hot: list[Hot] = []
    stacks: list[FoldedStack] = []  # The profile behind `hot`, for a flame graph.
    attachments: list[Attachment] = []
    replay_command: str = ""  # Sends the attachments' failing request to the app.
    leads: list[str] = []  # Resolved sessions that look alike; unchecked.
    notes: list[str] = []  # One line for each further result, and for each instrument that failed or ran out.
