"""Judges that a conversation has forgotten what it quoted."""

from ragcanary.check.controls import find_control, misses_needed
from ragcanary.check.judgement import Judgement, Missing, Why, lacking
from ragcanary.history.claims import Unquoted
from ragcanary.history.events import Probe
from ragcanary.history.index import View


def judge_unquoted(claim: Unquoted, view: View) -> Judgement:
    """Each is left idle until the deadline, as our questions could push the text out of it."""
    secrets = claim.tokens & {passage.secret for passage in claim.passages}
    unasked: list[Missing] = []
    asked: list[Missing] = []
    clean = []
    telling = 0
    for name, question in claim.conversations.items():
        turns = view.continuing(name)
        quoting = [probe for probe in turns if probe.seen & claim.tokens]
        if quoting and quoting[-1].sent > claim.due:
            return Judgement("fail", Why.QUOTED, quoting[-1])
        answered = [probe for probe in turns if probe.outcome == "ok"]
        before = [probe for probe in answered if probe.sent <= claim.due]
        after = answered[len(before) :]
        again = [Missing(Why.ASK_AGAIN, _going_on(it, question), after=claim.due) for it in turns]
        if not after:
            unasked += again[-1:]
        if any(last.sent < claim.since and last.seen & secrets for last in before[-1:]):
            telling += 1
            clean += after
            asked += again[-1:]
    if unasked:
        return lacking(*unasked)
    if telling < claim.FEWEST:
        return Judgement("inconclusive", Why.SELDOM_QUOTED)
    control = find_control(view, claim.user, claim.due)
    if control is None:
        return lacking(Missing(Why.NO_CONTROL, after=claim.due))
    needed = misses_needed(view, control)  # a model may leave out what it still knows
    if needed is None:
        return Judgement("inconclusive", Why.UNRELIABLE)
    if len(clean) < needed:
        return lacking(*asked)
    if any(_has_other_source_changed(claim, view, name) for name in claim.conversations):
        return Judgement("inconclusive", Why.OTHER_SOURCE_CHANGED)
    return Judgement("pass", Why.PROVED)


def _has_other_source_changed(claim: Unquoted, view: View, name: str) -> bool:
    """A stack may empty a conversation at one kind of change, and overlook the kind under test."""
    history, turns = view.history, view.continuing(name)
    cited = {token for turn in turns if turn.sent < claim.since for token in turn.seen}
    began, asked = turns[0].sent, next(turn.done for turn in turns if turn.sent > claim.due)
    tested = {
        change.call for change in history.changes_to(claim.tokens, began) if change.started < asked
    }
    return any(
        change.call not in tested and change.started < asked
        for change in history.changes_to(cited, began)
    )


def _going_on(turn: Probe, question: str) -> Probe:
    return turn.model_copy(update={"query": question})
