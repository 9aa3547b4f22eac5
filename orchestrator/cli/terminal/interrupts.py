"""Ctrl-C, SIGTERM and SIGHUP all end a run in the same way."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager

from ....state.errors import Exit

# Wrappers such as make and timeout pass on a signal that we got already. It must not cut the clean-up short.
_ECHO_SECONDS = 2

cancel = threading.Event()  # Set by the first signal, for the threads that an exception cannot reach.


def exit_at_once() -> None:
    """For the moments before and after a command, when there is nothing to save."""
    for number in _signals():
        signal.signal(number, lambda _number, _frame: os._exit(Exit.INTERRUPTED))


@contextmanager
def unwinding() -> Generator[None]:
    """Within this, each signal sets `cancel` and raises KeyboardInterrupt."""
    cancel.clear()
    interrupt = _interrupter()
    before = {number: signal.signal(number, interrupt) for number in _signals()}
    report = sys.unraisablehook
    # Raised inside a finaliser, the exception would be printed and dropped. `cancel` still stops the run.
    sys.unraisablehook = lambda lost: None if lost.exc_type is KeyboardInterrupt else report(lost)
    try:
        yield
    finally:
        sys.unraisablehook = report
        for number, handler in before.items():
            signal.signal(number, handler)


def _interrupter() -> Callable[..., None]:
    deaf_until = 0.0

    def interrupt(*_: object) -> None:
        nonlocal deaf_until
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + _ECHO_SECONDS
            cancel.set()
            raise KeyboardInterrupt

    return interrupt


def _signals() -> list[signal.Signals]:
    hangup = getattr(signal, "SIGHUP", None)
    under_nohup = hangup and signal.getsignal(hangup) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([hangup] if hangup and not under_nohup else [])]
