"""Tells a surface's real reply from a 200 that only looks like "nothing found"."""

import html
import re

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.http.failures import TAG, reads_like_an_error
from ragcanary.adapters.http.response import Response
from ragcanary.adapters.http.spec import Request
from ragcanary.adapters.streams import joined, salvaged

# From least to most complete. An event that closes one step of an answer may stand in the middle.
_STREAMS = ("open stream", "half-closed stream", "closed stream")


class Trust:
    """Learns the forms in which one surface shows canaries. Any other form is `unknown`."""

    def __init__(self) -> None:
        self._proven: set[str] = set()

    def body(self, request: Request, response: Response, markers: tuple[str, ...]) -> object:
        """All that there is to match in the reply."""
        body = matchable(response)
        form = _form(response)
        problem = _problem(request, response)
        if not problem and (form in ("text", "html") or form not in self._proven):
            if _shows_secret(body, markers):
                self._proven.add(form)
            else:
                problem = self._doubt(request, response)
        if problem:
            message = f"{request.label} answered {response.status}, but {problem}"
            raise CallError(message)
        return body

    def _doubt(self, request: Request, response: Response) -> str:
        form = _form(response)
        if form in _STREAMS and self._proven.intersection(_STREAMS[_STREAMS.index(form) + 1 :]):
            return "the stream ended without its usual last event"
        if form not in ("text", "html"):
            return ""
        if reads_like_an_error(response.text):
            return "its text reads like an error page"
        if form in self._proven or request.reply == form:
            return ""
        if form == "html":
            return "with an HTML page. If that is its normal reply, add `reply: html`"
        if self._proven or "json" in response.incoming.headers.get("content-type", ""):
            return "with plain text in place of its usual data"
        return ""


def _problem(request: Request, response: Response) -> str:
    if response.shape == "file":
        return ""
    if not response.text.strip() or (response.shape == "sse" and not response.events):
        return "its body is empty"
    if request.reply and request.reply != response.shape:
        return f"in {response.shape}, where `reply` says {request.reply}"
    last = response.events[-1] if response.events else None
    is_undone = last and isinstance(last.data, dict) and last.data.get("done") is False
    if is_undone and last in response.envelopes[-1:]:
        return "the stream ended before it was done"
    return ""


def is_empty_file(response: Response) -> bool:
    """The download of a document that an edit has emptied."""
    media_type = response.incoming.headers.get("content-type", "json")
    return not response.incoming.content.strip() and not re.search("json|html", media_type)


def matchable(response: Response) -> object:
    if response.flaw:
        return salvaged(response.incoming.content)
    if response.events:
        return [*response.bodies, *joined(response.events)]
    if response.shape == "html":  # highlighting may split a word with tags
        return [response.text, html.unescape(TAG.sub("", response.text))]
    return response.data


def _form(response: Response) -> str:
    if not response.events:
        return response.shape
    if response.events[-1].is_last:
        return "closed stream"
    return "half-closed stream" if any(each.is_last for each in response.events) else "open stream"


def _shows_secret(body: object, markers: tuple[str, ...]) -> bool:
    """A secret, not an id: an error page may echo the address that was asked for."""
    text = TAG.sub("", str(body)).lower()
    return any(re.search(rf"{marker}[a-z0-9]{{10}}", text) for marker in markers)
