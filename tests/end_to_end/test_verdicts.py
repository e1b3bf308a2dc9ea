"""Each stack gets the verdict that it deserves."""

import pytest

from tests.end_to_end.cli import BROKEN, INCONCLUSIVE, PASS, SHORT, ragcanary, run
from tests.stacks.catalogue import BLIND, LEAKY, SOUND

slow = pytest.mark.slow


def certified(stack, *options):
    outcome = run(stack, *options, patience=900).expect(PASS)
    assert stack.held() == []
    ragcanary("verify", outcome.folder).expect(PASS)
    return outcome


def test_a_sound_stack_passes(serve):
    outcome = certified(serve("cached"), "--only", "NEW-01,DEL-01,UPD-01,ACL-02,STORE-01")
    assert outcome.having("pass") == {"NEW-01", "DEL-01", "UPD-01", "ACL-02", "STORE-01"}


@slow
@pytest.mark.parametrize("name", SOUND)
def test_an_awkward_stack_passes_the_whole_catalogue(serve, name):
    outcome = certified(serve(name))
    assert {"DEL-01", "DEL-03", "UPD-01", "CACHE-02", "BACK-04"} <= outcome.having("pass")


@slow
def test_a_slow_model_costs_the_searches_no_deadline(serve):
    outcome = certified(serve("slow-model"), "--only", "CACHE-05,UPD-01")
    assert [each["notes"] for each in outcome.report["scenarios"]] == [[], []]  # of no repeat


@pytest.mark.servers
def test_canaries_are_found_by_a_real_embedding_model(serve):
    assert len(certified(serve("minilm")).having("pass")) > 30


@slow
@pytest.mark.parametrize("options", [(), ("--only", "DEL-01")], ids=["all", "alone"])
@pytest.mark.parametrize("name", BLIND)
def test_a_blind_stack_never_passes(serve, name, options):
    stack = serve(name, deadlines=SHORT)
    outcome = run(stack, *options)
    assert outcome.status in (BROKEN, INCONCLUSIVE), outcome.text
    assert outcome.verdicts["DEL-01"] == "inconclusive"
    assert stack.held() == []


def test_a_cache_that_outlives_its_index_proves_nothing(serve):
    run(serve("cache-outlives-index", deadlines=SHORT), "--only", "DEL-01").expect(INCONCLUSIVE)


@slow
@pytest.mark.parametrize("name", LEAKY)
def test_a_subtle_leak_is_caught_among_all_the_scenarios(serve, name):
    stack = serve(name)
    outcome = run(stack).expect(BROKEN)
    assert stack.caught_by in outcome.having("fail")
    assert stack.held() == []
    ragcanary("verify", outcome.folder).expect(PASS)


@slow
@pytest.mark.parametrize("name", [n for n in LEAKY if not hasattr(LEAKY[n], "needs_company")])
def test_a_subtle_leak_is_caught_by_its_scenario_alone(serve, name):
    stack = serve(name)
    run(stack, "--only", stack.caught_by).expect(BROKEN)


def test_a_leak_is_blamed_on_its_surface_alone(serve):
    outcome = run(serve("full-width"), "--only", "DEL-01").expect(BROKEN)
    assert {(f["surface"], f["category"]) for f in outcome.findings("DEL-01")} == {
        ("search", "leak")
    }
    assert "--only DEL-01" in outcome.text


@slow
def test_a_late_delete_is_told_from_a_leak(serve):
    stack = serve("late-delete")
    findings = run(stack, "--only", "DEL-01").expect(BROKEN).findings("DEL-01")
    assert {finding["category"] for finding in findings} == {"late"}
    assert all(finding["cleared"] > stack.deadlines()["block"] for finding in findings)
