"""Problems and their scripts, against faults that are seeded in the reference."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.matrix import served
from benchmarks.problems import DEADLINES, Script, address, status_of, tried
from ragcanary.findings.summary import summarise
from ragcanary.history.index import History
from ragcanary.reference_impl.faults.registry import all_faults
from ragcanary.result import ProblemResult
from ragcanary.scripts.write import _replaying


def problems_of(target, out, only):
    command = [sys.executable, "-m", "ragcanary", "run", target, f"--out={out}", f"--only={only}"]
    subprocess.run(command, capture_output=True)
    return json.loads((out / "report.json").read_bytes())["problems"]


def test_a_stored_run_with_a_stale_cache_has_one_problem(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "core" / "format_1.zip", tmp_path)
    result = summarise(History.read(tmp_path / "history.jsonl"))
    [problem] = result.problems
    assert problem.scenarios == [each.id for each in result.scenarios if each.verdict == "fail"]
    assert (problem.surfaces, problem.script) == (["search", "vector", "chat"], "problems/1.py")
    assert "points to a cache" in problem.cause


@pytest.mark.slow
def test_two_faults_are_two_problems_and_each_script_tells_its_own(tmp_path):
    with (
        served("stale-answer-cache+source-only-flagged", DEADLINES) as target,
        served("source-only-flagged", DEADLINES) as mended,
    ):
        problems = problems_of(target, tmp_path, "DEL-01,UPD-01,STORE-01")
        assert sorted(each["surfaces"] for each in problems) == [["chat"], ["source"]]
        for problem in problems:
            script = tmp_path / problem["script"]
            text = script.read_text("utf-8")
            assert "ragcanary import" not in text
            assert not any(it in text for it in re.findall(r'Bearer ([^"]+)', target.read_text()))
            assert status_of(script) == 1
            moved = text.replace(address(target), address(mended))
            script.write_text(moved.replace(str(target), str(mended)), "utf-8")
            assert status_of(script) == (problem["surfaces"] == ["source"])
    assert status_of(script) == 3  # the stack is gone, which shows nothing


@pytest.mark.slow
def test_a_summary_is_not_called_a_cache(tmp_path):
    with served("entity-summary-kept", DEADLINES) as target:
        [problem] = problems_of(target, tmp_path, "DEL-13")
    assert "unknown" in problem["cause"]
    assert "cache" not in problem["cause"]
    assert "asked before" not in problem["title"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    [
        "audit-event-per-index",
        "bulk-delete-capped",
        "edit-keeps-old-vector",
        "lineage-on-first-chunk",
        "pictures-outlive-document",
        "suggestions-only-grow",
        "token-outlives-account",
    ],
)
def test_each_kind_of_evidence_has_a_short_script_that_stands_alone(tmp_path, fault):
    with served(fault, DEADLINES) as target, served(None, DEADLINES) as sound:
        [problem] = problems_of(target, tmp_path, ",".join(all_faults()[fault].caught_by))
        script = tmp_path / problem["script"]
        assert tried(script, target, (target, sound)) == Script(True, 1, 0)
    assert script.read_text("utf-8").partition("def base_url")[0].count("\n") < 70


@pytest.mark.slow
def test_a_script_keeps_its_builtins_and_shows_no_credential(tmp_path):
    with served("stale-answer-cache", DEADLINES) as target:
        text = target.read_text("utf-8").replace("    chat:", "    list:")
        text = text.replace(
            "path: /chat", "path: /chat?key=Zx81secret\n      headers: {X-Site: sesame}"
        )
        target.write_text(text, "utf-8")
        [problem] = problems_of(target, tmp_path, "DEL-01")
        script = tmp_path / problem["script"]
        assert status_of(script) == 1
    said, text = script.with_suffix(".log").read_text("utf-8"), script.read_text("utf-8")
    assert "def shows" in text
    assert not re.findall("Traceback|Zx81secret|sesame", said + text)


@pytest.mark.parametrize("kept", [[], ["rc1-0001"]])
def test_a_replay_keeps_the_ledger_of_canaries_that_are_still_out(tmp_path, monkeypatch, kept):
    report = json.dumps({"leftovers": [], "kept": kept, "problems": [], "verdict": "pass"})
    stand_in = f"import sys; open(sys.argv[-1] + '/report.json', 'w').write({report!r})"
    (tmp_path / "ragcanary.py").write_text(stand_in, "utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    problem = ProblemResult(title="", scenarios=[], seen_in="DEL-01", rerun="ragcanary run x")
    (script := tmp_path / "1.py").write_text(_replaying(problem, None), "utf-8")
    assert status_of(script) == 0
    assert len(list(tmp_path.glob("ragcanary-*"))) == len(kept)
