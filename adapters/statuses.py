"""What an HTTP status means."""

import re
from collections.abc import Mapping
from datetime import datetime, timezone

from ragcanary.adapters.errors import (
    Absent,
    Busy,
    CallError,
    Denied,
    GatewayTimeout,
    Misconfigured,
    Refused,
    Throttled,
    Unavailable,
)

GONE = (404, 410)
NOT_FOR_YOU = (403, *GONE)  # to a user who asks for a document that they may not have


def status_error(
    service: str, status: int, headers: Mapping[str, str], *, detail: str = "", missing: str = ""
) -> CallError:
    """`missing` says what to check where a 404 means a mistake in the target file."""
    problem = f"{service} answered {status}"
    if status in (429, 502, 503, 504):
        kind = {429: Throttled, 502: Busy, 503: Unavailable, 504: GatewayTimeout}[status]
        return kind(problem, retry_after=retry_after(headers), maybe_applied=status in (502, 504))
    if status in (401, 403):
        return Denied(f"{problem}. Check the credentials and what they may do", detail=detail)
    if status == 404 and missing:
        return Misconfigured(f"{problem}. {missing}", detail=detail)
    if status == 404:
        return Absent(problem, detail=detail)
    if 400 <= status < 500 and status != 408:
        return Refused(problem, detail=detail)
    return CallError(problem, detail=detail)


def retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value):
        return float(value)

    from email.utils import parsedate_to_datetime

    # By the server's own clock, where it gives it.
    sent = headers.get("date")
    try:
        now = parsedate_to_datetime(sent) if sent else datetime.now(timezone.utc)
        return max(0.0, (parsedate_to_datetime(value) - now).total_seconds())
    except (ValueError, TypeError):
        return None
