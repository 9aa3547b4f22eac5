"""Takes the project's baseline, and judges the project as it stands against it."""

import threading
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ...lab.languages.probing import redirect_imports
from ...lab.suites.check import Checks
from ...lab.suites.run_cache import current_run, fresh_run, remember_run, state_of
from ...lab.suites.runners.wrappers import text_of
from ...lab.suites.runs import REDACTED, could_not_start, run_problem, shows_nothing
from ...lab.suites.test_files import command_scripts, is_runner_configuration, is_test_file
from ...lab.suites.variant import Variant
from ...lab.suites.verdict import Comparison
from ...lab.verification.confirmation import Confirmation
from ...lab.verification.test_edits import settings_for_tests
from ...lab.workspace.git import project_files
from ...lab.workspace.view import Progress
from ...lab.workspace.workspace import open_workspace
from ...state.baseline import Baseline, baseline_path, digest
from ...state.errors import Unavailable, UsageError
from ...state.project import Project
from ...state.redaction import Redactor
from ...state.results import SuiteRun
from ...state.text import one_line
from ..configuration.settings import Settings
from ..configuration.suite_command import chosen_test_command

_LARGEST_HASHED = 2**20


@dataclass(frozen=True)
class BaselineCommands:
    """The project's test suite, run on the user's own word and with no model."""

    project: Project
    settings: Settings
    progress: Progress = lambda _: None
    cancel: threading.Event = field(default_factory=threading.Event)

    def capture(self, *, save: bool = True) -> Baseline:
        command = chosen_test_command(self.settings, self.project.root)
        if not command:
            raise UsageError(f"No test command is obvious in {self.project.root}. Name it with --test-command.")
        with self._tree(command) as tree:
            record = fresh_run(tree)
        if could_not_start(record.run) and (not save or baseline_path(self.project).exists()):
            raise Unavailable(f"The test command could not start, so no baseline is taken: {why_empty(record.run)}")
        return save_baseline(self.project, record) if save else record

    def compare(self, baseline: Baseline, *, check_gains: bool = True) -> tuple[Comparison, SuiteRun]:
        """Raises `Unavailable` when there is no telling. Without `check_gains`, only losses run again."""
        command, before = self._command(baseline), baseline.run
        if could_not_start(before):
            raise Unavailable(f"The baseline's command could not start ({why_empty(before)}). Take a new baseline.")
        with self._tree(command) as tree:
            state = state_of(tree)
            run = tree.suite(estimate=before.seconds)
            if could_not_start(run) or (shows_nothing(run) and shows_nothing(before)):
                raise Unavailable(f"Cannot judge, because no test ran: {why_empty(run)}")
            comparison, run = Confirmation(before, tree, check_gains=check_gains).settle(run)
        remember_run(tree, run, state)
        hashes = _test_file_hashes(self.project, command)
        steering = [path for path in hashes if is_runner_configuration(path) or path.endswith("conftest.py")]
        watched = sorted({*baseline.test_files, *steering})  # A new file of tests is no edit.
        comparison.edited_tests = [path for path in watched if hashes.get(path) != baseline.test_files.get(path)]
        return comparison, run

    def current(self, baseline: Baseline) -> SuiteRun:
        """The suite as it stands, which is not run again if no file has changed since its last run."""
        with self._tree(self._command(baseline)) as tree:
            return current_run(tree).run

    def _command(self, baseline: Baseline) -> str:
        if not self.settings.test_command and REDACTED in baseline.test_command:
            raise Unavailable("The baseline's command held a secret and was not saved. Repeat it with --test-command.")
        return self.settings.test_command or baseline.test_command

    @contextmanager
    def _tree(self, command: str) -> Generator[Variant]:
        checks = Checks(test_command=command, timeout=self.settings.test_timeout)
        with open_workspace(
            self.project, sandbox=self.settings.sandbox, redirect=redirect_imports, notice=self.progress
        ) as workspace:
            yield Variant(workspace, checks, self.progress, self.cancel, Redactor.for_project(self.project))


def save_baseline(project: Project, record: Baseline) -> Baseline:
    baseline = record.model_copy(update={"test_files": _test_file_hashes(project, record.test_command)})
    project.make_disposable_dir()
    baseline.save(baseline_path(project))
    return baseline


def why_empty(run: SuiteRun) -> str:
    """The run's problem and its last words, unless the problem already quotes the output."""
    problem, lines = run_problem(run), run.output.strip().splitlines()
    last_words = [] if any(problem.endswith(f": {one_line(line)}") for line in lines[-50:]) else lines[-1:]
    return one_line(". ".join([problem.rstrip("."), *last_words]).lstrip(". "), 400)


def _test_file_hashes(project: Project, command: str) -> dict[str, str]:
    scripts = command_scripts(project.root, command)
    hashes: dict[str, str] = {}
    for name in project_files(project):
        if settings_for_tests(name, "") is not None:
            hashes[name] = digest(str(settings_for_tests(name, text_of(project.root / name))))
        elif is_test_file(name) or is_runner_configuration(name) or name in scripts:
            try:
                size = (path := project.root / name).stat().st_size
                hashes[name] = digest(path.read_bytes() if path.is_file() and size <= _LARGEST_HASHED else str(size))
            except OSError:
                continue
    return hashes
