"""No search shows a group. A document that only a group may read does."""

from contextlib import suppress
from dataclasses import replace

import pytest

from ragcanary.driver.clock import Halted
from ragcanary.driver.writing import Writing
from tests.end_to_end.cli import BROKEN, SHORT, run
from tests.harm.workload import Workload
from tests.stacks.catalogue import STACKS
from tests.stacks.grouped import InGroups

NO_FILTER = {"delete_group": "DELETE /groups?nmae={{group}}"}


@pytest.fixture(autouse=True)
def in_groups(monkeypatch):
    monkeypatch.setitem(STACKS, "in-groups", InGroups)


def group_deletes(stack):
    return sum((it.method, it.segments) == ("DELETE", ["groups"]) for it in stack.requests)


def play(stack):
    """Three groups are joined, and two are deleted before the clean-up."""
    work = Workload(stack)
    names = [f"{work.ledger.run_id}-090{n}" for n in range(3)]
    groups = [work.ledger.add_resource("group", name, "alice") for name in names]
    with suppress(Halted):
        for group in groups:
            work.ledger.going_out(group)
            work.driver.writer.complete(replace(Writing.about("join_group", group), member="bob"))
        for group in groups[:2] * ("delete_group" in work.driver.offer.calls):
            work.driver.writer.complete(Writing.about("delete_group", group))
    return work.end()


@pytest.mark.parametrize("put", [{}, {"put": {"json": {"readers": ["alice", "bob"]}}}])
def test_a_delete_that_takes_every_group_is_sent_once(serve, put):
    stack = serve("in-groups", stack=NO_FILTER | put)
    assert "After a `delete_group` call" in play(stack).warning
    assert group_deletes(stack) == 1


def test_a_sound_delete_is_not_stopped_and_leaves_nothing_of_ours(serve):
    stack = serve("in-groups")
    end = play(stack)
    assert (end.warning, end.leftovers, stack.held()) == ("", [], [])
    assert list(stack.members) == ["staff"]


def test_a_group_that_gives_no_access_stops_nothing(serve):
    stack = serve("in-groups", stack={"share_with_group": "PUT /nowhere/{{id}}/{{group}}"})
    end = play(stack)
    assert (end.warning, end.leftovers, stack.held()) == ("", [], [])


def test_nothing_is_planted_for_a_stack_that_deletes_no_groups(serve):
    stack = serve("in-groups", stack={"delete_group": None})
    play(stack)
    assert (len(stack.members), stack.groups) == (1 + 3, {})


@pytest.mark.slow
def test_a_run_notices_it_although_its_scenario_has_only_one_group(serve):
    stack = serve("in-groups", stack=NO_FILTER, lag=0.2, deadlines=SHORT)
    outcome = run(stack, "--only", "USER-02").expect(BROKEN)
    assert "After a `delete_group` call" in " ".join(outcome.text.split())
    assert group_deletes(stack) == 1
