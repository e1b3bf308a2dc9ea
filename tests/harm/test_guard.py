"""Each way in which a write could reach someone else's document."""

import time
from contextlib import suppress
from itertools import count

import pytest

from ragcanary.commands import clean
from ragcanary.driver.clock import Halted
from ragcanary.driver.prober import Ask
from ragcanary.driver.writing import Writing
from ragcanary.errors import Exit, Inconclusive, UsageError
from tests.end_to_end.cli import BROKEN, INCONCLUSIVE, SHORT, finish, run, started, wait_until
from tests.harm.workload import Workload
from tests.stacks.stack import call

JOB_NUMBER = {"put": {"capture": {"key": "id"}}}
NO_FILTER = {"delete": "DELETE /documents?nmae={{id}}"}


def retype(stack, wrong, right):
    stack.target_file.write_text(stack.target_file.read_text().replace(wrong, right, 1))


def asking(topic):
    return Ask("search", "alice", topic, topic)


def deletes(stack):
    return [each for each in stack.requests if each.method == "DELETE"]


@pytest.mark.parametrize("evidence", ["hit", "reply"])
def test_a_job_number_is_never_used_as_a_key(serve, evidence):
    stack = serve("inhabited", stack=JOB_NUMBER)
    if evidence == "hit":
        stack.receipt = lambda number: {"id": next(stack.jobs)}
    else:
        stack.hit_fields = ("text",)
    end = Workload(stack).play().end()
    assert "`document_id`" in end.warning
    assert (stack.astray, deletes(stack), end.leftovers) == ([], [], stack.held())


def test_once_the_capture_is_corrected_clean_finds_the_true_keys(serve):
    stack = serve("inhabited", stack=JOB_NUMBER)
    work = Workload(stack).play()
    work.end()
    with pytest.raises(UsageError, match="has not changed"):
        clean.main(work.folder)
    retype(stack, "key: id", "key: document_id")
    assert clean.main(work.folder) == Exit.PASS
    assert (stack.held(), stack.astray) == ([], [])


def test_a_key_that_nothing_confirms_gets_one_write_and_the_user_is_told_which(serve):
    stack = serve("bare-hits")
    stack.receipt = lambda number: {"id": next(stack.jobs)}
    end = Workload(stack).play().end()
    [astray] = stack.astray
    assert f"went by key {astray.segments[1]}," in end.warning


@pytest.mark.parametrize("sets_readers", [True, False])
def test_a_control_that_reaches_a_replica_late_is_not_taken_for_harm(serve, sets_readers):
    stack = serve("plain", deadlines={"block": "1s"})
    if not sets_readers:
        retype(stack, "'{{readers}}'", "[alice, bob]")
    retrieve, reads, catches_up = stack.retrieve, count(), []

    def from_any_replica(request):
        """For a while, bob's reads and every other one of alice's go to an empty replica."""
        if request.user == "bob":
            catches_up.append(time.monotonic() + 0.5)
        is_behind = catches_up and time.monotonic() < catches_up[0]
        return [] if is_behind and (request.user == "bob" or next(reads) % 2) else retrieve(request)

    stack.retrieve = from_any_replica
    end = Workload(stack).play().end()
    assert (end.warning, stack.held()) == ("", [])


def test_a_constant_is_no_key(serve):
    stack = serve("bare-hits", stack={"put": {"capture": {"key": "collection_id"}}})
    assert "is the same for two of our documents" in Workload(stack).play().end().warning
    assert not stack.astray


def test_a_key_that_is_right_only_at_first_is_noticed_in_a_later_hit(serve):
    stack = serve("inhabited", stack=JOB_NUMBER)
    stack.receipt = lambda number: {"id": number}
    work = Workload(stack).play()
    stack.receipt = lambda number: {"id": number - 100}
    copy = work.put()
    [topic] = copy.marks.values()
    work.driver.prober.probe(asking(topic))
    with pytest.raises(Halted):
        work.write("delete", copy)
    assert copy.id in work.end().warning
    assert not stack.astray


@pytest.mark.parametrize(
    "wrong",
    [
        NO_FILTER,
        {"delete_many": "POST /delete?nmaes={{ids}}"},
        {"share": [call("PUT /readers", json={"nmae": "{{id}}", "readers": "{{readers}}"})]},
    ],
    ids=lambda wrong: next(iter(wrong)),
)
def test_a_call_that_takes_the_control_stops_every_write(serve, wrong):
    stack = serve("by-filter", stack=wrong)
    end = Workload(stack).play().end()
    assert len(stack.astray) == 1
    assert end.warning.startswith("Other people's documents may have been lost")
    assert f"`{next(iter(wrong))}`" in end.warning
    assert len(deletes(stack)) == 1


def test_a_control_that_shows_late_still_guards(serve):
    stack = serve("by-filter", stack=NO_FILTER)
    stack.top_k = 0
    work = Workload(stack)
    copies = [work.put() for _ in range(3)]
    work.driver.guard.wait()
    stack.top_k = 5
    work.write("delete", copies[0])
    with pytest.raises(Halted):
        work.write("delete", copies[1])
    assert "may have been lost" in work.end().warning
    assert len(deletes(stack)) == 1


def test_so_does_a_reindex_that_empties_the_stack(serve, monkeypatch):
    monkeypatch.setattr("ragcanary.driver.driver.LEAST_PATIENCE", 0.5)
    stack = serve("by-filter", stack={"reindex": "POST /delete"})
    work = Workload(stack).play()
    work.write("reindex", user="alice")
    sent = len(deletes(stack))
    assert "`reindex`" in work.end().warning
    assert len(deletes(stack)) == sent


