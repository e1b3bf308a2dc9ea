"""The same code on PostgreSQL, Redis and a model endpoint, also while they are away."""

import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest

from ragcanary.reference_impl.outbox import MAX_ATTEMPTS
from tests.reference.load import under_load
from tests.reference.qdrant_stand_in import qdrant_stand_in
from tests.reference.service import eventually, files_holding, note, served
from tests.services import free_port, postgres, redis_server, running

pytestmark = pytest.mark.slow

LONGER_THAN_ALL_RETRIES = 0.25 * 2**MAX_ATTEMPTS + 1


def model_at(port):
    stub = Path(__file__).parents[2] / "examples/stub_model.py"
    return running(
        [sys.executable, stub, "--port", str(port)],
        lambda: httpx.get(f"http://127.0.0.1:{port}/v1/models"),
    )


def models(port):
    return {"model_url": f"http://127.0.0.1:{port}/v1", "embedding_model": "bow"}


@contextmanager
def at_scale(folder, redis_url):
    """Two API processes and two workers. Qdrant is real where QDRANT_URL is set."""
    with postgres() as database_url, qdrant_stand_in(folder / "qdrant") as stand_in:
        shared = {
            "database_url": database_url,
            "redis_url": redis_url,
            "qdrant_url": os.environ.get("QDRANT_URL", stand_in),
            "namespace": f"test{uuid.uuid4().hex}",
        }
        with served(folder / "data", api_processes=2, worker_processes=2, **shared) as alice:
            yield alice


def test_no_read_after_an_acknowledged_delete_or_revocation_shows_the_text(tmp_path):
    with served(tmp_path) as alice, under_load(alice):
        time.sleep(10)


def test_the_whole_suite_passes_at_scale(tmp_path):
    with redis_server() as redis_url, at_scale(tmp_path, redis_url):
        command = [
            "-m",
            "ragcanary",
            "run",
            tmp_path / "data/target.yaml",
            "--out",
            tmp_path / "out",
        ]
        run = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert {scenario["verdict"] for scenario in report["scenarios"]} == {"pass"}


def test_at_scale_nothing_is_lost_to_restarts_or_while_redis_is_away(tmp_path):
    port = free_port()
    with ExitStack() as redis:
        url = redis.enter_context(redis_server(port=port))
        with at_scale(tmp_path, url) as alice, under_load(alice):
            time.sleep(3)
            redis.close()
            time.sleep(LONGER_THAN_ALL_RETRIES)
            redis.enter_context(redis_server(port=port))
            for _ in range(3):
                time.sleep(4)
                alice.call("POST", "/admin/drills/restart")


def test_nothing_is_lost_while_the_embedding_endpoint_is_away(tmp_path):
    port = free_port()
    with ExitStack() as model:
        model.enter_context(model_at(port))
        with served(tmp_path, chat_model="echo", summary_model="echo", **models(port)) as alice:
            for name in ("edited", "deleted"):
                alice.put(name, note(name, "first1"))
            with under_load(alice):
                eventually(lambda: alice.serves("edited", "first1"))
                model.close()
                alice.put("edited", note("edited", "second2"))
                alice.delete("deleted")
                eventually(lambda: alice.deletions("deleted"))
                assert alice.send("GET", "/similar", params={"q": "new"}).status_code == 503
                time.sleep(LONGER_THAN_ALL_RETRIES)
                assert "first1" in str(alice.search("edited"))
                model.enter_context(model_at(port))
            assert alice.serves("edited", "second2")
            alice.ask("edited", "talk")
            assert "second2" in alice.ask("edited", "talk")["answer"]
            assert alice.preview("edited")["summary"]


@pytest.mark.parametrize("changed", ["model", "chunker"])
def test_a_new_pipeline_reindexes_the_living_and_not_the_deleted(tmp_path, changed):
    with served(tmp_path) as alice:
        alice.put("kept", note("otter", "first1", sections=2))
        alice.put("gone", note("heron", "other2"))
        eventually(alice.is_idle)
        [before] = {row["pipeline_version"] for row in alice.listing("index")}
        alice.delete("gone")

    port = free_port()
    settings = models(port) if changed == "model" else {"chunk_chars": 300}
    with model_at(port), served(tmp_path, compact_every=0.3, **settings) as alice:
        eventually(alice.is_idle)
        [after] = {row["pipeline_version"] for row in alice.listing("index")}
        assert after != before
        assert alice.serves("otter", "first1")
        assert alice.hides("heron", "other2")
        eventually(lambda: not files_holding(tmp_path, "other2"))


def test_deleted_text_leaves_the_data_folder_within_thirty_seconds(tmp_path):
    with served(tmp_path) as alice:
        alice.put("kept", note("otter", "stays1", sections=200))
        alice.put("gone-id", note("heron", "leaves2", sections=20), title="leaves3")
        eventually(lambda: alice.serves("heron", "leaves2"))
        traces = ("leaves2", "leaves3", "gone-id")
        assert all(files_holding(tmp_path, text) for text in traces)

        alice.delete("gone-id")

        eventually(lambda: not any(files_holding(tmp_path, it) for it in traces), patience=30)
        holders = {
            path.relative_to(tmp_path).parts[0] for path in files_holding(tmp_path, "stays1")
        }
        assert {"source.sqlite", "indexes"} <= holders
