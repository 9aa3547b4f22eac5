"""Prompt caching as the API documents it."""

LOOKBACK_BLOCKS = 20
FEWEST_TOKENS = 512


class PromptCache:
    def __init__(self):
        self._stored = set()

    def usage(self, request):
        """Split the prompt's tokens into read, written and uncached, and store what is written."""
        model, prefixes = request.body["model"], request.prefixes
        breakpoints = [n for n, prefix in enumerate(prefixes) if prefix.marked and prefix.tokens >= FEWEST_TOKENS]
        reachable = [prefix for n in breakpoints for prefix in prefixes[max(0, n + 1 - LOOKBACK_BLOCKS) : n + 1]]
        read = max((prefix.tokens for prefix in reachable if (model, prefix.digest) in self._stored), default=0)
        cached = prefixes[breakpoints[-1]].tokens if breakpoints else 0
        self._stored.update((model, prefixes[n].digest) for n in breakpoints)
        return {
            "input_tokens": prefixes[-1].tokens - cached,
            "cache_creation_input_tokens": cached - read,
            "cache_read_input_tokens": read,
        }
