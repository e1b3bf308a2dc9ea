"""Learns whether the stack works changes off one by one, and so how many it can take in time."""

import math
from collections import defaultdict
from statistics import median

from ragcanary.history.claims import Claim
from ragcanary.history.events import Change
from ragcanary.history.index import History

_CROWD = 8  # documents. Behind fewer, a long wait may be chance.
_LEAST_WAITS = 5
_SHARE_OF_DEADLINE = 0.5


class Backlog:
    def __init__(self, history: History) -> None:
        self._history = history
        self._quickest: dict[tuple[str, str], float] = defaultdict(lambda: math.inf)
        self._waits: dict[tuple[str, str], list[tuple[float, int]]] = defaultdict(list)

    def note(self, claim: Claim, last_old: float, first_new: float) -> None:
        """Its change showed between those replies. With no old one, we may just have been late."""
        kind, seconds = (claim.deadline_name, claim.surface), first_new - claim.since
        self._quickest[kind] = min(self._quickest[kind], seconds)
        ahead = sum(
            len(change.ids)
            for change in self._history.all(Change)
            if claim.since - seconds < change.sent <= claim.since
        )
        if ahead >= _CROWD:
            waited = (last_old + first_new) / 2 - claim.since if last_old > claim.since else 0
            self._waits[kind].append((waited, ahead))

    def room(self, deadline: str, surface: str) -> float:
        """In documents. Until removals have been timed, they are taken to queue as puts do."""
        for kind in ((deadline, surface), ("ingest", surface)):
            if len(waits := self._waits[kind]) >= _LEAST_WAITS:
                each = median((seconds - self._quickest[kind]) / ahead for seconds, ahead in waits)
                allowed = self._history.view(surface).facts.deadlines[deadline]
                return _SHARE_OF_DEADLINE * allowed / each if each > 0 else math.inf
        return math.inf
