"""Tells a stack that is late from one that our own load held up. No repeat erases anything else."""

import math
from collections.abc import Sequence

from ragcanary.check.attempts import Attempt, Judged, all_attempts, judged_claims
from ragcanary.check.leaks import Leak
from ragcanary.history.claims import Accepted, Gone
from ragcanary.history.events import Change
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
            if len(alone) < REPEATS_ALONE or not _queued(history, judged, min(alone)):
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
            if _is_heavy(judged) or not _is_heavy(late)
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


def _queued(history: History, late: Judged, alone: float | None = None) -> bool:
    """Most of the changes that were sent nearest to it were slow too."""
    claim, others = late.claim, _others(history, late)
    lags: dict[str, tuple[float, float]] = {}  # by document: how far from it, and how slow
    for other in others:
        document, apart = other.claim.document, abs(other.claim.since - claim.since)
        if apart < _lag(late):
            lags[document] = min(lags.get(document, (math.inf, 0)), (apart, _lag(other)))
    nearest = sorted(lags.values())[:_NEIGHBOURS]
    usual, room = alone or 0, claim.deadline
    if _is_heavy(late) and others:  # its own work leaves less room, so a shorter queue will do
        alone = alone or claim.deadline
        usual = min(alone, sorted(map(_lag, others))[len(others) // 4])
        room -= alone - usual
    slow = sum(lag >= max(room / 2, 2 * usual) for _, lag in nearest)
    return slow >= max(2, len(nearest) / 2)


def _others(history: History, late: Judged) -> list[Judged]:
    """The timed changes of other documents on the same surface."""
    return [
        other
        for other in judged_claims(history)
        if (theirs := other.claim).deadline_name and theirs.follows is None
        if getattr(theirs, "timed", True) and other.judgement.took_effect
        if theirs.surface == late.claim.surface and theirs.document != late.claim.document
    ]


def _is_heavy(judged: Judged) -> bool:
    return len(judged.claim.passages) > _HEAVY


def _lag(judged: Judged) -> float:
    assert judged.judgement.took_effect is not None
    return judged.judgement.took_effect[1] - judged.claim.since


def _is_server_error(history: History, judged: Judged) -> bool:
    """As against a refusal. Many deletes at once may be enough to cause one."""
    claim = judged.claim
    return isinstance(claim, Accepted) and any(
        change.seq == claim.change and change.outcome == "unknown" for change in history.all(Change)
    )
