"""The rate limit. Requests that a deadline depends on go first."""

import heapq
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from itertools import count

from ragcanary.driver.clock import Halt, now

# One throttled request waits alone. This many in a row mean that the quota is spent for all.
THROTTLED_IN_A_ROW = 3


class Urgency(IntEnum):
    DEADLINE = 0
    WRITE = 1
    TURN = 2  # other scenarios wait for it
    ROUTINE = 3


class Pace:
    def __init__(self, per_second: float | None, concurrent: int, halt: Halt) -> None:
        # A little under the limit, as requests bunch up on their way.
        self._gap = 1.03 / per_second if per_second else 0
        self._halt = halt
        self._slots = threading.Semaphore(concurrent)
        self._lock = threading.Lock()
        self._queue: list[tuple[Urgency, int, threading.Event]] = []
        self._order = count()
        self._is_door_taken = False
        self._next_at = 0.0
        self._throttled = 0

    @contextmanager
    def slot(self, urgency: Urgency, *, despite_halt: bool = False) -> Iterator[None]:
        halt = Halt() if despite_halt else self._halt
        with self._door(urgency):
            halt.check()
            while not self._slots.acquire(timeout=0.5):
                halt.check()
            try:
                while self._next_at > now():  # a throttled reply may move it meanwhile
                    halt.sleep_until(self._next_at)
            except BaseException:
                self._slots.release()
                raise
            self._next_at = now() + self._gap
        try:
            yield
        finally:
            self._slots.release()

    def throttled(self, retry_after: float) -> None:
        self._throttled += 1
        if self._throttled >= THROTTLED_IN_A_ROW:
            self._next_at = max(self._next_at, now() + retry_after)

    def served(self) -> None:
        self._throttled = 0

    @contextmanager
    def _door(self, urgency: Urgency) -> Iterator[None]:
        """A lock that is handed to the most urgent of those waiting."""
        my_turn = threading.Event()
        with self._lock:
            if self._is_door_taken:
                heapq.heappush(self._queue, (urgency, next(self._order), my_turn))
            else:
                self._is_door_taken = True
                my_turn.set()
        my_turn.wait()
        try:
            yield
        finally:
            with self._lock:
                self._is_door_taken = bool(self._queue)
                if self._queue:
                    heapq.heappop(self._queue)[2].set()
