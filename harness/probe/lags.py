"""When to poll. A few scouts find out how long a kind of change takes, and the rest wait for that.

Polls are spaced geometrically, so their number grows with the logarithm of the lag.
"""

import math
import threading
from dataclasses import dataclass, field

from ragcanary.driver.clock import Halt, now
from ragcanary.history.claims import Claim
from ragcanary.history.events import Probe

_SCOUTS = 2
_SHORTEST_GAP = 0.03
_FINE_GROWTH = 1.12
_COARSE_GROWTH = 1.4
_LEAST_QUEUEING = 1.0


def close_gap(elapsed: float) -> float:
    """The longest pause of a watch that can't rely on the scouts, since they may have been slow."""
    return max(0.3, elapsed / 5)


@dataclass
class Lag:
    """How long one kind of change takes on one surface."""

    measured: list[float] = field(default_factory=list)
    too_early: list[float] = field(default_factory=list)  # the last look before each of those
    is_known: threading.Event = field(default_factory=threading.Event)
    scouts: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(_SCOUTS))
    next_look: float = 0  # the latest that a scout has planned, in seconds after its change
    last_effect: float = 0  # until changes stop taking effect, a backlog may be of our making
    has_lasting_leak: bool = False
    leaks: dict[str, tuple[Claim, Probe]] = field(default_factory=dict)  # the first of each kind
    without_queue: float = math.inf  # where documents queue, the last lag says little of the next

    @classmethod
    def expected(cls, seconds: float) -> "Lag":
        """One that nobody needs to scout for."""
        lag = cls(scouts=threading.Semaphore(0))
        lag.note(seconds)
        return lag

    @property
    def estimate(self) -> float:
        """On the short side: polling early costs a request, and polling late a wrong figure."""
        return min(self.measured[-3:], default=0)

    @property
    def first_look(self) -> float:
        """A scout starts a little early, and each time it halves what is still unknown."""
        least = max((it for it in self.too_early[-4:] if it < self.estimate), default=0)
        return max(self.estimate / _FINE_GROWTH, (least + self.estimate) / 2)

    def note(self, seconds: float, too_early: float = 0) -> None:
        self.measured.append(seconds)
        self.too_early.append(too_early)
        self.is_known.set()


class Polls:
    """The schedule of one watch."""

    def __init__(self, lag: Lag, halt: Halt, claim: Claim, usual: float, coarse: bool) -> None:
        """`usual` is how long a put takes, which is a good guess for any other change."""
        self._lag, self._halt, self._usual = lag, halt, usual
        self._since, self._deadline = claim.since, claim.deadline
        self._joined = self._last_poll = now() - claim.since
        self._is_scout = lag.scouts.acquire(blocking=False)
        self._growth = _COARSE_GROWTH if coarse else _FINE_GROWTH
        self._queues = claim.is_setup
        self._is_first = True
        self._has_effect = False

    def wait(self, latest: float) -> None:
        was_first = self._is_first
        self._pause(latest)
        self._is_first |= was_first and now() >= latest  # the likeliest moment is still to come
        self._last_poll = now() - self._since

    def _pause(self, latest: float) -> None:
        elapsed = now() - self._since
        if not (self._is_scout or self._lag.is_known.is_set()):
            alone = self._moment(max(2 * elapsed, self._deadline / 3))  # the scouts' may never turn
            if not self._halt.wait(self._lag.is_known, min(alone, latest)):
                return
        if self._queues and not (self._is_scout or self._is_first):
            self._await_scouts(min(self._moment(max(3 * elapsed, _LEAST_QUEUEING)), latest))
        elif self._lag.is_known.is_set():
            self._halt.sleep_until(min(self._moment(self._next()), latest))
        else:
            self._halt.wait(self._lag.is_known, min(self._moment(self._next()), latest))

    def _await_scouts(self, until: float) -> None:
        """Documents wait in a queue, so those that were put earlier tell when to look."""
        self._is_scout = self._lag.scouts.acquire(timeout=max(0, until - now()))
        self._joined = now() - self._since
        self._halt.check()

    def took_effect(self, after: float, at: float) -> None:
        if self._has_effect:
            return
        self._has_effect, self._lag.last_effect = True, now()
        seconds = at - self._since
        saw_it_all = self._is_scout and self._joined < max(seconds / 2, 4 * _SHORTEST_GAP)
        if saw_it_all or not self._lag.is_known.is_set():
            self._lag.note(seconds, after - self._since)
        self.close()

    def close(self) -> None:
        if self._is_scout:
            self._is_scout = False
            self._lag.scouts.release()

    def _next(self) -> float:
        elapsed = now() - self._since
        if self._is_first:
            self._is_first = False
            usual = self._lag.first_look if self._is_scout else self._lag.estimate
            return min(usual, self._lag.without_queue)
        if self._lag.is_known.is_set():  # slower than the others, and perhaps never
            self._growth = min(1 + (self._growth - 1) * 1.3, _COARSE_GROWTH)
        growth = 2 if elapsed < 4 * _SHORTEST_GAP else self._growth
        planned = max(elapsed * growth, elapsed + _SHORTEST_GAP)
        if not self._lag.is_known.is_set():  # the scouts take turns
            if elapsed < self._lag.next_look < planned * growth:
                planned = max(planned, self._lag.next_look * growth)
            self._lag.next_look = planned
        likely = self._lag.estimate or self._usual
        return min(planned, likely) if likely > elapsed else planned

    def _moment(self, planned: float) -> float:
        """Keep a probe for just before the deadline, and one for just after.

        A mark that went by while a slow reply came in is made up for at once.
        """
        deadline = self._deadline
        marks = (deadline * 0.85, deadline - min(0.05, deadline / 20), deadline + 0.01)
        return self._since + min([planned, *(mark for mark in marks if mark > self._last_poll)])
