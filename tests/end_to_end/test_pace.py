"""A run fits itself to the stack, and says what it is doing."""

import re

import pytest

from tests.end_to_end.cli import BROKEN, PASS, USAGE, run


def test_a_quick_run_stays_within_its_budget(serve):
    stack = serve("complete")
    outcome = run(stack, "--quick").expect(PASS)
    documents = {request.segments[1] for request in stack.requests if "body" in request.values}
    assert {"DEL-01", "STORE-01"} <= outcome.having("pass")
    assert len(documents) <= 20
    assert stack.state()["answers"] <= 30
    assert outcome.report["partial"]


def test_quick_chooses_its_own_scenarios(serve):
    run(serve("plain"), "--quick", "--only", "DEL-01").expect(USAGE)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["slow-ingestion", "slow-ingestion-in-put"])
def test_a_slow_ingestion_gets_the_first_verdict_first(serve, name):
    outcome = run(serve(name, deadlines={"ingest": "10m"}, limits={"max_duration": "90s"}))
    assert re.search(r"^\[1/\d+\] DEL-01 ", outcome.text, re.MULTILINE), outcome.text
    assert "DEL-01" in outcome.having("pass")
    assert len(outcome.having("pass")) > 1


@pytest.mark.slow
def test_a_long_wait_says_what_is_still_there(serve):
    outcome = run(serve("purges-on-demand", deadlines={"purge": "20s"}), "--only", "STORE-01")
    assert "is still in chunks, due in" in outcome.expect(BROKEN).text
    assert outcome.text.index("STORE-01 is failing") < outcome.text.index("[1/1]")


@pytest.mark.slow
@pytest.mark.parametrize(("accepted", "overlaps"), [({}, True), ({"UPD-01": "known"}, False)])
def test_a_leak_that_no_write_mends_does_not_hold_up_each_phase(serve, accepted, overlaps):
    stack = serve("removes-nothing", known_failures=accepted)
    outcome = run(stack, "--only", "UPD-01,UPD-02,UPD-03").expect(BROKEN)
    steps = {it["id"]: it["steps"] for it in outcome.report["scenarios"]}
    since_cut = steps["UPD-03"][-1]["started"] - steps["UPD-02"][2]["started"]
    assert (since_cut < stack.deadlines()["ingest"]) == overlaps
    assert outcome.having("fail") == {"UPD-01", "UPD-02", "UPD-03"}
