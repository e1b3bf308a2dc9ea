"""The shared suite must fail an adapter that has the fault which a test is named for."""

import inspect

import pytest

from ragcanary.adapters.errors import Busy, CallError, NotYet, Refused
from ragcanary.adapters.port import Offer, Reply, Row, Surface
from ragcanary.adapters.testing import Bench, DirectLine, StackTests


class Notes:
    def __init__(self, down=False):
        self.notes, self.down = {}, down

    def offer(self):
        surfaces = {"search": Surface("keyword", self.search)}
        return Offer(calls={"put": self.put, "delete": self.delete}, surfaces=surfaces)

    def send(self, line, request, effect="read"):
        if self.down:
            raise CallError("down")
        return line.send(request, effect=effect)

    def put(self, write, line):
        note = {write.document.id: write.document.text}
        self.send(line, lambda: self.notes.update(note), "repeatable")

    def delete(self, write, line):
        if not write.document.id:
            raise Refused("no id")
        self.send(line, lambda: self.remove(write.document.id), "repeatable")

    def remove(self, id):
        self.notes.pop(id, None)

    def search(self, read, line):
        texts = self.send(line, lambda: list(self.notes.values()))
        return Reply(rows=[Row(text) for text in texts if read.query in text])


class TestSoundAdapter(StackTests):
    @pytest.fixture
    def adapter(self):
        return Notes()

    @pytest.fixture
    def broken_adapter(self):
        return Notes(down=True)


class NeverDeletes(Notes):
    def remove(self, id):
        pass


class DeletesByPrefix(Notes):
    def remove(self, id):
        self.notes = {key: text for key, text in self.notes.items() if not key.startswith(id)}


class LowersIds(Notes):
    def remove(self, id):
        self.notes.pop(id.lower(), None)


class RaisesTheSecondTime(Notes):
    def remove(self, id):
        del self.notes[id]


class SendsEmptyIds(Notes):
    def delete(self, write, line):
        self.send(line, lambda: self.remove(write.document.id), "repeatable")


class HidesErrors(Notes):
    def search(self, read, line):
        return Reply(rows=[]) if self.down else super().search(read, line)


class GoesRoundTheLine(Notes):
    def delete(self, write, line):
        self.remove(write.document.id)
        super().delete(write, line)


@pytest.mark.parametrize(
    ("adapter", "test"),
    [
        (NeverDeletes, StackTests.test_a_delete_removes_the_document_and_no_other),
        (DeletesByPrefix, StackTests.test_a_delete_removes_the_document_and_no_other),
        (LowersIds, StackTests.test_an_awkward_id_that_is_accepted_can_be_deleted),
        (RaisesTheSecondTime, StackTests.test_a_repeated_delete_is_normal),
        (SendsEmptyIds, StackTests.test_a_delete_with_an_empty_id_is_never_sent),
        (HidesErrors, StackTests.test_a_broken_backend_is_never_read_as_empty),
        (GoesRoundTheLine, StackTests.test_every_request_goes_through_the_line),
    ],
)
def test_a_faulty_adapter_is_caught(adapter, test):
    bench = Bench(adapter().offer(), patience=0)
    sample = bench.sample()
    bench.call("put", sample)
    broken = Bench(adapter(down=True).offer())
    fixtures = {"bench": bench, "planted": sample, "broken_bench": broken, "ending": "-A b"}
    wanted = inspect.signature(test).parameters
    with pytest.raises((AssertionError, KeyError, pytest.fail.Exception)):
        test(StackTests(), **{name: it for name, it in fixtures.items() if name in wanted})


def replying(*outcomes):
    pending = list(outcomes)

    def request():
        if isinstance(outcome := pending.pop(0), Exception):
            raise outcome
        return outcome

    return request


def test_the_direct_line_waits_when_told_to():
    line = DirectLine()
    assert line.send(replying(Busy("429"), NotYet("running"), "done"), label="GET /") == "done"
    assert line.sent == [("read", "GET /")] * 3


def test_the_direct_line_never_risks_a_second_copy():
    with pytest.raises(Busy):
        DirectLine().send(replying(Busy("504", maybe_applied=True), "copy"), effect="once")
