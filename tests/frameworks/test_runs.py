"""Whole runs of the command line, on a sound and a leaking form of each kind of stack."""

import json
from pathlib import Path

import pytest

from tests.end_to_end.cli import BROKEN, PASS, finish, started
from tests.frameworks.programs import SEARCH, python
from tests.frameworks.qdrant_fake import qdrant_server

pytestmark = pytest.mark.slow

SYNC = """
import pathlib, shutil
for file in pathlib.Path('docs').glob('*.md'):
    try: shutil.copy(file, 'draft'); os.replace('draft', 'index/' + file.name)
    except FileNotFoundError: pass
for name in os.listdir('index') if sys.argv[1] == 'True' else ():
    if not os.path.exists('docs/' + name): os.remove('index/' + name)
"""


def run(folder, stack, *options, **keys):
    deadlines = {"ingest": 30, "block": 5, "purge": 5, "hold": 1}
    (folder / "t.yaml").write_text(json.dumps({"stack": stack, "deadlines": deadlines} | keys))
    with started("run", "t.yaml", "--out", "out", *options, cwd=folder) as process:
        return finish(process, folder / "out")


def leaking_surfaces(outcome):
    return {it["surface"] for id in outcome.having("fail") for it in outcome.findings(id)}


@pytest.mark.parametrize("deletes", [True, False])
def test_a_folder_with_a_sync_command(tmp_path, deletes):
    for name in ("docs", "index"):
        (tmp_path / name).mkdir()
    search = {"kind": "keyword", "run": SEARCH}
    stack = [
        {"adapter": "folder", "path": "docs", "format": "markdown"},
        {"adapter": "command", "sync": python(SYNC, str(deletes))},
        {"adapter": "command", "cwd": "index", "surfaces": {"search": search}},
    ]
    outcome = run(tmp_path, stack, stores={"copies": {"adapter": "folder", "path": "index"}})
    outcome.expect(PASS if deletes else BROKEN)
    assert leaking_surfaces(outcome) == (set() if deletes else {"search", "copies"})
    assert outcome.verdicts["DEL-11"] == ("pass" if deletes else "fail")
    assert not list((tmp_path / "docs").iterdir())


@pytest.mark.parametrize("deletes", [True, False])
def test_a_bare_qdrant(tmp_path, deletes):
    with qdrant_server() as server:
        server.deletes = deletes
        outcome = run(tmp_path, {"adapter": "qdrant"} | server.keys)
    outcome.expect(PASS if deletes else BROKEN)
    assert leaking_surfaces(outcome) == (set() if deletes else {"search", "points"})
    assert (server.client.count("chunks").count == 1) == deletes


@pytest.mark.parametrize("deletes", [True, False])
def test_a_bare_langchain_vector_store(tmp_path, deletes):
    factory = f"{Path(__file__).parent / 'langchain_apps.py'}:Strict"
    stack = {"adapter": "langchain", "factory": factory, "arguments": {"deletes": deletes}}
    outcome = run(tmp_path, stack).expect(PASS if deletes else BROKEN)
    assert leaking_surfaces(outcome) == (set() if deletes else {"retriever", "vector_store"})


SLOW_PUT = """
import time

class Notes:
    picks_ids, thread_safe, texts = False, {}, {{}}

    def put(self, id, text):
        time.sleep(0.3)
        self.texts[id] = text

    def delete(self, id):
        self.texts.pop(id, None)

    def search(self, query):
        return [text for text in self.texts.copy().values() if query.lower() in text.lower()]
"""


@pytest.mark.parametrize(("overlaps", "verdict"), [(True, "pass"), (False, "not_applicable")])
def test_calls_that_take_turns_have_not_raced(tmp_path, overlaps, verdict):
    (tmp_path / "notes.py").write_text(SLOW_PUT.format(overlaps))
    stack = {"adapter": "notes:Notes"}
    assert run(tmp_path, stack, "--only", "RACE-01").verdicts["RACE-01"] == verdict
