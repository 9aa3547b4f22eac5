"""The model of a run: a service or a replay, perhaps recorded. Importing this module imports the SDK."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from .conversation import StreamedConversation
from .history import History
from .message import Message
from .options import ModelOptions, RoleModel
from .profile import Profile
from .protocol import AgentId, Conversation, Listener, Model, RoleName, ToolResult, ToolSpec
from .providers import Service, open_service
from .recorder import Recorder, check_destination
from .recording import VERSION, Header, Made
from .replay import Replay


def connect(options: ModelOptions) -> Model:
    """Sends nothing yet. Raises `UsageError` for a bad recording and `ModelError` for a provider that is not set up."""
    if options.record:
        check_destination(options.record, options.replay)
    return _Client(options, Replay(options.replay, options.stall_seconds) if options.replay else open_service(options))


class _Client:
    def __init__(self, options: ModelOptions, source: Service | Replay) -> None:
        self._options = options
        self._source = source
        # A replay is priced as the run that it repeats, so that a budget ends it at the same point.
        recorded = source.header.models if isinstance(source, Replay) else {}
        models: dict[RoleName, RoleModel] = {
            role: replace(model, name=recorded.get(role, model.name)) for role, model in options.roles.items()
        }
        profiles = {model: Profile(model, self._look_up_limit) for model in models.values()}
        self._profiles: dict[RoleName, Profile] = {role: profiles[model] for role, model in models.items()}
        self._recorder = Recorder(options.record, self._header(), options.redact) if options.record else None
        self._cancels: dict[AgentId, threading.Event] = {}

    def converse(
        self, agent: AgentId, system: str, tools: Sequence[ToolSpec], listener: Listener, cancel: threading.Event
    ) -> Conversation:
        def record(turn: int, results: Sequence[ToolResult], message: Message) -> None:
            limit = self.context_limit(agent.role)
            if self._recorder and (warning := self._recorder.add_reply(agent, turn, results, message, limit)):
                listener.warn(warning)

        self._cancels[agent] = cancel
        source = self._source
        return StreamedConversation(
            History(system, tools, expects_one_reply=agent.role == "sceptic"),
            source.service(agent, cancel) if isinstance(source, Replay) else source,
            self._profiles[agent.role],
            listener,
            cancel,
            self._options.stall_seconds,
            record,
            guards_limit=not isinstance(source, Replay),  # A recording holds its own overflows.
            is_recorded=lambda turn: isinstance(source, Replay) and source.holds(agent, turn),
        )

    def context_limit(self, role: RoleName) -> int | None:
        recorded = self._source.context_limits.get(role) if isinstance(self._source, Replay) else None
        return recorded or self._profiles[role].context_limit

    def recorded_next(self, agent: AgentId) -> bool | None:
        source = self._source
        return source.goes_on_with(agent) if isinstance(source, Replay) and source.header.recording == 1 else None

    def recorded_put_off(self, agent: AgentId, turn: int) -> bool | None:
        return self._source.put_off(agent, turn) if isinstance(self._source, Replay) else None

    def close(self, *, finished: bool) -> None:
        for agent, cancel in self._cancels.items():
            if finished and self._recorder and cancel.is_set():
                self._recorder.add_cancelled(agent)
        if isinstance(self._source, Service):
            self._source.sdk.close()
        elif finished:
            self._source.check_all_played()

    def _look_up_limit(self, model: str) -> int | None:
        return self._source.context_limit(model) if isinstance(self._source, Service) else None

    def _header(self) -> Header:
        made: Made
        version = VERSION
        if isinstance(self._source, Replay):
            made, version = self._source.header.made, self._source.header.recording
        else:  # Behind another address, a model or a script may be answering.
            made = "live-api" if self._source.is_official else "other-server"
        models: dict[RoleName, str] = {role: profile.name for role, profile in self._profiles.items()}
        return Header(recording=version, made=made, date=date.today().isoformat(), models=models)
