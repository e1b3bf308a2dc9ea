"""Sends one request, within a limit of time and of size."""

import socket
import ssl
import threading
import zlib
from collections import deque
from contextlib import suppress
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx

from ragcanary.adapters.errors import Busy, CallError, Misconfigured, Refused, Unreachable
from ragcanary.adapters.http.messages import Incoming, Outgoing, basic
from ragcanary.adapters.http.network import Network
from ragcanary.durations import format_duration

CONNECT_TIMEOUT = 5.0
_DEFAULT_HEADERS = {"accept": "*/*", "accept-encoding": "gzip", "user-agent": "ragcanary"}


class Transport:
    """Each connection is an httpx transport of its own.

    httpx's shared pool checks every connection on every request, and its client would carry
    cookies from one probe to the next.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._lock = threading.Lock()
        self._routes: dict[tuple[str, str], _Route] = {}

    def send(self, outgoing: Outgoing, timeout: float, *, new_connection: bool) -> Incoming:
        request = _request(outgoing)
        route = self._route(request.url)
        connection = route.connect() if new_connection else route.reuse()
        try:
            incoming = connection.exchange(request, timeout, self._network.max_reply_bytes)
        except BaseException:
            connection.close()
            raise
        if new_connection:
            connection.close()
        else:
            route.idle.append(connection)
        return incoming

    def close(self) -> None:
        for route in list(self._routes.values()):
            while route.idle:
                route.idle.pop().close()

    def _route(self, url: httpx.URL) -> "_Route":
        origin = url.scheme, url.netloc.decode()
        with self._lock:
            if origin not in self._routes:
                self._routes[origin] = _Route(url, self._network)
            return self._routes[origin]


class _Route:
    """The way to one origin."""

    def __init__(self, url: httpx.URL, network: Network) -> None:
        self.idle: deque[_Connection] = deque()
        self._proxy = network.proxy or _proxy_from_environment(url)
        if url.scheme == "https":
            self._tls = network.tls or httpx.create_ssl_context()
        else:  # it goes unused, and loading the trusted certificates is slow
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    def reuse(self) -> "_Connection":
        try:
            return self.idle.pop()
        except IndexError:
            return self.connect()

    def connect(self) -> "_Connection":
        limits = httpx.Limits(max_connections=1, keepalive_expiry=4)
        try:
            return _Connection(httpx.HTTPTransport(self._tls, proxy=self._proxy, limits=limits))
        except (ImportError, ValueError, httpx.InvalidURL):
            raise Misconfigured("the proxy can't be used. Give an http:// `proxy`") from None


class _Connection:
    def __init__(self, transport: httpx.HTTPTransport) -> None:
        self._transport = transport
        self._socket: socket.socket | None = None
        self._timed_out = False
        self.close = transport.close

    def exchange(self, request: httpx.Request, timeout: float, max_bytes: int) -> Incoming:
        limits = httpx.Timeout(timeout, connect=min(timeout, CONNECT_TIMEOUT))
        request.extensions = {"timeout": limits.as_dict(), "trace": self._trace}
        earlier_socket, response = self._socket, None
        # httpx times each read alone, so a reply that drips would never end.
        watchdog = threading.Timer(timeout, self._cut)
        watchdog.daemon = True
        watchdog.start()
        try:
            response = self._transport.handle_request(request)
            content = _read(response, max_bytes)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise _unreachable(request.url, error) from None
        except httpx.TimeoutException:
            self._timed_out = True
        except (httpx.TransportError, ssl.SSLError) as error:
            if not self._timed_out:
                if response is None and earlier_socket and earlier_socket is self._socket:
                    message = "the server closed a connection that had been idle"
                    raise Busy(message, retry_after=0, maybe_applied=True) from None
                message = f"the connection broke before the reply ended ({type(error).__name__})"
                raise CallError(message, detail=str(error)) from None
        finally:
            watchdog.cancel()
        if self._timed_out or response is None:
            raise CallError(f"no whole reply within the `timeout` of {format_duration(timeout)}")
        cookies = [line.partition(";")[0] for line in response.headers.get_list("set-cookie")]
        return Incoming(str(request.url), response.status_code, response.headers, content, cookies)

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
            self._socket = info["return_value"].get_extra_info("socket")

    def _cut(self) -> None:
        self._timed_out = True
        if self._socket:
            with suppress(OSError):
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)  # underneath any TLS


def _request(outgoing: Outgoing) -> httpx.Request:
    headers = _DEFAULT_HEADERS | outgoing.headers
    try:
        url = httpx.URL(outgoing.url)
    except httpx.InvalidURL:
        raise Refused("not sent, because its address is not a valid URL") from None
    if url.userinfo:
        headers.setdefault("authorization", basic(url.username, url.password))
    return httpx.Request(
        outgoing.method,
        url,
        headers=[(name.encode(), value.encode()) for name, value in headers.items()],
        content=outgoing.content,
        files=outgoing.parts or None,
    )


def _read(response: httpx.Response, max_bytes: int) -> bytes:
    """Inflated here, because httpx sets no limit to what a few bytes may inflate to."""
    encoding = response.headers.get("content-encoding", "identity").lower()
    inflater = zlib.decompressobj(wbits=47) if encoding in ("gzip", "deflate") else None
    content = bytearray()
    for piece in response.iter_raw():
        try:
            content += inflater.decompress(piece, max_bytes + 1) if inflater else piece
        except zlib.error:
            raise CallError("the reply's compression is broken") from None
        if len(content) + (len(inflater.unused_data) if inflater else 0) > max_bytes:
            raise CallError(
                f"the reply is over {max_bytes / 2**20:g} MB. Page it, or raise `max_reply_mb`"
            )
    if inflater and response.num_bytes_downloaded and (not inflater.eof or inflater.unused_data):
        raise CallError("the reply's compression is broken")
    return bytes(content)


def _unreachable(url: httpx.URL, error: httpx.TransportError) -> Unreachable:
    cause = "the proxy refused" if isinstance(error, httpx.ProxyError) else str(error)
    fix = "Check `base_url`, and that the stack is running"
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        fix = "If its certificate comes from a private authority, set `ca_file`"
    return Unreachable(f"can't connect to {url.scheme}://{url.netloc.decode()}: {cause}. {fix}")


def _proxy_from_environment(url: httpx.URL) -> str | None:
    if url.host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(url.netloc.decode()):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"
