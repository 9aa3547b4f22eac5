"""Whether this machine and project have what a run needs. Nothing is sent, and no test is run."""

import re
import shutil
from typing import Literal

from pydantic import BaseModel

from ..agents.model.options import has_credentials
from ..lab.workspace.changes.commit import has_identity
from ..lab.workspace.git import GitError, git, git_line, head
from ..lab.workspace.sandbox import Level, choose_level
from ..state.errors import GsdError
from ..state.project import Project
from .configuration.settings import Settings
from .configuration.suite_command import chosen_test_command

Name = Literal["git", "credentials", "test-command", "sandbox", "model"]
_SIMPLE_COMMAND = re.compile(r"\s*(?:\w+=\w*\s+)*([\w./+-]+)(?:\s[^;&|]*)?")
_LEVELS: dict[Level, str] = {
    "overlay": "Commands run in bubblewrap, on its overlay of the project.",
    "unshare": "Commands run in bubblewrap, on an overlay of the project that unshare mounts.",
    "bind": "Commands run in bubblewrap, on a copy at the project's path.",
    "seatbelt": "Commands run under Seatbelt, in a copy of the project.",
    "clone": "Commands run in a copy of the project, with no sandbox, so a model's need approval.",
}


class SetUpCheck(BaseModel):
    name: Name
    ok: bool
    detail: str


def check_set_up(project: Project, settings: Settings) -> list[SetUpCheck]:
    results: dict[Name, tuple[bool, str]] = {
        "git": _git(project),
        "credentials": _credentials(settings),
        "test-command": _test_command(project, settings),
        "sandbox": _sandbox(project, settings),
    }
    return [SetUpCheck(name=name, ok=ok, detail=detail) for name, (ok, detail) in results.items()]


def _git(project: Project) -> tuple[bool, str]:
    try:
        version = git_line(project.root, "version")
        if not project.git_dir:
            return False, "This is not a git repository. Recent changes, bisect and commits need one."
        git(project.root, "rev-parse", "--git-dir")
        if not head(project):
            return False, "The repository has no commit yet, so fixes will stay uncommitted."
        if not has_identity(project):
            return False, "Git has no identity, so fixes will stay uncommitted. Set user.name and user.email."
    except GitError as error:
        return False, str(error)
    return True, version


def _credentials(settings: Settings) -> tuple[bool, str]:
    if settings.provider != "anthropic":
        return True, f"Left to the {settings.provider} client, and not tried."
    if has_credentials(settings.provider):
        return True, "Present, and not tried."
    return False, "No model credentials, so a run only gathers evidence. Set ANTHROPIC_API_KEY."


def _test_command(project: Project, settings: Settings) -> tuple[bool, str]:
    if not (command := chosen_test_command(settings, project.root)):
        return False, "No test command was found, so nothing will check a fix. Set test_command in gsd.toml."
    if simple := _SIMPLE_COMMAND.fullmatch(command):
        program = simple[1]
        if not shutil.which(str(project.root / program) if "/" in program else program):
            return False, f"The test command needs {program}, which was not found."
    return True, command + ("" if settings.test_command else " (detected)")


def _sandbox(project: Project, settings: Settings) -> tuple[bool, str]:
    try:
        chosen = choose_level(project, settings.sandbox)
    except GsdError as error:
        return False, str(error)
    detail = f"Level {chosen.level}. {_LEVELS[chosen.level]}"
    if settings.sandbox == "off":
        return True, f"Turned off. {detail}"
    if chosen.problem and chosen.level != "unshare":  # That one is as good as the best.
        detail += f" No better level works: {chosen.problem}."
        detail += f" To raise it: {chosen.remedy}" if chosen.remedy else ""
    return chosen.level != "clone", detail
