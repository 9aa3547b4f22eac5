"""Decides which commands a run may use. A debug file can come from anyone, so its word is not enough."""

import hashlib
from dataclasses import replace
from pathlib import Path

from ...agents.interface.permission import Permission
from ...lab.suites.check import Checks
from ...lab.suites.runs import REDACTED
from ...state.project import Project
from ...state.session import RootCause, Session
from ..configuration.settings import Settings
from ..configuration.suite_command import chosen_test_command
from ..interface.user import User
from .run import Run


def permission_for(project: Project, settings: Settings, user: User, *, sandboxed: bool) -> Permission:
    # Only the git directory will do: anywhere else, the file could have come with the project.
    file = project.git_dir / "gsd" / "allowed-commands" if project.git_dir else None
    saved = file.read_bytes().decode("utf-8", "replace").splitlines() if file and file.exists() else []

    def save(pattern: str) -> None:
        if file:
            file.parent.mkdir(exist_ok=True)
            with file.open("a", encoding="utf-8") as stream:
                stream.write(f"\n{pattern}")

    return Permission(
        contained=sandboxed and not settings.allow_network,
        network=settings.allow_network,
        always=settings.yes,
        ask=user.approve if user.present else None,
        patterns=[*settings.allow_command, *filter(None, map(str.strip, saved))],
        save_pattern=save,
    )


def given_checks(project: Project, settings: Settings) -> Checks:
    """The commands that the user gave, or that the project makes obvious."""
    return Checks(
        test_command=chosen_test_command(settings, project.root),
        targets=settings.failing,
        repro_command=settings.repro_command,
        works_command=settings.works_command,
        faster_than=settings.faster_than,
        timeout=settings.test_timeout,
    )


def save_checks(session: Session, project: Project, settings: Settings) -> Checks:
    """What the user gives now, else what the session saved, else what is detected. Returns `given_checks`."""
    given = given_checks(project, settings)
    remember_given(project, given.test_command, given.repro_command, given.works_command, *settings.check)
    session.test_command = given.test_command if settings.test_command else session.test_command or given.test_command
    session.repro_command = settings.repro_command or session.repro_command
    session.works_command = settings.works_command or session.works_command
    session.faster_than = settings.faster_than or session.faster_than
    session.checks = list(settings.check) or session.checks
    session.targets_named |= bool(settings.failing)
    session.targets = list(settings.failing) or session.targets
    return given


def adopt_checks(run: Run) -> None:
    """Settle the run's checks: those of the session that may run."""
    settings = run.settings
    with run.edit() as session:
        given = save_checks(session, run.project, settings)
        test_command, repro_command = session.test_command, session.repro_command  # Not yet redacted.
    test_command, test_network = vetted(run, test_command, given.test_command, "--test-command")
    by_model = not (repro_command or run.session.targets) and bool(run.session.debugger_command)
    repro_command = run.session.debugger_command if by_model else repro_command
    repro_command, repro_network = vetted(run, repro_command, given.repro_command, "--repro-command")
    works_command, works_network = vetted(run, run.session.works_command, given.works_command, "--works-command")
    linters = [vetted(run, each, each if settings.check else None, "--check") for each in run.session.checks]
    run.checks = Checks(
        test_command=test_command,
        targets=tuple(run.session.targets) if test_command else (),
        repro_command=repro_command,
        faster_than=run.session.faster_than,
        timeout=settings.test_timeout,
        test_network=test_network,
        repro_network=repro_network,
        repro_by_model=by_model,
        works_command=works_command,
        works_network=works_network,
        linters=tuple((command, network) for command, network in linters if command),
    )


def remember_given(project: Project, *commands: str | None) -> None:
    for command in filter(None, commands):
        if mark := _mark(project, command):
            mark.touch()


def vetted(run: Run, command: str | None, given: str | None, flag: str) -> tuple[str | None, bool]:
    """The command if it may run, and whether it gets the network."""
    if not command or command == given or ((mark := _mark(run.project, command)) and mark.exists()):
        return command, True
    if REDACTED in command:
        run.tell(f"The saved command held a secret, which is never saved. Give it again with {flag}.", warning=True)
        return None, False
    if run.permission.allows(command):
        return command, run.permission.network
    run.tell(
        f"Nobody approved the debug file's command, so it will not run: {command}\nGive it with {flag}, or add --yes.",
        warning=True,
    )
    return None, False


def _mark(project: Project, command: str) -> Path | None:
    """A file whose presence says that the user once gave this command here. No clone or pull can bring one."""
    if not project.git_dir:
        return None
    return project.make_private_dir("given") / hashlib.sha256(command.encode(errors="replace")).hexdigest()


def checks_for_cause(run: Run, cause: RootCause | None) -> Checks:
    """The run's checks, and the command that a model wrote and a sceptic upheld, if the proof rests on one."""
    checks, session = run.checks, run.session
    if session.repro_command or not cause or not cause.has_trusted_check or not cause.proof_command:
        return checks
    is_given = cause.proof_command == checks.test_command or (session.targets and not cause.check_by_model)
    if is_given or not run.permission.allows(cause.proof_command):
        return checks
    return replace(checks, repro_command=cause.proof_command, repro_network=run.permission.network, faster_than=None)
