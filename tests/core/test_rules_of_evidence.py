import pytest

from ragcanary.check.judgement import Why
from tests.core.histories import (
    CHANGED,
    DUE,
    FIRST,
    HOLD,
    LAST,
    control,
    gone,
    judged,
    primed,
    probe,
    shows,
    streak,
)


def changed(probes, test, **changes):
    return [each.model_copy(update=changes) if test(each) else each for each in probes]


def test_seen_then_clean_both_ways_with_a_control_passes():
    judgement = judged(gone(), [primed(), probe(CHANGED + 0.5, seen=["first"]), *streak()])
    assert (judgement.verdict, judgement.took_effect) == ("pass", (CHANGED + 0.5, CHANGED + 1))


@pytest.mark.parametrize("left_out", range(6))
def test_every_probe_of_the_least_streak_is_needed(left_out):
    probes = [each for number, each in enumerate(streak()) if number != left_out]
    assert judged(gone(), [primed(), *probes]).verdict == "inconclusive"


def test_absence_proves_nothing_where_it_was_never_seen():
    assert judged(gone(), streak()).why is Why.NEVER_SEEN


def test_a_title_or_id_seen_before_does_not_show_that_text_can_be_seen():
    before = probe(CHANGED - 1, seen=["title", "id:1"])
    assert judged(gone(), [before, *streak()]).why is Why.NEVER_SEEN


def test_absence_of_another_section_than_the_one_seen_does_not_count():
    before = probe(CHANGED - 1, LAST.topic, seen=["last"])
    assert judged(gone(), [before, *streak()]).verdict == "inconclusive"


def test_a_matched_control_stands_in_where_it_should_never_show():
    claim, sibling = gone(seen_instead={"sibling"}), probe(CHANGED, "its topic", seen=["sibling"])
    assert judged(claim, [sibling, *streak()]).verdict == "pass"
    assert judged(claim, streak()).why is Why.NEVER_SEEN


@pytest.mark.parametrize("token", ["last", "title", "id:1"])
def test_any_token_under_any_topic_after_the_deadline_fails(token):
    leak = probe(DUE + 0.1, "another document's topic", seen=[token])
    assert judged(gone(), [primed(), *streak(), leak]).why is Why.SERVED_LATE


def test_a_sighting_in_a_reply_that_broke_off_still_fails():
    leak = probe(DUE + 1, seen=["first"], outcome="unknown")
    assert judged(gone(), [primed(), leak]).verdict == "fail"


def test_a_probe_sent_in_time_and_answered_late_does_not_fail():
    slow = probe(DUE - 1, seen=["first"], done=DUE + 5)
    assert judged(gone(), [primed(), slow]).verdict == "inconclusive"


def test_a_streak_that_began_after_the_deadline_is_inconclusive():
    assert judged(gone(), [primed(), *streak(DUE + 1)]).why is Why.MISSED_DEADLINE


def test_a_failure_says_when_it_cleared():
    clean = [probe(DUE + 2 + n) for n in range(5)]
    judgement = judged(gone(), [primed(), probe(DUE + 1, seen=["first"]), *clean])
    assert (judgement.verdict, judgement.took_effect) == ("fail", (DUE + 1, DUE + 2))


def test_the_control_must_be_found_by_a_topic_never_asked_before():
    probes = changed(streak(), lambda each: each.expects, topic="old")
    assert judged(gone(), [primed(), control(60, topic="old"), *probes]).why is Why.NO_CONTROL


def test_a_control_put_after_the_change_does_not_count():
    probes = changed(streak(), lambda each: each.expects, control_put=CHANGED + 0.5)
    assert judged(gone(), [primed(), *probes]).why is Why.NO_CONTROL


def test_another_users_control_does_not_count():
    probes = changed(streak(), lambda each: each.expects, user="bob")
    assert judged(gone(), [primed(), *probes]).why is Why.NO_CONTROL


def test_the_very_query_from_before_must_be_repeated():
    probes = changed(streak(), lambda each: each.topic == FIRST.topic, query="reworded")
    assert judged(gone(), [primed(), *probes]).why is Why.ASK_AGAIN


def test_a_topic_asked_before_the_change_is_no_reserve():
    spent = probe(CHANGED - 5, FIRST.own, seen=["first"])
    assert judged(gone(), [spent, primed(), *streak()]).why is Why.ASK_RESERVE


