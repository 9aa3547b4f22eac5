"""The settings as options, and help that lists options by section.

@click.command(cls=Sectioned)
@with_settings(*TESTS, *FIXING, *MODEL, *COMMANDS)   # passes `project` and `settings`
def command(project, settings): ...
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ...state.errors import UsageError
from ...state.project import Project
from ..configuration import FIELDS, ROLE_SETTINGS, choices, flag_name, kinds, load_settings
from .commands import NamedAsTyped
from .terminal.output import warn

Callback = Callable[..., Any]

# By section of the help, each setting's placeholder and meaning. Types and defaults come from `Settings`.
HELP: dict[str, dict[str, tuple[str, str]]] = {
    "Session": {
        "mode": ("", "Kept with the session. investigate_only never prompts and changes nothing."),
        "on_root_cause": ("", "The choice at a root cause, made ahead or when it is pending."),
        "note": ("TEXT", "An instruction to every later agent, saved with the session. Repeatable."),
    },
    "Tests": {
        "test_command": ("CMD", "Runs the test suite. Detected where obvious; `none` if there is no suite to run."),
        "test_timeout": ("SECONDS", "The time limit of one run of the tests."),
    },
    "Bug": {
        "failing": ("ID", "A test that shows the bug. Repeatable."),
        "repro_command": ("CMD", "A command that fails while the bug is there."),
        "works_command": ("CMD", "A similar command that works, to contrast with the repro command."),
        "faster_than": ("SECONDS", "The repro command also fails when it takes longer than this."),
    },
    "App": {
        "serve": ("CMD", "Starts the app. Each view runs its own."),
        "url": ("URL", "Where the app answers. Without it, the app must listen on $PORT."),
        "reset": ("CMD", "Prepares the data, once in each view."),
        "serve_timeout": ("SECONDS", "The time that the app has to answer, and the reset to end."),
        "copy_database": ("[VAR]", "Give each view a copy of the PostgreSQL database in VAR, or DATABASE_URL."),
        "allow_port": ("N", "Open a loopback port to commands and edited code. Repeatable."),
    },
    "Evidence": {
        "evidence_seconds": ("SECONDS", "The time that the instruments share."),
        "good": ("REV", "A revision where it still worked, to bisect from."),
        "junit": ("FILE", "A JUnit report of a run elsewhere, such as a failed CI job. Repeatable."),
        "attach": ("FILE", "A screenshot, log, Sentry event, OTLP export, HAR file or source map. Repeatable."),
        "from_url": ("URL", "A GitHub issue, a failed Actions run or a Sentry issue. Repeatable."),
    },
    "Fixing": {
        "max_iterations": ("N", "The most attempts at a fix."),
        "category_order": ("LIST", "The order in which to mend failures."),
        "no_commit": ("", "Leave a fix uncommitted."),
        "check": ("CMD", "A further command in the test gate, such as a type check. Repeatable."),
        "commit_prefix": ("TEXT", "How a commit's subject starts. May be empty. Default: 'debug: '."),
        "branch": ("NAME", "Put the fix on this new branch, without switching to it."),
    },
    "Model": {
        "provider": ("", "Where the model is served."),
        "model": ("NAME", "The model of every role."),
        "effort": ("", "How hard the model thinks."),
        **{
            name: ("NAME" if field == "model" else "LEVEL", f"The {field} of the {role} alone.")
            for name, (role, field) in ROLE_SETTINGS.items()
        },
        "no_model": ("", "Gather and save the evidence, and call no model."),
        "agents": ("N", "How many debuggers work at once."),
        "max_cost": ("DOLLARS", "The budget of this run, across all agents."),
        "max_turns": ("N", "The most model replies in this run, across all agents."),
        "context_tokens": ("N", "The context size at which a fresh agent takes over."),
        "stall_seconds": ("SECONDS", "The silence after which a reply is tried again."),
        "record": ("FILE", "Save the model's side of the run."),
        "replay": ("FILE", "Feed a recording back. Tools and tests really run."),
    },
    "Commands": {
        "sandbox": ("", "Where commands run."),
        "allow_network": ("", "Let the agent's commands reach the network. They then need approval."),
        "allow_command": ("PATTERN", "Approve commands ahead, such as 'npm test *'. Repeatable."),
        "yes": ("", "Run the agent's commands without asking. Answers no checkpoint."),
    },
}
SESSION, TESTS, BUG, APP, EVIDENCE, FIXING, MODEL, COMMANDS = (tuple(section) for section in HELP.values())
EVERY_SETTING = tuple(name for section in HELP.values() for name in section)


class Option(click.Option):
    """An option that is listed under a heading."""

    def __init__(self, *arguments: Any, section: str = "General", **attributes: Any) -> None:
        super().__init__(*arguments, **attributes)
        self.section = section


class Sectioned(NamedAsTyped):
    """A command whose help lists its options by section."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections.setdefault(getattr(option, "section", "General"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=28)


def with_settings(*names: str) -> Callable[[Callback], Callback]:
    """Add these settings' options. The command gets `project` and `settings` in their place."""

    def decorate(command: Callback) -> Callback:
        @functools.wraps(command)
        def wrapper(*, diagnose: bool = False, **values: Any) -> Any:
            flags = {name: values.pop(name) for name in names}
            if diagnose and flags["mode"] and "fix" in flags["mode"].lower():
                raise UsageError("--diagnose is short for --mode investigate_only, so it takes no other mode.")
            if diagnose:
                flags["mode"] = flags["mode"] or "investigate_only"
            project = Project.find()
            return command(project=project, settings=load_settings(project, flags, warn), **values)

        for name in reversed(names):
            if name == "mode":
                help_text = "Short for --mode investigate_only."
                click.option("--diagnose", cls=Option, section="Session", is_flag=True, help=help_text)(wrapper)
            _setting_option(name)(wrapper)
        return wrapper

    return decorate


def _setting_option(name: str) -> Callable[[Callback], Callback]:
    """Values stay text here: `load_settings` checks them, in the same words wherever they come from."""
    section = next(title for title, names in HELP.items() if name in names)
    placeholder, meaning = HELP[section][name]
    attributes: dict[str, Any] = {"metavar": placeholder or "|".join(choices(name)), "multiple": tuple in kinds(name)}
    if bool in kinds(name) and str in kinds(name):
        attributes |= {"is_flag": False, "flag_value": "true"}
    elif bool in kinds(name):
        attributes = {"is_flag": True, "default": None}
    elif Path in kinds(name):
        attributes["type"] = click.Path(readable=False)
    elif words := choices(name):
        attributes["shell_complete"] = functools.partial(_complete_choice, words)
    if default := _default_in_words(name):
        meaning += f" Default: {default}."
    return click.option(flag_name(name), name, cls=Option, section=section, help=meaning, **attributes)


def _complete_choice(words: list[str], _context: click.Context, _option: click.Parameter, start: str) -> list[str]:
    return [word for word in words if word.startswith(start)]


def _default_in_words(name: str) -> str:
    default = FIELDS[name].default
    return ",".join(default) if tuple in kinds(name) else str(default or "")
