"""The map of hand-made histories, and of a real trace over a store that names its places."""

import json

import pytest

from ragcanary.check.attempts import Judged
from ragcanary.check.checker import conclude
from ragcanary.commands import trace, verify
from ragcanary.errors import Exit
from ragcanary.findings.copies import copies
from ragcanary.history.events import Held
from ragcanary.reports import copies as wording
from tests.core.histories import CHANGED, DUE, LAST, gone, history_of, primed, probe, streak

ADAPTER = """
from ragcanary.adapters.port import Offer, Reply, Row, Surface

class Stack:
    def __init__(self, keeps: bool = False, locked: bool = False):
        self.live, self.history, self.keeps, self.locked = {}, [], keeps, locked

    def put(self, write, line):
        line.send(lambda: self.set(write.document.id, write.document.text), effect="repeatable")

    def delete(self, write, line):
        line.send(lambda: self.set(write.document.id, ""), effect="repeatable")

    def set(self, id, text):
        self.history += [self.live.get(id, "")] * self.keeps
        self.live[id] = text

    def search(self, read, line):
        texts = line.send(lambda: list(self.live.values()))
        return Reply(rows=[Row(text) for text in texts if read.query in text])

    def rows(self, read, line):
        rows = [Row(text, place="table docs") for text in line.send(lambda: [*self.live.values()])]
        rows += [Row(text, place="table history") for text in self.history]
        return Reply(rows=rows + [Row(None, place="table vault", unread="locked")] * self.locked)

    def offer(self):
        store = Surface("store", self.rows, listing=True)
        surfaces = {"search": Surface("keyword", self.search), "db": store}
        return Offer({"put": self.put, "delete": self.delete}, surfaces)
"""


def traced(folder, purge="1s", **keys):
    (folder / "mapped_stack.py").write_text(ADAPTER)
    target = {
        "deadlines": {"ingest": "5s", "block": "1s", "purge": purge, "hold": "0.1s"},
        "stack": {"adapter": "mapped_stack:Stack", **keys},
    }
    (folder / "target.yaml").write_text(json.dumps(target))
    status = trace.main(folder / "target.yaml", folder / "out")
    assert verify.main(folder / "out") is Exit.PASS
    report = json.loads((folder / "out" / "report.json").read_bytes())
    fates = {it["place"]: (it["after_edit"], it["after_delete"]) for it in report["copies"]}
    return status, fates, report


@pytest.mark.slow
def test_every_copy_is_seen_to_go(tmp_path):
    status, fates, _ = traced(tmp_path)
    assert (status, fates["table docs"]) == (Exit.PASS, ("gone", "gone"))


@pytest.mark.slow
def test_the_place_that_keeps_text_is_told_from_its_neighbour(tmp_path, capsys):
    status, fates, report = traced(tmp_path, keeps=True)
    assert status is Exit.FAIL
    assert (fates["table docs"], fates["table history"]) == (("gone", "gone"), ("kept", "kept"))
    assert {f["place"] for s in report["scenarios"] for f in s["findings"]} == {"table history"}
    assert "found    db: table docs" in capsys.readouterr().out


@pytest.mark.slow
def test_a_stage_is_covered_where_a_place_of_its_name_held_a_copy(tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "ADAPTER", ADAPTER.replace("table history", "uploads/*.txt"))
    _, _, report = traced(tmp_path, keeps=True)
    assert {it["name"]: it["status"] for it in report["stages"]}["source"] == "leaking"
    assert "source" not in report["not_covered"]
    assert "backups" in report["not_covered"]


@pytest.mark.slow
def test_a_copy_that_is_not_due_is_pending(tmp_path):
    status, fates, _ = traced(tmp_path, purge="5m", keeps=True)
    assert (status, fates["table history"]) == (Exit.INCONCLUSIVE, ("pending", "pending"))


@pytest.mark.slow
def test_a_place_that_cannot_be_read_is_listed_as_unknown(tmp_path):
    _, fates, _ = traced(tmp_path, locked=True)
    assert fates["table vault"] == ("unknown", "unknown")
    assert "db (table vault):** locked" in (tmp_path / "out" / "summary.md").read_text()


def said(probes, **changes):
    """What the table says of each place after the delete."""
    claim, history = gone(**changes), history_of(probes)
    judged = Judged(0, 0, 0, claim, conclude(claim, history.view("it")), "")
    return {it.place: wording.fates(it)[1].text for it in copies(history, [judged])}


def seen_in(sent, *places):
    return probe(sent, seen=["first"], held=[Held(place=it, tokens={"first"}) for it in places])


def test_a_copy_is_not_said_to_have_stayed_until_our_late_look():
    probes = [primed(), probe(DUE + 1, seen=["first"]), *streak(CHANGED + 50)]
    assert said(probes) == {"": "kept, gone by 50 s"}


def test_a_copy_is_not_gone_before_the_question_that_showed_it_is_clean():
    probes = [primed(), probe(DUE + 1, seen=["first"]), probe(DUE + 2, LAST.topic)]
    assert said([*probes, *streak(CHANGED + 50)]) == {"": "kept, gone by 50 s"}


def test_only_a_place_that_showed_the_text_after_the_deadline_has_kept_it():
    probes = [seen_in(CHANGED - 1, "hits", "related"), seen_in(DUE + 1, "related")]
    assert said(probes) == {"hits": "unknown", "related": "kept"}


def test_a_copy_that_another_barred_user_was_served_is_kept():
    probes = [primed(), *streak(), probe(DUE + 1, seen=["first"], user="bob")]
    assert said(probes, barred={"bob"}) == {"": "kept"}
