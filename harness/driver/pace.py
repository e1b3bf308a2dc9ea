"""The rate limit. Requests that a deadline depends on go first."""

import heapq
import math
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from itertools import count

from ragcanary.driver.clock import Halt, now
from ragcanary.driver.throttle import Throttle

# One throttled request waits alone. This many in a row mean that the quota is spent for all.
THROTTLED_IN_A_ROW = 3
_RECENT = 20.0


class Urgency(IntEnum):
    DEADLINE = 0
    WRITE = 1
    TURN = 2  # other scenarios wait for it
    ROUTINE = 3


class Pace:
    """A quota may be on one kind of request alone, so each `lane` can be slowed by itself."""

    def __init__(self, per_second: float | None, concurrent: int, halt: Halt) -> None:
        self.refusals = 0  # by a 429
        # A little under the limit, as requests bunch up on their way.
        self._limit = per_second / 1.03 if per_second else math.inf
        self._halt = halt
        self._slots = threading.Semaphore(concurrent)
        self._lock = threading.Lock()
        self._queue: list[tuple[Urgency, int, threading.Lock]] = []
        self._order = count()
        self._is_door_taken = False
        self._next_at = 0.0
        self._in_a_row = 0
        self._throttle = Throttle()
        self._lanes: dict[str, Pace] = {}
        self._refused: deque[tuple[float, str]] = deque(maxlen=8)  # when, and in which lane

    @property
    def rate(self) -> float | None:
        """Requests a second: the target's limit, or less if the stack has asked for that."""
        rate = min(self._limit, self._throttle.rate)
        return None if rate == math.inf else rate

    @property
    def slowed_to(self) -> dict[str, float]:
        """By lane, and "" for all of them together."""
        paces = {"": self, **self._lanes}
        return {name: it._throttle.rate for name, it in paces.items() if it._throttle.rate < 1e4}

    def learn_from(self, other: "Pace") -> None:
        self._throttle, self.refusals = other._throttle, other.refusals
        for name, lane in other._lanes.items():
            self._lane(name).learn_from(lane)

    @contextmanager
    def slot(
        self, urgency: Urgency, lane: str = "", *, despite_halt: bool = False
    ) -> Iterator[None]:
        halt = Halt() if despite_halt else self._halt
        if lane:
            with self._lane(lane).slot(urgency, despite_halt=despite_halt):
                pass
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
            self._next_at = now() + 1 / (self.rate or math.inf)
            self._throttle.sent(now())
        try:
            yield
        finally:
            self._slots.release()

    def over_quota(self, lane: str, sent: float, retry_after: float) -> None:
        self.refusals += 1
        self._refused.append((now(), lane))
        for pace in (self, self._lane(lane)):
            pace._throttle.refused(sent)
        lanes = [name for at, name in list(self._refused) if at > now() - _RECENT - 3 * retry_after]
        if len(lanes) >= THROTTLED_IN_A_ROW:
            pace = self if len(set(lanes)) > 1 else self._lane(lane)
            pause = pace._throttle.slow_down(sent, retry_after)
            pace._next_at = max(pace._next_at, now() + pause)

    def asked_to_wait(self, retry_after: float) -> None:
        self._in_a_row += 1
        if self._in_a_row >= THROTTLED_IN_A_ROW:
            self._next_at = max(self._next_at, now() + retry_after)

    def served(self) -> None:
        self._in_a_row = 0

    def _lane(self, name: str) -> "Pace":
        return self._lanes.get(name) or self._lanes.setdefault(name, Pace(None, 1, self._halt))

    @contextmanager
    def _door(self, urgency: Urgency) -> Iterator[None]:
        """A lock that is handed to the most urgent of those waiting."""
        my_turn = threading.Lock()
        with self._lock:
            if self._is_door_taken:
                my_turn.acquire()
                heapq.heappush(self._queue, (urgency, next(self._order), my_turn))
            self._is_door_taken = True
        my_turn.acquire()
        try:
            yield
        finally:
            with self._lock:
                self._is_door_taken = bool(self._queue)
                if self._queue:
                    heapq.heappop(self._queue)[2].release()
