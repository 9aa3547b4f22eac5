"""Tools that run things."""

import json
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from ...lab.languages import inspection
from ...lab.languages.interface.probes import BadExpression, LogPoint
from ...lab.languages.probing import can_probe
from ...lab.suites.background import await_background
from ...lab.suites.check import run_check
from ...lab.suites.run_cache import known_run, remember_run, state_of
from ...lab.suites.suite import run_suite
from ...lab.verification.proposal import edits_of
from ...lab.verification.test_edits import contents
from ...lab.workspace.view import Changes, Command, View
from ...prompts.render import phrase
from ...state.findings import Observation, clip_output
from ...state.results import SuiteRun
from ...state.text import TEXT_LIMIT, one_line
from . import paths
from .context import ToolContext
from .edits import Edit, proposed
from .tool import Refusal, Text, tool

DEFAULT_SECONDS = 120
LONGEST_OUTPUT = 10_000  # As the tool's description says.
LONGEST_EXCERPT = 800
MOST_EXPRESSIONS = 20
MOST_SCRATCH_FILES = 200


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Texts = Annotated[list[Text], BeforeValidator(_listed)]


class RunCommand(BaseModel):
    command: Text
    timeout_s: Annotated[float, Field(gt=0)] | None = None


@tool(RunCommand)
def run_command(context: ToolContext, given: RunCommand) -> str:
    command = permitted(context, given.command, given.timeout_s)
    with context.view() as view:
        finished = view.run(replace(command, output_bytes=LONGEST_OUTPUT))
    remember(context, given.command, finished.exit_status, finished.output)
    return phrase("results.command", finished=finished)


class RunTests(BaseModel):
    tests: Texts | None = None


@tool(RunTests, offered=lambda context: bool(context.checks.test_command))
def run_tests(context: ToolContext, given: RunTests) -> str:
    with context.view() as view:
        if given.tests or not context.checks.test_command or _scratch_files(view):
            return _tested(context, view, given.tests or [])
        edited = contents(context.workspace.project.root, context.change.files if context.change else ())
        tree = context.tree()
        await_background(tree)
        state = state_of(tree := tree.overlaid(edited, ""))
        known = None if state in context.states_tested else known_run(tree, state)  # Asking again is deliberate.
        context.states_tested.add(state)
        if known:
            return f"{phrase('results.reused')}\n{_shown(context, known.run)}"
        run = _run(context, view, [])
        if context.change:  # Its view is fresh, so the gate can take this run as its own.
            remember_run(tree, run, state)
        return _shown(context, run)


class Inspect(BaseModel):
    command: Text
    file: Text
    line: int
    expressions: Texts
    condition: str | None = None


@tool(Inspect)
def inspect(context: ToolContext, given: Inspect) -> str:
    if len(given.expressions) > MOST_EXPRESSIONS:
        raise Refusal("many_expressions", most=MOST_EXPRESSIONS)
    # The expressions are code too, so the user's own command needs approval here, and with them in view.
    evaluated = json.dumps([*given.expressions, *filter(None, [given.condition])], ensure_ascii=False)
    if not context.permission.allows(f"{given.command}  # evaluating {evaluated} at {given.file}:{given.line}"):
        raise Refusal("not_approved", own_commands=[*_given_commands(context), *context.permission.patterns])
    command = Command(given.command, DEFAULT_SECONDS, network=context.permission.network)
    with context.view() as view:
        file = paths.cite(context.workspace.project, view, given.file, given.line)
        source = (view.locate(file) or view.root / file).read_bytes()
        if not can_probe(LogPoint, file, source.decode("utf-8", "replace")):
            raise Refusal("cannot_inspect", path=file)
        at = LogPoint(file, source, given.line, given.expressions, (given.condition or "").strip() or None)
        try:
            found = inspection.inspect(view, command, at)
        except BadExpression as error:
            raise Refusal("bad_expression", text=one_line(error.expression, 80), problem=error.problem) from error
    result = phrase("results.inspection", inspection=found, seconds=command.timeout)
    remember(context, given.command, found.finished.exit_status, result)
    return result


class TryPatch(BaseModel):
    edits: list[Edit]
    command: str | None = None
    compare: bool = False


@tool(TryPatch)
def try_patch(context: ToolContext, given: TryPatch) -> str:
    with context.view() as view:
        edits = proposed(context, view, given.edits) if given.edits else _claimed_edits(context)
        scratch = _scratch_files(view)
    command = permitted(context, given.command) if given.command else None
    without = _tried(context, scratch, command) if given.compare else ""
    result = _tried(context, {**scratch, **edits}, command)
    return phrase("results.compared", without=without, edited=result) if given.compare else result


def _tried(context: ToolContext, changes: Changes, command: Command | None) -> str:
    with context.workspace.view(changes, cancel=context.cancel) as view:
        if command:
            return phrase("results.command", finished=view.run(command))
        if context.checks.targets or context.checks.repro_command:
            return phrase("results.check", result=run_check(view, context.checks))
        return _tested(context, view, [])


def _claimed_edits(context: ToolContext) -> Changes:
    if context.claimed_patch and (edits := edits_of(context.workspace.project, context.claimed_patch)):
        return edits
    raise Refusal("no_edits")


def permitted(context: ToolContext, text: str, seconds: float | None = None) -> Command:
    """A model's command, if it may run. The session's own commands always may, and keep their network."""
    given = _given_commands(context)
    if text in given:
        return Command(text, seconds or context.checks.timeout, network=given[text])
    if not context.permission.allows(text):
        raise Refusal("not_approved", own_commands=[*given, *context.permission.patterns])
    limit = min(seconds, max(context.checks.timeout, DEFAULT_SECONDS)) if seconds else DEFAULT_SECONDS
    return Command(text, limit, network=context.permission.network)


def _given_commands(context: ToolContext) -> dict[str, bool]:
    """The session's own commands, each with whether it has the network."""
    checks = context.checks
    commands = (
        (checks.test_command, checks.test_network),
        (checks.repro_command, checks.repro_network),
        *checks.linters,
    )
    return {command: network for command, network in commands if command}


def _tested(context: ToolContext, view: View, tests: list[str]) -> str:
    return _shown(context, _run(context, view, tests))


def _run(context: ToolContext, view: View, tests: list[str]) -> SuiteRun:
    checks = context.checks
    if not checks.test_command:
        raise Refusal("no_tests")
    return run_suite(view, checks.test_command, timeout=checks.timeout, only=tests, network=checks.test_network)


def _shown(context: ToolContext, run: SuiteRun) -> str:
    shown = [test for test in run.failures if test.id not in context.background]
    shown.sort(key=lambda test: test.id not in context.checks.targets)
    return phrase("results.suite", run=run, failures=shown, background=len(run.failures) - len(shown))


def _scratch_files(view: View) -> Changes:
    """What an agent's commands have left in its view, such as a script that it now wants to run on a patch."""
    written = [(path, file) for path, file in view.differences().items() if "__pycache__/" not in path]
    return {
        path: file.read_bytes() if file else None
        for path, file in written[:MOST_SCRATCH_FILES]
        if not file or (file.is_file() and not file.is_symlink() and file.stat().st_size < TEXT_LIMIT // 10)
    }


def remember(context: ToolContext, command: str, exit_status: int, output: str) -> None:
    excerpt = clip_output(context.redactor.redact(output).strip(), LONGEST_EXCERPT)
    context.observations[command] = Observation(command=command, exit_status=exit_status, excerpt=excerpt)
