"""Errors that reach the user as one message, and the exit statuses."""

from enum import IntEnum
from pathlib import Path
from traceback import extract_tb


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


def type_and_place(error: BaseException) -> str:
    """An unforeseen exception's own text may quote a reply or a credential."""
    places = [f" at {Path(f.filename).name}:{f.lineno}" for f in extract_tb(error.__traceback__)]
    return type(error).__name__ + "".join(places[-1:])
