"""Shows `doctor` each exchange. Nothing is kept unless someone is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ragcanary.adapters.http.messages import Incoming, Outgoing


@dataclass(frozen=True)
class Exchange:
    """It holds credentials and the stack's own text: mask it, and don't store it."""

    method: str
    url: str
    request_body: str
    status: int | None  # None: no reply came
    reply_body: str


_listeners: list[Callable[[Exchange], None]] = []


@contextmanager
def watching(listener: Callable[[Exchange], None]) -> Iterator[None]:
    """`listener` is called on the thread that made the request."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def report(sent: Outgoing, reply: Incoming | None, *, private: bool) -> None:
    """A `private` reply, a login's, has tokens that no mask knows of."""
    for listener in _listeners:
        body = _text(reply.content) if reply else ""
        if reply and private and reply.status < 300:
            body = "(not shown: it holds tokens)"
        request_body = _text(sent.content or b"")
        status = reply.status if reply else None
        listener(Exchange(sent.method, sent.url, request_body, status, body))


def _text(content: bytes) -> str:
    return content.decode(errors="replace")
