"""Remembers each test command's latest whole run, so that an unchanged tree is not tested twice."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from ....state.baseline import Baseline, digest
from ....state.errors import Unavailable
from ....state.project import Project
from ....state.redaction import PLACEHOLDER, Redactor
from ....state.results import Result, SuiteRun
from ..containment.fingerprint import fingerprint as current_fingerprint
from ..runs import shows_nothing

REDACTED = "[REDACTED:"
# Installed packages and services change without the tree changing.
_KEEPS_FOR = timedelta(hours=12)


def known_run(project: Project, command: str) -> SuiteRun | None:
    """The command's latest run, redacted, if the project's files are as they were then."""
    latest = latest_record(project, command)
    if latest and is_current(latest, current_fingerprint(project)):
        return replace(latest.run, command=command)
    return None


def remember_run(project: Project, run: SuiteRun, fingerprint: str) -> None:
    """`fingerprint` is that of the project's files just before the run."""
    save_record(project, run.command, record_run(run, Redactor.for_project(project), fingerprint))


def record_run(run: SuiteRun, redactor: Redactor, fingerprint: str = "") -> Baseline:
    return Baseline.record(redact_run(run, redactor), redactor.redact(run.command), fingerprint)


def save_record(project: Project, command: str, record: Baseline) -> None:
    with suppress(OSError, Unavailable):  # Forgetting costs only time.
        project.make_disposable_dir("runs")
        record.save(_path(project, command))


def latest_record(project: Project, command: str) -> Baseline | None:
    """The command's latest run, on whatever tree."""
    try:
        return Baseline.load(_path(project, command))
    except Unavailable:
        return None


def is_current(record: Baseline, fingerprint: str) -> bool:
    recent = datetime.now().astimezone() - record.created < _KEEPS_FOR
    return record.fingerprint == fingerprint and recent and not record.timed_out and not shows_nothing(record.run)


def redact_run(run: SuiteRun, redactor: Redactor) -> SuiteRun:
    """Everything but the command, which may have to run again."""
    redact = redactor.redact
    ids = "\n".join(result.id for result in run.results)
    secret_in_ids = redact(ids) != ids

    def clean(result: Result) -> Result:
        if secret_in_ids and (hidden := redact(result.id)) != result.id:
            # Placeholders are numbered as they are met, and an id must be the same in every run.
            result = replace(result, id=PLACEHOLDER.sub(f"{REDACTED}{digest(result.id)[:6]}]", hidden))
        if result.message or result.detail:
            result = replace(result, message=redact(result.message), detail=redact(result.detail))
        return result

    return replace(run, results=list(map(clean, run.results)), problem=redact(run.problem), output=redact(run.output))


def _path(project: Project, command: str) -> Path:
    return project.disposable_dir / "runs" / f"{digest(command)}.json"
