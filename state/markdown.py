"""Text from users, tests or a model, kept as text in the markdown that we write."""

import re
from collections.abc import Sequence

from .session import Iteration
from .text import printable

ITERATIONS_HEADER = "| # | Hypothesis | Change | Result | Action |\n|---|-----------|--------|--------|--------|"

# An underscore inside a word is no markup, and names such as `user_id` should stay easy to read and to search for.
_MARKUP = re.compile(r"[\\`*\[\]<>|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")


def table_cell(text: str) -> str:
    """One line that shows as written, in a table or after other text."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(printable(text).split()))


def fenced(text: str, language: str = "") -> str:
    """A code block that nothing in `text` can end."""
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def iteration_result(iteration: Iteration) -> str:
    """Such as `improved (+3 passing)`."""
    return iteration.verdict + (f" ({iteration.passing_delta:+} passing)" if iteration.passing_delta else "")


def iteration_row(number: int, iteration: Iteration) -> str:
    hypothesis, change = table_cell(iteration.hypothesis), table_cell(iteration.change)
    return f"| {number} | {hypothesis} | {change} | {iteration_result(iteration)} | {iteration.action} |"


def iterations_table(iterations: Sequence[Iteration]) -> str:
    rows = [iteration_row(number, iteration) for number, iteration in enumerate(iterations, 1)]
    return "\n".join([ITERATIONS_HEADER, *rows])
