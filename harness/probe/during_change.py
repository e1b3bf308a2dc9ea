"""Asks while a change is under way, when a cache can take the old text straight back."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import count

from ragcanary.driver.clock import now
from ragcanary.driver.pace import Urgency
from ragcanary.driver.threads import start
from ragcanary.history.events import Probe
from ragcanary.probe.asker import Asker, Spot

_ASKS_PER_LAG = 14
_HEAD_START = 0.05
_SHARE_OF_DEADLINE = 0.6  # the rest is left for the step that judges it


def window(asker: Asker, spots: Sequence[Spot]) -> float:
    """How soon after a change a question counts as asked at once. The rate limit adds to it."""
    block = min(asker.surfaces[spot.surface].deadlines["block"] for spot in spots)
    return max(0.5, block / 10) + len(spots) / (asker.driver.exchange.pace.rate or math.inf)


class Place:
    """Taken for a question before the write that it follows: slow answers may fill them all."""

    def __init__(self, asker: Asker) -> None:
        self._halt = asker.halt
        self.is_taken, self.is_due = threading.Event(), threading.Event()

    def hold(self) -> None:
        self.is_taken.set()
        self._halt.wait(self.is_due)


def await_places(asker: Asker, places: Sequence[Place]) -> None:
    """There may be too few for all. Some have come free by the time that a reply takes."""
    until = now() + 0.5 + 1.2 * max(map(asker.reply_time, asker.surfaces))
    for place in places:
        asker.halt.wait(place.is_taken, until)


def repeat_cached(asker: Asker, cached: Probe, old: frozenset[str], place: Place) -> None:
    """At once, and again while the old text shows, in case the cache is cleared a little later."""
    spot = Spot(cached.surface, cached.user)
    repeat = partial(asker.ask, spot, cached.topic, cached.query, urgency=Urgency.DEADLINE)

    def repeat_at(moment: float) -> None:
        asker.halt.sleep_until(moment)
        repeat()

    probe = repeat(before_sending=place.hold)
    soon = 0.6 * min(asker.ingest_lag, asker.surfaces[spot.surface].deadlines["block"] / 2)
    if probe.outcome != "ok":
        repeat()
    elif probe.seen & old and now() < probe.sent + soon:
        start(partial(repeat_at, probe.sent + soon))  # its watch needn't wait for this one


class ConcurrentQueries:
    """Fresh questions, from before a write until the old text has gone."""

    def __init__(self, asker: Asker, topics: list[str], old: frozenset[str], deadline: str) -> None:
        self._asker, self._topics, self._old, self._deadline = asker, topics, old, deadline
        self._written = math.inf

    def around(
        self, write: Callable[[], object], spots: Sequence[Spot]
    ) -> dict[Spot, Future[None]]:
        places = {spot: Place(self._asker) for spot in spots}
        asking = {spot: start(partial(self._keep_asking, spot, places[spot])) for spot in spots}
        try:
            await_places(self._asker, list(places.values()))
            for place in places.values():
                place.is_due.set()
            self._asker.halt.sleep_until(now() + _HEAD_START)
            write()
        finally:
            self._written = now()
        return asking

    def _keep_asking(self, spot: Spot, place: Place) -> None:
        asker, began = self._asker, math.inf
        allowed = _SHARE_OF_DEADLINE * asker.surfaces[spot.surface].deadlines[self._deadline]
        gap = max(asker.ingest_lag / _ASKS_PER_LAG, 0.005)
        for asked in count():
            topic, query = asker.freshest(spot, self._topics)
            probe = asker.ask(
                spot, topic, query, urgency=Urgency.DEADLINE, before_sending=place.hold
            )
            began = min(began, probe.sent)
            is_clean = probe.outcome == "ok" and probe.seen.isdisjoint(self._old)
            ends = self._written + allowed - (probe.done - probe.sent)
            if (is_clean and probe.sent > self._written) or now() > ends:
                return
            pause = gap if asked < 1.3 * _ASKS_PER_LAG else (now() - began) / 4
            asker.halt.sleep_until(min(probe.sent + pause, ends))
