"""How a request can end badly. Any other exception means that its outcome is unknown."""


class CallError(Exception):
    """The outcome is unknown: a time-out, a 500, an unparsable reply.

    The message is stored in reports, so it holds no text from the stack's reply, which may quote
    other people's documents. Such text goes in `detail`, which only `doctor` shows.
    """

    def __init__(self, message: str, *, detail: str = "", body: object = None) -> None:
        super().__init__(message)
        self.detail = detail
        self.body = body  # what came of the reply, which may hold a canary beside its error


class Busy(CallError):
    """Try again: a 429, 502, 503 or 504, or a 200 that says "busy".

    `maybe_applied` is for replies, such as a gateway's 502 or 504, that leave open whether a
    write took effect.
    """

    def __init__(
        self, message: str, *, retry_after: float | None = None, maybe_applied: bool = False
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.maybe_applied = maybe_applied


class Throttled(Busy):
    """A 429: we send faster than the stack allows, so the driver slows down."""


class Unavailable(Busy):
    """A 503. It mostly means that nothing happened, but a proxy may say so after the event."""


class TimedOut(CallError):
    """No reply came in time, to us or to a gateway. A write may still be running."""


class GatewayTimeout(TimedOut, Busy):
    """A 504."""


class NotYet(CallError):
    """A status request says that the job is still running. It is sent again."""


class Refused(CallError):
    """The stack said no, so nothing happened: a 4xx, or a job that reports failure."""


class Denied(Refused):
    """The credentials were refused."""


class Absent(Refused):
    """There is no such document. A normal reply to a delete, and `unknown` from a store."""


class Unreachable(CallError):
    """No connection was made, so nothing happened."""


class Misconfigured(CallError):
    """The target file names something that the stack lacks, such as a collection or a folder."""


def no_reply(error: Exception, unsent: bool, timed_out: bool) -> CallError:
    """For a client's error about its connection."""
    kind = Unreachable if unsent else TimedOut if timed_out else CallError
    problem = "No connection" if unsent else "The request timed out" if timed_out else "No reply"
    return kind(f"{problem}: {type(error).__name__}", detail=str(error))


class OptionError(ValueError):
    """Raised while an adapter is built. `path` leads from its entry to the key at fault."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path
