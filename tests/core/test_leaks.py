"""The shape of a leak, which names its cause and decides whether it is repeated alone."""

from ragcanary.check.leaks import Leak
from tests.core.histories import DUE, FIRST, gone, history_of, primed, probe


def is_cached(*probes):
    history = history_of([primed(), probe(DUE + 1, seen=["first"]), *probes])
    return Leak(gone(), history.view("it")).is_cached


def test_a_leak_that_only_the_old_question_shows_is_cached():
    assert is_cached(probe(DUE + 2, FIRST.own), probe(DUE + 3, seen=["first"]))


def test_one_that_cleared_just_before_the_new_question_is_not():
    assert not is_cached(probe(DUE + 2, FIRST.own), probe(DUE + 3))


def test_one_that_a_question_first_asked_after_the_change_shows_is_not_blamed_on_a_cache():
    reworded = probe(DUE - 1, seen=["first"]).model_copy(update={"query": "in other words"})
    again = reworded.model_copy(update={"sent": DUE + 1, "done": DUE + 1})
    history = history_of([primed(), probe(DUE - 2, FIRST.own), reworded, again])
    leak = Leak(gone(), history.view("it"))
    assert leak.may_be_cached
    assert not leak.is_cached


def came_back(topic):
    probes = [primed(), probe(DUE - 2, topic), probe(DUE + 1, topic, seen=["first"])]
    return Leak(gone(), history_of(probes).view("it")).came_back


def test_it_came_back_only_if_its_own_topic_had_been_clean():
    assert came_back(FIRST.topic)
    assert not came_back("another document's topic")
