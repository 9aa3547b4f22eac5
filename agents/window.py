"""Keeps an agent's history inside its context limit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..state.text import clip
from .model.protocol import ToolResult

# Text that is not yet sent has no reported size. Dense output such as hashes comes to about two bytes a token.
_BYTES_PER_TOKEN = 2
SMALLEST_KEPT = 8_000  # Tokens. A role's prompt and tools alone take about 3,000.
_NEARLY_FULL = 0.85
_FULL = 0.95
_LONGEST_RESULT = 40_000
_SHORTEST_RESULT = 200


@dataclass(frozen=True)
class Window:
    limit: int

    def nearly_full(self, used: int, results: Sequence[ToolResult]) -> bool:
        pending = sum(_size(result.text) for result in results) / _BYTES_PER_TOKEN
        return used + pending >= self.limit * _NEARLY_FULL

    def burst(self, used: int, reply_tokens: int) -> bool:
        """Whether one long reply has taken the room that was kept for a last turn."""
        return used > self.limit * _FULL and reply_tokens > self.limit * (_FULL - _NEARLY_FULL)

    def fit_briefing(self, briefing: str) -> str:
        """At most half of the window, so that the agent has room to work."""
        return _fit(briefing, max(self.limit * _BYTES_PER_TOKEN // 2, 10 * _SHORTEST_RESULT))

    def fit_results(self, used: int, results: Sequence[ToolResult]) -> list[ToolResult]:
        """Cut the longest results until all of them fit in what is left."""
        room = int(self.limit * _FULL - used) * _BYTES_PER_TOKEN
        share = _LONGEST_RESULT
        for done, size in enumerate(sorted(_size(result.text) for result in results)):
            if size * (len(results) - done) > room:
                share = min(share, max(room // (len(results) - done), _SHORTEST_RESULT))
                break
            room -= size
        return [replace(result, text=_fit(result.text, share)) for result in results]


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _fit(text: str, size: int) -> str:
    return clip(text, size * len(text) // _size(text)) if _size(text) > size else text
