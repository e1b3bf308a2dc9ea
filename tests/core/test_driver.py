import threading
import time
from itertools import pairwise

import pytest

from ragcanary.adapters.errors import (
    Absent,
    Busy,
    CallError,
    Denied,
    GatewayTimeout,
    NotYet,
    Refused,
    TimedOut,
    Unavailable,
)
from ragcanary.adapters.port import Offer, User
from ragcanary.canaries.matcher import Matcher
from ragcanary.driver.cleanup import clean_up
from ragcanary.driver.clock import Halt, Halted, now
from ragcanary.driver.driver import Driver
from ragcanary.driver.ledger import Ledger
from ragcanary.driver.pace import Pace, Urgency
from ragcanary.driver.threads import start, together
from ragcanary.driver.writing import Writing
from ragcanary.errors import UsageError
from ragcanary.history.events import Request
from ragcanary.history.index import History
from ragcanary.target.model import Plan, Target

RUN = "rc0123abcd"


@pytest.fixture
def drive(tmp_path):
    def make(limits=None, picks_ids=False, **calls):
        offer = Offer(calls=calls, users=[User("")], picks_ids=picks_ids)
        target = Target(tmp_path, Plan(name="t", limits=limits or {}), offer, None, str, "")
        ledger = Ledger.create(tmp_path / "ledger.jsonl", RUN)
        driver = Driver(target, History(), ledger, Matcher(RUN, "k7qzx"), patience=2)
        driver.guard.skip_planting()  # tests/harm has the guard's tests
        driver.guard._fault_of_find = ""
        return driver

    return make


def replying(*replies, effect="repeatable"):
    """A call whose tries end in these ways, the last one from then on."""
    left = list(replies)

    def request():
        reply = left.pop(0) if len(left) > 1 else left[0]
        if reply:
            raise reply

    return lambda write, line: line.send(request, effect=effect)


def write(driver, call="put", number=1):
    copy = driver.writer.ledger.add(f"{RUN}-000{number}", "", "", {})
    writing = Writing(call, [copy])
    driver.writer.begin(writing)
    driver.writer.finish(writing)
    return writing


def test_each_try_is_recorded_and_the_clock_starts_with_the_accepted_one(drive):
    driver = drive(put=replying(Busy("429", retry_after=0.2), CallError("500"), None))
    change, tries = write(driver).change, driver.history.all(Request)
    assert [each.outcome for each in tries] == ["failed", "unknown", "ok"]
    assert tries[1].sent - tries[0].done >= 0.2
    assert (change.outcome, change.sent) == ("ok", tries[2].sent)


def test_waiting_for_a_status_neither_moves_the_clock_nor_holds_up_the_caller(drive):
    job_done = threading.Event()

    def status():
        if not job_done.is_set():
            raise NotYet("running")

    def delete(write, line):
        line.send(lambda: None, effect="repeatable")
        line.send(status)

    driver = drive(delete=delete)
    writing = Writing("delete", [driver.writer.ledger.add(f"{RUN}-0001", "", "", {})])
    change = driver.writer.begin(writing)
    assert not writing.finished.is_set()
    job_done.set()
    driver.writer.finish(writing)
    assert change.sent == driver.history.all(Request)[0].sent


def test_a_put_that_could_make_a_second_copy_is_not_repeated_and_stays_in_the_ledger(drive):
    driver = drive(picks_ids=True, put=replying(CallError("timed out"), None, effect="once"))
    assert write(driver).change.outcome == "unknown"
    assert len(driver.history.all(Request)) == len(driver.writer.ledger.out) == 1


def test_it_is_repeated_once_find_shows_that_it_was_lost(drive):
    put = replying(Busy("504", maybe_applied=True), None, effect="once")
    driver = drive(picks_ids=True, put=put, find=replying(Absent("404"), effect="read"))
    assert write(driver).change.outcome == "ok"
    assert [each.call for each in driver.history.all(Request)] == ["put", "find", "put"]


def test_a_put_that_find_shows_only_after_a_while_is_not_sent_twice(drive):
    def find(write, line):
        listing(write, line)
        line.remember(key="chosen")

    listing = replying(Absent("404"), None, effect="read")
    driver = drive(picks_ids=True, put=replying(Unavailable("503"), None, effect="once"), find=find)
    copy = driver.writer.ledger.add(f"{RUN}-0001", "", "", {})
    assert driver.writer.begin(Writing("put", [copy], listed_within=5)).outcome == "ok"
    assert [each.call for each in driver.history.all(Request)] == ["put", "find", "find"]


def test_the_ledger_is_on_disk_before_the_put_and_forgets_a_refused_one(drive, tmp_path):
    def request():
        assert len(Ledger.read(tmp_path / "ledger.jsonl").out) == 1
        raise Refused("400")

    driver = drive(put=lambda write, line: line.send(request, effect="repeatable"))
    assert write(driver).change.error == "400"
    assert not Ledger.read(tmp_path / "ledger.jsonl").out


