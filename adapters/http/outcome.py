"""Decides how a request ended. Messages hold none of the reply's text: that goes in `detail`."""

import re
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from ragcanary.adapters.errors import Absent, Busy, CallError, Denied, NotYet, Refused
from ragcanary.adapters.http.response import Response
from ragcanary.adapters.http.spec import Request
from ragcanary.adapters.http.templates import Scope

_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class DeclaredAbsent(Absent):
    """The reply met `absent_if`."""


def check(request: Request, response: Response, scope: Scope) -> None:
    """Returns only if the request succeeded. The file's conditions come before the status."""
    status = response.status
    answered = f"{request.label} answered {status} {_PHRASES.get(status, '')}".rstrip()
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
        raise _for_status(response, answered)
    if response.flaw:
        raise CallError(f"{answered}, but {response.flaw}", detail=response.text)
    if request.until:
        raise NotYet(f"{answered}, which doesn't meet `until` yet", detail=response.text)
    if any(map(_is_error, response.bodies)) or any(e.is_failure for e in response.events):
        raise CallError(f"{answered}, but its body reports an error", detail=response.text)


def _for_status(response: Response, answered: str) -> CallError:
    status = response.status
    error: CallError
    if status in (429, 502, 503, 504):
        wait = _retry_after(response)
        error = Busy(answered, retry_after=wait, maybe_applied=status in (502, 504))
    elif status in (401, 403):
        error = Denied(f"{answered}. Check the credentials")
    elif status in (404, 410):
        error = Absent(answered)
    elif 400 <= status < 500:
        error = Refused(answered)
    elif status < 400:
        error = CallError(f"{answered}. Give the address that it redirects to")
    else:
        error = CallError(answered)
    error.detail = response.text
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
