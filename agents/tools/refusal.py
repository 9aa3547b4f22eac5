"""How a tool turns a call down."""

from ...prompts.render import phrase


class Refusal(Exception):
    """A call that is turned down, in the words of a macro in `prompts/refusals.j2`."""

    def __init__(self, macro: str, /, **values: object) -> None:
        super().__init__(phrase(f"refusals.{macro}", **values))
