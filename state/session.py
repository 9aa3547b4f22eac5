"""A debug session: everything that the markdown file holds, and all that a fresh agent is given."""

from datetime import datetime
from enum import Enum
from typing import Literal, get_args

from pydantic import BaseModel

from .findings import Attachment, FoldedStack, Hot, Observation, Repeated, Request, Suspect, last_line
from .location import Location
from .text import one_line

Status = Literal[
    "investigating", "hypothesis_formed", "root_cause_found", "fix_proposed", "fixed", "verified", "resolved"
]
Mode = Literal["find_and_fix", "investigate_only"]
Proof = Literal["proven", "supported", "unconfirmed"]
ExperimentOutcome = Literal["holds", "refuted", "untested"]
Verdict = Literal["improved", "same", "worse"]
HypothesisState = Literal["testing", "eliminated", "confirmed"]

MEASURED = "Ran before any agent"  # The text of the evidence that holds an instrument's run.

_ANY: tuple[Status, ...] = get_args(Status)  # A loaded file may hold any status, whatever else it says.
_INVESTIGATING: tuple[Status, ...] = ("investigating", "hypothesis_formed")


class Move(Enum):
    """What happened to a session: the statuses that it ends, and the one that it leads to."""

    HYPOTHESIS_STANDS = _INVESTIGATING, "hypothesis_formed"
    NO_HYPOTHESIS_STANDS = _INVESTIGATING, "investigating"
    CAUSE_ACCEPTED = _ANY, "root_cause_found"
    FIX_PLANNED = ("root_cause_found", "fix_proposed"), "fix_proposed"
    FIX_CHOSEN = _ANY, "fix_proposed"
    FIX_PASSED = _ANY, "fixed"
    FIX_VERIFIED = _ANY, "verified"
    REOPENED = _ANY, "investigating"
    CLOSED = _ANY, "resolved"


class Symptoms(BaseModel):
    """The user's account, as prose that is never executed."""

    expected: str = ""
    actual: str = ""
    errors: str = ""
    timeline: str = ""
    reproduction: str = ""


class Hypothesis(BaseModel):
    text: str
    state: HypothesisState = "testing"
    reason: str = ""


class Evidence(BaseModel):
    text: str
    location: str = ""  # `path` or `path:line`
    source: Literal["asserted", "observed"] = "asserted"  # by a model or a person; by the program
    observation: Observation | None = None
    stale: bool = False

    @property
    def place(self) -> Location:
        return Location.parse(self.location)


class CounterCheck(BaseModel):
    """A sceptic's command on another input, and what it did without the proving edits and with them."""

    command: str
    exit_without: int | None = None  # None if nobody approved the command.
    output_without: str = ""
    exit_with: int | None = None  # None also if there are no edits.
    output_with: str = ""

    @property
    def result(self) -> str:
        if self.exit_without is None:
            return "not run, since nobody approved it"
        if self.exit_with is None:
            return "fails" if self.exit_without else "passes"
        if self.exit_with:
            return "still fails with the edits" if self.exit_without else "passes without the edits, fails with them"
        return "fails without the edits, passes with them" if self.exit_without else "passes with and without the edits"

    @property
    def last_words(self) -> str:
        """The last line of output with the edits, or without if there are none."""
        return one_line(last_line(self.output_without if self.exit_with is None else self.output_with), 200)


class RootCause(BaseModel):
    summary: str
    file: str | None = None  # A file written by hand or by another tool may cite no place.
    line: int | None = None
    solution: str = ""
    proof: Proof = "unconfirmed"
    proof_detail: str = ""  # What the experiment showed, or what the sceptic said.
    proof_command: str = ""  # The one command that repeats the check.
    check_by_model: bool = False  # A debugger wrote that command, since the session's check showed nothing.
    patch: str = ""  # The proving edits, as `git apply` takes them.
    unproven_patch: str = ""  # The debugger's other edits, which no test needs. It applies on top of `patch`.
    fix_patch: str = ""  # All of the debugger's edits with its regression test, if it offered them as the whole fix.
    fix_subject: str = ""  # For that fix's commit. It is dropped once there is a reason to ask a fixer.
    experiment: ExperimentOutcome | None = None  # None where the report had no edits.
    counter_checks: list[CounterCheck] = []
    stale: bool = False

    @property
    def place(self) -> str:
        """`file:line`, or as much of it as is cited."""
        return str(Location(self.file or "", self.line))

    @property
    def fix(self) -> str:
        """The patch that a fix starts from."""
        return self.fix_patch or self.patch

    @property
    def has_trusted_check(self) -> bool:
        """The edits mend its check, and a sceptic agreed that the check shows the symptom. Doubts may remain."""
        return self.proof == "proven" or (
            self.proof == "supported" and self.experiment == "holds" and self.check_by_model
        )

    @property
    def claim(self) -> str:
        return one_line(self.summary, 600) + (f" ({self.place})" if self.file else "")


