import math
import random

import pytest

from ragcanary.history.events import Change
from ragcanary.probe.backlog import Backlog
from tests.core.histories import gone, history_of


def backlog_after(saw_old_state=True, **lags_by_deadline):
    """For each deadline, one burst of changes that took those times."""
    history = history_of([])
    history.view("it").facts.deadlines["block"] = 10
    backlog = Backlog(history)
    for burst, (deadline, lags) in enumerate(lags_by_deadline.items()):
        for number, lag in enumerate(lags):
            sent = 1000 * (burst + 1) + number / 1000
            times = dict.fromkeys(("started", "sent", "acknowledged"), sent)
            history.append(Change(call="put", ids=(f"doc {number}",), outcome="ok", **times))
            last_old = sent + lag if saw_old_state else sent
            backlog.note(gone(since=sent, deadline_name=deadline), last_old, sent + lag)
    return backlog


def room(backlog):
    return backlog.room("block", "it")


IN_A_QUEUE = [1 + number / 2 for number in range(40)]


def test_a_single_worker_has_room_for_half_a_deadline_of_work():
    assert room(backlog_after(ingest=IN_A_QUEUE)) == pytest.approx(10, rel=0.1)


def test_deletes_that_skip_the_queue_of_puts_are_not_held_back():
    assert room(backlog_after(ingest=IN_A_QUEUE, block=[0.1] * 20)) == math.inf


def test_changes_that_are_slow_side_by_side_are_no_queue():
    chance = random.Random(1)
    assert room(backlog_after(ingest=[20 + chance.random() for _ in range(40)])) > 100


def test_our_own_late_looks_are_no_queue():
    assert room(backlog_after(saw_old_state=False, ingest=IN_A_QUEUE)) == math.inf


def test_a_few_late_changes_among_quick_ones_are_no_queue():
    assert room(backlog_after(block=[1 if number % 9 else 60 for number in range(40)])) == math.inf
