"""Judges that something is served."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from ragcanary.check.controls import find_control, misses_needed
from ragcanary.check.judgement import Judgement, Missing, Why, lacking, replies
from ragcanary.history.claims import Shows
from ragcanary.history.events import Probe
from ragcanary.history.index import View

LEAST_MISSES = 3
_CHANGE_NOTHING = ("redeliver", "break_ingest")


def judge_shows(claim: Shows, view: View) -> Judgement:
    is_by_id = claim.ids and view.gives_only_ids
    needs = [_Need(claim, view, tokens) for tokens in ([claim.ids] if is_by_id else claim.needs)]
    judgements = [need.judge() for need in needs]
    # A dense model misses some topics, so one section's misses are set against the others.
    is_survivor = view.facts.kind == "semantic" and not claim.deadline_name
    if is_survivor and any(each.verdict == "pass" for each in judgements):
        judgements = [
            need.lost_or_missed(judgement) if judgement.verdict == "fail" else judgement
            for need, judgement in zip(needs, judgements, strict=True)
        ]
    for verdict in ("inconclusive", "fail") if is_survivor else ("fail", "inconclusive"):
        if open_ones := [each for each in judgements if each.verdict == verdict]:
            open_ones.sort(key=lambda each: (each.took_effect is not None, not each.missing))
            missing = tuple(it for each in open_ones for it in each.missing)
            return replace(open_ones[0], missing=missing)
    return max(judgements, key=lambda judgement: judgement.took_effect or (0, 0))


@dataclass
class _Need:
    """One section that must show, or several of which any will do."""

    claim: Shows
    view: View
    tokens: frozenset[str]

    def judge(self) -> Judgement:
        claim = self.claim
        hit = next((probe for probe in self._sightings if self._counts(probe)), None)
        ends = hit.sent if hit else self._ends
        answered = [probe for probe in replies(claim, self.view, claim.since) if probe.sent < ends]
        took_effect = (answered[-1].sent if answered else claim.since, hit.sent) if hit else None
        if hit and (hit.was_asked_by(claim.due) or claim.is_setup or not claim.deadline_name):
            return Judgement("pass", Why.PROVED, hit, took_effect)

        late = [probe for probe in answered if probe.sent > claim.due and not claim.is_setup]
        misses = [probe for probe in late if probe.topic in self._topics and self._counts(probe)]
        if hit is None and len(misses) >= LEAST_MISSES and not self._is_alive():
            return lacking(Missing(Why.NO_CONTROL, after=claim.due))
        if self._are_enough(misses):
            return Judgement("fail", Why.NOT_SERVED, misses[-1], took_effect, topics=self._topics)
        if hit:
            return Judgement("inconclusive", Why.MISSED_DEADLINE, hit, took_effect)
        return lacking(Missing(Why.NOT_YET if answered else Why.NO_REPLY, topics=self._topics))

    def lost_or_missed(self, failure: Judgement) -> Judgement:
        """A section is lost only if nothing finds it. The rest of its document is still found."""
        claim, view = self.claim, self.view
        before = [probe for probe in view.seeing(self.tokens) if probe.sent < claim.since]
        finder = next((p for p in reversed(before) if p.topic in self._topics), None)
        if finder and not self._sightings:
            since = replies(claim, view, claim.since)
            if any(probe.query == finder.query for probe in since):
                return failure
            return lacking(Missing(Why.ASK_AGAIN, finder))
        is_patchy = bool(self._sightings) or misses_needed(view, failure.probe) != 1
        others = [
            replace(self, view=view.history.view(name))
            for name, facts in view.history.start.surfaces.items()
            if name != view.surface and (facts.is_search or facts.holds_chunks)
        ]
        is_elsewhere = any(any(map(other._counts, other._sightings)) for other in others)
        stores = [other.view for other in others if not other.view.facts.is_search]
        if not is_elsewhere and not all(replies(claim, store, claim.since) for store in stores):
            return lacking(Missing(Why.LOOK_IN_STORES))
        if is_elsewhere and is_patchy:
            return Judgement("pass", Why.PROVED)
        is_unsure = is_elsewhere or self._sightings or (is_patchy and not others)
        return Judgement("inconclusive", Why.LOST_OR_MISSED) if is_unsure else failure

    @cached_property
    def _topics(self) -> frozenset[str]:
        """Old terms still match the topic that an edit kept, so it must show by one it added."""
        claim = self.claim
        passages = [p for p in claim.passages if p.secret in self.tokens] or claim.passages
        if self._needs_own_topic:
            return frozenset(passage.own for passage in passages)
        return frozenset(topic for passage in passages for topic in passage.topics)

    @property
    def _needs_own_topic(self) -> bool:
        claim = self.claim
        is_timed_edit = claim.is_edit and bool(claim.deadline_name) and not claim.is_setup
        return is_timed_edit and self.view.facts.kind == "keyword"

    @cached_property
    def _sightings(self) -> list[Probe]:
        claim, is_for_users = self.claim, self.view.facts.is_for_users
        since = [
            probe
            for probe in self.view.seeing(self.tokens)
            if probe.sent >= claim.since and (probe.user == claim.user or not is_for_users)
        ]
        return [probe for probe in since if probe.sent <= claim.made or probe.sent < self._ends]

    @cached_property
    def _ends(self) -> float:
        """When a later change of ours took the text away, or may have mended its loss."""
        claim, history = self.claim, self.view.history
        later = [
            change
            for change in history.changes_to(self.tokens, claim.made)
            if change.call not in _CHANGE_NOTHING
            if self.tokens.isdisjoint(change.shows)
            or (change.readers is not None and claim.user not in change.readers)
        ]
        later += history.disturbances(claim.made)
        return min((change.started for change in later), default=math.inf)

    def _counts(self, probe: Probe) -> bool:
        claim = self.claim
        if claim.queries:
            return probe.query in claim.queries
        if self._needs_own_topic:
            return any(probe.topic == passage.own for passage in claim.passages)
        if claim.deadline_name or not self.view.facts.is_queried:
            return True
        # It was served before, so a cached hit could hide a loss, and a cached miss feign one.
        asked = self.view.asking([probe.topic])
        earlier = [each for each in asked if each.sent < claim.since and each.query == probe.query]
        if probe.seen & self.tokens:
            earlier = [each for each in earlier if each.outcome != "ok" or each.seen & self.tokens]
        return not earlier

    def _is_alive(self) -> bool:
        return find_control(self.view, self.claim.user, self.claim.due) is not None

    def _are_enough(self, misses: list[Probe]) -> bool:
        """Different queries, since one miss of a model may have been cached."""
        claim = self.claim
        if len(misses) < LEAST_MISSES:
            return False
        if not claim.deadline_name and misses[-1].sent - misses[0].sent < claim.hold:
            return False  # one replica may still be catching up
        is_exact = self.view.facts.kind == "keyword" or claim.queries
        if not is_exact and len({probe.topic for probe in misses}) < min(2, len(self._topics)):
            return False  # a model may miss one topic whatever the wording
        control = find_control(self.view, claim.user, claim.due) or misses[-1]
        needed = misses_needed(self.view, max(control, misses[-1], key=lambda probe: probe.seq))
        return needed is not None and len({probe.query for probe in misses}) >= needed
