"""What the whole history shows of text that should be gone."""

import math
from dataclasses import dataclass
from functools import cached_property

from ragcanary.check.judgement import replies
from ragcanary.history.claims import ROWS, Gone
from ragcanary.history.events import Probe
from ragcanary.history.index import View


@dataclass
class Sightings:
    claim: Gone
    view: View

    @cached_property
    def before(self) -> list[Probe]:
        """Ahead of the change. Where replies hold text, an id or a title is not enough."""
        claim, view = self.claim, self.view
        tokens = claim.tokens
        if not claim.is_of_a_part and view.facts.is_queried and not view.gives_only_ids:
            tokens &= {passage.secret for passage in claim.passages}
        else:
            tokens -= {token for token in tokens if token.startswith(ROWS)}
        return [
            probe
            for probe in view.seeing(tokens)
            if probe.sent < claim.changed
            and (probe.user == claim.user or not view.facts.is_queried)
        ]

    @cached_property
    def after(self) -> list[Probe]:
        """In any reply, whichever document it asked for, and however long after the watch."""
        claim, is_for_users = self.claim, self.view.facts.is_for_users
        since = max(min(claim.changed, claim.since), claim.counts_from)
        users = {claim.user, *claim.barred}
        return [
            probe
            for probe in self.view.seeing(claim.tokens)
            if probe.sent >= since and (probe.user in users or not is_for_users)
            if self.leaked(probe)
        ]

    @cached_property
    def last(self) -> Probe | None:
        """A step that only waits for the text to go isn't undone by a sighting that is in time."""
        claim, after = self.claim, self.after
        if claim.timed and claim.least == 1 and after and after[-1].sent <= claim.due:
            own = [probe.sent for probe in self._answered(None) if self._is_absence(probe)]
            after = [probe for probe in after if not own or probe.sent < own[0]]
        return after[-1] if after else None

    @cached_property
    def to_repeat(self) -> list[Probe]:
        """The last to show it, and the last before the change: a cache may hold their replies."""
        claim, before = self.claim, self.before
        if claim.seen_instead:  # anyone's: a cache may serve one user another's reply
            before = [it for it in self.view.seeing(claim.tokens) if it.sent < claim.changed]
        topics = claim.topics
        cached = next((probe for probe in reversed(before) if probe.topic in topics), None)
        return list({it.query: it for it in (self.last, cached) if it and it.query}.values())

    @cached_property
    def telling(self) -> frozenset[str]:
        """Absence counts only for the topics of a section that this surface was seen to serve."""
        claim = self.claim
        if claim.seen_instead:
            return claim.topics
        seen = frozenset().union(*(probe.seen for probe in self.before))
        has_no_text = claim.is_of_a_part or self.view.gives_only_ids
        asked = {probe.topic for probe in self.before} if has_no_text else set()
        served = [p for p in claim.passages if p.secret in seen or not asked.isdisjoint(p.topics)]
        return frozenset(topic for passage in served for topic in passage.topics)

    @cached_property
    def clean(self) -> list[Probe]:
        """A cache may hold it under another document's topic, which is then asked again too."""
        answered = self._answered(self.last.topic if self.last else None)
        return [probe for probe in answered if not self._held(probe)]

    @cached_property
    def absences(self) -> list[Probe]:
        """The clean replies that would have shown it."""
        return list(filter(self._is_absence, self.clean))

    def since_last(self, probes: list[Probe]) -> list[Probe]:
        return [probe for probe in probes if probe.sent >= self._cleared]

    @cached_property
    def _cleared(self) -> float:
        """When the query that last showed it no longer did. Until then a cache may hold it."""
        last, made = self.last, self.claim.made
        if last is None:
            return made
        again = (p.sent for p in self.clean if p.query == last.query and p.sent > last.sent)
        return max(made, next(again, math.inf))

    @cached_property
    def outlived(self) -> float:
        """For how long after the change an old query showed it, while a new one no longer did."""
        last = self.last
        if last is None or not last.query:
            return 0
        earlier = [probe for probe in self.absences if probe.done < last.sent]
        if not earlier or any(probe.query == last.query for probe in earlier):
            return 0
        topics = {t for p in self.claim.passages if p.secret in last.seen for t in p.topics}
        shown = [probe.sent for probe in (*self.before, *self.after) if probe.query == last.query]
        is_cached = any(probe.topic in topics and probe.sent > shown[0] for probe in earlier)
        return last.sent - self.claim.since if is_cached else 0

    @cached_property
    def wavered(self) -> bool:
        """It showed again after it had seemed gone, and no cache explains that."""
        last = self.last
        is_back = last is not None and any(probe.done < last.sent for probe in self.absences)
        return is_back and not self.outlived

    @cached_property
    def flipped(self) -> bool:
        """One query was clean and then showed it, as replicas do and a cache doesn't."""
        return any(
            clean.query == shown.query and clean.done < shown.sent
            for clean in self.absences
            for shown in self.after
        )

    def leaked(self, probe: Probe) -> frozenset[str]:
        """The tokens that the reply should not have held."""
        tokens = self._held(probe)
        if tokens and probe.done > self.claim.first_made:
            for started, allowed, readers in self._allowed_again:
                if probe.done > started and (readers is None or probe.user in readers):
                    tokens -= allowed
        return tokens

    @property
    def allowed_now(self) -> frozenset[str]:
        """The tokens that our later changes have brought back for the claim's user."""
        user, changes = self.claim.user, self._allowed_again
        return frozenset().union(
            *(t for _, t, readers in changes if readers is None or user in readers)
        )

    def is_excepted(self, place: str, probe: Probe) -> bool:
        return any(
            each.place
            and each.covers(probe.surface, place)
            and probe.sent <= self.claim.since + each.keeps_for
            for each in self.view.history.start.exceptions
        )

    def _answered(self, also: str | None) -> list[Probe]:
        return replies(self.claim, self.view, self.claim.first_made, also)

    def _is_absence(self, probe: Probe) -> bool:
        is_telling = probe.topic in self.telling or not self.view.facts.is_queried
        return is_telling and not self._held(probe)

    def _held(self, probe: Probe) -> frozenset[str]:
        """Those that are only in places under a retention exception don't count."""
        tokens = probe.seen & self.claim.tokens
        if not (tokens and probe.held):
            return tokens
        kept: set[str] = set()
        others: set[str] = set()
        for held in probe.held:
            (kept if self.is_excepted(held.place, probe) else others).update(held.tokens & tokens)
        return tokens - (kept - others)

    @cached_property
    def _allowed_again(self) -> list[tuple[float, frozenset[str], tuple[str, ...] | None]]:
        """Our own later changes that bring text back: from when, what, and for whom."""
        claim, history = self.claim, self.view.history
        if claim.subject == "id":
            return []
        is_personal = claim.subject in ("access", "forbidden")
        allowed = [
            (change.started, frozenset(change.shows), change.readers if is_personal else None)
            for change in history.changes_to(claim.tokens, claim.first_made)
        ]
        if claim.subject == "failed edit":  # it may rightly go through then
            later = history.disturbances(claim.first_made)
            allowed += [(change.started, claim.tokens, None) for change in later]
        return allowed
