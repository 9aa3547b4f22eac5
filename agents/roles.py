"""A role is a prompt (`prompts/<name>.j2`), the tools to work with and the tools to end with."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..prompts.render import render
from .model.protocol import RoleName, ToolSpec
from .tools.browse import browse
from .tools.commands import inspect, run_command, run_tests, try_patch
from .tools.conclusions import checkpoint, give_up, give_verdict, submit_fix
from .tools.edits import append_file, apply_proven_edits, delete_file, edit_file, move_file, write_file
from .tools.files import list_files, read_file
from .tools.kept_commands import run_and_keep
from .tools.notes import record_evidence, record_hypothesis
from .tools.profile import profile
from .tools.reproduce import reproduce
from .tools.root_cause import report_root_cause
from .tools.search import search
from .tools.serve import serve
from .tools.tool import Tool


@dataclass(frozen=True)
class Role:
    name: RoleName
    works_with: tuple[Tool[Any], ...]
    ends_with: tuple[Tool[Any], ...]
    sees_cause: bool = True  # False where an earlier root cause would only bias the search for one.
    writes_tests: bool = False  # It is shown where a regression test could go.
    unlisted: tuple[Tool[Any], ...] = ()  # It is not told of these, though a recording may call them.

    @cached_property
    def tools(self) -> dict[str, Tool[Any]]:
        return {tool.name: tool for tool in (*self.works_with, *self.ends_with)}

    @cached_property
    def specs(self) -> list[ToolSpec]:
        return [tool.spec() for tool in self.tools.values() if tool not in self.unlisted]

    @cached_property
    def prompt(self) -> str:
        return render(self.name)


_LOOKING = (list_files, search, read_file, run_command, run_tests)
_EXPERIMENTS = (inspect, profile, try_patch, serve, browse)
_NOTES = (record_hypothesis, record_evidence)
EDITING = (apply_proven_edits, edit_file, write_file, append_file, move_file, delete_file, run_and_keep)

DEBUGGER = Role(
    "debugger",
    (*_LOOKING, reproduce, *_EXPERIMENTS, *_NOTES),
    (report_root_cause, checkpoint, give_up),
    sees_cause=False,
    writes_tests=True,
)
FIXER = Role("fixer", (*_LOOKING, *EDITING, *_NOTES), (submit_fix, checkpoint, give_up), writes_tests=True)
SCEPTIC = Role("sceptic", (*_LOOKING, *_EXPERIMENTS), (give_verdict,))
# The experiment has done the measuring, and this one's tools would be most of what it costs.
SCEPTIC_OF_A_PROOF = replace(SCEPTIC, unlisted=(list_files, run_tests, inspect, profile, serve, browse))
