"""`gsd debug continue`."""

import click

from ...state.errors import UsageError
from ...state.project import Project
from ..settings import Settings
from .options import EVERY_SETTING, Option, Presentation, Sectioned, with_presentation, with_settings
from .prose import read_prose
from .run import run_session
from .slugs import complete_slug


@click.command(cls=Sectioned)
@click.argument("slug", shell_complete=complete_slug)
@click.option(
    "--answer",
    cls=Option,
    section="Session",
    metavar="TEXT",
    help="Answers the saved checkpoint and no later one. Also takes @FILE, or - for standard input.",
)
@with_settings(*EVERY_SETTING)
@with_presentation
def command(slug: str, answer: str | None, project: Project, settings: Settings, presentation: Presentation) -> None:
    """Resume a session from its file, with a fresh agent. SLUG may be shortened."""
    text = None if answer is None else read_prose(answer, "--answer")
    if text == "":
        raise UsageError("--answer is empty. Leave it out to see the question again.")
    run_session(project, settings, presentation, lambda flow: flow.resume(slug, text))
