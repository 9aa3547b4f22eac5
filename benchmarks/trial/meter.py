"""A loopback proxy between a program and the model. It counts and limits both programs alike, and holds the key."""

import json
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

import requests

from gsd_debug.agents.model.catalogue import known_model
from gsd_debug.agents.model.message import USAGE_FIELDS, Json, Message, Tokens, as_events
from tests.support.server.cache import PromptCache
from tests.support.server.request import Request, count_tokens, text_of

MOST_TURNS = 40
MOST_DOLLARS = 5
REPLY_SECONDS = 900


@dataclass(frozen=True)
class Upstream:
    url: str
    sceptic_url: str
    key: str = field(default="dummy-key", repr=False)
    live: bool = False  # Otherwise its own counts are not believed, and tokens are estimated.


@dataclass(frozen=True)
class Turn:
    request: Request
    reply: Message

    @property
    def calls(self) -> list[Json]:
        return [block for block in self.reply.blocks if block["type"] == "tool_use"]

    @property
    def dollars(self) -> float:
        return known_model(self.request.body["model"]).cost(self.reply.tokens)


class Meter(ThreadingHTTPServer):
    def __init__(self, upstream: Upstream) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.turns: list[Turn] = []
        self._upstream, self._cache = upstream, PromptCache()  # Every run starts with a cold cache.

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def forward(self, path: str, headers: Mapping[str, str], body: Json) -> tuple[int, str, bytes]:
        """The answer's status, content type and content."""
        if len(self.turns) >= MOST_TURNS or sum(turn.dollars for turn in self.turns) >= MOST_DOLLARS:
            error = {"type": "invalid_request_error", "message": "The trial's limit is reached."}
            return 400, "application/json", json.dumps({"type": "error", "error": error}).encode()
        request = Request(body)
        url = self._upstream.sceptic_url if request.role == "sceptic" else self._upstream.url
        passed = {name: value for name, value in headers.items() if name.lower().startswith("anthropic-")}
        passed["x-api-key"] = self._upstream.key
        answer = requests.post(url.rstrip("/") + path, json=body, headers=passed, timeout=REPLY_SECONDS + 60)
        if answer.ok:
            self.turns.append(Turn(request, self._reply(request, answer.content)))
        return answer.status_code, answer.headers["content-type"], answer.content

    def _reply(self, request: Request, content: bytes) -> Message:
        streamed = [json.loads(line[5:]) for line in content.splitlines() if line.startswith(b"data:")]
        reply = Message()
        for event in streamed or as_events(json.loads(content)):
            reply.take(event)
        if not self._upstream.live:
            reply.tokens = estimate(self._cache, request, reply.blocks)
        return reply


def estimate(cache: PromptCache, request: Request, reply: list[Json]) -> Tokens:
    usage = cache.usage(request) | {"output_tokens": count_tokens(text_of(reply))}
    return Tokens(**{ours: usage[theirs] for ours, theirs in USAGE_FIELDS.items()})


class _Handler(BaseHTTPRequestHandler):
    server: Meter

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status, kind, content = self.server.forward(self.path, dict(self.headers), body)
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: object) -> None:
        pass