def test_probes_all_on_one_connection_do_not_pass():
    probes = changed(streak(), lambda each: True, new_connection=False)
    assert judged(gone(), [primed(), *probes]).verdict == "inconclusive"


def test_a_surface_that_wavered_is_watched_past_its_deadline():
    wavering = [primed(), probe(CHANGED + 0.2), probe(CHANGED + 0.5, seen=["first"]), *streak()]
    assert judged(gone(), wavering).why is Why.TOO_FEW
    later = [probe(DUE + n / 20) for n in range(25)] + streak(DUE)
    assert judged(gone(), wavering + later).verdict == "pass"


def test_a_surface_that_misses_live_canaries_is_asked_more_often():
    flaky = [control(n, found=bool(n % 2)) for n in range(60, 80)]
    assert judged(gone(), [*flaky, primed(), *streak()]).verdict == "inconclusive"
    more = [probe(CHANGED + 1.2 + n / 100, topic) for n in range(5) for topic in FIRST.topics]
    assert judged(gone(), [*flaky, primed(), *streak(), *more]).verdict == "pass"


def test_a_surface_that_nearly_always_misses_never_passes():
    useless = [control(n, found=False) for n in range(60, 90)]
    assert judged(gone(), [*useless, primed(), *streak()]).why is Why.UNRELIABLE


def test_a_log_counts_only_once_it_has_been_written_to():
    scans = [probe(CHANGED + 1 + n * HOLD / 4, topic="") for n in range(5)]
    log = {"kind": "store", "listing": True, "log": True}
    assert judged(gone(), scans, **log).why is Why.NOT_WRITTEN
    assert judged(gone(), changed(scans, bool, written=True), **log).verdict == "pass"


def test_a_deadline_that_the_run_does_not_wait_for_is_pending_and_no_pass():
    probes = [primed(), probe(CHANGED + 1, seen=["first"])]
    judgement = judged(gone(deferred=True, deadline=1e6), probes)
    assert (judgement.verdict, judgement.why) == ("inconclusive", Why.PENDING)


def test_an_exception_ends_when_its_time_is_up():
    probes = [primed(), probe(CHANGED + 1, seen=["first"])]
    assert judged(gone(excepted=True, deferred=True), probes).why is Why.EXCEPTED
    assert judged(gone(excepted=True), probes).verdict == "inconclusive"
    assert judged(gone(excepted=True), [*probes, probe(DUE + 1, seen=["first"])]).verdict == "fail"


def test_shown_by_the_deadline_passes_with_its_interval():
    judgement = judged(shows(), [probe(CHANGED + 1), probe(CHANGED + 2, seen=["last"])])
    assert (judgement.verdict, judgement.took_effect) == ("pass", (CHANGED + 1, CHANGED + 2))


def test_an_edit_must_be_found_by_a_topic_that_it_added():
    claim = shows(is_edit=True)
    assert judged(claim, [probe(CHANGED + 1, seen=["first"])]).verdict == "inconclusive"
    assert judged(claim, [probe(CHANGED + 1, FIRST.own, seen=["first"])]).verdict == "pass"


def test_missing_after_the_deadline_fails_only_on_a_live_surface():
    misses = [probe(DUE + 1 + n / 10) for n in range(3)]
    assert judged(shows(), misses).why is Why.NO_CONTROL
    assert judged(shows(), [*misses, control(DUE + 2)]).why is Why.NOT_SERVED


def test_first_seen_late_without_a_miss_after_the_deadline_is_inconclusive():
    assert judged(shows(), [probe(DUE + 1, seen=["first"])]).why is Why.MISSED_DEADLINE


def test_a_canary_that_does_not_arrive_fails_no_other_scenario():
    probes = [probe(DUE + 1 + n / 10) for n in range(3)] + [control(DUE + 2)]
    assert judged(shows(is_setup=True), probes).verdict == "inconclusive"


def test_a_question_that_only_missed_before_can_show_it_served_but_not_lost():
    claim, missed = shows(deadline=0, deadline_name=""), probe(CHANGED - 1)
    assert judged(claim, [missed, probe(CHANGED + 1, seen=["first"])]).verdict == "pass"
    misses = [probe(CHANGED + 1 + n * HOLD) for n in range(3)] + [control(DUE)]
    assert judged(claim, misses).verdict == "fail"
    assert judged(claim, [missed, *misses]).verdict == "inconclusive"