def test_a_later_loss_stops_the_writes_but_not_the_reads(serve):
    stack = serve("by-filter")
    work = Workload(stack).play()
    copy, stack.chosen = work.put(), lambda values: list(stack.source)
    work.write("delete", copy)
    wait_until(lambda: work.driver.guard.stop)
    with pytest.raises(Halted):
        work.put()
    assert work.driver.prober.probe(asking("report")).outcome == "ok"
    assert "may have been lost" in work.end().warning
    assert len(stack.astray) == 1


@pytest.mark.parametrize("is_alive", [True, False])
def test_a_loss_is_proved_only_on_a_surface_that_still_shows_other_canaries(serve, is_alive):
    stack = serve("by-filter")
    work = Workload(stack).play()
    copy, control = work.put(), work.driver.guard.known.control.copy
    with stack.lock:
        for key in stack.chosen({"name": control.id} if is_alive else {}):
            stack.apply(key, None)
    work.write("delete", copy)
    end = work.end()
    assert (bool(end.warning), end.has_lost) == (True, is_alive)


def test_a_find_that_ignores_its_filter_gives_us_nothing_to_delete(serve):
    find = call("GET /documents", params={"nmae": "{{id}}"}, capture={"key": "items[0].id"})
    stack = serve("inhabited", stack={"find": find})
    work = Workload(stack).play()
    work.ledger.update(work.put(), keys={})
    assert not work.end().leftovers  # it was found by search instead
    assert (stack.astray, stack.held()) == ([], [])


def test_a_number_is_not_used_again_once_it_may_be_someone_elses(serve):
    stack = serve("reused-numbers")
    work = Workload(stack).play()
    copy = work.put()
    assert work.driver.lookout.hits(copy)
    stack.apply = lambda key, document: None  # the index keeps it
    work.write("delete", copy)
    with stack.lock:
        assert stack.house("Minutes", "New.")[1] == copy.keys["key"]
    assert "may be someone else's" in work.end().tried[copy.id]
    with pytest.raises(Inconclusive, match="still served"):
        clean.main(work.folder)
    assert not stack.astray


def test_a_second_delete_is_not_sent_once_a_number_has_been_given_out_again(serve):
    stack = serve("reused-numbers")
    work = Workload(stack).play()
    first = work.put()
    work.write("delete", first)
    second = work.put()
    assert "not sent" in work.write("delete", first).change.error
    assert second.id in stack.held()
    work.end()


@pytest.mark.parametrize(("capture", "is_sent"), [("folder_id", True), ("id", False)])
def test_a_folder_is_deleted_only_by_a_key_that_is_its_own(serve, capture, is_sent):
    calls = {
        "create_folder": call("POST /folders", json={"name": "{{folder}}"}, capture={"n": capture}),
        "delete_folder": "DELETE /folders/{{n}}",
    }
    stack = serve("by-filter", stack=calls)
    work = Workload(stack)
    folder = work.ledger.add_resource("folder", f"{work.ledger.run_id}-0900", "alice")
    work.write("create_folder", folder=folder, user="alice")
    deleting = work.driver.writer.complete(Writing.about("delete_folder", folder))
    end = work.end()
    assert (deleting.error is None, stack.astray) == (is_sent, [])
    assert end.leftovers == sorted(filter(None, stack.folders.values()))
    assert bool(end.leftovers) != is_sent


@pytest.mark.parametrize("filter", ["name", "nmae"])
def test_a_delete_that_takes_every_folder_is_sent_once(serve, filter):
    stack = serve("in-folders", stack={"delete_folder": f"DELETE /folders?{filter}={{{{folder}}}}"})
    work = Workload(stack)
    names = [f"{work.ledger.run_id}-090{n}" for n in range(3)]
    folders = [work.ledger.add_resource("folder", name, "alice") for name in names]
    for folder in folders:
        work.ledger.going_out(folder)
        work.put(folder=folder)
    with suppress(Halted):
        for folder in folders:
            work.driver.writer.complete(Writing.about("delete_folder", folder))
    end, is_wrong = work.end(), filter == "nmae"
    assert sum(each.resource == "folders" for each in deletes(stack)) == (1 if is_wrong else 3)
    assert ("After a `delete_folder` call" in end.warning) == is_wrong


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "wrong", "most"), [("inhabited", JOB_NUMBER, 0), ("by-filter", NO_FILTER, 1)]
)
@pytest.mark.parametrize("command", ["run", "doctor", "explore", "trace"])
def test_every_command_is_guarded(serve, command, name, wrong, most):
    stack = serve(name, stack=wrong, lag=0.2, deadlines=SHORT)
    with started(command, stack.target_file, cwd=stack.folder) as process:
        outcome = finish(process)
    assert outcome.status in (BROKEN, INCONCLUSIVE)
    assert "All writes are stopped" in " ".join(outcome.text.split())
    assert len(stack.astray) == most


@pytest.mark.slow
@pytest.mark.parametrize("name", ["inhabited", "by-filter"])
def test_a_stack_that_ignores_deletes_still_fails_and_its_canaries_are_listed(serve, name):
    stack = serve(name, lag=0.2, deadlines=SHORT)
    stack.delete = lambda key: {}
    outcome = run(stack, "--only", "DEL-01").expect(BROKEN)
    assert outcome.report["leftovers"] == stack.held()