def test_a_404_on_delete_is_a_normal_reply(drive):
    assert write(drive(delete=replying(Absent("404"))), "delete").change.outcome == "ok"


def test_refused_credentials_halt_the_run(drive):
    driver = drive(put=replying(Denied("401")))
    write(driver)
    with pytest.raises(Halted, match="refused the credentials"):
        write(driver, number=2)


def test_an_adapter_that_blocks_is_abandoned(drive):
    def put(write, line):
        line.send(threading.Event().wait, effect="once")

    change = write(drive({"call_timeout": 0.1}, put=put)).change
    assert (change.outcome, "call_timeout" in change.error) == ("unknown", True)


def test_clean_up_goes_on_past_errors_and_lists_what_is_left(drive):
    def delete(write, line):
        replying(Refused("423") if write.document.id.endswith("2") else None)(write, line)

    driver = drive(put=replying(None), delete=delete)
    driver.guard.known.passed.add("delete")
    for number in (1, 2, 3):
        write(driver, number=number)
    assert clean_up(driver).tried == {f"{RUN}-0002": "The delete failed (423)."}


def test_a_ledger_survives_a_line_cut_short(tmp_path):
    path = tmp_path / "ledger.jsonl"
    ledger = Ledger.create(path, RUN)
    ledger.going_out(ledger.add(f"{RUN}-0001", "", "", {}))
    path.write_bytes(path.read_bytes() + b'\n{"name":"copy 9","id":"rc01')
    ledger.going_out(ledger.add(f"{RUN}-0002", "", "", {}))
    assert [copy.id for copy in Ledger.read(path).out] == [f"{RUN}-0001", f"{RUN}-0002"]


def test_a_ledger_that_lists_someone_elses_document_is_refused(tmp_path):
    ledger = Ledger.create(tmp_path / "ledger.jsonl", RUN)
    ledger.going_out(ledger.add("handbook", "", "", {}))
    with pytest.raises(UsageError, match="did not create"):
        Ledger.read(tmp_path / "ledger.jsonl")


def test_the_rate_limit_holds_across_threads():
    pace, began, sent = Pace(50, 8, Halt()), now(), []

    def send(_):
        with pace.slot(Urgency.ROUTINE):
            sent.append(now())

    together(send, range(10))
    assert max(sent) - began >= 9 / 50


def test_a_probe_that_a_deadline_depends_on_goes_first():
    pace, order = Pace(None, 1, Halt()), []

    def send(urgency):
        with pace.slot(urgency):
            order.append(urgency)

    with pace.slot(Urgency.ROUTINE):
        threads = []
        for urgency in (Urgency.ROUTINE,) * 3 + (Urgency.DEADLINE,):
            threads.append(start(lambda urgency=urgency: send(urgency)))
            time.sleep(0.05)
    for thread in threads:
        thread.result()
    assert (Urgency.DEADLINE, Urgency.ROUTINE) in pairwise(order)


def test_a_bulk_delete_that_finds_nothing_leaves_its_canaries_to_the_clean_up(drive):
    driver = drive(put=replying(None), delete_many=replying(Absent("404")))
    copies = write(driver).copies
    driver.writer.perform(Writing("delete_many", copies, is_trial=True))
    assert driver.writer.ledger.live == copies


@pytest.mark.parametrize(("second_try", "is_left"), [(None, False), (Absent("404"), True)])
def test_a_put_that_may_still_be_queued_is_not_given_up(drive, monkeypatch, second_try, is_left):
    monkeypatch.setattr("ragcanary.driver.cleanup._LANDING_WAIT", 0.01)
    driver = drive(put=replying(None), delete=replying(Absent("404"), second_try))
    copies = write(driver).copies
    driver.guard.known.passed.add("delete")
    assert list(clean_up(driver).tried) == [copies[0].id] * is_left


@pytest.mark.parametrize("error", [TimedOut("slow"), GatewayTimeout("504", maybe_applied=True)])
@pytest.mark.parametrize(("call", "tries"), [("put", 1), ("reindex", 1), ("delete", 2)])
def test_a_heavy_write_that_may_still_be_running_is_not_sent_again(drive, error, call, tries):
    driver = drive(**{call: replying(error, None)})
    write(driver, call)
    assert len(driver.history.all(Request)) == tries


def test_a_put_that_lands_after_its_delete_is_still_to_be_deleted(drive):
    is_sent, may_land = threading.Event(), threading.Event()

    def put(write, line):
        line.send(lambda: (is_sent.set(), may_land.wait()), effect="repeatable")

    driver = drive(put=put, delete=replying(None))
    copy = driver.writer.ledger.add(f"{RUN}-0001", "", "", {})
    putting = start(lambda: driver.writer.complete(Writing("put", [copy])))
    is_sent.wait()
    driver.writer.complete(Writing("delete", [copy]))
    assert not driver.writer.ledger.live
    may_land.set()
    putting.result()
    assert driver.writer.ledger.live == [copy]