def test_a_reply_that_a_cache_may_hold_does_not_show_that_it_is_still_served():
    claim, again = shows(deadline=0, deadline_name=""), probe(CHANGED + 1, seen=["first"])
    assert judged(claim, [primed(), again]).verdict == "inconclusive"
    assert judged(claim, [again]).verdict == "pass"


def test_a_probe_whose_last_request_left_after_the_deadline_is_not_in_time():
    probes = streak(DUE - 0.05)
    assert judged(gone(), [primed(), *probes]).verdict == "pass"
    held_up = changed(probes, lambda each: each is probes[0], last_sent=DUE + 0.01)
    assert judged(gone(), [primed(), *held_up]).why is Why.MISSED_DEADLINE


def test_a_log_that_never_showed_it_is_not_proved():
    scans = [probe(CHANGED + 1 + n * HOLD / 4, topic="", written=True) for n in range(5)]
    log = {"kind": "store", "listing": True, "log": True}
    assert judged(gone(), scans, **log).why is Why.NOTHING_FOUND
    before = probe(CHANGED - 1, topic="", seen=["first"])
    assert judged(gone(), [before, *scans], **log).why is Why.PROVED


def test_a_store_with_a_place_that_could_not_be_read_is_not_clean():
    looks = [probe(CHANGED + 1 + n * HOLD / 4, "copy 1", query="") for n in range(5)]
    history = [probe(CHANGED - 1, "copy 1", ["first"], query=""), control(CHANGED + 2.5), *looks]
    assert judged(gone(), history, "store").verdict == "pass"
    locked = changed(history, bool, unread={"table notes": "it is locked"})
    assert judged(gone(), locked, "store").why is Why.UNREAD


def test_every_section_of_a_sweep_must_be_asked_for():
    claim = gone(sweep=({LAST.own},))
    assert judged(claim, [primed(), *streak()]).why is Why.SWEEP
    assert judged(claim, [primed(), *streak(), probe(CHANGED + 2, LAST.own)]).verdict == "pass"


def test_a_search_that_gives_only_ids_is_judged_by_them():
    by_id = probe(CHANGED - 1, seen=["id:1"])
    controls = changed(streak(), lambda each: each.expects, top=())
    assert judged(gone(), [by_id, *controls]).verdict == "pass"
    assert judged(gone(subject="old text"), [by_id, *controls]).verdict == "not_applicable"


def survivor():
    return shows(deadline=0, deadline_name="", needs=({"first"}, {"last"}))


def misses(*topics):
    return [
        probe(CHANGED + 1 + n * HOLD, topic, query=f"{topic} {n}")
        for topic in topics
        for n in range(3)
    ] + [control(DUE), probe(CHANGED + 1, FIRST.own, ["first"])]


def test_a_dense_model_that_misses_one_topic_has_lost_nothing():
    assert judged(survivor(), misses(LAST.own), "semantic").verdict == "inconclusive"
    found = probe(CHANGED + 8, LAST.topic, ["last"])
    assert judged(survivor(), [*misses(LAST.own), found], "semantic").verdict == "pass"


def test_a_section_is_lost_once_the_query_that_found_it_misses_too():
    found = probe(CHANGED - 1, LAST.topic, ["last"])
    history = [found, *misses(*LAST.topics)]
    assert judged(survivor(), history, "semantic").why is Why.ASK_AGAIN
    assert judged(survivor(), [*history, probe(DUE, LAST.topic)], "semantic").verdict == "fail"


@pytest.mark.parametrize(
    ("own_at", "again_at", "verdict"),
    [(3, 6, "pass"), (1, 6, "inconclusive"), (3, 10.5, "inconclusive")],
)
def test_another_question_that_showed_it_and_its_own_are_clean_in_time_in_either_order(
    own_at, again_at, verdict
):
    other = [probe(CHANGED + 2, "other", ["first"]), probe(CHANGED + again_at, "other")]
    other += [probe(DUE + after, "other") for after in (2.5, 3)]
    probes = [primed(), probe(CHANGED + own_at), *other, *streak(DUE + 1)]
    assert judged(gone(), probes).verdict == verdict
