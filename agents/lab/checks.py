"""What decides whether the bug is there."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Checks:
    """Commands that are already allowed to run."""

    test_command: str | None = None
    targets: tuple[str, ...] = ()
    repro_command: str | None = None  # Fails while the bug is there.
    faster_than: float | None = None  # Seconds. The repro command also fails when it is slower than this.
    timeout: float = 900
    repro_network: bool = True  # False for a command that a model wrote.
