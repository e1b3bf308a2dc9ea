"""Sends one request with httpx, within a limit of time and of size.

It uses httpx's transport without its client, which would carry cookies from one probe to the
next. Each transport has one connection, since a pool checks all of its own on every request.
"""

import zlib
from collections import defaultdict, deque
from contextlib import closing
from functools import lru_cache
from io import BytesIO
from urllib.request import getproxies, proxy_bypass

import httpx

from ragcanary.adapters.errors import Busy, CallError, Misconfigured, TimedOut, Unreachable
from ragcanary.adapters.http.deadline import Deadline
from ragcanary.adapters.http.messages import Incoming, Outgoing, basic, origin_of
from ragcanary.adapters.http.network import Network
from ragcanary.adapters.streams import salvaged
from ragcanary.adapters.tls import usual_tls
from ragcanary.durations import format_duration

_CONNECT_SECONDS = 5
_LIMITS = httpx.Limits(keepalive_expiry=4)  # common servers close a connection after 5 s
_HEADERS = {"accept": "*/*", "accept-encoding": "gzip", "user-agent": "ragcanary"}
_Connection = tuple[httpx.HTTPTransport, Deadline]
_parsed_url = lru_cache(256)(httpx.URL)


class Transport:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._idle: dict[str, deque[_Connection]] = defaultdict(deque)  # by origin

    def send(self, outgoing: Outgoing, timeout: float, *, new_connection: bool) -> Incoming:
        idle = deque() if new_connection else self._idle[origin_of(outgoing.url)]
        request = _request(outgoing)
        try:
            connection = idle.pop()
        except IndexError:
            connection = self._connection(request.url)
        keep, received = False, BytesIO()
        try:
            response = self._exchange(connection, request, timeout, received)
            keep, content = not new_connection, received.getvalue()
        except CallError as error:
            error.body = salvaged(received.getvalue())
            raise
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise self._unreachable(request.url, error) from None
        finally:
            received.close()  # else an error's traceback would keep it in memory
            if keep:
                idle.append(connection)
            else:
                connection[0].close()
        cookies = [cookie.partition(";")[0] for cookie in response.headers.get_list("set-cookie")]
        headers = dict(response.headers.items())
        return Incoming(outgoing.url, response.status_code, headers, content, cookies)

    def close(self) -> None:
        for idle in list(self._idle.values()):
            while idle:
                idle.pop()[0].close()

    def _exchange(
        self, connection: _Connection, request: httpx.Request, timeout: float, content: BytesIO
    ) -> httpx.Response:
        transport, deadline = connection
        waits = httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS))
        request.extensions = {"timeout": waits.as_dict(), "trace": deadline.trace}
        late = f"no whole reply within the `timeout` of {format_duration(timeout)}"
        response = None
        try:
            with deadline.within(timeout), closing(transport.handle_request(request)) as response:
                _read(response, content, self._network.max_reply_bytes)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
            raise
        except httpx.TransportError as error:
            if deadline.has_passed:
                raise TimedOut(late) from None
            if response is None and not deadline.has_connected:
                message = "the server closed a connection that had been idle"
                raise Busy(message, maybe_applied=True) from None
            message = f"the connection broke before the reply ended ({type(error).__name__})"
            raise CallError(message) from None
        if deadline.has_passed:  # a reply that gave no length seems whole once it is cut off
            raise TimedOut(late)
        return response

    def _connection(self, url: httpx.URL) -> _Connection:
        tls = self._network.tls or usual_tls()
        try:
            return httpx.HTTPTransport(tls, limits=_LIMITS, proxy=self._proxy(url)), Deadline()
        except (ImportError, ValueError, httpx.InvalidURL):
            raise Misconfigured("only an HTTP proxy can be used. Give one as `proxy`") from None

    def _proxy(self, url: httpx.URL) -> str | None:
        address = self._network.proxy
        if not address and url.host not in ("localhost", "127.0.0.1", "::1"):
            proxies = {} if proxy_bypass(url.host) else getproxies()
            address = proxies.get(url.scheme) or proxies.get("all")
        return f"http://{address}" if address and "://" not in address else address or None

    def _unreachable(self, url: httpx.URL, error: Exception) -> Unreachable:
        cause = "the proxy refused" if isinstance(error, httpx.ProxyError) else str(error)
        fix = "Check `base_url`, and that the stack is running"
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            fix = "If its certificate comes from a private authority, set `ca_file`"
        through = " through the proxy" if self._proxy(url) else ""
        return Unreachable(f"can't connect to {origin_of(str(url))}{through}: {cause}. {fix}")


def _request(outgoing: Outgoing) -> httpx.Request:
    try:
        url = _parsed_url(outgoing.url)
    except (httpx.InvalidURL, UnicodeError):
        raise Misconfigured("the stack's address is not a valid URL") from None
    signed_in = {"authorization": basic(url.username, url.password)} if url.userinfo else {}
    headers = httpx.Headers(_HEADERS | signed_in | outgoing.headers, encoding="utf-8")
    return httpx.Request(outgoing.method, url, headers=headers, content=outgoing.content)


def _read(response: httpx.Response, content: BytesIO, max_bytes: int) -> None:
    """httpx would inflate each piece whole, however large that makes it."""
    is_packed = response.headers.get("content-encoding", "").lower() in ("gzip", "deflate")
    inflater = zlib.decompressobj(wbits=47) if is_packed else None
    received = 0
    for piece in response.iter_raw():
        received += len(piece)
        try:
            content.write(inflater.decompress(piece, max_bytes + 1) if inflater else piece)
        except zlib.error:
            raise CallError("the reply's compression is broken") from None
        if max(received, content.tell()) > max_bytes:
            limit = f"{max_bytes / 2**20:g} MB"
            raise CallError(f"the reply is over {limit}. Page it, or raise `max_reply_mb`")
    if inflater and received and (not inflater.eof or inflater.unused_data):
        raise CallError("the reply's compression is broken")
