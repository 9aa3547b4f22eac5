"""How each program is started on a case. Neither gets anything of the environment but PATH."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.releases import CACHE, interpreter
from benchmarks.speed.programs import PEER, PEER_VARIABLES
from gsd_debug.agents.model.message import Json

from .cases import Case
from .meter import REPLY_SECONDS
from .running_app import free_port

COMMAND_SECONDS = 120  # gsd's default.


@dataclass(frozen=True)
class Attempt:
    case: Case
    folder: Path  # Holds the project, a home and the log.
    test_command: str
    model: str
    url: str

    def gsd(self) -> Json | None:
        """Its root cause."""
        command = [str(Path(sys.executable).with_name("gsd")), "debug", self.case.symptom, "--model", self.model]
        command += ["--on-root-cause", "fix", "--no-input", "--yes", "--json", "--stall-seconds", str(REPLY_SECONDS)]
        command += ["--test-command", self.test_command or "none", "--record", str(self.folder / "recording.jsonl")]
        if app := self.case.app:
            command += ["--serve", app.serve, "--reset", app.reset, "--note", app.about]
        return json.loads(self._run(command, {"ANTHROPIC_BASE_URL": self.url}) or "{}").get("root_cause")

    def peer(self) -> None:
        # Its commands may write only to the run's folder, and none outlives it.
        command = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
        command += ["--overlay-src", str(CACHE), "--tmp-overlay", str(CACHE)]  # Vite writes into node_modules.
        command += ["--bind", str(self.folder), str(self.folder)]
        command += ["--unshare-pid", "--die-with-parent", str(interpreter("peer", PEER).with_name("mini"))]
        command += ["-m", f"anthropic/{self.model}", "-t", self._task(), "-y", "-l", "0", "--exit-immediately"]
        command += ["-o", str(self.folder / "trajectory.json"), "-c", "mini.yaml"]
        for setting in (
            f"model.model_kwargs.api_base={self.url}",
            f"model.model_kwargs.timeout={REPLY_SECONDS}",
            f"environment.timeout={COMMAND_SECONDS}",
        ):
            command += ["-c", setting]
        self._run(command, PEER_VARIABLES | {"ANTHROPIC_API_BASE": self.url, "PORT": str(free_port())})

    def _task(self) -> str:
        lines = [self.case.symptom, f"Test command: {self.test_command or 'none'}"]
        if app := self.case.app:
            lines += [app.about, f"Start the app, on the free port in $PORT, with: {app.serve}"]
            lines += [f"Make its data anew with: {app.reset}"]
        return "\n".join(lines)

    def _run(self, command: list[str], variables: dict[str, str]) -> str:
        (home := self.folder / "home").mkdir()
        variables |= {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "ANTHROPIC_API_KEY": "dummy"}
        with (self.folder / "progress.log").open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": log}
            return subprocess.run(command, cwd=self.folder / "project", env=variables, text=True, **streams).stdout
