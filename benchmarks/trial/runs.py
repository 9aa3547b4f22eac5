"""One program's run on one bug, and what is kept of it."""

import json
import shutil
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path

from gsd_debug.agents.model.message import Json
from gsd_debug.lab.languages.table import outline

from .cases import Case
from .meter import Meter, Upstream
from .programs import Attempt

PROGRAMS = ("gsd", "peer")


@dataclass(frozen=True)
class Result:
    bug: str
    kind: str
    planted: bool
    program: str
    live: bool
    fixed: bool
    dollars: float
    tokens: dict[str, int]
    turns: list[str]  # The tools that each reply called.
    proof: str | None = None  # This and the next two are gsd's alone.
    cause: str | None = None  # As `file::function`.
    cause_is_faulty: bool = False  # The real fix, or the planting, changed that function.

    @property
    def wrongly_proven(self) -> bool:
        return self.proof == "proven" and not (self.cause_is_faulty or self.fixed)


def run(case: Case, program: str, folder: Path, upstream: Upstream, model: str) -> Result:
    """Leaves the project, the program's log, the transcript and the hidden tests' failures in `folder`."""
    shutil.rmtree(folder, ignore_errors=True)
    test_command = case.lay_out(project := folder / "project")
    with Meter(upstream) as meter:
        attempt = Attempt(case, folder, test_command, model, meter.url)
        cause = attempt.gsd() if program == "gsd" else attempt.peer()
    exchanges = [{"request": turn.request.body, "reply": turn.reply.blocks} for turn in meter.turns]
    (folder / "transcript.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in exchanges))
    if not meter.turns:
        raise RuntimeError(f"No reply of the model's reached {program}: see {folder / 'progress.log'}.")
    judgement = case.judge(project)
    (folder / "judgement.json").write_text(json.dumps(asdict(judgement)))
    counts = [asdict(turn.reply.tokens) for turn in meter.turns]
    functions = _cited(project, cause) if cause else []
    return Result(
        bug=case.name,
        kind=case.kind,
        planted=case.planted,
        program=program,
        live=upstream.live,
        fixed=judgement.fixed,
        dollars=round(sum(turn.dollars for turn in meter.turns), 4),
        tokens={name: sum(count[name] for count in counts) for name in counts[0]},
        turns=[" ".join(call["name"] for call in turn.calls) for turn in meter.turns],
        proof=cause and cause["proof"],
        cause=cause and (functions[-1] if functions else cause["file"]),
        cause_is_faulty=any(function in case.faulty for function in functions),
    )


def _cited(project: Path, cause: Json) -> list[str]:
    """The functions around the cited line, from the outermost, as they were before any fix."""

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=project, capture_output=True, text=True).stdout

    file, first = cause["file"], git("rev-list", "--max-parents=0", "HEAD").strip()
    functions = outline(file, git("show", f"{first}:{file}"))
    return [f"{file}::{each.name}" for each in functions if each.first <= cause["line"] <= each.last]
