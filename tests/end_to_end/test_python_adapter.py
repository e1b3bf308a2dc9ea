"""A stack that is a plain Python class, beside its target file."""

import pytest

from tests.end_to_end.cli import BROKEN, INCONCLUSIVE, PASS, finish, started

pytestmark = pytest.mark.slow

NOTES = """
import threading

class Notes:
    def __init__(self):
        self.texts = {}

    def put(self, doc):
        self.texts[doc.id] = doc.text

    def delete(self, doc):
        self.texts.pop(doc.id, None)

    def search(self, query):
        asked = set(query.lower().split())
        parts = [part for text in self.texts.values() for part in text.split("\\n\\n")]
        return sorted(parts, key=lambda part: -len(asked & set(part.lower().split())))[:5]

class NeverDeletes(Notes):
    def delete(self, doc):
        pass

class DeleteRaises(Notes):
    def delete(self, doc):
        raise RuntimeError("Mallory's notes are locked")

class SearchRaisesAfterDelete(Notes):
    def delete(self, doc):
        self.texts = None

class Exits(Notes):
    def search(self, query):
        raise SystemExit(0)

class SearchBlocks(Notes):
    def search(self, query):
        threading.Event().wait()

class DeleteBlocks(Notes):
    def delete(self, doc):
        threading.Event().wait()
"""
TARGET = """
name: notes
deadlines: {ingest: 5s, block: 3s, hold: 0.5s}
limits: {call_timeout: 2s}
stack: {adapter: "notes:%s"}
"""


def run_class(folder, name):
    (folder / "notes.py").write_text(NOTES)
    (folder / "target.yaml").write_text(TARGET % name)
    with started("run", "target.yaml", "--out", "out", "--only", "DEL-01", cwd=folder) as process:
        return finish(process, folder / "out", patience=90)


def test_twenty_lines_are_enough(tmp_path):
    assert run_class(tmp_path, "Notes").expect(PASS).verdicts == {"DEL-01": "pass"}


def test_its_leak_is_caught(tmp_path):
    run_class(tmp_path, "NeverDeletes").expect(BROKEN)


@pytest.mark.parametrize("name", ["SearchRaisesAfterDelete", "Exits", "SearchBlocks"])
def test_a_search_that_raises_or_blocks_is_no_absence(tmp_path, name):
    assert run_class(tmp_path, name).expect(INCONCLUSIVE).verdicts == {"DEL-01": "inconclusive"}


@pytest.mark.parametrize("name", ["DeleteRaises", "DeleteBlocks"])
def test_what_it_cannot_delete_is_listed(tmp_path, name):
    outcome = run_class(tmp_path, name).expect(INCONCLUSIVE)
    assert outcome.report["leftovers"] != []
    assert outcome.showing("Mallory") == []
