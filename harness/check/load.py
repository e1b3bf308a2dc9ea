"""Tells a stack that is late from one that our own load held up. No repeat erases anything else."""

import math
from collections.abc import Sequence

from ragcanary.check.attempts import Attempt, Judged, all_attempts, judge_all
from ragcanary.check.leaks import Leak
from ragcanary.history.claims import Accepted, Gone
from ragcanary.history.events import Change, Claimed
from ragcanary.history.index import History

REPEATS_ALONE = 3
_NEIGHBOURS = 6
_HEAVY = 12  # sections. A change of more may take much of its deadline without any load.


def may_be_our_load(attempt: Attempt) -> bool:
    """Only then is a failed attempt worth a repeat."""
    history, failed = attempt.history, attempt.failed
    is_assertion = attempt.ended is not None and attempt.ended.outcome == "assertion"
    if attempt.began.alone or is_assertion or not failed:
        return False
    return all(
        _is_server_error(history, judged)
        or (_was_late(history, judged) and _queued(history, judged))
        for judged in failed
    )


def was_our_load(attempt: Attempt, later: Sequence[Attempt]) -> bool:
    """The scenario was in time when it was repeated, and so were several repeats alone."""
    if not (may_be_our_load(attempt) and any(each.verdict == "pass" for each in later)):
        return False
    history = attempt.history
    for judged in attempt.failed:
        if not _is_server_error(history, judged):
            alone = _lags_alone(attempt, judged)
            if len(alone) < REPEATS_ALONE or not _queued(history, judged, min(alone), later):
                return False
    return True


def needs_repeat_alone(attempts: Sequence[Attempt]) -> bool:
    """It was late under load and in time since, but not yet often enough to tell."""
    history = attempts[0].history
    return attempts[-1].verdict == "pass" and any(
        len(_lags_alone(attempt, judged)) < REPEATS_ALONE
        for attempt in filter(may_be_our_load, attempts)
        for judged in attempt.failed
        if not _is_server_error(history, judged)
    )


def _lags_alone(attempt: Attempt, late: Judged) -> list[float]:
    """How long a change with that deadline took in each later attempt that was alone and passed."""
    lags = [
        [
            _lag(judged)
            for judged in each.claims
            if judged.claim.deadline_name == late.claim.deadline_name
            if judged.claim.surface == late.claim.surface and judged.judgement.took_effect
        ]
        for each in all_attempts(attempt.history)
        if each.began.seq > attempt.began.seq and each.began.alone and each.verdict == "pass"
    ]
    return [min(each) for each in lags if each]


def _was_late(history: History, judged: Judged) -> bool:
    """It did take effect, once and for all, and not through a re-index or a restart."""
    claim, took_effect = judged.claim, judged.judgement.took_effect
    if not (took_effect and claim.deadline_name):
        return False
    if any(change.started < took_effect[1] for change in history.disturbances(claim.made)):
        return False
    if not isinstance(claim, Gone):
        return True
    leak = Leak(claim, history.view(claim.surface))
    # Any later write may have flushed a cache.
    return leak.is_only_late and not (leak.may_be_cached or leak.view.facts.stage == "cache")


def _queued(
    history: History, late: Judged, alone: float = 0, later: Sequence[Attempt] = ()
) -> bool:
    """Most of the changes that were sent nearest to it were slow too.

    Many changes are watched on the searches alone, so those speak for the other surfaces too.
    """
    claim, surfaces = late.claim, history.start.surfaces
    searches = [name for name, facts in surfaces.items() if facts.is_search]
    for surface in [claim.surface, *searches * (claim.surface not in searches)]:
        others = _others(history, late, surface)
        nearest = _nearest_lags(history, late, others)
        if _are_most_over(nearest, max(claim.deadline / 2, 2 * alone)):
            return True
        if nearest and len(claim.passages) > _HEAVY:  # so a shorter queue may have made it late
            lags = sorted(_lag(it) for it in judge_all(history, others) if it.judgement.took_effect)
            usual = min(lags[len(lags) // 10], alone or math.inf)
            room = claim.deadline - _own_time(late, later) + usual
            if _are_most_over(nearest, max(room / 2, 2 * usual)):
                return True
    return False


def _are_most_over(lags: Sequence[float], seconds: float) -> bool:
    return sum(lag >= seconds for lag in lags) >= max(2, len(lags) / 2)


def _others(history: History, late: Judged, surface: str) -> list[Claimed]:
    """The timed changes of other documents."""
    return [
        each
        for each in history.all(Claimed)
        if (theirs := each.claim).surface == surface and theirs.document != late.claim.document
        if theirs.deadline_name and theirs.follows is None and getattr(theirs, "timed", True)
    ]


def _nearest_lags(history: History, late: Judged, others: Sequence[Claimed]) -> list[float]:
    """One for each document. Judging costs CPU, so it stops when there are enough."""

    def apart(other: Claimed) -> float:
        return abs(other.claim.since - late.claim.since)

    lags: dict[str, float] = {}
    for other in sorted(others, key=apart):
        if len(lags) == _NEIGHBOURS or apart(other) >= _lag(late):
            break
        if (judged := judge_all(history, [other])[0]).judgement.took_effect:
            lags.setdefault(other.claim.document, _lag(judged))
    return list(lags.values())


def _own_time(late: Judged, later: Sequence[Attempt]) -> float:
    """How long the same change took when it was repeated. Until then, it may be all it had."""
    lags = (
        _lag(judged)
        for attempt in later
        for judged in attempt.claims
        if (judged.step, judged.claim.surface) == (late.step, late.claim.surface)
        if judged.judgement.took_effect and judged.claim.follows is None
    )
    return min(lags, default=late.claim.deadline)


def _lag(judged: Judged) -> float:
    assert judged.judgement.took_effect is not None
    return judged.judgement.took_effect[1] - judged.claim.since


def _is_server_error(history: History, judged: Judged) -> bool:
    """As against a refusal. Many deletes at once may be enough to cause one."""
    claim = judged.claim
    return isinstance(claim, Accepted) and any(
        change.seq == claim.change and change.outcome == "unknown" for change in history.all(Change)
    )
