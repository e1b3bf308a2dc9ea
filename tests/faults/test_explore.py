"""`ragcanary explore`, as a user runs it, against the reference stack."""

import time

import httpx
import pytest

from benchmarks.matrix import served
from ragcanary.target.load import load_target
from tests.end_to_end.cli import BROKEN, PASS, finish, started

pytestmark = pytest.mark.slow


def command(name, target, out, *options):
    with started(name, target, "--out", out, *options, cwd=out.parent) as process:
        return finish(process, out)


def documents_left(target):
    source = load_target(target).file.data["audit"]["source"]
    rows = httpx.get(source["url"], headers=source["headers"]).raise_for_status().text.splitlines()
    assert rows
    return [row for row in rows if '"deleted_at": null' in row]


def test_a_sound_stack_passes_in_the_time_given_and_is_left_clean(tmp_path):
    with served(None) as target:
        began = time.time()
        explored = command("explore", target, tmp_path / "out", "--for=30s", "--seed=1")
        assert documents_left(target) == []
    report = explored.expect(PASS).report
    assert time.time() - began > 30
    assert report["seconds"] < 30 + 10
    assert not list(explored.folder.glob("*.feature"))


def test_a_failure_is_shrunk_into_a_feature_that_run_accepts(tmp_path):
    with served("delete-uncovers-old-version") as target:
        explored = command("explore", target, tmp_path / "out", "--for=4m", "--seed=1")
        feature = explored.expect(BROKEN).folder / "explored.feature"
        options = "--features", feature, "--only", "EXPLORE"
        assert command("run", target, tmp_path / "again", *options).having("fail") == {"EXPLORE-01"}
    steps = [line for line in feature.read_text("utf-8").splitlines() if line.startswith("    ")]
    assert len(steps) <= 5
    with served(None) as target:
        command("run", target, tmp_path / "mended", *options).expect(PASS)
