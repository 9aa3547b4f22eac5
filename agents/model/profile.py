"""What a run knows and learns about one model. The agents that use the model share it."""

import threading
from collections.abc import Callable
from dataclasses import replace

from ...state.session import Usage
from .catalogue import known_model
from .features import Features
from .message import Tokens
from .options import RoleModel
from .protocol import Listener


class Profile:
    def __init__(self, model: RoleModel, look_up_limit: Callable[[str], int | None]) -> None:
        self.name = model.name
        self.features = Features(effort=model.effort)
        self._known = known_model(model.name)
        self.context_limit = self._known.context_limit if self._known else None
        self._look_up_limit = look_up_limit
        self._answered = False
        self._said: set[str] = set()
        self._lock = threading.RLock()

    def adapt(self, tried: Features, complaint: str, listener: Listener) -> bool:
        """Drop the feature that a server complains of. Returns whether the request is worth sending again."""
        with self._lock:
            if tried != self.features:  # Another agent has found out meanwhile.
                return True
            # Once these features have been answered, a complaint is about something else.
            if self._answered or not (reduced := tried.without(complaint)):
                return False
            self.features, loss = reduced
            self._say_once(f"{self.name} does not support {loss} here; going on without.", listener)
            return True

    def note_answer(self) -> None:
        """An unknown model is looked up only now, so that no round trip comes before the first request."""
        with self._lock:
            first, self._answered = not self._answered, True
        if first and not self._known and (limit := self._look_up_limit(self.name)):
            self.note_limit(limit)

    def note_limit(self, limit: int) -> None:
        with self._lock:
            self.context_limit = limit
            # Some servers count the reply that a request asks for against the limit.
            self.features = replace(self.features, max_tokens=min(self.features.max_tokens, limit // 4 + 1))

    def charge(self, tokens: Tokens, listener: Listener) -> None:
        if not tokens.prompt + tokens.output:
            return
        if not self._known:
            self._say_once(
                f"No price is known for {self.name}: only --max-turns limits its use, not --max-cost.", listener
            )
        cost = self._known.cost(tokens) if self._known else 0
        listener.spend(Usage(input_tokens=tokens.prompt, output_tokens=tokens.output, cost_usd=cost))

    def _say_once(self, warning: str, listener: Listener) -> None:
        with self._lock:
            if warning not in self._said:
                self._said.add(warning)
                listener.warn(warning)
