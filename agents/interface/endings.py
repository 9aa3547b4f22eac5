"""The ways in which an agent's work can end."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...lab.verification.grading import Experiment
from ...state.session import Checkpoint, RootCause


@dataclass(frozen=True)
class Reported:
    """A root cause that no experiment has refuted, and that is yet to be graded."""

    cause: RootCause
    experiment: Experiment | None = None
    own_check: bool = False  # The model wrote the check, and no sceptic has seen it.
    notes_heard: int = 0  # How many of the user's notes the debugger had.


@dataclass(frozen=True)
class Submitted:
    hypothesis: str
    change: str


@dataclass(frozen=True)
class Ruled:
    upheld: bool
    reason: str
    counter_commands: Sequence[str] = ()


@dataclass(frozen=True)
class Asked:
    checkpoint: Checkpoint


@dataclass(frozen=True)
class Reset:
    handover: str = ""


@dataclass(frozen=True)
class GaveUp:
    reason: str


@dataclass(frozen=True)
class Stuck:
    """The program ended the agent, which was getting nowhere."""

    reason: str
    other_model: str | None = None  # One that may get further.


Ending = Reported | Submitted | Ruled | Asked | Reset | GaveUp | Stuck
