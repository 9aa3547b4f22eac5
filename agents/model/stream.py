"""The events of one request, read in a thread of their own.

A socket read cannot be interrupted and the SDK hides pings, so the caller waits on a queue instead.
"""

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Callable, Generator, Iterable

from anthropic import Stream

from ...state.errors import Cancelled
from .message import Json, as_events

CANCEL_POLL_SECONDS = 0.05
PING_PATIENCE = 3  # A model can work in silence, but pings alone may go on for only this many stall periods.


class NotAnApi(Exception):
    """The server answered with a web page."""


def read_events(
    request: Callable[[], Stream[Json]], stall_seconds: float, cancel: threading.Event
) -> Generator[Json, None, None]:
    """Raises what the SDK raised, `TimeoutError` or `Cancelled`. Closing the generator hangs up."""
    reader = _Reader(request)
    reader.start()
    try:
        while (event := reader.take(stall_seconds * PING_PATIENCE, cancel)) is not None:
            yield event
    finally:
        reader.hang_up()


class _Reader(threading.Thread):
    def __init__(self, request: Callable[[], Stream[Json]]) -> None:
        super().__init__(name="model-stream", daemon=True)
        self._request = request
        self._queue: queue.SimpleQueue[Json | Exception | None] = queue.SimpleQueue()
        self._stream: Stream[Json] | None = None
        self._unwanted = False

    def run(self) -> None:
        try:
            with self._request() as self._stream:
                if not self._unwanted:
                    for event in _events(self._stream):
                        self._queue.put(event)
        except Exception as error:
            self._queue.put(error)
        else:
            self._queue.put(None)

    def take(self, seconds: float, cancel: threading.Event) -> Json | None:
        deadline = time.monotonic() + seconds
        while not cancel.is_set():
            try:
                item = self._queue.get(timeout=CANCEL_POLL_SECONDS)
            except queue.Empty:
                if time.monotonic() > deadline:
                    raise TimeoutError from None
                continue
            if isinstance(item, Exception):
                raise Cancelled if cancel.is_set() else item
            return item
        raise Cancelled

    def hang_up(self) -> None:
        """Make the server stop writing, and billing, a reply that nobody waits for."""
        self._unwanted = True
        response = self._stream.response if self._stream else None
        # A closed response has given its connection back to the pool, perhaps to another agent.
        if response and not response.is_closed and (network := response.extensions.get("network_stream")):
            with contextlib.suppress(OSError):
                network.get_extra_info("socket").shutdown(socket.SHUT_RDWR)


def _events(stream: Stream[Json]) -> Iterable[Json]:
    kind = stream.response.headers.get("content-type", "")
    if kind.startswith("text/html"):
        raise NotAnApi
    if kind.startswith("application/json"):  # A server that does not stream.
        stream.response.read()
        return as_events(stream.response.json())
    return stream
