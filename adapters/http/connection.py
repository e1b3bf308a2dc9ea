"""One connection to an origin, directly or through a proxy."""

import http.client
import time
from collections.abc import Mapping
from contextlib import suppress
from ssl import SSLContext, SSLEOFError
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

from urllib3.connection import HTTPConnection, HTTPSConnection, ProxyConfig
from urllib3.exceptions import HTTPError
from urllib3.util import Url, parse_url

from ragcanary.adapters.errors import Misconfigured, Unreachable
from ragcanary.adapters.http.framing import FramedResponse
from ragcanary.adapters.http.messages import basic
from ragcanary.adapters.http.network import Network
from ragcanary.adapters.tls import usual_tls

_CONNECT_SECONDS = 5
_MOST_IDLE_SECONDS = 4  # common servers close a connection after 5 s


class Connection:
    def __init__(self, origin: Url, network: Network) -> None:
        self._origin, self._proxy = origin, _proxy(origin, network)
        self._http = _unopened(origin, self._proxy, network.tls)
        self._http.response_class = FramedResponse
        self._socket = self._http.sock
        self._idle_since = 0.0

    @property
    def socket(self) -> object:
        """Also after `http.client` has left it to a reply that ends the connection."""
        socket = self._http.sock or self._socket
        return getattr(socket, "socket", socket)  # TLS within a proxy's TLS wraps one

    @property
    def is_reused(self) -> bool:
        return bool(self._idle_since)

    @property
    def is_usable(self) -> bool:
        is_fresh = time.monotonic() < self._idle_since + _MOST_IDLE_SECONDS
        return is_fresh and self._http.is_connected

    def open(self, timeout: float) -> None:
        self._http.timeout = min(timeout, _CONNECT_SECONDS)
        try:
            self._http.connect()
        except (HTTPError, OSError, http.client.HTTPException) as error:
            raise self._unreachable(error) from None
        self._socket = self._http.sock

    def request(
        self, method: str, path: str, headers: dict[str, str], content: bytes | None, timeout: float
    ) -> http.client.HTTPResponse:
        if self._proxy and self._origin.scheme == "http":  # only TLS gets a tunnel
            path = self._origin.url + path
            headers = headers | signed_in(self._proxy, "proxy-authorization")
        encoded: Mapping[str, bytes] = {name: value.encode() for name, value in headers.items()}
        self._http.timeout = timeout
        try:
            with suppress(ConnectionError, SSLEOFError):  # it may refuse before it has read all
                self._http.request(method, path, content, encoded)  # type: ignore[arg-type]
        except ValueError:  # its message would quote the header
            raise Misconfigured("a header has a character that HTTP does not allow") from None
        # urllib3's own reply wraps this one, at twice the cost.
        return http.client.HTTPConnection.getresponse(self._http)

    def rest(self) -> None:
        self._idle_since = time.monotonic()

    def close(self) -> None:
        self._http.close()

    def _unreachable(self, error: Exception) -> Unreachable:
        cause = str(error.__cause__ or error)
        fix = "Check `base_url`, and that the stack is running"
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            fix = "If its certificate comes from a private authority, set `ca_file`"
        if cause.startswith("Tunnel"):  # the rest is the proxy's text
            cause = "the proxy refused"
        through = " through the proxy" if self._proxy else ""
        return Unreachable(f"can't connect to {self._origin.url}{through}: {cause}. {fix}")


def _unopened(origin: Url, proxy: Url | None, tls: SSLContext | None) -> HTTPConnection:
    host, port = _place(proxy or origin)
    if "https" not in (origin.scheme, proxy and proxy.scheme):
        return HTTPConnection(host, port)
    config = ProxyConfig(usual_tls(), False, None, None) if proxy else None
    connection = HTTPSConnection(
        host, port, ssl_context=tls or usual_tls(), proxy=proxy, proxy_config=config
    )
    if proxy and origin.scheme == "https":
        login = signed_in(proxy, "proxy-authorization")
        connection.set_tunnel(*_place(origin), login, proxy.scheme or "http")
    return connection


def _place(url: Url) -> tuple[str, int]:
    return (url.host or "").strip("[]"), url.port or (443 if url.scheme == "https" else 80)


def _proxy(origin: Url, network: Network) -> Url | None:
    address, (host, _) = network.proxy, _place(origin)
    if not address and host not in ("localhost", "127.0.0.1", "::1"):
        proxies = {} if proxy_bypass(host) else getproxies()
        address = proxies.get(origin.scheme or "") or proxies.get("all")
    if not address:
        return None
    with suppress(ValueError):
        proxy = parse_url(address if "://" in address else f"http://{address}")
        if proxy.scheme in ("http", "https") and proxy.host:
            return proxy
    raise Misconfigured("only an HTTP proxy can be used. Give one as `proxy`")


def signed_in(url: Url, header: str) -> dict[str, str]:
    """The login in an address, if it has one."""
    name, _, password = (url.auth or "").partition(":")
    return {header: basic(unquote(name), unquote(password))} if url.auth else {}
