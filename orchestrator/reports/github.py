"""What a run tells GitHub Actions."""

import os

from ...state.errors import Unavailable
from ...state.text import one_line
from .contents import Contents


def under_github_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def append_to(variable: str, text: str) -> None:
    """Add to the file that the runner names in `variable`, if it names one."""
    if path := os.environ.get(variable):
        try:
            with open(path, "a", encoding="utf-8", newline="\n") as file:
                file.write(text)
        except OSError as error:
            raise Unavailable(f"Cannot write {variable} ({path}): {error.strerror}.") from error


def annotation(contents: Contents) -> str:
    """The workflow command that marks the root cause, or else the top suspect."""
    session = contents.session
    if cause := contents.cause:
        level = "notice" if contents.is_settled else "error"
        text, file, line = cause.summary, cause.file, cause.line
    elif contents.suspects and not session.checkpoint:
        top = contents.suspects[0]
        level, text, file, line = "warning", f"Top suspect: {top.function}. {top.reason}", top.file, top.line
    else:
        text = session.checkpoint.message if session.checkpoint else contents.message or "No suspect was found."
        level, file, line = "notice", None, None
    path = contents.sources.in_repository(file)
    properties = {"file": path, "line": line if path else None, "title": f"gsd - {contents.headline}"}
    listed = ",".join(f"{name}={_property(str(value))}" for name, value in properties.items() if value)
    return f"::{level} {listed}::{_data(one_line(text, 1000))}"


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
