"""Keeps the stack and locals at each throw, since both are gone by the time that an error turns out uncaught."""

from collections.abc import Callable
from dataclasses import dataclass

from .devtools import Json
from .frames import described, project_frames
from .scripts import Scripts
from .visit import PageError

_MOST_PAUSES, _MOST_SHOWN = 200, 5


@dataclass
class Throw:
    identity: str  # The error's own description, which holds the stack at which it was made.
    error: PageError
    stack: list[Json]  # The frames' locations, innermost first.
    is_own: bool  # The project's code threw it, and not a library that this called.


class Throws:
    def __init__(self, scripts: Scripts) -> None:
        self.seen: list[Throw] = []
        self._scripts, self._devtools = scripts, scripts.devtools
        self._uncaught: dict[object, PageError] = {}  # By the browser's id, with which it may take one back.
        self._pauses = 0
        self._devtools.on("Debugger.paused", self._paused)
        self._devtools.on("Runtime.exceptionThrown", self._reported)
        self._devtools.on("Runtime.exceptionRevoked", lambda event: self._uncaught.pop(event["exceptionId"], None))
        # Frameworks catch an error and report it later, so V8's guess at what is uncaught is of no use.
        self._devtools.send("Debugger.setPauseOnExceptions", state="all")

    @property
    def uncaught(self) -> list[PageError]:
        return _distinct(list(self._uncaught.values()), lambda error: error.error)

    @property
    def caught(self) -> list[PageError]:
        """One for each line that threw: a page may use errors there as its usual way of going on."""
        handled = [each.error for each in self.seen if each.is_own and each.error not in self._uncaught.values()]
        return _distinct(handled, lambda error: error.error.partition(":")[0])

    def _paused(self, pause: Json) -> None:
        if pause["reason"] not in ("exception", "promiseRejection"):
            return
        self._pauses += 1
        if self._pauses == _MOST_PAUSES:
            self._devtools.send("Debugger.setPauseOnExceptions", state="uncaught")
        thrown, stack = pause["data"], pause["callFrames"]
        if any(each.identity == _identity(thrown) for each in self.seen) and thrown.get("subtype") == "error":
            return  # Thrown on, or again.
        if frames := project_frames(self._scripts, stack, with_locals=True):
            locations = [frame["location"] for frame in stack]
            is_own = bool(self._scripts.token_at(locations[0])) and thrown.get("className") != "Promise"
            self.seen.append(
                Throw(_identity(thrown), PageError(error=described(thrown), frames=frames), locations, is_own)
            )

    def _reported(self, event: Json) -> None:
        details = event["exceptionDetails"]
        thrown: Json = details.get("exception") or {"type": "string", "value": details["text"]}
        error = next(
            (each.error for each in reversed(self.seen) if each.identity == _identity(thrown)), PageError(error="")
        )
        error.error = described(thrown)
        self._uncaught[details["exceptionId"]] = error
        if not error.frames:
            stack = details.get("stackTrace", {}).get("callFrames") or [details | {"functionName": ""}]
            error.frames = project_frames(self._scripts, stack)
            if not error.frames and (url := stack[0].get("url")):
                error.place = f"{url}:{stack[0]['lineNumber'] + 1}:{stack[0]['columnNumber'] + 1}"


def _identity(thrown: Json) -> str:
    return str(thrown.get("description", thrown.get("value")))


def _distinct(errors: list[PageError], kind: Callable[[PageError], str]) -> list[PageError]:
    first: dict[object, PageError] = {}
    for error in errors:
        first.setdefault((kind(error), *((frame.file, frame.line) for frame in error.frames[-1:])), error)
    return list(first.values())[:_MOST_SHOWN]
