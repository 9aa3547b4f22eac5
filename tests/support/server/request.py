"""A request, as a test wants to look at it."""

import base64
import hashlib
import io
import json
from dataclasses import dataclass, field
from functools import cached_property

from PIL import Image

ROLE_BY_TOOL = {"give_verdict": "sceptic", "submit_fix": "fixer", "report_root_cause": "debugger"}
CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class Result:
    text: str
    is_error: bool


@dataclass(frozen=True)
class Prefix:
    """The prompt up to and including one block."""

    digest: str
    tokens: int
    marked: bool  # The block is a cache breakpoint.
    message: int | None  # The message that holds the block; None for tools and the system prompt.


@dataclass
class Request:
    body: dict = field(repr=False)
    path: str = "/v1/messages"
    headers: dict = field(default_factory=dict, repr=False)
    received: float = 0  # This and `answered` are `time.monotonic()` values.
    answered: float | None = None
    usage: dict | None = None  # As reported in the reply.
    rejected: str | None = None  # Why the script never saw it.

    @property
    def tools(self):
        return [tool["name"] for tool in self.body.get("tools", [])]

    @property
    def role(self):
        return next((role for tool, role in ROLE_BY_TOOL.items() if tool in self.tools), None)

    @property
    def turn(self):
        return sum(message["role"] == "user" for message in self.body["messages"])

    @property
    def text(self):
        """The system prompt and every message."""
        contents = [self.body.get("system"), *(message["content"] for message in self.body["messages"])]
        return "\n".join(map(text_of, contents))

    @property
    def latest(self):
        """The text of the last message alone."""
        return text_of(self.body["messages"][-1]["content"])

    @property
    def results(self):
        blocks = blocks_of(self.body["messages"][-1]["content"])
        return [
            Result(text_of(b.get("content")), bool(b.get("is_error"))) for b in blocks if b["type"] == "tool_result"
        ]

    @property
    def images(self):
        """Those of every message, opened."""
        return [_opened(source) for message in self.body["messages"] for source in image_sources(message["content"])]

    @cached_property
    def prefixes(self):
        """Every prefix of the prompt, in the order in which the API caches it."""
        parts = [(None, block) for block in (*self.body.get("tools", []), *blocks_of(self.body.get("system")))]
        for number, message in enumerate(self.body["messages"]):
            parts += [(number, block) for block in blocks_of(message["content"])]
        digest, tokens, prefixes = hashlib.sha256(), 0, []
        for number, block in parts:
            bare = unmarked(block)
            if block.get("type") == "tool_result":  # A string is short for one text block.
                bare["content"] = blocks_of(block.get("content"))
            digest.update(f"{number}{json.dumps(bare, sort_keys=True)}".encode())
            tokens += count_tokens(json.dumps(bare) if "input_schema" in block else text_of([block]))
            tokens += sum(image.width * image.height // 750 for image in map(_opened, image_sources([block])))
            marked = bool(block.get("cache_control") or (block is parts[-1][1] and self.body.get("cache_control")))
            prefixes.append(Prefix(digest.hexdigest(), tokens, marked, number))
        return prefixes


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def image_sources(content):
    for block in blocks_of(content):
        if block.get("type") == "image":
            yield block["source"]
        elif block.get("type") == "tool_result":
            yield from image_sources(block.get("content"))


def _opened(source):
    return Image.open(io.BytesIO(base64.b64decode(source["data"], validate=True)))


def unmarked(block):
    return {key: value for key, value in block.items() if key != "cache_control"}


def count_tokens(text):
    return len(text) // CHARACTERS_PER_TOKEN + 1


def text_of(content):
    def parts(block):
        if block["type"] == "tool_use":
            return f"{block['name']} {json.dumps(block['input'], ensure_ascii=False)}"
        return text_of(block.get("content")) if block["type"] == "tool_result" else block.get("text", "")

    return "\n".join(map(parts, blocks_of(content)))
