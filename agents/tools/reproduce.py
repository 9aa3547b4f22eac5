"""The tool that puts the instruments on a command that shows the bug."""

from dataclasses import replace

from pydantic import BaseModel

from ...lab.evidence.instruments import NotReproduced
from ...prompts.render import phrase
from ...state.session import Evidence
from ...state.text import one_line
from .commands import permitted
from .context import ToolContext
from .quotations import quotations, suspects_lines
from .tool import Refusal, Text, tool


class Reproduce(BaseModel):
    command: Text
    works_command: str | None = None


@tool(Reproduce)
def reproduce(context: ToolContext, given: Reproduce) -> str:
    checks = context.checks
    if given.command != checks.repro_command:
        network = permitted(context, given.command).network
        checks = replace(
            checks, repro_command=given.command, repro_network=network, repro_by_model=True, faster_than=None
        )
    if (works := (given.works_command or "").strip()) and works != checks.works_command:
        checks = replace(checks, works_command=works, works_network=permitted(context, works).network)
    try:
        found = context.measure(checks)
    except NotReproduced as error:
        raise Refusal("not_reproduced", run=error.observation, passes=error.passes) from error
    context.checks = context.checks.with_repro_of(checks)
    context.observations |= {each.observation.command: each.observation for each in found.evidence if each.observation}
    found.evidence = list(map(_without_echo, found.evidence))
    is_check = context.checks.repro_command == given.command
    source = {"spans": suspects_lines(context, found), "excerpts": quotations(context, found)}
    return phrase("results.reproduced", found=found, is_check=is_check, **source)


def _without_echo(evidence: Evidence) -> Evidence:
    """The agent has just written the command."""
    if not (run := evidence.observation):
        return evidence
    return evidence.model_copy(update={"observation": run.model_copy(update={"command": one_line(run.command, 40)})})
