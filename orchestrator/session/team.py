"""Spawns fresh agents, and a new one after every checkpoint."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial

from ...agents.briefing import brief
from ...agents.interface.endings import Asked, Ending, GaveUp, Reset, Stuck
from ...agents.interface.events import AgentStarted
from ...agents.interface.user_notes import UserNotes
from ...agents.loop import Agent
from ...agents.model.options import has_credentials
from ...agents.model.protocol import AgentId, Model, RoleName
from ...agents.roles import Role
from ...agents.spending import SpendLimit
from ...agents.tools.context import ToolContext
from ...agents.window import SMALLEST_KEPT, Window
from ...lab.workspace.changes.change import Change
from ...state.errors import Exit
from ...state.session import RootCause, Session, Usage
from ...state.text import one_line
from ..configuration.settings import Settings, model_options
from . import ageing, intake, pending
from .questions import ask, recall_secrets
from .run import Run, Stop

MOST_BARREN_RESETS = 3


class NoModel(Stop):
    def __init__(self, reason: str) -> None:
        super().__init__(Exit.INCONCLUSIVE, f"The session is saved with its evidence. {reason}")


def _why_no_model(settings: Settings) -> str | None:
    if settings.no_model:
        return "To go on with a model, continue without --no-model."
    if not settings.replay and not has_credentials(settings.provider):
        return "No credentials were found. To go on with a model, set ANTHROPIC_API_KEY and continue."
    return None


class Team:
    def __init__(self, run: Run) -> None:
        self.budget = SpendLimit(run.settings.max_cost, run.settings.max_turns)
        self._run = run
        self._spawned = Counter[RoleName]()
        self._lock = threading.Lock()

    @cached_property
    def model(self) -> Model:
        settings = self._run.settings
        if reason := _why_no_model(settings):
            raise NoModel(reason)
        if settings.context_tokens < SMALLEST_KEPT:
            self._run.tell(f"Requests may pass a --context-tokens below {SMALLEST_KEPT:,}.", warning=True)
        from ...agents.model.client import connect

        return connect(model_options(settings, self._run.redactor.redact))

    def prepare(self) -> None:
        """Stop now, before any slow work, if agents cannot start."""
        _ = self.model
        recall_secrets(self._run)
        self._run.workspace.try_services(self._run.cancel, self._run.progress)

    def __enter__(self) -> "Team":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if "model" in vars(self):
            self.model.close(finished=isinstance(error, Stop))

    def next_id(self, role: Role) -> AgentId:
        with self._lock:
            self._spawned[role.name] += 1
            return AgentId(role.name, self._spawned[role.name])

    def absent_from_recording(self, role: Role) -> bool:
        """Whether a replay goes on without the next agent of this role, as older rules of proof allowed."""
        with self._lock:
            agent = AgentId(role.name, self._spawned[role.name] + 1)
        return self.model.recorded_next(agent) is False

    def context(self, cancel: threading.Event, change: Change | None = None) -> ToolContext:
        run = self._run
        measure = partial(intake.reproduce, run, cancel)
        context = ToolContext(
            run.record, run.workspace, run.checks, run.permission, run.redactor, run.emit, cancel, measure
        )
        return replace(context, change=change, background=run.background) if change else context

    def spawn(
        self,
        agent: AgentId,
        role: Role,
        task: str,
        context: ToolContext,
        *,
        lead: str = "",
        claim: RootCause | None = None,
    ) -> Ending:
        """Run one agent from an empty history to its ending."""
        run = self._run
        self.budget.check()
        self.budget.spend(Usage(agents=1))
        with run.edit() as session:
            session.usage += Usage(agents=1)
            session.note(f"Started {agent}" + (f" on {lead}" if lead else ""))
        run.emit(AgentStarted(str(agent), lead))
        limit = min(run.settings.context_tokens, self.model.context_limit(role.name) or run.settings.context_tokens)
        with ExitStack() as stack:
            stack.callback(ageing.stamp, run)
            if not context.change:
                context.kept_view = stack.enter_context(run.workspace.view(cancel=context.cancel))
            session = run.session.model_copy(update={"root_cause": claim}) if claim else run.session
            context.claimed_patch = claim.fix if claim else ""
            context.goes_on_in_recording = lambda: self.model.recorded_next(agent)
            context.user_notes = run.latest_told = UserNotes(run.notes)
            briefing = brief(context, role, task, session)
            images = [each.image for each in run.attached if each.image and role.name != "fixer"]
            return Agent(agent, role, context, self.budget, Window(limit)).work(self.model, briefing, images)

    def run_to_end(
        self,
        role: Role,
        task: Callable[[], str],
        cancel: threading.Event,
        *,
        first: AgentId | None = None,
        lead: str = "",
        change: Change | None = None,
    ) -> Ending:
        """Spawn agents, across resets and questions, until one ends the work."""
        run = self._run
        barren = 0
        while True:
            known = _knowledge(run.session, change)
            ending = self.spawn(first or self.next_id(role), role, task(), self.context(cancel, change), lead=lead)
            first = None
            if isinstance(ending, Asked):
                with pending.paused(run, change):
                    ask(run, ending.checkpoint)
            elif isinstance(ending, Reset):
                with run.edit() as session:
                    session.handover = ending.handover or session.handover
                    session.note("Context reset")
                barren = barren + 1 if _knowledge(run.session, change) == known else 0
                if barren >= MOST_BARREN_RESETS:
                    return Stuck(f"{barren} agents in a row ended in a context reset without recording anything new.")
                run.tell("Context reset: a fresh agent goes on from the debug file.")
            else:
                return ending


def inconclusive(run: Run, role: str, ending: GaveUp | Stuck) -> Stop:
    """File why an agent got no further, for the user and for the next agent."""
    reason = f"The {role} gave up: {ending.reason}" if isinstance(ending, GaveUp) else ending.reason
    with run.edit() as session:
        session.note(reason)
        if isinstance(ending, GaveUp):
            session.handover = reason
        if not session.checkpoint:
            session.next_action = one_line(f"Decide how to go on. {reason}")
    return Stop(Exit.INCONCLUSIVE, f"Inconclusive. {reason}", ending.other_model if isinstance(ending, Stuck) else None)


def _knowledge(session: Session, change: Change | None) -> object:
    """What a reset can add to. A new handover note alone is no progress."""
    return [(each.text, each.state) for each in session.hypotheses], len(session.evidence), change and change.diff()
