"""A sighting is never erased: not by the end of its watch, and not by a repeat."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragcanary.check.attempts import attempts_of
from ragcanary.check.verdicts import deciding, run_verdict, trouble
from ragcanary.history.claims import Passage
from ragcanary.history.events import Began, Change, Claimed, Closed, End, Ended, Planned
from tests.core.histories import CHANGED, DEADLINE, HOLD, control, gone, history_of, probe

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


class Story:
    """Attempts at deleting a document, each with the least that proves it gone."""

    def __init__(self):
        self.history = history_of([])
        self.claims = []

    def play(self, scenario="DEL-01", at=CHANGED, lag=1.0, alone=False, back_after=None, size=1):
        history, name = self.history, str(len(self.claims))
        passage = Passage(secret=name, topic=f"topic {name}", own=f"own {name}")
        times = dict.fromkeys(("made", "since", "changed", "first_made", "control_by"), at)
        claim = gone(passages=(passage,) * size, tokens={name}, document=name, **times)
        self.claims.append(claim)
        attempt = history.append(Began(scenario=scenario, at=at, alone=alone)).seq
        claimed = history.append(Claimed(attempt=attempt, step=0, claim=claim))
        history.append(probe(at - 1, passage.topic, [name]))
        if back_after:
            history.append(probe(at + back_after, passage.topic))
        history.append(probe(at + lag - 0.1, passage.topic, [name]))
        for after, topic in [(0, 0), (0.1, 1), (0.5, 0), (1.5, 0), (HOLD, 1)]:
            history.append(probe(at + lag + after, passage.topics[topic]))
        history.append(control(at + lag + 1.3, topic=f"control {name}"))
        history.append(Closed(claim=claimed.seq, at=at + lag + HOLD))
        history.append(Ended(attempt=attempt, at=at + lag + HOLD, outcome="complete"))
        return self

    def beside(self, *lags):
        for number, lag in enumerate(lags):
            self.play(f"OTHER-{number}", CHANGED + number / 100, lag)
        return self

    def repeated(self, times):
        for number in range(times):
            self.play(at=200 + 50 * number, alone=True)
        return self

    @property
    def attempts(self):
        return attempts_of(self.history, "DEL-01")[0]

    @property
    def verdict(self):
        return deciding(self.attempts).verdict


LATE = DEADLINE + 2


def test_a_delete_in_time_passes():
    assert Story().play().verdict == "pass"


def test_one_late_change_among_quick_ones_fails_and_is_not_worth_a_repeat():
    story = Story().play(lag=LATE).beside(1, 1, 1, 1)
    assert trouble(story.attempts[0]) is None
    assert story.repeated(3).verdict == "fail"


@pytest.mark.parametrize(("repeats", "verdict"), [(0, "fail"), (2, "fail"), (3, "pass")])
def test_a_queue_of_our_making_is_excused_by_several_repeats_alone(repeats, verdict):
    assert Story().play(lag=LATE).beside(8, 9, 11).repeated(repeats).verdict == verdict


def test_neighbours_that_are_as_slow_alone_show_no_queue():
    story = Story().play(lag=LATE).beside(6, 6, 6)
    for number in range(3):
        story.play(at=200 + 50 * number, lag=6, alone=True)
    assert story.verdict == "fail"


@pytest.mark.parametrize(
    ("beside", "verdict"),
    [((1, 1, 1, 3, 4, 5), "pass"), ((1, 1, 1, 1, 1), "fail"), ((8, 8, 8, 8, 8), "fail")],
    ids=["a short queue", "no queue", "every change is that slow"],
)
def test_a_bulk_delete_that_is_barely_in_time_alone_needs_only_a_short_queue(beside, verdict):
    story = Story().play(lag=LATE, size=48).beside(*beside)
    for number in range(3):
        story.play(at=200 + 50 * number, lag=8, alone=True, size=48)
    assert story.verdict == verdict


def test_a_short_queue_does_not_excuse_a_bulk_delete_that_is_quick_alone():
    assert Story().play(lag=LATE, size=48).beside(1, 1, 1, 3, 4, 4).repeated(3).verdict == "fail"


def test_a_long_queue_excuses_a_bulk_delete_like_any_other():
    assert Story().play(lag=LATE, size=48).beside(8, 9, 11).repeated(3).verdict == "pass"


def test_text_that_came_back_is_not_excused_by_a_queue():
    story = Story().play(lag=LATE, back_after=1).beside(8, 9, 11)
    assert story.repeated(3).verdict == "fail"


def test_text_that_went_only_after_a_reindex_is_not_excused():
    story = Story().play(lag=LATE).beside(8, 9, 11)
    times = dict.fromkeys(("started", "sent", "acknowledged"), CHANGED + LATE - 1)
    story.history.append(Change(call="reindex", outcome="ok", **times))
    assert story.repeated(3).verdict == "fail"


@seeded
@given(
    st.lists(st.sampled_from([1, 2, 8, 9, 11]), max_size=4),
    st.sampled_from([1, LATE]),
    st.integers(0, 4),
    st.data(),
)
def test_a_late_sighting_anywhere_in_a_history_leaves_no_pass(beside, lag, repeats, data):
    story = Story().play(lag=lag).beside(*beside).repeated(repeats)
    ours = [story.claims[0], *story.claims[1 + len(beside) :]]
    claim = data.draw(st.sampled_from(ours))
    sent = claim.since + LATE + HOLD + data.draw(st.floats(0.01, 1000))
    topic = data.draw(st.sampled_from([*claim.passages[0].topics, "another document's topic"]))
    story.history.append(probe(sent, topic, claim.tokens))
    assert story.verdict == "fail"
    assert story.repeated(data.draw(st.integers(1, 4))).verdict == "fail"


@seeded
@given(st.floats(DEADLINE + 0.2, 50), st.integers(0, 5), st.integers(1, 6))
def test_no_repeat_removes_a_late_sighting_that_no_queue_explains(lag, quick, repeats):
    assert Story().play(lag=lag).beside(*[1] * quick).repeated(repeats).verdict == "fail"


def test_too_little_evidence_is_named_beside_a_pending_scenario():
    history = Story().play().history
    history.start.scenarios.append(Planned(id="DEL-01", title="", feature="", is_repeatable=True))
    history.append(End(at=200))
    verdict, reason = run_verdict(history, {"DEL-01": "pass", "STORE-01": "inconclusive"})
    assert verdict == "inconclusive"
    assert "too few replies" in reason
