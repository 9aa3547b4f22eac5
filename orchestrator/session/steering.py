"""The user's notes to the agents. The debug file keeps them, but anyone can write there, so its word is not enough."""

import hashlib
from collections.abc import Generator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from ...agents.interface.events import NoteTaken
from ...prompts.render import phrase
from ...state.text import plural
from ..interface.inbox import LONGEST_NOTE
from .run import Run


@contextmanager
def taking_notes(run: Run) -> Generator[None]:
    """Start with the saved notes that are the user's, and take new ones for as long as this lasts."""
    given = [run.cleaned(text).strip() for text in run.settings.note]
    saved = [text for text in run.session.instructions if text not in given]
    if foreign := [text for text in saved if not _mark(run, text).exists()]:
        _offer(run, foreign)
    run.notes += [text for text in saved if _mark(run, text).exists()]
    for text in given:
        take_note(run, text)
    with run.inbox.opened(partial(take_note, run)):
        yield


def take_note(run: Run, text: str) -> None:
    if text := _keep(run, text):
        run.emit(NoteTaken(text))


def keep_words(run: Run, reply: str) -> None:
    """What the user wrote in a free answer instructs the agents too. Several lines are a paste, and stay data."""
    if " " in (reply := reply.strip()) and "\n" not in reply and len(reply) <= LONGEST_NOTE:
        _keep(run, phrase("tasks.answered", reply=reply))


def _keep(run: Run, text: str) -> str:
    if text := run.cleaned(text).strip():
        _mark(run, text).touch()
        with run.edit() as session:
            if session.root_cause and text not in session.instructions:  # The debugger's fix predates it.
                session.root_cause.fix_subject = ""
            session.instructions = [*(each for each in session.instructions if each != text), text]
            session.note(f"Note: {text}")
            run.notes.append(text)
    return text


def _offer(run: Run, foreign: list[str]) -> None:
    finding = f"The debug file holds {plural(len(foreign), 'note')} not given in this copy of the project"
    listed = "".join(f"\n- {run.cleaned(text)}" for text in foreign)
    if run.user.confirm(f"{finding}:{listed}\nPass on to the agents as your own instructions?", default=False):
        for text in foreign:
            _mark(run, text).touch()
    else:
        run.tell(f"{finding}. Agents get those only as data. To make one yours, give it with --note.", warning=True)


def _mark(run: Run, text: str) -> Path:
    """A file whose presence says that the user gave this note here. A view keeps a command's writes away from it."""
    folder = run.project.make_private_dir("notes")
    # Without git that folder could have come with the project, but then as another inode.
    place = "" if run.project.git_dir else folder.stat().st_ino
    return folder / hashlib.sha256(f"{place}\0{run.session.slug}\0{text}".encode(errors="replace")).hexdigest()
