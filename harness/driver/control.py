"""A document that we never change. If it changes, a write of ours went too far."""

import math
import threading
from contextlib import suppress
from dataclasses import dataclass, field

from ragcanary.driver import stops
from ragcanary.driver.clock import now
from ragcanary.driver.ledger import Copy
from ragcanary.driver.lookout import Lookout, Spot
from ragcanary.driver.writing import Writing
from ragcanary.history.index import DISTURBANCES

_LEAST_MISSES = 8


@dataclass
class Control:
    block: float
    patience: float
    copy: Copy | None = None
    views: dict[Spot, bool] = field(default_factory=dict)  # whether each showed it
    lag: float = 0  # how long a put took to show
    suspects: list[Writing] = field(default_factory=list)  # writes that may yet take effect
    is_in_doubt: threading.Event = field(default_factory=threading.Event)
    _rebuilt: float = 0

    @property
    def settling(self) -> float:
        """How long a write may take to show."""
        return max(self.block, 2 * self.lag)

    def note_end(self, writing: Writing) -> None:
        if writing.call in DISTURBANCES:  # the index may be empty while they run
            self._rebuilt = now()

    def check(self, lookout: Lookout, spots: list[Spot], *, must_answer: bool = False) -> None:
        """Raises `Unsafe` if it has changed. A surface that fails says nothing, as a rule."""
        began = now()
        try:
            for spot in spots:
                if self.copy and (what := self._change(lookout, self.copy, spot, must_answer)):
                    suspects = [it for it in self.suspects if it.change] or self.suspects
                    since = min((it.started for it in suspects), default=began)
                    is_failing = lookout.look(self.copy, spot) is None
                    is_alive = lookout.answers(spot) if is_failing else lookout.shows_any(spot)
                    calls = (it.call for it in suspects)
                    raise stops.control_changed(calls, since, what, is_proved=is_alive)
        finally:
            self.is_in_doubt.clear()

    def forget_settled(self, seen_at: float) -> None:
        for writing in list(self.suspects):
            if writing.finished.is_set() and writing.started + self.settling < seen_at:
                self.clear(writing)

    def clear(self, writing: Writing) -> None:
        with suppress(ValueError):  # another thread has
            self.suspects.remove(writing)

    def _change(self, lookout: Lookout, copy: Copy, spot: Spot, must_answer: bool) -> str:
        began, misses, errors, is_alone = now(), 0, 0, False

        def until() -> float:
            if any(it.call in DISTURBANCES and not it.finished.is_set() for it in self.suspects):
                return math.inf
            is_clear = misses >= _LEAST_MISSES or is_alone or now() < began + self.settling
            waited = self.settling if is_clear else min(now() - began + 0.1, self.patience)
            return max(began + waited, self._rebuilt + self.patience)

        for _ in lookout.polls(until):
            hits = lookout.look(copy, spot)
            if (bool(hits) == self.views[spot]) if hits is not None else not must_answer:
                return ""
            misses, errors = misses + (hits is not None), errors + (hits is None)
            if errors == _LEAST_MISSES:  # an outage is waited out, unless it is the control's alone
                is_alone = lookout.answers(spot)
            if misses > 1:
                self.is_in_doubt.set()
        whose = f" for {spot.user}" * (spot.user != copy.owner)
        if not misses:
            return f"could not be found again, because asking {spot.surface} for it fails"
        return f"{'is gone from' if self.views[spot] else 'shows in'} {spot.surface}{whose}"
