"""Locks that the operating system frees when their holder dies."""

import os
import sys
from collections.abc import Generator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import takewhile
from pathlib import Path

from .errors import Locked, Unavailable
from .text import one_line

_GRACE = 0.1  # Seconds. `is_held` takes a lock for an instant, which must not turn a real holder away.


@contextmanager
def hold(path: Path, what: str, *, wait: float = 0) -> Generator[None]:
    """Hold the lock at `path`, waiting up to `wait` seconds. `what` names the guarded thing in the error."""
    from filelock import FileLock, Timeout  # Slow to import, and reading takes no lock.

    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(timeout=max(wait, _GRACE), poll_interval=0.02)
    except Timeout:
        raise Locked(f"{what[:1].upper()}{what[1:]} is in use by {_holder(path)}.") from None
    except OSError as error:
        raise Unavailable(f"Cannot lock {what}: {error.strerror or error} ({path}).") from error
    try:
        with suppress(OSError):  # On a full disk the lock still works, unsigned.
            _signature(path).write_text(_this_process(), encoding="utf-8")
        yield
    finally:
        with suppress(OSError):
            _signature(path).unlink()
        lock.release()


def is_held(path: Path) -> bool:
    if not _signature(path).exists():
        return False
    from filelock import FileLock, Timeout

    try:
        with FileLock(path, blocking=False):
            return False  # The signature outlived a killed holder.
    except Timeout:
        return True
    except OSError:
        return False


def _signature(path: Path) -> Path:
    return path.with_name(path.name + ".holder")


def _this_process() -> str:
    arguments = takewhile(lambda word: word.replace("-", "").isalnum() and word[0] != "-", sys.argv[1:4])
    command = one_line(" ".join([Path(sys.argv[0]).name, *arguments]), 100)  # Free text could hold a secret.
    return f"process {os.getpid()} ({command}), since {datetime.now():%Y-%m-%d %H:%M:%S}"


def _holder(path: Path) -> str:
    with suppress(OSError):
        if signature := one_line(_signature(path).read_text(encoding="utf-8", errors="replace")):
            return signature
    return "another process"
