"""Gets a run of the whole suite on the project as it stands, running it only when no saved run will do."""

from dataclasses import replace
from datetime import datetime

from ....state.baseline import Baseline
from ..containment.fingerprint import fingerprint
from ..runs import by_id
from .baselines import is_current, latest_record, save_record
from .variant import Variant

_STARTED = datetime.now().astimezone()


def current_run(tree: Variant, saved: Baseline | None = None) -> Baseline:
    project, command = tree.workshop.project, tree.checks.test_command or ""
    now = fingerprint(project)
    records = [record for record in (latest_record(project, command), saved) if record]
    reusable = next((record for record in records if is_current(record, now)), None)
    if not reusable:
        return fresh_run(tree)
    if reusable.created <= _STARTED:
        if not _fails_as_before(tree, reusable):
            return fresh_run(tree)
        tree.progress("Reusing the last run of the suite, since no file has changed")
    if reusable is not records[0]:
        save_record(project, command, reusable)
    return reusable


def fresh_run(tree: Variant) -> Baseline:
    project, command = tree.workshop.project, tree.checks.test_command or ""
    now, last = fingerprint(project), latest_record(project, command)
    run = tree.suite(estimate=last.seconds if last else None)
    record = Baseline.record(replace(run, command=command), tree.redactor.redact(command), now)
    save_record(project, command, record)
    return record


def _fails_as_before(tree: Variant, record: Baseline) -> bool:
    """Since another process made this run, the user may have installed a package or started a database."""
    failures = [failure.id for failure in record.run.failures]
    if not tree.selects(failures):
        return not (record.categories.compile or record.categories.infrastructure)
    again = by_id(tree.suite(failures))
    return all(test in again and again[test].outcome == "failed" for test in failures)
