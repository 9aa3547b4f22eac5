"""The app's process in one view: started, waited for, listened to and stopped."""

import re
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...state.errors import Cancelled, Unavailable
from ...state.text import clip, printable
from ..workspace.view import Command, Network, ViewService
from .app import App
from .relay import connect, is_listening

_POLL = 0.01
_LAST_WORDS = 2_000
_PORT_VARIABLES = ("PORT", "FLASK_RUN_PORT", "UVICORN_PORT")
_TAKEN = re.compile(r"EADDRINUSE|(?i:(address|port( \d+)?) (is )?already in use)")
# One page's worth of these lines in an access log would crowd out the error.
_ASSET_SERVED = re.compile(
    r"(?m)^.{0,200}\bGET /\S*\.(css|m?js|map|png|jpe?g|gif|svg|ico|woff2?)(\?\S*)?( HTTP/[\d.]+\S*)? (200|304)\b.*\n?"
)


class NotStarted(Unavailable):
    """The app, or the command that resets its data, failed."""


@dataclass
class Server:
    app: App
    port: int
    network: Network | None  # None for the machine's own.
    launch: Callable[[Command], ViewService]
    log: Path
    cancel: threading.Event
    dressed: Command | None = None  # Runs in place of `command`.
    _process: ViewService | None = None
    _heard: int = 0  # Bytes of the log.

    @property
    def command(self) -> Command:
        text, own = self.app.command, self.app.port
        # Unasked, $PORT could move a second server that the command starts.
        told = self.port != own or re.search(r"\$\{?PORT", text)
        env = dict.fromkeys(_PORT_VARIABLES, str(self.port)) if told else {}
        return Command(re.sub(rf"(?<![\w.]){own}\b", str(self.port), text), env=env | {"PYTHONUNBUFFERED": "1"})

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.exit_status is None

    def connect(self) -> socket.socket:
        return connect(self.port, self.network or socket.socket)

    def start(self, patience: float) -> None:
        self.stop()
        if not self.network and is_listening(self.port):
            raise NotStarted(f"The app cannot start: another program has taken port {self.port}.")
        self._process = process = self.launch(replace(self.dressed or self.command, log=self.log))
        deadline = time.monotonic() + patience
        while not self._answers(deadline):
            if self.cancel.wait(_POLL):
                raise Cancelled
            # A watcher outlives the app that it started.
            if process.exit_status is not None or _TAKEN.search(process.output()) or time.monotonic() > deadline:
                raise self._failure(process, patience)

    def stop(self) -> None:
        if process := self._process:
            process.stop()
            self._process = None

    def news(self) -> str:
        """What it has printed since this was last asked, and whether it has ended."""
        size = self.log.stat().st_size if self.log.exists() else 0
        text = ""
        if size > self._heard:
            with self.log.open("rb") as log:
                log.seek(max(self._heard, size - 2**20))
                printed = printable(log.read().decode(errors="replace"))
            text = clip(_ASSET_SERVED.sub("", printed).strip(), _LAST_WORDS)
        self._heard = size
        status = self._process and self._process.exit_status
        return f"{text}\n[the app exited with status {status}]".strip() if status is not None else text

    def _answers(self, deadline: float) -> bool:
        """With any status. OPTIONS seldom reaches a handler, so it leaves the app's state alone; but some hang up."""
        with suppress(OSError):
            if self.app.address.scheme == "https":
                self.connect().close()
                return True
            return (self._ask("OPTIONS", deadline) or self._ask("HEAD", deadline)).startswith(b"HTTP/")
        return False

    def _ask(self, method: str, deadline: float) -> bytes:
        """Raises `OSError` if nothing listens."""
        path, answer = self.app.address.path or "/", b""
        request = f"{method} {path} HTTP/1.1\r\nHost: localhost:{self.port}\r\nUser-Agent: gsd-ready\r\n"
        with self.connect() as connection, suppress(OSError):
            connection.sendall(f"{request}Connection: close\r\n\r\n".encode())
            connection.settimeout(0.1)
            while time.monotonic() < deadline and not self.cancel.is_set():
                with suppress(TimeoutError):
                    answer += (more := connection.recv(2**16))
                    if more:  # Hanging up early would put an error in the app's log.
                        continue
                    break
                if answer:
                    break
        return answer

    def _failure(self, process: ViewService, patience: float) -> NotStarted:
        status, own = process.exit_status, self.app.port
        self.stop()
        output = printable(process.output()).strip()[-_LAST_WORDS:]
        problem = f"did not answer at {self.app.url_on(self.port)} within {patience:.3g} s"
        problem = "found its port taken" if _TAKEN.search(output) else problem
        problem = f"exited with status {status}" if status is not None and not _TAKEN.search(output) else problem
        hint = ""
        if own and own != self.port:
            hint = f" Another program has port {own}: stop that one, or have the app listen on $PORT."
        elif not own and status is None:
            hint = " Say where it answers with --url, or have it listen on $PORT."
        return NotStarted(f"The app {problem}.{hint}" + (f" Its output ends:\n{output}" if output else ""))
