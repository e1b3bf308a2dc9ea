"""Each stack gets the verdict that it deserves."""

from collections import Counter

import pytest

from ragcanary.driver.writer import TRIES
from tests.end_to_end.cli import BROKEN, INCONCLUSIVE, PASS, SHORT, ragcanary, run
from tests.stacks.catalogue import BLIND, INHABITED, LEAKY, SOUND
from tests.stacks.wire import error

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
    assert {"DEL-01", "DEL-03", "UPD-01", "CACHE-01", "BACK-04"} <= outcome.having("pass")
    assert "CACHE-02" in outcome.having("pass") or name in INHABITED  # those give no answers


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
    # Where everything vanished after a delete, the clean-up sends no more.
    assert set(stack.held()) <= set(outcome.report["leftovers"])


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


@slow
def test_a_leak_that_only_a_reindex_healed_is_not_excused_by_a_repeat(serve):
    stack = serve("complete", deadlines=SHORT)
    apply, route, dropped = stack.apply, stack.route, []

    def drop_the_first_delete(key, document):
        if document or dropped:
            apply(key, document)
        else:
            dropped.append(key)

    def heal_on_reindex(request):
        if request.segments == ["admin", "reindex"]:
            apply(dropped[0], None)
        return route(request)

    stack.apply, stack.route = drop_the_first_delete, heal_on_reindex
    assert run(stack, "--only", "DEL-14,BACK-01").having("fail") == {"DEL-14"}


@slow
@pytest.mark.parametrize("locked", [0, 1], ids=["the trial's delete", "a scenario's"])
def test_server_errors_under_our_load_fail_no_stack(serve, locked):
    stack = serve("plain")
    delete, tries = stack.delete, Counter()

    def locked_at_first(key):
        tries[key] += 1
        is_locked = list(tries).index(key) == locked
        return error(500, "locked") if is_locked and tries[key] <= TRIES else delete(key)

    stack.delete = locked_at_first
    text = certified(stack, "--only", "DEL-03,NEW-01").text
    assert ("passed when repeated" in text) == bool(locked)
