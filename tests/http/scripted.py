"""A loopback server that answers as each test tells it to, and a stack loaded against it."""

import json
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from select import select
from urllib.parse import parse_qs, urlsplit

from ragcanary.adapters.port import Document, Read, Write
from ragcanary.adapters.testing import DirectLine
from ragcanary.target.load import load_target

SECRET = "k7qzxa1b2c3d4e5f6g"
MARKERS = ("k7qzx", "rc4f9a2b7c")
DOCUMENT = Document("rc4f9a2b7c-0001", "A title", f"The label is {SECRET}.")
MINIMAL = {
    "adapter": "http",
    "put": {"method": "PUT", "path": "/docs/{{id}}", "json": {"text": "{{text}}"}},
    "delete": "DELETE /docs/{{id}}",
}
SEARCH = {"kind": "keyword", "path": "/search", "params": {"q": "{{query}}"}}
MORE_HEADERS = [  # of a reply with two rows
    {"Link": '</2>; rel="last next"'},
    {"X-Total-Count": "3"},
    {"X-WP-TotalPages": "2"},
    {"X-Next-Page": "2"},
    {"X-Has-More": "True"},
    {"x-ms-continuation": "abc"},
    {"Content-Range": "0-1/3"},
    {"X-Pagination": '{"TotalCount": 3}'},
]
LAST_HEADERS = {
    "Link": '</1>; rel="prev"; title="rel=next"',
    "X-Total-Count": "2",
    "X-Total-Pages": "1",
    "X-Next-Page": "",
    "X-Has-More": "False",
    "X-RateLimit-Total": "99",
    "Content-Range": "bytes 0-98/99",
}


@dataclass
class Seen:
    method: str
    target: str
    headers: Message
    body: bytes
    port: int

    @property
    def line(self):
        return f"{self.method} {self.target}"

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return {key: values[0] for key, values in parse_qs(urlsplit(self.target).query).items()}

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Answer:
    body: object = field(default_factory=dict)
    status: int = 200
    type: str = "application/json"
    headers: dict = field(default_factory=dict)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        seen = Seen(self.command, self.path, self.headers, body, self.client_address[1])
        self.server.seen.append(seen)
        answer = self.server.script(seen)
        if isinstance(answer, Iterator):  # raw bytes, headers included
            self.close_connection = True
            with suppress(OSError):
                for piece in answer:
                    self.wfile.write(piece)
            return
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        content = answer.body if isinstance(answer.body, str | bytes) else json.dumps(answer.body)
        content = content.encode() if isinstance(content, str) else content
        self.send_response_only(answer.status)
        usual = {"content-type": answer.type, "content-length": len(content)}
        for name, value in (usual | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer  # noqa: N815

    def do_CONNECT(self):
        """As a proxy that wants a login."""
        self.server.seen.append(Seen(self.command, self.path, self.headers, b"", 0))
        self.close_connection = True
        if "proxy-authorization" not in self.headers:
            self.send_error(407)
            return
        with socket.create_connection(("127.0.0.1", int(self.path.split(":")[1]))) as onward:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {self.connection: onward, onward: self.connection}
            while piece := (ready := select(other, [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(piece)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.seen = []
        self.script = lambda seen: {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # clients hang up on purpose
            super().handle_error(request, client_address)

    def answers(self, *answers):
        """In turn. The last is repeated."""
        left = list(answers)
        self.script = lambda seen: left.pop(0) if len(left) > 1 else left[0]

    @property
    def lines(self):
        return [seen.line for seen in self.seen]


class Stack:
    def __init__(self, folder, keys):
        search = SEARCH | keys.pop("search", {})
        stores = keys.pop("stores", {})
        deadlines = keys.pop("deadlines", {})
        entry = MINIMAL | {"surfaces": {"search": search}} | keys
        path = folder / "target.yaml"
        target = {"stack": entry, "stores": stores, "deadlines": deadlines}
        path.write_text(json.dumps(target, indent=1), encoding="utf-8")
        self.target = load_target(path)
        self.offer = self.target.stack
        self.line = DirectLine(patience=0)

    def patient(self):
        self.line.patience = 20
        return self

    @property
    def effects(self):
        return [effect for effect, _ in self.line.sent]

    def call(self, name, *documents, **write):
        self.offer.calls[name](Write(documents or (DOCUMENT,), **write), self.line)

    def read(self, name="search", **read):
        read = {"query": "a cue", "document": DOCUMENT, "markers": MARKERS} | read
        return self.offer.surfaces[name].read(Read(**read), self.line)

    def rows(self, name="search", **read):
        return [row.content for row in self.read(name, **read).rows if not row.is_body]
