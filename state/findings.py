"""What the instruments measured. `Findings` is also the JSON of `gsd evidence`."""

from pydantic import BaseModel


class Suspect(BaseModel):
    file: str
    function: str
    line: int
    score: float  # From 0 to 1, to three decimals.
    reason: str = ""


class Frame(BaseModel):
    file: str
    line: int
    function: str
    locals: dict[str, str] = {}


class Trace(BaseModel):
    test: str | None  # None for a pasted trace or the repro command.
    error: str = ""
    frames: list[Frame]  # The project's frames, outermost first.


class Pollution(BaseModel):
    test: str
    polluter: str


class Observation(BaseModel):
    """A command that the program itself ran, and what came of it."""

    command: str
    exit_status: int
    excerpt: str = ""


class Findings(BaseModel):
    targets: list[str] = []
    observations: list[Observation] = []  # The test command's and the repro command's runs.
    suspects: list[Suspect] = []
    traces: list[Trace] = []
    first_bad_commit: str | None = None
    first_bad_diff: str = ""  # That commit's subject and bounded diff.
    flaky: list[str] = []
    order_dependent: list[Pollution] = []
    leads: list[str] = []  # Resolved sessions that look alike; unchecked.
    notes: list[str] = []  # One line for each further result, and for each instrument that failed or ran out.
