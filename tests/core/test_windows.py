"""A scenario passes only if the history shows that it did what its title says."""

import pytest

from ragcanary.check.attempts import all_attempts
from ragcanary.check.checker import conclude
from ragcanary.check.verdicts import trouble
from ragcanary.history.claims import AskedDuring, Raced, Try, Unquoted
from ragcanary.history.events import Began, Change, Claimed, Ended, Request
from tests.core.histories import CHANGED, COMMON, DUE, FIRST, control, history_of, judged, probe

CLEAN_TURNS = [(DUE + 1 + turn / 10, []) for turn in range(5)]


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


@pytest.mark.parametrize(("seen", "verdict"), [((), "pass"), (["first"], "inconclusive")])
def test_a_background_job_is_raced_only_while_its_text_is_yet_to_show(seen, verdict):
    assert race(0.01, 0.5, [probe(0.4, FIRST.own, seen)]) == verdict


@pytest.mark.parametrize(("at", "verdict"), [(0.3, "pass"), (0.58, "inconclusive")])
def test_a_slow_request_must_be_met_in_its_midst(at, verdict):
    assert race(0.6, at, request="put") == verdict


def test_a_race_that_the_stack_does_not_allow_does_not_apply():
    assert race(0.6, 0.7, refused_at=0.3) == "not_applicable"
    assert race(0.6, 0.7, can_overlap=False) == "not_applicable"


@pytest.mark.parametrize(("seen", "is_repeated"), [((), True), (["first"], False)])
def test_it_is_repeated_first_if_another_race_has_landed_in_a_background_job(seen, is_repeated):
    history = history_of([probe(0.4, FIRST.own, seen)])
    played(history, 0.01, 0.5)
    missed = played(history, 0.01, 5, can_overlap=False)
    assert (missed.verdict, bool(trouble(missed))) == ("not_applicable", is_repeated)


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


@pytest.mark.parametrize(
    ("turns", "verdict"),
    [
        ([(CHANGED - 1, ["first"]), *CLEAN_TURNS], "pass"),
        ([(CHANGED - 1, ["first"]), (DUE + 1, [])], "inconclusive"),  # a model may leave it out
        ([(CHANGED - 1, ["title"]), *CLEAN_TURNS], "inconclusive"),
        ([(CHANGED - 1, ["first"]), (DUE + 1, ["first"])], "fail"),
        ([(CHANGED - 1, ["first"]), (CHANGED + 1, [])], "inconclusive"),
        ([(CHANGED - 1, []), *CLEAN_TURNS], "inconclusive"),
    ],
)
def test_a_conversation_must_have_quoted_it_and_be_clean_after_the_deadline(turns, verdict):
    claim = Unquoted(
        **COMMON, tokens={"first", "title"}, subject="document", conversations={"talk": "Again?"}
    )
    asked = [probe(sent, seen=seen, conversation="talk") for sent, seen in turns]
    assert judged(claim, [*asked, control(DUE + 2)], "answer").verdict == verdict


@pytest.mark.parametrize(
    ("call", "at", "verdict"),
    [("delete", CHANGED, "inconclusive"), ("update", CHANGED, "pass"), ("delete", DUE + 9, "pass")],
)
def test_another_kind_of_change_to_another_source_gets_the_credit(call, at, verdict):
    claim = Unquoted(**COMMON, tokens={"first"}, subject="old text", conversations={"talk": "And?"})
    turns = [(CHANGED - 1, ["first", "other"]), *CLEAN_TURNS]
    asked = [probe(sent, seen=seen, conversation="talk") for sent, seen in turns]
    history = history_of([*asked, control(DUE + 2)], "answer")
    for id, made, sent in [("first", "update", CHANGED), ("other", call, at)]:
        for name, when, shows in [("put", 0, (id,)), (made, sent, ())]:
            times = {"started": when, "sent": when, "acknowledged": when}
            history.append(Change(call=name, ids=(id,), outcome="ok", shows=shows, **times))
    assert conclude(claim, history.view("it")).verdict == verdict
