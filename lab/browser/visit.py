"""What a visit to a page showed. `Visit` is also the JSON of `gsd browse`."""

from pydantic import BaseModel

from ...state.findings import Frame
from ...state.text import clip


class PageError(BaseModel):
    error: str
    frames: list[Frame] = []  # The project's, outermost first.
    place: str = ""  # Where it was thrown, as the browser names it, if no frame is the project's.


class ConsoleMessage(BaseModel):
    level: str
    text: str
    place: str = ""
    times: int = 1


class FailedRequest(BaseModel):
    method: str
    url: str  # Only the path, for the app's own.
    status: int | None = None
    error: str = ""  # Why there was no response, or the start of its body.


class Control(BaseModel):
    selector: str
    kind: str
    label: str = ""
    state: str = ""  # Such as its value, or that it is disabled.


class FailedStep(BaseModel):
    step: str
    reason: str


class Visit(BaseModel):
    url: str = ""  # Where it ended.
    title: str = ""
    text: str = ""
    controls: list[Control] = []
    console: list[ConsoleMessage] = []
    failed_requests: list[FailedRequest] = []
    caught: list[PageError] = []  # Thrown by the project's code, and handled.
    errors: list[PageError] = []  # Uncaught.
    failed_step: FailedStep | None = None
    notes: list[str] = []

    @property
    def failed(self) -> bool:
        return bool(self.errors or self.failed_step)

    def __str__(self) -> str:
        """What matters most comes last, as in a test runner's output."""
        sections = {
            "Text": [" | ".join(clip(self.text, 1_500).splitlines())] if self.text else [],
            "Controls": [_joined(each.selector, each.kind, each.label, each.state) for each in self.controls],
            "Console": [
                _joined(f"{each.level}: {each.text}", each.place, f"×{each.times}" * (each.times > 1))
                for each in self.console
            ],
            "Failed requests": [
                _joined(f"{each.method} {each.url}", str(each.status or ""), each.error)
                for each in self.failed_requests
            ],
            "Notes": self.notes,
        }
        parts = [_joined(f"Page: {self.url}", self.title)] if self.url else []
        parts += ["\n  ".join([f"{name}:", *lines]) for name, lines in sections.items() if lines]
        parts += [_stack("Caught", error, with_locals=1) for error in self.caught]
        parts += [_stack("Uncaught", error, with_locals=2) for error in self.errors]
        if step := self.failed_step:
            parts.append(f"The step `{step.step}` failed: {step.reason}.")
        elif self.errors:
            parts.append(f"The page failed: {self.errors[0].error}")
        else:
            parts.append("Every step was done, with no uncaught error.")
        return "\n\n".join(parts)


def _joined(*parts: str) -> str:
    return "  ".join(filter(None, parts))


def _stack(kind: str, error: PageError, *, with_locals: int) -> str:
    """`with_locals` counts frames from the innermost. The JSON has the locals of all."""
    lines = [f"{kind} {error.error}", *[f"    at {error.place}"] * bool(error.place)]
    for depth, frame in enumerate(reversed(error.frames)):
        lines.append(f"    at {frame.function} ({frame.file}:{frame.line})")
        lines += [f"        {name} = {value}" for name, value in frame.locals.items() if depth < with_locals]
    return "\n".join(lines)
