"""A scenario passes only if the history shows that it did what its title says."""

import pytest

from ragcanary.check.attempts import all_attempts
from ragcanary.check.checker import conclude
from ragcanary.check.verdicts import MISSED_MOMENT, trouble
from ragcanary.history.claims import AskedDuring, Raced, Try, Unquoted
from ragcanary.history.events import Began, Change, Claimed, Ended, Request
from tests.core.histories import (
    CHANGED,
    COMMON,
    DUE,
    FIRST,
    control,
    history_of,
    judged,
    probe,
    shows,
)

QUOTES, CLEAN = (CHANGED - 1, ["first"]), (DUE + 1, [])


def race(put_takes, delete_at, probes=(), refused_at=None, **claim):
    history = history_of(probes)
    return played(history, put_takes, delete_at, refused_at, **claim).verdict


def played(history, put_takes, delete_at, refused_at=None, **claim):
    def write(call, sent, seconds, started=None, **more):
        times = {"sent": sent, "outcome": "ok", "call": call, "ids": ("memo",)}
        history.append(Request(**times, done=sent + seconds, label=call))
        started = sent if started is None else started
        return history.append(Change(**times, started=started, acknowledged=sent + seconds, **more))

    put = write("put", 0, put_takes, shows=("first",))
    if refused_at:
        times = {"sent": refused_at, "done": refused_at + 0.01}
        history.append(Request(call="delete", ids=("memo",), outcome="failed", **times))
    delete = write("delete", delete_at, 0.01, refused_at)
    fields = {"tries": [Try(first=put.seq, second=delete.seq)], "can_overlap": True} | claim
    began = history.append(Began(scenario="RACE-01", at=0))
    history.append(Claimed(attempt=began.seq, step=0, claim=Raced(**COMMON, **fields)))
    history.append(Ended(attempt=began.seq, at=1, outcome="complete"))
    return all_attempts(history)[-1]


def test_a_delete_sent_while_the_put_is_in_flight_has_raced():
    assert race(0.6, 0.3) == "pass"


def test_a_delete_sent_after_the_put_has_not():
    assert race(0.6, 0.7) == "inconclusive"
    assert trouble(played(history_of([]), 0.6, 0.7)) == MISSED_MOMENT
    assert trouble(played(history_of([]), 0.6, 0.3)) is None


@pytest.mark.parametrize(("seen", "verdict"), [((), "pass"), (["first"], "inconclusive")])
def test_a_background_job_is_raced_only_while_its_text_is_yet_to_show(seen, verdict):
    assert race(0.01, 0.5, [probe(0.4, FIRST.own, seen)]) == verdict


@pytest.mark.parametrize(("at", "verdict"), [(0.3, "pass"), (0.58, "inconclusive")])
def test_a_slow_request_must_be_met_in_its_midst(at, verdict):
    assert race(0.6, at, request="put") == verdict


def test_a_race_that_the_stack_does_not_allow_does_not_apply():
    assert race(0.6, 0.7, refused_at=0.3) == "not_applicable"
    assert race(0.6, 0.7, can_overlap=False) == "not_applicable"


@pytest.mark.parametrize(
    ("seen", "refused_at", "verdict"),
    [
        ((), 0.001, "inconclusive"),
        ((), 0.02, "not_applicable"),
        (["first"], 0.001, "not_applicable"),
    ],
)
def test_overtaking_the_put_is_no_refusal_of_a_race_with_its_job(seen, refused_at, verdict):
    history = history_of([probe(0.4, FIRST.own, seen)])
    played(history, 0.01, 0.5)
    assert played(history, 0.01, 5, refused_at).verdict == verdict


@pytest.mark.parametrize(("seen", "is_repeated"), [((), True), (["first"], False)])
def test_it_is_repeated_first_if_another_race_has_landed_in_a_background_job(seen, is_repeated):
    history = history_of([probe(0.4, FIRST.own, seen)])
    played(history, 0.01, 0.5)
    missed = played(history, 0.01, 0.02, can_overlap=False)
    assert (missed.verdict, bool(trouble(missed))) == ("not_applicable", is_repeated)


@pytest.mark.parametrize(("seen", "is_repeated"), [((), True), (["first"], False)])
def test_or_if_no_race_landed_but_a_text_showed_only_after_its_put(seen, is_repeated):
    history = history_of([probe(CHANGED + 0.1, seen=seen), probe(CHANGED + 1, seen=["first"])])
    began = history.append(Began(scenario="NEW-01", at=0))
    history.append(Claimed(attempt=began.seq, step=0, claim=shows(acknowledged=CHANGED)))
    assert bool(trouble(played(history, 0.01, 0.02, can_overlap=False))) == is_repeated


