"""Decides how a request ended. Messages hold none of the reply's text: that goes in `detail`."""

import re
from datetime import UTC, datetime
from typing import Any

from ragcanary.adapters.errors import Absent, Busy, CallError, NotYet, Refused
from ragcanary.adapters.http.response import Response
from ragcanary.adapters.http.spec import Request
from ragcanary.adapters.http.templates import Scope
from ragcanary.adapters.statuses import status_error


class DeclaredAbsent(Absent):
    """The reply met `absent_if`."""


def check(request: Request, response: Response, scope: Scope) -> None:
    """Returns only if the request succeeded. The file's conditions come before the status."""
    status = response.status
    answered = f"{request.label} answered {status}"
    about_request = status < 500 and status not in (401, 403, 429)
    if response.meets(request.retry_if, scope):
        raise Busy(
            f"{answered}, which meets `retry_if`",
            retry_after=_retry_after(response),
            maybe_applied=status >= 500 and status != 503,
        )
    if response.meets(request.absent_if, scope, any_status=about_request):
        raise DeclaredAbsent(f"{answered}, which meets `absent_if`", detail=response.text)
    if response.meets(request.fail_if, scope, any_status=about_request):
        raise Refused(f"{answered}, which meets `fail_if`", detail=response.text)
    if response.meets(request.until, scope, any_status=False):
        return
    if status >= 300:
        raise _for_status(request, response)
    if response.flaw:
        raise CallError(f"{answered}, but {response.flaw}", detail=response.text)
    if request.until:
        raise NotYet(f"{answered}, which doesn't meet `until` yet", detail=response.text)
    if any(map(_is_error, response.bodies)) or any(e.is_failure for e in response.events):
        raise CallError(f"{answered}, but its body reports an error", detail=response.text)


def _for_status(request: Request, response: Response) -> CallError:
    status = response.status
    if status < 400:
        return CallError(f"{request.label} answered {status}. Give the address it redirects to")
    if status == 410:
        return Absent(f"{request.label} answered {status}", detail=response.text)
    error = status_error(request.label, status, {})
    error.detail = response.text
    if isinstance(error, Busy):
        error.retry_after = _retry_after(response)
    return error


def _is_error(body: Any) -> bool:
    return isinstance(body, dict) and bool(
        body.get("error") or body.get("errors") or str(body.get("status")).lower() == "error"
    )


def _retry_after(response: Response) -> float | None:
    value = response.incoming.headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value):
        return float(value)

    from email.utils import parsedate_to_datetime

    # By the server's own clock, where it gives it.
    sent = response.incoming.headers.get("date")
    try:
        now = parsedate_to_datetime(sent) if sent else datetime.now(UTC)
        return max(0.0, (parsedate_to_datetime(value) - now).total_seconds())
    except (ValueError, TypeError):
        return None
