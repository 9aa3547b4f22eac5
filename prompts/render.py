"""Turns the templates into text. A variable that is missing is an error."""

import os
import re
from functools import cache, partial
from itertools import count
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined

_NODE_FRAMES = re.compile(r"(?m)^(?: +at (?:.* \()?(?:node:|\[eval\]-wrapper)\S*(?: \{)?|Node\.js v[\d.]+)$\n?")


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.j2").render(values).strip()


def phrase(name: str, /, **values: object) -> str:
    """The text of one macro, named as `file.macro`."""
    template, macro = name.split(".")
    return str(getattr(_environment().get_template(f"{template}.j2").module, macro)(**values)).strip()


def _as_data(text: str, name: str = "data") -> str:
    """Fence text with a tag that it does not contain, so that it cannot close the fence and need not be altered."""
    tags = (f"{name}-{number}" if number else name for number in count())
    tag = next(tag for tag in tags if f"</{tag}>" not in text)
    body = text.strip("\n")
    return f"<{tag}>\n{body}\n</{tag}>"


@cache
def _environment() -> Environment:
    folder = Path(__file__).parent
    compiled = folder / "__pycache__"  # Compiling the templates anew would delay each run by a tenth of a second.
    environment = Environment(
        loader=FileSystemLoader(folder),
        bytecode_cache=FileSystemBytecodeCache(str(compiled)) if os.access(compiled, os.W_OK) else None,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters["data"] = _as_data
    environment.filters["without_node_frames"] = partial(_NODE_FRAMES.sub, "")
    return environment
