"""The failures that reach a user as one clear line and an exit status."""

from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    INCONCLUSIVE = 1
    USAGE = 2
    WAITING = 3
    UNAVAILABLE = 4
    INTERRUPTED = 130


class GsdError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy."""

    exit_status: Exit = Exit.UNAVAILABLE


class UsageError(GsdError):
    """Wrong arguments, settings or input."""

    exit_status = Exit.USAGE


class Unavailable(GsdError):
    """The model service or the environment failed."""


class Locked(Unavailable):
    """Another process holds the session or the work tree."""


class Cancelled(Exception):
    """Work stopped early because its cancel event was set."""
