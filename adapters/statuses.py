"""What an HTTP status from a maker's SDK means."""

from collections.abc import Mapping

from ragcanary.adapters.errors import (
    Absent,
    Busy,
    CallError,
    Denied,
    Misconfigured,
    Refused,
    Unavailable,
)


def status_error(
    service: str, status: int, headers: Mapping[str, str], *, detail: str = "", missing: str = ""
) -> CallError:
    """`missing` says what to check where a 404 means a mistake in the target file."""
    problem = f"{service} answered {status}"
    if status in (429, 502, 503, 504):
        wait = headers.get("retry-after", "")
        retry_after = float(wait) if wait.isdecimal() else None
        kind = Unavailable if status == 503 else Busy
        return kind(problem, retry_after=retry_after, maybe_applied=status in (502, 504))
    if status in (401, 403):
        return Denied(f"{problem}. Check the credentials and what they may do", detail=detail)
    if status == 404 and missing:
        return Misconfigured(f"{problem}. {missing}", detail=detail)
    if status == 404:
        return Absent(problem, detail=detail)
    if 400 <= status < 500 and status != 408:
        return Refused(problem, detail=detail)
    return CallError(problem, detail=detail)