class Checkpoint(BaseModel):
    """A question that waits for the user."""

    kind: Literal["human-verify", "need-input", "root-cause"]
    subject: Literal["question", "test-change", "fix"] = "question"
    message: str
    secret_name: str | None = None
    diff: str = ""


class Answer(BaseModel):
    question: str
    answer: str


class Iteration(BaseModel):
    """One attempt at a fix."""

    hypothesis: str
    change: str
    verdict: Verdict
    action: Literal["kept", "reverted"]
    passing_delta: int = 0
    detail: str = ""  # Why: the tests that broke or were mended, or why the change is uncommitted.
    files: list[str] = []
    commit: str | None = None
    pending: bool = False  # In the work tree, but not yet committed or given up.
    diff: str = ""  # Of a change that was kept.
    then_run: str = ""  # What the user must run for it to take effect, such as an install or a migration.


class Usage(BaseModel):
    input_tokens: int = 0  # Cached tokens included.
    output_tokens: int = 0
    cost_usd: float = 0.0
    agents: int = 0
    turns: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost_usd=round(self.cost_usd + other.cost_usd, 6),
            agents=self.agents + other.agents,
            turns=self.turns + other.turns,
        )


class Moment(BaseModel):
    """A line of the investigation's timeline."""

    at: datetime  # Local time, to the second.
    text: str


class Session(BaseModel):
    slug: str
    description: str = ""
    created: datetime | None = None  # Local time, to the minute; so is `updated`.
    updated: datetime | None = None
    status: Status = "investigating"
    unknown_status: str | None = None  # A status word that we do not know, shown as written.
    abandoned: bool = False
    kind: Literal["debug", "loop", "quick"] = "debug"
    mode: Mode = "find_and_fix"

    folder: str = ""  # Where its paths and commands start, if that is below the folder with `.planning/`.
    test_command: str | None = None
    repro_command: str | None = None
    debugger_command: str | None = None  # A debugger's repro command. It is the check where there is no other.
    works_command: str | None = None
    faster_than: float | None = None
    serve: str | None = None
    url: str | None = None
    reset: str | None = None
    copy_database: str | None = None  # The variable that names it.
    checks: list[str] = []  # Further commands in the test gate.
    commit_prefix: str | None = None
    branch: str | None = None  # Where fixes are committed, if not on the user's own.
    targets: list[str] = []
    targets_named: bool = False  # By the user, and not by the program.
    measured: bool = False  # The instruments had time to run a test or the repro command.
    secret_names: list[str] = []  # Variables that commands need. Their values are never saved.
    commit: str | None = None  # HEAD when the findings were made.
    file_hashes: dict[str, str] = {}  # Of the files that the findings cite.
    usage: Usage = Usage()

    symptoms: Symptoms = Symptoms()
    attachments: list[Attachment] = []
    hypothesis: str = ""  # The current focus, with `next_action`.
    next_action: str = ""
    handover: str = ""  # What the last agent left for the next at a context reset.
    suspects: list[Suspect] = []
    digest: str = ""  # The telling calls of the failing run that the suspects come from.
    requests: list[Request] = []  # Of that run, as are its repeated statements and its profile.
    repeated: list[Repeated] = []
    hot: list[Hot] = []
    stacks: list[FoldedStack] = []
    leads: list[str] = []  # Unchecked pointers, such as similar resolved sessions.
    hypotheses: list[Hypothesis] = []
    evidence: list[Evidence] = []
    objections: list[str] = []  # Why earlier root-cause reports were turned down.
    root_cause: RootCause | None = None
    plan: str | None = None  # The plan that the fix was handed to.
    checkpoint: Checkpoint | None = None
    answers: list[Answer] = []
    instructions: list[str] = []  # Notes to the agents. A run obeys only those that its user is known to have given.
    iterations: list[Iteration] = []
    log: list[Moment] = []

    @property
    def under_investigation(self) -> bool:
        return self.status in _INVESTIGATING

    @property
    def then_run(self) -> str:
        """What the user must run for the fixes that were kept."""
        return " && ".join(
            dict.fromkeys(each.then_run for each in self.iterations if each.action == "kept" and each.then_run)
        )

    def mark_resolved(self) -> None:
        transition(self, Move.CLOSED)
        self.unknown_status, self.checkpoint = None, None

    def note(self, text: str) -> None:
        """Add a line to the timeline."""
        self.log.append(Moment(at=datetime.now().replace(microsecond=0), text=one_line(text, 160)))


def transition(session: Session, move: Move) -> bool:
    """The one writer of a status. False, with nothing changed, if the move does not apply where the session stands."""
    sources, target = move.value
    if applies := session.status in sources:
        session.status = target
    return applies
