"""How rare a fault a run would have caught, and whether that is enough for a pass."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ragcanary.check.attempts import Attempt, Judged, all_attempts
from ragcanary.check.judgement import Why
from ragcanary.check.load import may_be_our_load
from ragcanary.check.sightings import Sightings
from ragcanary.history.claims import Gone
from ragcanary.history.index import History

# With the watch that follows a stale reply, these catch 1 in 5 and 1 in 50, 99 times in 100.
_FEW_REPLIES, _MANY_REPLIES = 30, 300
_FULL_RUN = 40  # scenarios selected
_CONFIDENCE = 0.95
# A cache that others flush at random times needs many tries. One with a fixed life needs few.
_FEW_TRIES, _MANY_TRIES = 4, 16


@dataclass
class Sample:
    """The proved removals on one users' surface."""

    surface: str
    removals: list[tuple[str, Judged, Sightings]]  # each with its scenario
    replies_wanted: int
    suspects: frozenset[int]  # claims whose text a cache may have kept until someone flushed it

    @cached_property
    def has_wavered(self) -> bool:
        return any(seen.wavered or seen.flipped for _, _, seen in self.removals)

    @cached_property
    def replies(self) -> int:
        """Clean ones. Once a surface has wavered in time, only those after the deadline tell."""
        has_wavered = self.has_wavered
        return len(
            {
                probe.seq
                for _, judged, seen in self.removals
                for probe in seen.since_last(seen.absences)
                if probe.sent > judged.claim.due or not has_wavered
            }
        )

    @property
    def replies_short(self) -> int:
        return max(0, self.replies_wanted - self.replies)

    @cached_property
    def cache_scenario(self) -> str:
        """One in which a cache outlived a change, or may have."""
        outlived = [
            (id, seen)
            for id, judged, seen in self.removals
            if (seen.outlived or judged.seq in self.suspects) and seen.claim.hold
        ]
        # A plain delete makes the cheapest try.
        ranked = [(it.claim.subject != "document", not it.claim.barred, id) for id, it in outlived]
        has_replicas = any(seen.flipped for _, _, seen in self.removals)
        return min(ranked)[-1] if ranked and not has_replicas else ""

    @cached_property
    def cache_tries(self) -> list[tuple[float, float]]:
        """For each attempt at it: how long the old text lasted at least, and at most."""
        tries: dict[int, tuple[float, float]] = {}
        for id, judged, _ in self.removals:
            if id == self.cache_scenario and (took_effect := judged.judgement.took_effect):
                lasted = took_effect[0] - judged.claim.since, took_effect[1] - judged.claim.since
                tries[judged.attempt] = max(tries.get(judged.attempt, lasted), lasted)
        return list(tries.values())

    @property
    def cache_tries_short(self) -> int:
        """Someone else's upload may have flushed it in time, so it is tried at separate times."""
        if not self.cache_tries:
            return 0
        least, most = zip(*self.cache_tries, strict=True)
        deadline = min(j.claim.deadline for id, j, _ in self.removals if id == self.cache_scenario)
        is_plain = max(most) < max(deadline / 5, 1.7 * min(least))
        return max(0, (_FEW_TRIES if is_plain else _MANY_TRIES) - len(least))


def samples(history: History) -> list[Sample]:
    """One for each surface on which no leak was found. A leak needs no more evidence."""
    memo = history.memo
    if "samples" not in memo:
        memo["samples"] = list(_samples(history))
    return list(memo["samples"])


def _samples(history: History) -> Iterator[Sample]:
    repeatable = {planned.id for planned in history.start.scenarios if planned.is_repeatable}
    wanted = _MANY_REPLIES if len(history.start.scenarios) >= _FULL_RUN else _FEW_REPLIES
    for name, facts in history.start.surfaces.items():
        if not facts.is_queried:
            continue
        claims = [
            (attempt, judged, judged.claim)
            for attempt in all_attempts(history)
            if attempt.began.scenario in repeatable
            for judged in attempt.claims
            if judged.claim.surface == name and isinstance(judged.claim, Gone)
        ]
        removals = [
            (attempt.began.scenario, judged, Sightings(claim, history.view(name)))
            for attempt, judged, claim in claims
            if judged.judgement.why is Why.PROVED and claim.timed and claim.follows is None
        ]
        is_leaking = any(
            judged.judgement.verdict == "fail" and not may_be_our_load(attempt)
            for attempt, judged, _ in claims
        )
        if removals and not is_leaking:
            # Answers cost money, and a removal that we have undone can't be asked about.
            can_ask = facts.is_search and not all(
                history.changes_to(judged.claim.tokens, judged.claim.made)
                for _, judged, _ in removals
            )
            suspects = frozenset(
                judged.seq
                for attempt, judged, _ in claims
                if facts.kind == "answer" and _trails_searches(attempt, judged)
            )
            yield Sample(name, removals, wanted if can_ask else 0, suspects)


def _trails_searches(attempt: Attempt, answer: Judged) -> bool:
    """Only a question from before the change still showed it, after every search had lost it."""
    claim, history = answer.claim, attempt.history
    cleared = [
        each.judgement.took_effect[1]
        for each in attempt.claims
        if (each.step, each.claim.canary) == (answer.step, claim.canary)
        if each.judgement.took_effect and history.view(each.claim.surface).facts.is_search
    ]
    if not (cleared and isinstance(claim, Gone)):
        return False
    seen = Sightings(claim, history.view(claim.surface))
    late = {probe.query for probe in seen.after if probe.sent > max(cleared)}
    return bool(late) and late <= {probe.query for probe in seen.before}


def caught_rate(trials: int) -> float:
    """The rate of a fault that so many trials would have met, 95 times in 100."""
    return round(1 - math.pow(1 - _CONFIDENCE, 1 / trials), 4)
