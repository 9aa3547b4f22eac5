"""The models whose list prices and context windows are known."""

import re
from dataclasses import dataclass

from .message import Tokens

CACHE_WRITE_FACTOR = 1.25  # For the five-minute cache, the only one that we ask for.
LONG_PROMPT_TOKENS = 100_000


@dataclass(frozen=True)
class KnownModel:
    """Prices are dollars per million tokens."""

    input: float
    output: float
    cache_read: float
    context_limit: int = 1_000_000
    long_prompt_factor: float = 1

    def cost(self, tokens: Tokens) -> float:
        written = tokens.input + tokens.cache_write * CACHE_WRITE_FACTOR
        total = written * self.input + tokens.cache_read * self.cache_read + tokens.output * self.output
        return total * (self.long_prompt_factor if tokens.prompt > LONG_PROMPT_TOKENS else 1) / 1_000_000


_MODELS = {
    "fable-5-2": KnownModel(8, 40, 0.20),
    "opus-5-6": KnownModel(4, 20, 0.20),
    "opus-5-5": KnownModel(4, 20, 0.20),
    "sonnet-5-6": KnownModel(2, 10, 0.10),
    "sonnet-5-5": KnownModel(2, 10, 0.10),
    "haiku-5-5": KnownModel(0.10, 0.50, 0.01, long_prompt_factor=5),
    "opus-4-7": KnownModel(5, 25, 0.50),
    "opus-4-6": KnownModel(5, 25, 0.50),
    "sonnet-4-6": KnownModel(3, 15, 0.30),
    "opus-4-5": KnownModel(5, 25, 0.50, context_limit=200_000),
    "sonnet-4-5": KnownModel(3, 15, 0.30, context_limit=200_000),
    "haiku-4-5": KnownModel(1, 5, 0.10, context_limit=200_000),
}


def known_model(name: str) -> KnownModel | None:
    """Finds a model under a dated or a cloud's name too, such as `us.anthropic.claude-opus-5-6-v1:0`."""
    found = re.search(r"claude-([a-z]+-\d+-\d+)", name)
    return _MODELS.get(found[1]) if found else None
