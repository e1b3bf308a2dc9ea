"""Judges that a scenario did what its title says: a race raced, and a question came in time."""

from ragcanary.check.judgement import Judgement, Why, own_probes
from ragcanary.history.claims import AskedDuring, Raced, Try
from ragcanary.history.events import Change, Claimed, Request
from ragcanary.history.index import History, View

_EARLIEST, _LATEST = 0.1, 0.75  # shares of a request
_JUST_BEFORE = 0.5  # seconds for which a reply without the new text shows that it is yet to come
_AT_ONCE = 0.05  # seconds


def judge_raced(claim: Raced, view: View) -> Judgement:
    history = view.history
    if not history.is_whole:
        return Judgement("inconclusive", Why.INCOMPLETE)
    tries = _tries(history, claim)
    landed = _landed(history, claim)
    detail = f"{landed} of {len(tries)}"
    is_inside = not claim.request or any(_was_in_midst(history, claim.request, *it) for it in tries)
    if landed and is_inside:
        return Judgement("pass", Why.PROVED, detail=detail)
    if not claim.can_overlap or any(_was_refused(history, *pair) for pair in tries):
        return Judgement("not_applicable", Why.NO_OVERLAP, detail=detail)
    return Judgement("inconclusive", Why.MISSED_WINDOW, detail=detail)


def was_held_up(history: History, claim: Raced) -> bool:
    """No second call followed its first at once, and one try at most is known to have landed."""
    tries = _tries(history, claim)
    is_late = all(second.sent - first.acknowledged > _AT_ONCE for first, second in tries)
    return is_late and _landed(history, claim) <= 1


def has_raced_a_background_job(history: History) -> bool:
    """A race has made its second call after the first was answered, and before its text showed."""
    return any(
        _was_ingesting(claim, history.view(claim.surface), *pair)
        for each in history.all(Claimed)
        if isinstance(claim := each.claim, Raced)
        for pair in _tries(history, claim)
    )


def _landed(history: History, claim: Raced) -> int:
    return sum(
        _overlaps(history, *pair) or _was_ingesting(claim, history.view(claim.surface), *pair)
        for pair in _tries(history, claim)
        if pair[1].outcome == "ok"
    )


def _overlaps(history: History, first: Change, second: Change) -> bool:
    """A request of each was in flight at the same time."""
    return any(
        each.sent < second.acknowledged and second.sent < each.done and each.sent != second.sent
        for each in _requests(history, first)
    )


def _was_in_midst(history: History, label: str, first: Change, second: Change) -> bool:
    """At either end of a slow request, the stack has not begun its work, or has done it."""
    return second.outcome == "ok" and any(
        _EARLIEST <= (second.sent - each.sent) / (each.done - each.sent) <= _LATEST
        for each in _requests(history, first)
        if each.label == label and each.done > each.sent
    )


def judge_asked_during(claim: AskedDuring, view: View) -> Judgement:
    asked = [
        probe
        for probe in own_probes(claim, view)
        if probe.outcome == "ok" and probe.done > claim.since and claim.query in ("", probe.query)
    ]
    closes = claim.acknowledged + claim.window
    if any(probe.sent <= closes or probe.seen & claim.tokens for probe in asked):
        return Judgement("pass", Why.PROVED)
    return Judgement("inconclusive", Why.MISSED_WINDOW)


def _tries(history: History, claim: Raced) -> list[tuple[Change, Change]]:
    return [_changes(history, each) for each in claim.tries]


def _changes(history: History, attempt: Try) -> tuple[Change, Change]:
    first, second = history.events[attempt.first], history.events[attempt.second]
    assert isinstance(first, Change) and isinstance(second, Change)
    return first, second


def _requests(history: History, change: Change) -> list[Request]:
    return [
        request
        for request in history.all(Request)
        if request.ids and request.call == change.call and request.sent >= change.started
        if request.ids[0] in change.ids
    ]


def _was_ingesting(claim: Raced, view: View, first: Change, second: Change) -> bool:
    """Just before the second call, a question about the first's text did not find it."""
    passages = [passage for passage in claim.passages if passage.secret in first.shows]
    signs = first.shows if view.gives_only_ids else {passage.secret for passage in passages}
    return any(
        probe.outcome == "ok"
        and probe.sent >= first.acknowledged
        and 0 <= second.sent - probe.done <= _JUST_BEFORE
        and probe.seen.isdisjoint(signs)
        for probe in view.asking(passage.own for passage in passages)
    )


def _was_refused(history: History, first: Change, second: Change) -> bool:
    """At first, at least: the driver sends it again when the stack says that it is busy.

    A call that may have overtaken the first says nothing of the background job that follows.
    """
    may_have_overtaken = second.started < min(first.sent + _AT_ONCE, first.acknowledged)
    if may_have_overtaken and has_raced_a_background_job(history):
        return False
    earlier = [each for each in _requests(history, second) if each.sent < second.sent]
    return second.outcome != "ok" or any(each.outcome == "failed" for each in earlier)
