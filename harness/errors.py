"""Errors that reach the user as one message, and the exit statuses."""

from enum import IntEnum


class Exit(IntEnum):
    PASS = 0
    FAIL = 1
    USAGE = 2
    INCONCLUSIVE = 3


class Problem(Exception):
    """Ends a command with its message and no traceback. The message says what to do."""

    status: Exit


class UsageError(Problem):
    """A wrong argument, target file or feature file."""

    status = Exit.USAGE


class Inconclusive(Problem):
    """The stack or a listing could not be observed well enough for a verdict."""

    status = Exit.INCONCLUSIVE
