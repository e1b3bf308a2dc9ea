"""The map of a real trace, over a stack whose store names its places."""

import json

import pytest

from ragcanary.commands import trace, verify
from ragcanary.errors import Exit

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


pytestmark = pytest.mark.slow


def test_every_copy_is_seen_to_go(tmp_path):
    status, fates, _ = traced(tmp_path)
    assert (status, fates["table docs"]) == (Exit.PASS, ("gone", "gone"))


def test_the_place_that_keeps_text_is_told_from_its_neighbour(tmp_path, capsys):
    status, fates, report = traced(tmp_path, keeps=True)
    assert status is Exit.FAIL
    assert (fates["table docs"], fates["table history"]) == (("gone", "gone"), ("kept", "kept"))
    assert {f["place"] for s in report["scenarios"] for f in s["findings"]} == {"table history"}
    assert "found    db: table docs" in capsys.readouterr().out


def test_a_stage_is_covered_where_a_place_of_its_name_held_a_copy(tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "ADAPTER", ADAPTER.replace("table history", "uploads/*.txt"))
    _, _, report = traced(tmp_path, keeps=True)
    assert {it["name"]: it["status"] for it in report["stages"]}["source"] == "leaking"
    assert "source" not in report["not_covered"]
    assert "backups" in report["not_covered"]


def test_a_copy_that_is_not_due_is_pending(tmp_path):
    status, fates, _ = traced(tmp_path, purge="5m", keeps=True)
    assert (status, fates["table history"]) == (Exit.INCONCLUSIVE, ("pending", "pending"))


def test_a_place_that_cannot_be_read_is_listed_as_unknown(tmp_path):
    _, fates, _ = traced(tmp_path, locked=True)
    assert fates["table vault"] == ("unknown", "unknown")
    assert "db (table vault):** locked" in (tmp_path / "out" / "summary.md").read_text()
