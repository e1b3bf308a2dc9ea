"""Sockets that stop at a deadline. httpcore times each read alone, so a drip would never end."""

import time
from ssl import SSLContext
from typing import Any

import httpcore

CONNECT_TIMEOUT = 5.0


class Deadline(httpcore.SyncBackend):
    """The network backend of one connection. `at` is moved before each request."""

    at = 0.0
    connections = 0

    def left(self) -> float:
        if (seconds := self.at - time.monotonic()) <= 0:
            raise httpcore.ReadTimeout
        return seconds

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.NetworkStream:
        self.connections += 1
        return _Stream(super().connect_tcp(host, port, min(self.left(), CONNECT_TIMEOUT)), self)


class _Stream(httpcore.NetworkStream):
    def __init__(self, stream: httpcore.NetworkStream, deadline: Deadline) -> None:
        self._stream = stream
        self._deadline = deadline

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, self._deadline.left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, self._deadline.left())

    def start_tls(
        self,
        ssl_context: SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.NetworkStream:
        timeout = min(self._deadline.left(), CONNECT_TIMEOUT)
        secured = self._stream.start_tls(ssl_context, server_hostname, timeout)
        return _Stream(secured, self._deadline)

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)