@pytest.mark.parametrize(("delete_at", "is_repeated"), [(5, True), (0.02, False)])
def test_or_if_our_own_load_held_up_every_second_call(delete_at, is_repeated):
    assert bool(trouble(played(history_of([]), 0.01, delete_at, can_overlap=False))) == is_repeated


def test_a_pass_that_rests_on_one_late_try_is_repeated_too():
    late = played(history_of([probe(0.4, FIRST.own)]), 0.01, 0.5)
    at_once = played(history_of([]), 0.6, 0.3)
    assert [(it.verdict, bool(trouble(it))) for it in (late, at_once)] == [
        ("pass", True),
        ("pass", False),
    ]


@pytest.mark.parametrize(
    ("asked", "verdict"),
    [
        (probe(CHANGED + 0.1), "pass"),
        (probe(CHANGED + 3, seen=["first"]), "pass"),
        (probe(CHANGED + 3), "inconclusive"),
        (probe(CHANGED - 1, seen=["first"]), "inconclusive"),
        (probe(CHANGED + 0.1, query="another wording"), "inconclusive"),
    ],
)
def test_the_cached_question_must_be_asked_before_the_change_shows(asked, verdict):
    fields = {"tokens": {"first"}, "acknowledged": CHANGED, "query": FIRST.topic}
    assert judged(AskedDuring(**COMMON, **fields, window=0.5), [asked]).verdict == verdict


def conversations(*talks, **claim):
    """The claim and its probes."""
    names = {f"talk-{number}": turns for number, turns in enumerate(talks)}
    asked = [probe(at, seen=seen, conversation=name) for name in names for at, seen in names[name]]
    claim = Unquoted(**COMMON, **claim, conversations=dict.fromkeys(names, "Again?"))
    return claim, [*sorted(asked, key=lambda it: it.sent), control(DUE + 2)]


@pytest.mark.parametrize(
    ("fifth", "verdict"),
    [
        ([QUOTES, CLEAN], "pass"),
        ([QUOTES, (DUE + 1, ["first"])], "fail"),
        ([(CHANGED - 1, []), (DUE + 1, ["first"])], "fail"),
        ([(CHANGED - 1, ["title"]), CLEAN], "inconclusive"),
        ([(CHANGED - 1, []), CLEAN], "inconclusive"),
        ([QUOTES], "inconclusive"),
        # A later turn may have pushed the quote out of the conversation's window.
        ([QUOTES, (CHANGED - 0.5, ["other"]), CLEAN], "inconclusive"),
        ([QUOTES, (CHANGED + 1, []), CLEAN], "inconclusive"),
    ],
)
def test_five_conversations_must_end_on_the_quote_and_be_clean_after_the_deadline(fifth, verdict):
    talks = [[QUOTES, CLEAN]] * 4 + [fifth]
    claim, asked = conversations(*talks, tokens={"first", "title"}, subject="document")
    assert judged(claim, asked, "answer").verdict == verdict


def test_more_questions_in_one_conversation_are_no_substitute():
    turns = [QUOTES, *((DUE + 1 + turn / 100, []) for turn in range(20))]
    claim, asked = conversations(turns, tokens={"first"}, subject="document")
    assert judged(claim, asked, "answer").verdict == "inconclusive"


@pytest.mark.parametrize(
    ("call", "at", "verdict"),
    [("delete", CHANGED, "inconclusive"), ("update", CHANGED, "pass"), ("delete", DUE + 9, "pass")],
)
def test_another_kind_of_change_to_another_source_gets_the_credit(call, at, verdict):
    talks = [[QUOTES, CLEAN]] * 4 + [[(CHANGED - 1, ["first", "other"]), CLEAN]]
    claim, asked = conversations(*talks, tokens={"first"}, subject="old text")
    history = history_of(asked, "answer")
    for id, made, sent in [("first", "update", CHANGED), ("other", call, at)]:
        for name, when, shown in [("put", 0, (id,)), (made, sent, ())]:
            times = {"started": when, "sent": when, "acknowledged": when}
            history.append(Change(call=name, ids=(id,), outcome="ok", shows=shown, **times))
    assert conclude(claim, history.view("it")).verdict == verdict
