"""One exchange with the stack: a request, its redirects, and the decoded reply."""

import threading
from dataclasses import replace
from typing import TYPE_CHECKING

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.http import watch
from ragcanary.adapters.http.messages import Incoming, Outgoing, link
from ragcanary.adapters.http.network import Network
from ragcanary.adapters.http.response import Response, decode
from ragcanary.adapters.http.spec import Login, Request

if TYPE_CHECKING:
    from ragcanary.adapters.http.transport import Transport

MAX_REDIRECTS = 5


class Wire:
    def __init__(self, network: Network) -> None:
        self.network = network
        self._transport: Transport | None = None
        self._lock = threading.Lock()

    def close(self) -> None:
        if self._transport:
            self._transport.close()

    def exchange(self, request: Request, outgoing: Outgoing, new_connection: bool) -> Response:
        is_login = isinstance(request, Login)
        timeout = request.timeout or self.network.timeout
        for _ in range(MAX_REDIRECTS):
            incoming = None
            try:
                incoming = self._open().send(outgoing, timeout, new_connection=new_connection)
            finally:
                watch.report(outgoing, incoming, private=is_login)
            if is_login and incoming.cookies and incoming.status in (302, 303):
                incoming = replace(incoming, status=200)  # a form's way of saying yes
            if not (onward := _redirected(outgoing, incoming)):
                return decode(incoming, request.reply, lists_rows=request.lists_rows)
            outgoing = onward
        raise CallError(f"{request.label} was redirected {MAX_REDIRECTS} times")

    def _open(self) -> "Transport":
        with self._lock:
            if self._transport is None:
                from ragcanary.adapters.http.transport import Transport  # slow to import

                self._transport = Transport(self.network)
            return self._transport


def _redirected(outgoing: Outgoing, incoming: Incoming) -> Outgoing | None:
    """A redirected write must not become a GET, whose 200 would look like the write's."""
    location = incoming.headers.get("location")
    if not location or incoming.status not in (301, 302, 303, 307, 308):
        return None
    url = link(outgoing.url, location)
    if incoming.status == 303:
        return Outgoing("GET", url, outgoing.headers)
    if incoming.status == 302 and outgoing.method != "GET":
        return None  # it may mean "done" or "send it there"
    return replace(outgoing, url=url)
