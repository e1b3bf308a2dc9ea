"""Ends a request at its deadline. A socket times each read alone, so a drip would never end."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

_TICK = 0.1


class Deadline:
    def __init__(self, seconds: float, get_socket: Callable[[], object]) -> None:
        self._at, self._get_socket = time.monotonic() + seconds, get_socket

    @property
    def has_passed(self) -> bool:
        return time.monotonic() >= self._at

    def cut_off(self) -> None:
        if isinstance(open_socket := self._get_socket(), socket.socket):
            with suppress(OSError):  # beneath TLS, whose state is the reading thread's
                socket.socket.shutdown(open_socket, socket.SHUT_RDWR)

    def __enter__(self) -> None:
        _WATCHDOG.watch(self)

    def __exit__(self, *_: object) -> None:
        _WATCHDOG.forget(self)


class _Watchdog:
    """One thread for all requests. It runs only while there are some."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._watched: set[Deadline] = set()
        self._is_running = False

    def watch(self, deadline: Deadline) -> None:
        with self._lock:
            self._watched.add(deadline)
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._run, name="deadlines", daemon=True).start()

    def forget(self, deadline: Deadline) -> None:
        with self._lock:
            self._watched.discard(deadline)

    def _run(self) -> None:
        while True:
            time.sleep(_TICK)
            with self._lock:
                self._is_running = bool(self._watched)
                if not self._is_running:
                    return
                for deadline in self._watched:
                    if deadline.has_passed:
                        deadline.cut_off()


_WATCHDOG = _Watchdog()
