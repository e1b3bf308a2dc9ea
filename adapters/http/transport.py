"""Sends one request, within a limit of time and of size. No cookie goes from one to the next."""

import zlib
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import closing, suppress
from functools import lru_cache, partial
from http.client import HTTPException, HTTPResponse, IncompleteRead
from io import BytesIO
from string import punctuation
from urllib.parse import quote, urlsplit

from urllib3.util import Url, parse_url

from ragcanary.adapters.errors import Busy, CallError, Misconfigured, TimedOut
from ragcanary.adapters.http.connection import Connection, signed_in
from ragcanary.adapters.http.deadline import Deadline
from ragcanary.adapters.http.messages import Incoming, Outgoing
from ragcanary.adapters.http.network import Network
from ragcanary.adapters.streams import salvaged
from ragcanary.durations import format_duration

_HEADERS = {"accept": "*/*", "accept-encoding": "gzip", "user-agent": "ragcanary"}
_UNESCAPED = "".join(sorted(set(punctuation) - set('"<>`{}')))
_PIECE = 1 << 16


class Transport:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._idle: dict[Url, deque[Connection]] = defaultdict(deque)  # by origin

    def send(self, outgoing: Outgoing, timeout: float, *, new_connection: bool) -> Incoming:
        origin, path, headers = _addressed(outgoing)
        idle = deque() if new_connection else self._idle[origin]
        connection = _usable(idle) or Connection(origin, self._network)
        request = partial(connection.request, outgoing.method, path, headers, outgoing.content)
        keep, received = False, BytesIO()
        try:
            response = self._exchange(connection, request, timeout, received)
            keep = not (new_connection or response.will_close)
            return _incoming(outgoing.url, response, received.getvalue())
        except CallError as error:
            error.body = salvaged(received.getvalue())
            raise
        finally:
            received.close()  # else an error's traceback would keep it in memory
            if keep:
                connection.rest()
                idle.append(connection)
            else:
                connection.close()

    def close(self) -> None:
        for idle in list(self._idle.values()):
            while idle:
                idle.pop().close()

    def _exchange(
        self,
        connection: Connection,
        request: Callable[[float], HTTPResponse],
        timeout: float,
        received: BytesIO,
    ) -> HTTPResponse:
        deadline, response = Deadline(timeout, lambda: connection.socket), None
        try:
            with deadline:
                if not connection.is_reused:
                    connection.open(timeout)
                with closing(request(timeout)) as response:
                    _read(response, received, self._network.max_reply_bytes)
        except (OSError, HTTPException) as error:
            was_idle = connection.is_reused and response is None and isinstance(error, OSError)
            raise (_late(timeout) if deadline.has_passed else _broken(error, was_idle)) from None
        if deadline.has_passed:  # a reply that gave no length seems whole once it is cut off
            raise _late(timeout)
        return response


def _usable(idle: deque[Connection]) -> Connection | None:
    with suppress(IndexError):
        while not (connection := idle.pop()).is_usable:
            connection.close()
        return connection
    return None


def _addressed(outgoing: Outgoing) -> tuple[Url, str, dict[str, str]]:
    """The origin, the path with its query, and the headers."""
    try:
        url = urlsplit(outgoing.url)
        origin, headers = _origin(url.scheme, url.netloc)
        path = quote((url.path or "/") + "?" * bool(url.query) + url.query, _UNESCAPED)
    except ValueError:
        raise Misconfigured("the stack's address is not a valid URL") from None
    return origin, path, headers | outgoing.headers


@lru_cache(64)
def _origin(scheme: str, authority: str) -> tuple[Url, dict[str, str]]:
    url = parse_url(f"{scheme}://{authority}")
    if not url.host or scheme not in ("http", "https"):
        raise ValueError
    return url._replace(auth=None), _HEADERS | signed_in(url, "authorization")


def _late(timeout: float) -> TimedOut:
    return TimedOut(f"no whole reply within the `timeout` of {format_duration(timeout)}")


def _broken(error: Exception, was_idle: bool) -> CallError:
    if was_idle:
        return Busy("the server closed a connection that had been idle", maybe_applied=True)
    return CallError(f"the connection broke before the reply ended ({type(error).__name__})")


def _incoming(url: str, response: HTTPResponse, content: bytes) -> Incoming:
    values: dict[str, list[str]] = defaultdict(list)
    for name, value in response.getheaders():
        values[name.lower()].append(value.encode("latin-1").decode(errors="replace").strip())
    headers = {name: ", ".join(each) for name, each in values.items()}
    cookies = [cookie.partition(";")[0] for cookie in values["set-cookie"]]
    return Incoming(url, response.status, headers, content, cookies)


def _read(response: HTTPResponse, content: BytesIO, max_bytes: int) -> None:
    """The limit holds for the inflated size too."""
    is_packed = response.headers.get("content-encoding", "").strip().lower() in ("gzip", "deflate")
    inflater = zlib.decompressobj(wbits=47) if is_packed else None
    received = 0
    while response.length != 0 and (piece := response.read1(_PIECE)):
        received += len(piece)
        try:
            content.write(inflater.decompress(piece, max_bytes + 1) if inflater else piece)
        except zlib.error:
            raise CallError("the reply's compression is broken") from None
        if max(received, content.tell()) > max_bytes:
            limit = f"{max_bytes / 2**20:g} MB"
            raise CallError(f"the reply is over {limit}. Page it, or raise `max_reply_mb`")
    if response.length:
        raise IncompleteRead(b"")
    if inflater and received and (not inflater.eof or inflater.unused_data):
        raise CallError("the reply's compression is broken")
