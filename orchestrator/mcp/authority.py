"""What a caller may ask for: whatever the server was started with, or less."""

import os
from dataclasses import dataclass
from pathlib import Path

from ...state.baseline import Baseline
from ...state.errors import UsageError
from ...state.program import PROGRAM
from ...state.project import Project
from ...state.session import Checkpoint
from ..configuration.settings import Settings
from ..configuration.suite_command import chosen_test_command
from ..session.replies import choice_in

# A link is fetched with the user's login.
_COMMANDS = ("test_command", "repro_command", "works_command", "serve", "reset", "check", "from_url")
_BUDGETS = ("max_cost", "max_turns")


@dataclass(frozen=True)
class Authority:
    project: Project
    settings: Settings
    allow_commands: bool = False

    def narrowed(self, **asked: object) -> Settings:
        """The server's settings with a caller's choices. None means that the caller made no choice."""
        choices = {name: value for name, value in asked.items() if value is not None}
        settings = Settings.model_validate(dict(self.settings) | choices)
        for name in choices:
            wanted, granted = getattr(settings, name), getattr(self.settings, name)
            if name in _COMMANDS and wanted != granted and not self.allow_commands:
                raise UsageError(f"This server takes no {name}: it was started without --allow-commands.")
            if name in _BUDGETS and wanted > granted:
                raise UsageError(f"This server allows a {name} of at most {granted:g}.")
        if self._only_investigates and (settings.mode != "investigate_only" or choices.get("on_root_cause")):
            raise UsageError("This server only investigates: it was started with --mode investigate_only.")
        self._check_choice(settings.on_root_cause)
        if "attach" in choices:
            settings = settings.model_copy(update={"attach": tuple(map(self._readable, settings.attach))})
        return settings

    def _readable(self, given: Path) -> Path:
        path = self.project.root / os.path.expanduser(given)
        real = Path(os.path.realpath(path))
        if not (self.allow_commands or (self.project.may_cite(real) and ".git" not in real.parts)):
            raise UsageError(
                f"This server attaches only the project's files, not {given}: it was started without --allow-commands."
            )
        return path

    def check_answer(self, checkpoint: Checkpoint | None, answer: str) -> None:
        if not checkpoint:
            return
        if checkpoint.secret_name:
            raise UsageError(
                f"This question asks for the secret {checkpoint.secret_name}, which must not pass through a model. "
                f"The user can answer it in a terminal, with {PROGRAM} debug continue."
            )
        # A yes there commits the change, and a no can revert it.
        if self._only_investigates and (checkpoint.kind == "root-cause" or checkpoint.subject != "question"):
            raise UsageError("This server only investigates, so it cannot decide on a fix.")
        if checkpoint.kind == "root-cause" and (choice := choice_in(answer)) != "dispute":
            self._check_choice(choice)

    def for_comparison(self, baseline: Baseline) -> Settings:
        """A baseline names the command to run again, and anyone may have written that file."""
        own = chosen_test_command(self.settings, self.project.root)
        if own and baseline.is_of(own):
            return self.settings.model_copy(update={"test_command": own})
        if not self.allow_commands:
            raise UsageError("The baseline was taken with another command than this server's. Take a new baseline.")
        return self.settings.model_copy(update={"test_command": None})

    @property
    def _only_investigates(self) -> bool:
        return self.settings.mode == "investigate_only"

    def _check_choice(self, choice: str | None) -> None:
        if self.settings.on_root_cause not in (None, "fix", choice):
            raise UsageError(f"This server was started with --on-root-cause {self.settings.on_root_cause}.")
