"""Real processes, killed with SIGKILL."""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.reference import crashing
from tests.reference.load import persistently, under_load
from tests.reference.service import TOKENS, connected, eventually, files_holding, note

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("crashes")


@pytest.fixture(scope="module")
def alice(data):
    settings = {
        "RAGCANARY_TOKENS": TOKENS,
        "RAGCANARY_COMPACT_EVERY": "0.3",
        "RAGCANARY_STOP_WITH_STDIN": "1",
    }
    command = [sys.executable, "-m", crashing.__name__, data]
    root = Path(__file__).parents[2]
    with subprocess.Popen(
        command, cwd=root, env=os.environ | settings, stdin=subprocess.PIPE
    ) as server:
        try:
            eventually((data / "target.yaml").exists)
            with connected(data / "target.yaml") as service:
                yield service
        finally:
            server.terminate()


def published(alice, data, name, step):
    """A document with copies in every store, and a stack that is about to crash."""
    alice.put(name, note(name, f"{name}old", sections=3))
    eventually(lambda: alice.serves(name, f"{name}old") and alice.is_idle())
    order = data / f"crash-after-{step}"
    order.touch()
    return order


@pytest.mark.parametrize("step", crashing.EDIT)
def test_an_edit_survives_a_crash_after_each_step(alice, data, step):
    name = f"edit{crashing.EDIT.index(step)}x"
    order = published(alice, data, name, step)
    persistently(alice.put, name, note(name, f"{name}new", sections=2))

    def settled():
        hits = persistently(alice.search, name)
        assert [hit["version"] for hit in hits] in ([1, 1, 1], [2, 2], [])
        return not order.exists() and persistently(alice.is_idle)

    eventually(settled)
    assert alice.serves(name, f"{name}new")
    assert f"{name}old" not in str(alice.copies(name))
    assert not files_holding(data / "records", f"{name}old")


@pytest.mark.parametrize("step", crashing.DELETE)
def test_a_delete_finishes_after_a_crash_at_each_step(alice, data, step):
    name = f"delete{crashing.DELETE.index(step)}x"
    order = published(alice, data, name, step)
    persistently(alice.delete, name)

    def settled():
        assert persistently(alice.hides, name, f"{name}old")
        return not order.exists() and persistently(alice.is_idle)

    eventually(settled)
    assert len(alice.deletions(name)) == 1
    assert not any(alice.copies(name).values())
    assert not files_holding(data / "records", f"{name}old")


def test_fifty_kills_at_random_under_load(alice, data):
    moments, killed = random.Random(1), {""}
    with under_load(alice) as topics:
        for _ in range(50):
            [pid] = eventually(lambda: {(data / "pid").read_text()} - killed)
            persistently(alice.call, "GET", "/health")
            time.sleep(moments.random())
            os.kill(int(pid), signal.SIGKILL)
            killed.add(pid)
    eventually(lambda: not any(files_holding(data, topic.label(1)) for topic in topics))
