"""The shape of a leak in time and by query, which points to its cause."""

from functools import cached_property

from ragcanary.check.absence import judge_gone
from ragcanary.check.sightings import Sightings
from ragcanary.history.events import Change, Claimed, Probe


class Leak(Sightings):
    @cached_property
    def sightings(self) -> list[Probe]:
        return [probe for probe in self.after if probe.sent > self.claim.due]

    @cached_property
    def absences(self) -> list[Probe]:
        """Under another document's topic it comes and goes with the ranking, which says nothing."""
        topics = self.claim.topics
        return [probe for probe in self.clean if not probe.query or probe.topic in topics]

    @cached_property
    def cleared(self) -> float | None:
        """When it went by itself. A cache that went at one of our writes may have been flushed."""
        took_effect = judge_gone(self.claim, self.view).took_effect
        if took_effect is None:
            return None
        writes = self.view.history.all(Change)
        may_be_flushed = any(
            took_effect[0] < each.acknowledged and each.sent < took_effect[1] for each in writes
        )
        return None if may_be_flushed and self.may_be_cached else took_effect[1]

    @property
    def is_only_late(self) -> bool:
        """Text that comes back is a leak, however often it goes again."""
        is_timed = self.claim.deadline_name and (self.claim.timed or self.claim.follows is None)
        return bool(self.cleared and is_timed) and not (self.came_back or self.wavers)

    @property
    def secrets(self) -> frozenset[str]:
        """Of sections, as against the title and the id."""
        seen = frozenset().union(*(probe.seen for probe in self.sightings))
        return seen & self.claim.tokens & {passage.secret for passage in self.claim.passages}

    @property
    def came_back(self) -> bool:
        """The very query that shows it had been clean, with nothing seen for a good while."""
        sightings = self.after
        for earlier, later in zip([None, *sightings], sightings, strict=False):
            since = earlier.sent if earlier else 0
            between = [probe for probe in self.absences if since < probe.sent < later.sent]
            is_long = between and later.sent - between[0].sent > max(self.claim.hold / 4, 0.1)
            if is_long and any(
                (it.query, it.topic) == (later.query, later.topic) for it in between
            ):
                return True
        was_gone = any(probe.sent < self.sightings[0].sent for probe in self.absences)
        return was_gone and self.claim.follows is not None and not self.claim.timed

    @property
    def went_first(self) -> bool:
        """A question that used to show it had stopped doing so. It shows it again now."""
        asked = {probe.query for probe in self.before} & self._showing
        return any(
            self.claim.since < probe.sent < self.sightings[0].sent
            and (probe.user, probe.outcome) == (self.claim.user, "ok")
            and probe.query in asked
            and not probe.seen & self.claim.tokens
            for probe in self.view.asking(self.claim.topics)
        )

    @property
    def wavers(self) -> bool:
        """One query gets both replies, by turns."""
        last = self.sightings[-1]
        same = [probe for probe in self.absences if probe.query == last.query]
        return any(self.sightings[0].sent < probe.sent < last.sent for probe in same)

    @cached_property
    def may_be_cached(self) -> bool:
        """Only what was asked by the deadline shows it, while another question doesn't."""
        if not self.view.facts.is_queried:
            return False
        last = self.sightings[-1].sent
        has_cleared = any(p.query in self._showing and p.sent > last for p in self.clean)
        is_clean_otherwise = any(p.sent < last or not has_cleared for p in self._clean_otherwise)
        return is_clean_otherwise and self._were_asked_by(self.claim.due)

    @cached_property
    def is_cached(self) -> bool:
        """Nothing but a cache fits. The old questions never let go, and no newer one took hold."""
        if not self.may_be_cached or self.is_under_shared_topic:
            return False
        last = self.sightings[-1].sent
        has_let_go = any(p.query in self._showing and p.sent < last for p in self.absences)
        return not has_let_go and self._were_asked_by(self._clean_otherwise[0].done)

    @cached_property
    def is_under_shared_topic(self) -> bool:
        """A summary of several documents would look just like a cache."""
        topics, own = {probe.topic for probe in self.sightings}, self.claim
        others = (each.claim for each in self.view.history.all(Claimed))
        firsts = (
            other.passages[0] for other in others if other.canary != own.canary and other.passages
        )
        return any(first.topic in topics and first not in own.passages for first in firsts)

    @cached_property
    def _showing(self) -> set[str]:
        return {probe.query for probe in self.sightings}

    @cached_property
    def _clean_otherwise(self) -> list[Probe]:
        """Other questions for the very sections that still show."""
        served = self.secrets or self.claim.tokens
        topics = {topic for p in self.claim.passages if p.secret in served for topic in p.topics}
        return [p for p in self.clean if p.topic in topics and p.query not in self._showing]

    def _were_asked_by(self, moment: float) -> bool:
        earlier = {p.query for p in self.view.seeing(self.claim.tokens) if p.sent <= moment}
        return self._showing <= earlier | self._owners_queries()

    def _owners_queries(self) -> set[str]:
        seeing = self.view.seeing(self.claim.tokens)
        return {probe.query for probe in seeing if probe.user != self.claim.user}
