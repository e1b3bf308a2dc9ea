"""A store's pages come one by one, and all who read them still see the text beside the rows."""

import pytest

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.port import Read
from ragcanary.canaries.matcher import Matcher
from ragcanary.driver.driver import Driver
from ragcanary.driver.ledger import Ledger
from ragcanary.driver.lookout import mentions
from ragcanary.driver.prober import Ask
from ragcanary.history.claims import ALL_ROWS
from ragcanary.history.index import History
from ragcanary.receipt.finder import Finder, Reading
from ragcanary.receipt.requests import request
from tests.http.scripted import DOCUMENT, MARKERS, SECRET, Answer

PAGED = {"kind": "store", "params": {"o": "{{offset}}"}, "results": "rows"}
END, FAILURE = {"rows": []}, Answer(status=500)


def pages(noted, note=SECRET):
    return [{"rows": [n]} | ({"note": note} if n == noted else {}) for n in (1, 2)]


@pytest.fixture
def drive(stack, tmp_path):
    def make(**keys):
        marker, run = MARKERS
        matcher, ledger = Matcher(run, marker), Ledger.create(tmp_path / "ledger.jsonl", run)
        matcher.learn_secrets(frozenset([SECRET]), DOCUMENT.id)
        return Driver(stack(search=PAGED | keys).target, History(), ledger, matcher, patience=2)

    return make


def test_a_page_is_not_read_until_its_rows_are_wanted(stack, server):
    server.answers(*pages(0), END)
    rows = (row for row in stack(search=PAGED).read().rows if not row.is_body)
    assert [(row.content, len(server.seen)) for row in rows] == [(1, 1), (2, 2)]


@pytest.mark.parametrize("noted", [1, 2])
@pytest.mark.parametrize(("last", "outcome"), [(END, "ok"), (FAILURE, "unknown")])
def test_a_probe_sees_a_canary_beside_the_rows(drive, server, noted, last, outcome):
    server.answers(*pages(noted), last)
    probe = drive().prober.probe(Ask("search"))
    assert (probe.seen, probe.outcome) == ({SECRET}, outcome)


def test_a_page_is_no_row_and_its_cursor_is_no_leak(drive, server):
    server.answers(*pages(2, DOCUMENT.id), END)
    assert drive(kind="audit").prober.probe(Ask("search")).rows == {ALL_ROWS: 2}
    server.answers(*pages(2, DOCUMENT.id), END)
    probe = drive().prober.probe(Ask("search"))
    assert (probe.seen, probe.outcome) == (set(), "ok")


@pytest.mark.parametrize("last", [END, FAILURE])
def test_the_lookout_sees_a_canary_beside_the_rows(drive, server, last):
    server.answers(*pages(2), last)
    rows = drive().lookout.read("search", Read(), lambda row, _: mentions(row.content, [SECRET]))
    assert [row.content for row in rows] == [SECRET]


def test_a_page_takes_no_rank(drive, server):
    server.answers(*pages(0), END)
    rows = drive().lookout.read("search", Read(), lambda row, rank: row.content == rank)
    assert [row.content for row in rows] == [1, 2]


@pytest.mark.parametrize("keys", [{}, {"kind": "keyword", "path": "/{{query}}"}])
@pytest.mark.parametrize("echoes", [False, True])
def test_a_receipt_reads_the_pages_before_a_failure(stack, server, keys, echoes):
    server.answers(*pages(2, "memo-17"), FAILURE)
    sought, reading = request(1, ["memo-17"], [], []), Reading()
    reply = stack(search=PAGED | keys).read()
    with pytest.raises(CallError, match="500"):
        Finder([sought]).match(reply, reading, ids_count=True, echoes=echoes)
    assert bool(reading.of(sought)) != echoes  # a lookup may echo the id
