"""From the evidence to an accepted root cause, with one debugger or several at once."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from queue import Empty, SimpleQueue

from ...agents.interface.endings import GaveUp, Reported, Stuck
from ...agents.model.protocol import AgentId
from ...agents.roles import DEBUGGER
from ...prompts.render import phrase
from ...state.errors import Cancelled, Exit
from ...state.session import RootCause, Session
from . import proof
from .intake import AWAITING_A_MODEL
from .run import Run, Stop
from .team import Team, inconclusive

MOST_REJECTIONS = 3
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 5

Pursuit = Callable[[threading.Event], RootCause]


def investigate(run: Run, team: Team) -> None:
    team.prepare()
    with run.edit() as session:
        if session.next_action in ("", AWAITING_A_MODEL):
            session.next_action = "Find the root cause"
    leads = _leads(run.session, run.settings.agents) if run.settings.agents > 1 else [""]
    # Enlisted here, in order, so that a recording finds each lead under the same number.
    pursuits = [partial(_pursue, run, team, team.next_id(DEBUGGER), lead) for lead in leads]
    proof.accept(run, pursuits[0](run.cancel) if len(pursuits) == 1 else _race(pursuits, run.cancel))


def _leads(session: Session, count: int) -> list[str]:
    leads = [phrase("tasks.suspect_lead", suspect=suspect) for suspect in session.suspects[:count]]
    return leads + [phrase("tasks.open_lead", number=number) for number in range(count - len(leads))]


def _pursue(run: Run, team: Team, first: AgentId | None, lead: str, cancel: threading.Event) -> RootCause:
    will_fix, has_tests = run.session.mode == "find_and_fix", bool(run.checks.test_command)
    task = partial(phrase, "tasks.investigate", lead=lead, will_fix=will_fix, has_tests=has_tests)
    for _ in range(MOST_REJECTIONS):
        ending = team.run_to_end(DEBUGGER, task, cancel, first=first, lead=lead)
        first = None
        if isinstance(ending, GaveUp | Stuck):
            raise inconclusive(run, "debugger", ending)
        assert isinstance(ending, Reported)
        if cause := proof.reviewed(run, team, ending, cancel):
            return cause if len(run.notes) == ending.notes_heard else cause.model_copy(update={"fix_subject": ""})
    raise Stop(Exit.INCONCLUSIVE, f"Inconclusive: sceptics rejected {MOST_REJECTIONS} root causes.")


def _race(pursuits: Sequence[Pursuit], cancel: threading.Event) -> RootCause:
    """The first accepted root cause, which cancels the other pursuits. One that stops leaves the rest at work."""
    enough = threading.Event()
    results = SimpleQueue[RootCause | Exception]()

    def work(pursuit: Pursuit) -> None:
        try:
            results.put(pursuit(enough))
        except Exception as error:
            results.put(error)

    # Daemons, since one may be blocked on a question when the user interrupts.
    threads = [threading.Thread(target=work, args=(pursuit,), daemon=True) for pursuit in pursuits]
    failures: list[Exception] = []
    patience: float | None = _GRACE_SECONDS
    try:
        for thread in threads:
            thread.start()
        while len(failures) < len(threads) and not cancel.is_set():
            try:
                result = results.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
            if isinstance(result, RootCause):
                patience = None
                return result
            failures.append(result)
    finally:
        enough.set()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(patience)
    raise Cancelled if cancel.is_set() else max(failures, key=_urgency)


def _urgency(failure: Exception) -> int:
    """A saved question matters most to the user, then whatever went wrong, and last a debugger that gave up."""
    if isinstance(failure, Stop):
        return 2 if failure.exit_status == Exit.WAITING else 0
    return 1
