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
    # False for a command from a model or a debug file, which only the sandbox vouches for.
    test_network: bool = True
    repro_network: bool = True
