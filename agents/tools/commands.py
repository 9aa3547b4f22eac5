"""Tools that run things."""

import json
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from ...prompts.render import phrase
from ...state.findings import Observation
from ...state.text import TEXT_LIMIT, clip
from ..lab import live
from ..lab.containment.place import Changes, Command, View
from ..lab.judging.check import run_check
from ..lab.judging.proposal import edits_of
from ..lab.suite import run_suite
from . import paths
from .desk import Desk
from .edits import Edit, proposed
from .refusal import Refusal
from .tool import Text, tool

DEFAULT_SECONDS = 120
LONGEST_EXCERPT = 800
MOST_SCRATCH_FILES = 200


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Texts = Annotated[list[Text], BeforeValidator(_listed)]


class RunCommand(BaseModel):
    command: Text
    timeout_s: Annotated[float, Field(gt=0)] | None = None


@tool(RunCommand)
def run_command(desk: Desk, given: RunCommand) -> str:
    command = permitted(desk, given.command, given.timeout_s)
    with desk.view(undo=given.command not in _given_commands(desk)) as view:
        finished = view.run(command)
    _remember(desk, given.command, finished.exit_status, finished.output)
    return phrase("results.command", finished=finished)


class RunTests(BaseModel):
    tests: Texts | None = None


@tool(RunTests)
def run_tests(desk: Desk, given: RunTests) -> str:
    with desk.view(undo=False) as view:
        return _tested(desk, view, given.tests or [])


class Inspect(BaseModel):
    command: Text
    file: Text
    line: int
    expressions: Texts
    condition: str | None = None


@tool(Inspect)
def inspect(desk: Desk, given: Inspect) -> str:
    # The expressions are code too, so the user's own command needs approval here, and with them in view.
    evaluated = json.dumps([*given.expressions, *filter(None, [given.condition])], ensure_ascii=False)
    if not desk.permission.allows(f"{given.command}  # evaluating {evaluated} at {given.file}:{given.line}"):
        raise Refusal("not_approved", own_commands=list(_given_commands(desk)))
    command = Command(given.command, DEFAULT_SECONDS, network=desk.permission.network)
    with desk.view() as view:
        file = paths.cite(desk.workshop.project, view, given.file, given.line)
        inspection = live.inspect(view, command, file, given.line, given.expressions, given.condition or None)
    result = phrase("results.inspection", inspection=inspection)
    _remember(desk, given.command, inspection.finished.exit_status, result)
    return result


class TryPatch(BaseModel):
    edits: list[Edit]
    command: str | None = None


@tool(TryPatch)
def try_patch(desk: Desk, given: TryPatch) -> str:
    with desk.view() as view:
        edits = proposed(desk, view, given.edits) if given.edits else _claimed_edits(desk)
        changes = {**_scratch_files(view), **edits}
    command = permitted(desk, given.command) if given.command else None
    with desk.workshop.view(changes, cancel=desk.cancel) as view:
        if command:
            return phrase("results.command", finished=view.run(command))
        if desk.checks.targets or desk.checks.repro_command:
            return phrase("results.check", result=run_check(view, desk.checks))
        return _tested(desk, view, [])


def _claimed_edits(desk: Desk) -> Changes:
    if desk.claimed_patch and (edits := edits_of(desk.workshop.project, desk.claimed_patch)):
        return edits
    raise Refusal("no_edits")


def permitted(desk: Desk, text: str, seconds: float | None = None) -> Command:
    """A model's command, if it may run. The session's own commands always may, and keep their network."""
    given = _given_commands(desk)
    if text in given:
        return Command(text, seconds or desk.checks.timeout, network=given[text])
    if not desk.permission.allows(text):
        raise Refusal("not_approved", own_commands=list(given))
    limit = min(seconds, max(desk.checks.timeout, DEFAULT_SECONDS)) if seconds else DEFAULT_SECONDS
    return Command(text, limit, network=desk.permission.network)


def _given_commands(desk: Desk) -> dict[str, bool]:
    """The test and repro commands, each with whether it has the network."""
    checks = desk.checks
    commands = ((checks.test_command, checks.test_network), (checks.repro_command, checks.repro_network))
    return {command: network for command, network in commands if command}


def _tested(desk: Desk, view: View, tests: list[str]) -> str:
    checks = desk.checks
    if not checks.test_command:
        raise Refusal("no_tests")
    run = run_suite(view, checks.test_command, timeout=checks.timeout, only=tests, network=checks.test_network)
    shown = [test for test in run.failures if test.id not in desk.background]
    shown.sort(key=lambda test: test.id not in checks.targets)
    return phrase("results.suite", run=run, failures=shown, background=len(run.failures) - len(shown))


def _scratch_files(view: View) -> Changes:
    """What an agent's commands have left in its view, such as a script that it now wants to run on a patch."""
    written = [(path, file) for path, file in view.differences().items() if "__pycache__/" not in path]
    return {
        path: file.read_bytes() if file else None
        for path, file in written[:MOST_SCRATCH_FILES]
        if not file or (file.is_file() and not file.is_symlink() and file.stat().st_size < TEXT_LIMIT // 10)
    }


def _remember(desk: Desk, command: str, exit_status: int, output: str) -> None:
    excerpt = clip(desk.redactor.redact(output).strip(), LONGEST_EXCERPT)
    desk.observations[command] = Observation(command=command, exit_status=exit_status, excerpt=excerpt)
