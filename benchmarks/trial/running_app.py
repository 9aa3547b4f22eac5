"""An app as a hidden test sees it."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import requests

START_SECONDS = 60


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class RunningApp:
    def __init__(self, serve: str, root: Path) -> None:
        self.root, self._serve, self._port = root, serve, free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self.log = root.with_name("app.log")
        self._variables = {"PATH": os.environ["PATH"], "HOME": str(root.parent), "LANG": "C.UTF-8"}

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def client(self) -> "Client":
        """One visitor, with cookies of their own."""
        return Client(self.url)

    def restart(self) -> None:
        """Keeps the data."""
        self._stop()
        self._start()

    def browse(self, path: str, *steps: str) -> None:
        """Fails on an uncaught error, or a step that cannot be done."""
        command = [Path(sys.executable).with_name("gsd"), "browse", self.url + path, *steps]
        done = subprocess.run(command, cwd=self.root.parent, env=self._variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def _start(self) -> None:
        variables = self._variables | {"PORT": str(self._port)}
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                self._serve, shell=True, cwd=self.root, env=variables, stdout=log, stderr=log, start_new_session=True
            )
        deadline = time.monotonic() + START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(requests.ConnectionError):
                self.client().options("/")
                return
            time.sleep(0.1)
        self._stop()
        raise RuntimeError(f"The app did not start:\n{self.log.read_text(errors='replace')[-2000:]}")

    def _stop(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


class Client(requests.Session):
    """Takes paths."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url, self.trust_env = url, False

    def request(self, method: str, path: str, **options: object) -> requests.Response:
        return super().request(method, self._url + path, **{"timeout": 60, **options})
