"""Which test command a run has."""

from pathlib import Path

from ...lab.suites.suite import detect_test_command
from .settings import Settings

NO_TESTS = "none"


def chosen_test_command(settings: Settings, root: Path) -> str | None:
    """The user's, unless they say that there is none. Else the one that the project makes obvious."""
    return None if settings.test_command == NO_TESTS else settings.test_command or detect_test_command(root)
