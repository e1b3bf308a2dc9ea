"""Watches something arrive on a surface, or be there still."""

import math
from collections.abc import Collection, Sequence

from ragcanary.check.judgement import Judgement, Missing, Why
from ragcanary.driver.clock import now
from ragcanary.driver.pace import Urgency
from ragcanary.history.claims import Shows
from ragcanary.probe.asker import Spot
from ragcanary.probe.lags import Polls
from ragcanary.probe.watches.watch import WAITING, Watch

_MOST_LATE_POLLS = 24
_QUICK_RETRIES = 3
_TRIES_PER_TOPIC = 2


class ShowsWatch(Watch):
    claim: Shows
    _late_polls = 0
    _has_new_control = False
    _wanted: frozenset[str] = frozenset()

    def is_measured(self) -> bool:
        return bool(self.claim.deadline_name) and not self.claim.queries

    def along_with_poll(self) -> Sequence[Missing]:
        """The other sections, once the searches have shown them."""
        others = [it for it in self.judgement.missing[1:] if it.why in WAITING]
        return others if self.leaders and not self.probes else ()

    def stops_following_at(self) -> float:
        return self.claim.due if self.claim.is_setup else super().stops_following_at()

    def pause_before_poll(self, polls: Polls) -> None:
        claim, wanted = self.claim, self.judgement.missing[0].topics
        # Once one of its sections has shown, the next is asked for at once.
        is_next_section = self._wanted and self._wanted != wanted
        self._wanted = wanted
        if self.silent_since:
            self.back_off(self.silent_since)
        elif now() > claim.due and not claim.is_setup:  # a few more misses will tell
            is_spread = self._late_polls and not (claim.deadline_name or is_next_section)
            self._late_polls = 1 if is_next_section else self._late_polls + 1
            self.asker.halt.sleep_until(now() + (claim.hold / 4 if is_spread else 0))
        elif not is_next_section and not (self.leaders and self.probes < _QUICK_RETRIES):
            super().pause_before_poll(polls)  # else a model may just have left the label out

    def ask(self, *missing: Missing, urgency: Urgency = Urgency.ROUTINE) -> None:
        if missing[0].why is not Why.LOOK_IN_STORES:
            super().ask(*missing, urgency=urgency)
            return
        self.probes += 1
        for name, facts in self.asker.surfaces.items():
            if facts.holds_chunks:
                self.asker.ask_until_answered(Spot(name, self.claim.user), self.claim.document)

    def query(self, missing: Missing, taken: Collection[str]) -> tuple[str, str]:
        """An early question caches "nothing found", so topics are spent slowly, last section first.

        The first section's own topic is kept in reserve for a delete.
        """
        claim = self.claim
        if missing.why not in WAITING:
            return super().query(missing, taken)
        if claim.queries:
            asked = self.asker.history.view(claim.surface).asking(claim.topics)
            query = claim.queries[self.probes % len(claim.queries)]
            return next(probe.topic for probe in asked if probe.query == query), query
        wanted = [passage for passage in reversed(claim.passages) if passage.own in missing.topics]
        topics = [
            *dict.fromkeys(t for p in wanted for t in (p.own, p.topic) if t in missing.topics)
        ]
        # A topic that other sections share may well find only those.
        avoid = {p.topic for p in claim.passages if p.own not in missing.topics}
        if not claim.is_edit or claim.is_setup or not claim.deadline_name:
            avoid.add(claim.passages[0].own)
        spare = [topic for topic in topics if topic not in avoid] or topics[:1]
        if now() > claim.due and not claim.is_setup:
            spare = list(filter(self._is_promising, spare)) or topics[:2]
        elif not self.leaders:
            share = (now() - claim.since) / claim.deadline
            spent = sum(share > mark for mark in (0.3, 0.8))
            spare = [spare[min(spent, len(spare) - 1)]]
        return self.asker.freshest(self.spot, spare)

    def _is_promising(self, topic: str) -> bool:
        """Only a wording that no cache could hold counts, and a short one may rank badly."""
        asked = self.asker.history.view(self.claim.surface).asking([topic])
        tries = sum(probe.sent >= self.claim.due and probe.outcome == "ok" for probe in asked)
        return tries < _TRIES_PER_TOPIC and self.asker.has_new_wording(self.claim.surface, topic)

    def gives_up_at(self, why: Why) -> float:
        claim, history = self.claim, self.asker.history
        if not claim.is_setup:
            return 0 if self._late_polls > _MOST_LATE_POLLS else math.inf
        working = {name for name in self.asker.cheapest if history.view(name).has_shown_anything}
        if working and not history.view(claim.surface).has_shown_anything:
            return claim.due
        # While other canaries keep arriving, this one may only be queued behind them.
        return max(claim.since, self.lag.last_effect) + 2 * claim.deadline + 5

    def find_control(self, since: float, put_by: float = math.inf) -> bool:
        """If the controls went with it, a new one tells a lost document from a dead surface."""
        if super().find_control(since):
            return True
        is_spent = self._has_new_control or self.claim.follows is not None
        if is_spent or not self.controls.give_up(self.spot, self.claim.made):
            return False
        self._has_new_control, self.control_misses = True, 0
        return True

    def see_if_it_clears(self, judgement: Judgement) -> bool:
        if judgement.took_effect or not self.claim.deadline_name or now() >= self.grace_ends():
            return False
        self.pause_in_grace()
        self.ask(Missing(Why.NOT_YET, topics=judgement.topics))
        return True
