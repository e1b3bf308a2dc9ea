"""A threaded keep-alive HTTP server on loopback, which hands each request to one function."""

import json
import socket
import struct
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    url: str
    headers: dict
    body: bytes
    connection: int
    received: float = field(default_factory=time.monotonic)
    user: str = ""

    @cached_property
    def segments(self):
        return [unquote(segment) for segment in urlsplit(self.url).path.split("/")[1:]]

    @cached_property
    def values(self):
        """The query string's and the JSON body's values together."""
        return dict(parse_qsl(urlsplit(self.url).query)) | json.loads(self.body or "{}")

    @property
    def resource(self):
        return self.segments[0]

    @property
    def is_read(self):
        return self.resource in ("search", "similar", "chat") or self.method == "GET"

    @property
    def query(self):
        return self.values.get("q") or self.values.get("question", "")


@dataclass
class Response:
    """`body` is bytes, an iterator of bytes to stream, or anything else to send as JSON."""

    body: object
    status: int = 200
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)


def error(status, message, **headers):
    return Response({"error": message}, status, headers=headers)


class Reset(Exception):
    """Raised in place of a response, to reset the connection."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1
    numbers = count()

    def setup(self):
        super().setup()
        self.number = next(self.numbers)

    def exchange(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            self.send(
                self.server.serve(Request(self.command, self.path, headers, body, self.number))
            )
        except Reset:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            self.close_connection = True

    do_GET = do_PUT = do_POST = do_DELETE = exchange  # noqa: N815

    def send(self, response):
        self.send_response_only(response.status)
        for name, value in {"Content-Type": response.content_type, **response.headers}.items():
            self.send_header(name.replace("_", "-"), value)
        if isinstance(response.body, Iterator):
            self.stream(response.body)
            return
        body = response.body
        if not isinstance(body, bytes):
            body = json.dumps(body).encode()
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def stream(self, pieces):
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for piece in pieces:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
            self.wfile.flush()
        self.wfile.write(b"0\r\n\r\n")


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # a client may hang up at any time
            super().handle_error(request, client_address)


@contextmanager
def listening(serve, port=0):
    """Answer requests with `serve`, and give the base URL."""
    with Server(("127.0.0.1", port), Handler) as server:
        server.serve = serve
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
