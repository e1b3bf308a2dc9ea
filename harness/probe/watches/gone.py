"""Watches something leave a surface."""

import math
from collections.abc import Sequence
from functools import partial

from ragcanary.check.judgement import Judgement, Missing, Why, replies
from ragcanary.check.sightings import Sightings
from ragcanary.driver.clock import now
from ragcanary.history.claims import Gone
from ragcanary.history.events import Probe
from ragcanary.probe.asker import Spot
from ragcanary.probe.lags import Polls
from ragcanary.probe.watches.watch import WAITING, Watch

_MOST_FRESH_QUESTIONS = 5
_LAGS_UNTIL_OVERDUE = 2


class GoneWatch(Watch):
    claim: Gone
    _fresh_questions = 0
    _next_fresh = 0.0
    _has_asked_afresh = False
    _hurries = False
    _is_in_index = False  # the latest new question showed it
    _last_poll: Probe | None = None

    def is_measured(self) -> bool:
        """Old text goes as the new arrives, which says nothing of how long a delete takes."""
        return self.claim.timed and not (self.claim.deferred or self.claim.is_replaced)

    def needs_quiet(self, missing: Missing) -> bool:
        """The searches show what an index holds. Of a model, each cached question must be heard."""
        if self.facts.is_search or self.claim.surface in self.asker.cheapest:
            return super().needs_quiet(missing)
        if missing.why is Why.ASK_AGAIN and missing.repeat and not missing.after:
            query, view = missing.repeat.query, self.asker.history.view(self.claim.surface)
            heard = replies(self.claim, view, self.claim.made, missing.repeat.topic)
            return not any(p.query == query and p.seen.isdisjoint(self.claim.tokens) for p in heard)
        return missing.why is Why.SWEEP or missing.why in WAITING

    def along_with_poll(self) -> Sequence[Missing]:
        """Once the change has landed, every question that the next phase would wait for."""
        claim, polled = self.claim, self.judgement.missing[0]
        if self.probes or self.facts.kind != "answer":
            return ()
        if claim.afresh:
            return [Missing(Why.REWORD, topics=frozenset(claim.passages[0].topics))]
        lands = claim.since + self.asker.ingest_lag + self.asker.behind.get(claim.surface, 0)
        if not (self.keeps_up_with_searches or now() > lands):
            return ()
        seen = Sightings(claim, self.asker.history.view(claim.surface))
        topic, query = self.query(polled, ())
        again = [it for it in seen.to_repeat if it.query != query and claim.least > 1]
        if self.in_flight and polled.repeat:
            again += [it for it in seen.before if it.topic == topic and it.query != query][-1:]
        asked = {topic, *(it.topic for it in again)}
        return [
            *(Missing(Why.ASK_AGAIN, it) for it in {it.query: it for it in again}.values()),
            *(Missing(Why.SWEEP, topics=it) for it in claim.sweep if it.isdisjoint(asked)),
        ]

    def gives_up_at(self, why: Why) -> float:
        if self.claim.excepted and self.claim.deferred:
            return 0
        if why in WAITING and not self.claim.deferred:
            return math.inf  # a probe after the deadline decides it either way
        return super().gives_up_at(why)

    def grace(self) -> float:
        """One leak that was watched to the end has shown that this surface is not merely late."""
        return min(super().grace(), self.claim.hold if self.lag.has_lasting_leak else math.inf)

    def control_spot(self) -> Spot:
        user = self.claim.control_user
        return self.spot if user is None else Spot(self.claim.surface, user)

    def find_control(self, since: float, put_by: float = math.inf) -> bool:
        goes_on = super().find_control(since, self.claim.control_by)
        if not goes_on:
            self.controls.give_up(self.spot, self.claim.control_by)
        return goes_on

    def poll(self, polls: Polls) -> None:
        """When the old question is slow to change, a new one tells a cache from an index."""
        super().poll(polls)
        self._last_poll = self.latest
        if self._still_shows and self._is_slow() and self.judge().why is Why.NOT_YET:
            (missing,) = self.judgement.missing
            self._fresh_questions += 1
            self._next_fresh = now() + (now() - self.claim.since) / 2
            old = {missing.repeat.topic} if missing.repeat else set()
            self.ask(Missing(Why.REWORD, topics=missing.topics - old))
            self._is_in_index = self._shows(self.latest)
        if self._is_in_index and self._still_shows and self._is_known_leak():
            self.on_known_leak()

    def _is_known_leak(self) -> bool:
        """An earlier leak of its kind has outlived the writes since, so none would hide this one.

        If that is wrong, the run still fails, unless the user has accepted some failures.
        """
        asker, leak = self.asker, self.lag.leaks.get(self._kind)
        is_overdue = now() > self.claim.since + _LAGS_UNTIL_OVERDUE * asker.ingest_lag
        if not (leak and is_overdue) or self.holding.is_set() or asker.history.start.known_failures:
            return False
        earlier, probe = leak
        ask = partial(asker.ask, Spot(probe.surface, probe.user), probe.topic, probe.query)
        return earlier.due < self.claim.made and not ask().seen.isdisjoint(earlier.tokens)

    @property
    def _kind(self) -> str:
        return "old text" if self.claim.is_replaced else self.claim.subject

    def _shows(self, probe: Probe | None) -> bool:
        return probe is not None and bool(probe.seen & self.claim.tokens)

    def pause_before_poll(self, polls: Polls) -> None:
        """A cache scenario looks closely, since someone else may flush the cache at any moment."""
        self._hurries = not (self._still_shows or self._hurries)
        if self._hurries:  # another scenario's question had shown it last. Now for our own.
            return
        if self.in_flight and not self.leaders and self._fresh_questions < _MOST_FRESH_QUESTIONS:
            early = min(self.asker.ingest_lag / 2, self.claim.deadline / 10)
            moment = max(self._next_fresh, self.claim.since + early)
            if self.facts.kind == "answer" and moment < self.claim.since + self.claim.deadline / 2:
                self.asker.halt.sleep_until(moment)
                return
        super().pause_before_poll(polls)

    @property
    def _still_shows(self) -> bool:
        """As far as its last poll tells."""
        probe = self._last_poll
        return probe is None or bool(probe.error) or self._shows(probe)

    def _is_slow(self) -> bool:
        claim = self.claim
        if not (self.facts.is_queried and claim.timed and claim.hold):
            return False
        usual = 1.2 * max(self.asker.ingest_lag, self.lag.estimate)
        is_due = bool(self.leaders) or claim.subject == "old text" or now() > claim.since + usual
        is_due |= bool(self.in_flight) and self.facts.kind == "answer"  # in a cache scenario
        is_spent = self._fresh_questions >= _MOST_FRESH_QUESTIONS or now() < self._next_fresh
        return is_due and not is_spent

    def see_if_it_clears(self, judgement: Judgement) -> bool:
        """Late is not never, and a cache is not an index. The report says which it was."""
        last = judgement.probe
        assert last is not None
        if not self.claim.deadline_name or judgement.took_effect:
            return False
        if self.facts.is_queried and not self._has_asked_afresh:
            self._has_asked_afresh = True
            reworded = Missing(Why.REWORD, topics=frozenset([last.topic]))
            self.ask(reworded, Missing(Why.REWORD, topics=judgement.topics))
            self.ask(Missing(Why.ASK_AGAIN, last))
            return True
        self.holding.set()  # the verdict is in, so other scenarios needn't keep quiet for it
        self.lag.leaks.setdefault(self._kind, (self.claim, last))
        asked = self.asker.history.view(self.claim.surface).asking([last.topic])
        is_clean = any(p.sent > last.sent and p.query == last.query and not p.error for p in asked)
        if not is_clean or self.silent_since:
            if now() >= self.grace_ends():
                self.lag.has_lasting_leak |= not self.silent_since
                return False
            self.pause_in_grace()
        self.ask(Missing(Why.ASK_AGAIN, last))
        return True
