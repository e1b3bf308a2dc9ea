"""The clean-up sends a call that takes too much only once, and reads what comes with an error."""

import pytest

from ragcanary.commands import clean
from ragcanary.driver.prober import Ask
from ragcanary.driver.writing import Writing
from ragcanary.errors import Exit, Inconclusive
from tests.harm.workload import Workload
from tests.stacks.catalogue import STACKS
from tests.stacks.grouped import InGroups
from tests.stacks.inhabited import InFolders
from tests.stacks.untidy import NamesItsTalks, ShortMemory, Talkative, WithAccounts
from tests.stacks.wire import Response, error

KINDS = [
    (InFolders, "folder", "folders"),
    (WithAccounts, "account", "folders"),
    (InGroups, "group", "groups"),
    (Talkative, "conversation", "talks"),
    (NamesItsTalks, "conversation", "talks"),
]


@pytest.fixture
def start(serve, monkeypatch):
    """A run that has made three of a kind, and has deleted none."""

    def start(stack, kind, path, filter="name", **keys):
        monkeypatch.setitem(STACKS, "own", stack)
        delete = {f"delete_{kind}": f"DELETE /{path}?{filter}={{{{{kind}}}}}"}
        stack = serve("own", stack=delete, **keys)
        work = Workload(stack)
        work.put()
        work.driver.guard.wait()
        for number in range(3):
            if kind == "conversation":
                work.driver.prober.probe(Ask("chat", "alice", query="What is new?"))
            else:
                name = f"{work.ledger.run_id}-090{number}"
                work.ledger.going_out(work.ledger.add_resource(kind, name, "alice"))
        return stack, work

    return start


def deletes(stack, path):
    return sum((it.method, it.resource) == ("DELETE", path) for it in stack.requests)


@pytest.mark.parametrize(("stack", "kind", "path"), KINDS)
def test_a_delete_that_takes_all_of_a_kind_is_sent_once(start, stack, kind, path):
    stack, work = start(stack, kind, path, "nmae")
    assert f"After a `delete_{kind}` call" in work.end().warning
    assert deletes(stack, path) == 1


@pytest.mark.parametrize("has_documents", [True, False])
@pytest.mark.parametrize(("stack", "kind", "path"), KINDS)
@pytest.mark.parametrize("filter", ["name", "nmae"])
def test_a_later_clean_is_guarded_too(start, stack, kind, path, filter, has_documents, capsys):
    stack, work = start(stack, kind, path, filter)
    for copy in [] if has_documents else work.ledger.out:
        if copy.kind == "document":
            work.write("delete", copy, is_trial=True)
            work.ledger.update(copy, is_out=False)
    work.abandon()
    if filter == "nmae":
        with pytest.raises(Inconclusive):
            clean.main(work.folder)
        assert f"After a `delete_{kind}` call" in capsys.readouterr().out
        assert deletes(stack, path) == 1
    else:
        assert (clean.main(work.folder), stack.held()) == (Exit.PASS, [])


@pytest.mark.parametrize(("stack", "kind", "path"), [*KINDS, (ShortMemory, *KINDS[-1][1:])])
def test_a_sound_delete_is_not_stopped_and_nothing_of_ours_stays(start, stack, kind, path):
    stack, work = start(stack, kind, path)
    end = work.end()
    assert (end.warning, end.leftovers, stack.held(), stack.astray) == ("", [], [], [])
    assert len(getattr(stack, "talks", [0])) == len(getattr(stack, "members", [0])) == 1


def test_a_delete_that_had_no_neighbour_in_the_run_is_not_trusted_in_the_clean_up(start):
    stack, work = start(*KINDS[0], "nmae")
    work.driver.writer.complete(Writing.about("delete_folder", work.ledger.out[-1]))
    assert "After a `delete_folder` call" in work.end().warning
    assert deletes(stack, "folders") == 2


def test_a_chat_that_goes_down_after_the_delete_is_no_loss(start):
    stack, work = start(*KINDS[-1])
    talk = stack.talk
    stack.talk = lambda *asked: error(500, "down") if deletes(stack, "talks") else talk(*asked)
    assert work.end().warning == ""


def test_the_last_answers_of_a_budget_are_not_spent_on_the_guard(start):
    stack, work = start(*KINDS[-1], limits={"max_answers": 5})
    end = work.end()
    assert (end.warning, end.leftovers, stack.state()["answers"]) == ("", [], 3)


def test_a_canary_that_comes_only_beside_an_error_is_not_called_gone(serve):
    stack = serve("by-filter")
    work = Workload(stack).play()
    copy, read = work.put(), stack.read
    [text] = [it.body for key, it in stack.source.items() if stack.names[key] == copy.id]
    asked = set()

    def fail_once_with_the_text(request):
        if request.query in text.lower() or set(request.query.split()) <= set(text.split()):
            asked.symmetric_difference_update([request.query])
        is_failing = request.query in asked
        return (
            Response({"error": "a shard failed", "partial": text}, 500)
            if is_failing
            else read(request)
        )

    stack.read = fail_once_with_the_text
    assert "still served by search" in work.end().tried[copy.id]
