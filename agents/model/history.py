"""One agent's messages, and the requests made of them.

Nothing is ever changed or removed: the prompt cache and the signatures on thinking both cover all that came before.
"""

import base64
import json
from collections.abc import Sequence
from itertools import takewhile

from ...state.images import Image
from .features import Features
from .message import Json
from .protocol import ToolCall, ToolResult, ToolSpec

BYTES_PER_TOKEN = 3  # On the safe side for code.
_BREAKPOINT: Json = {"cache_control": {"type": "ephemeral"}}


class History:
    def __init__(self, system: str, tools: Sequence[ToolSpec], *, expects_one_reply: bool = False) -> None:
        self._expects_one_reply = expects_one_reply
        self._system: list[Json] = _text_blocks(system)
        self._tools = [{"name": t.name, "description": t.description, "input_schema": t.input_schema} for t in tools]
        self._head_size = len(_encode({"system": self._system, "tools": self._tools}))
        self._messages: list[bytes] = []  # Encoded once, so that a request costs little however long it grows.
        self._discounts: dict[int, int] = {}  # By message: how much less its images count than their bytes.
        self._marked: dict[int, bytes] = {}  # The last two user messages again, each with a cache breakpoint.
        self._call_ids: set[str] = set()
        self._unanswered: set[str] = set()

    @property
    def size(self) -> int:
        """The bytes of the tools, the system prompt and the messages. An image counts as text of as many tokens."""
        return self._head_size + sum(map(len, self._messages)) - sum(self._discounts.values())

    def add_user(self, results: Sequence[ToolResult], text: str, images: Sequence[Image] = ()) -> int:
        """Append a user turn and return what it adds to `size`."""
        if sorted(result.call_id for result in results) != sorted(self._unanswered):
            raise ValueError(f"Each of the calls {sorted(self._unanswered)} needs exactly one result.")
        blocks = [*map(_result_block, results), *map(_image_block, images), *_text_blocks(text)]
        if not blocks:
            raise ValueError("A turn needs tool results or text.")
        # The cache looks only 20 blocks back from a breakpoint, so the previous request's one stays too.
        self._marked = dict(list(self._marked.items())[-1:])
        self._marked[len(self._messages)] = _encode({"role": "user", "content": _with_breakpoint(blocks)})
        every_image = [*images, *(result.image for result in results if result.image)]
        discount = sum(len(image.data) * 4 // 3 - image.tokens * BYTES_PER_TOKEN for image in every_image)
        self._discounts[len(self._messages)] = discount
        self._messages.append(_encode({"role": "user", "content": blocks}))
        self._unanswered = set()
        return len(self._messages[-1]) - discount

    def replace_user(self, results: Sequence[ToolResult], text: str) -> None:
        """Put another turn in place of the last, which the server has turned down and so never cached."""
        self._messages.pop()
        del self._marked[len(self._messages)]
        self._unanswered = {result.call_id for result in results}
        self.add_user(results, text)

    def add_calls(self, blocks: Sequence[Json]) -> tuple[ToolCall, ...]:
        """Append a reply whose tool calls will be answered, and return them."""
        calls: list[ToolCall] = []
        kept: list[Json] = []
        for block in filter(_returnable, blocks):
            if block["type"] == "tool_use":
                call = ToolCall(self._unique(block.get("id")), block.get("name") or "unnamed", block.get("input", {}))
                calls.append(call)
                # Only an object is accepted back. The caller still gets what the model wrote, to refuse it.
                written: Json = block["input"] if isinstance(block.get("input"), dict) else {}
                block = block | {"id": call.id, "name": call.name, "input": written}
            kept.append(block)
        self._messages.append(_encode({"role": "assistant", "content": kept}))
        self._unanswered = {call.id for call in calls}
        return tuple(calls)

    def add_words(self, blocks: Sequence[Json]) -> None:
        """Append a reply up to its first tool call, none of which will run. One that says nothing is left out."""
        kept = list(takewhile(lambda block: block["type"] != "tool_use", filter(_returnable, blocks)))
        while kept and kept[-1]["type"] != "text":  # A message may not end in thinking.
            kept.pop()
        if kept:
            self._messages.append(_encode({"role": "assistant", "content": kept}))

    def request(self, model: str, features: Features) -> bytes:
        fields: Json = {"model": model, "max_tokens": features.max_tokens, "stream": True}
        if features.thinking:
            fields["thinking"] = {"type": "adaptive", "display": "summarized"}
        if features.effort:
            fields["output_config"] = {"effort": features.effort}
        if self._tools:
            fields["tools"] = self._tools
        # Writing to the cache costs a quarter more, which only a second request earns back.
        caching = features.caching and not (self._expects_one_reply and len(self._messages) == 1)
        if self._system:  # Its breakpoint lets every agent of a role share the tools and the system prompt.
            fields["system"] = _with_breakpoint(self._system) if caching else self._system
        marked = self._marked if caching else {}
        messages = b",".join(marked.get(index, message) for index, message in enumerate(self._messages))
        return b'%s,"messages":[%s]}' % (_encode(fields).removesuffix(b"}"), messages)

    def _unique(self, call_id: str | None) -> str:
        """Some servers give no ids, or the same ones in every reply."""
        while not call_id or call_id in self._call_ids:
            call_id = f"{call_id or 'call'}_{len(self._call_ids)}"
        self._call_ids.add(call_id)
        return call_id


def _result_block(result: ToolResult) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": result.call_id}
    if result.image:
        block["content"] = [*_text_blocks(result.text), _image_block(result.image)]
    elif result.text.strip():
        block["content"] = result.text
    if result.is_error:
        block.setdefault("content", "error")  # An error cannot be empty.
        block["is_error"] = True
    return block


def _text_blocks(text: str) -> list[Json]:
    return [{"type": "text", "text": text}] if text.strip() else []


def _image_block(image: Image) -> Json:
    source = {"type": "base64", "media_type": image.media_type, "data": base64.b64encode(image.data).decode()}
    return {"type": "image", "source": source}


def _returnable(block: Json) -> bool:
    return block["type"] != "text" or bool(block["text"].strip())


def _with_breakpoint(blocks: Sequence[Json]) -> list[Json]:
    return [*blocks[:-1], blocks[-1] | _BREAKPOINT]


def _encode(value: Json) -> bytes:
    # A lone surrogate, as in a file name that is not UTF-8, would make the whole request invalid.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
