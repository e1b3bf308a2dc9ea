"""The action's shell steps, around a script that stands in for ragcanary."""

import re
import shutil
import signal
import time

import pytest

from ragcanary.reports.write import write_reports
from tests.reports.runner import STEPS, Runner
from tests.reports.samples import failure, leak, result, scenario

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="bash is not on PATH")


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "with space"
    for folder in ("venv/bin", "memory", "publish"):
        (home / folder).mkdir(parents=True)
    return home


def installed(home, script="", **inputs):
    (home / "venv/bin/ragcanary").write_text(f"#!/usr/bin/env bash\n{script}\n")
    (home / "venv/bin/ragcanary").chmod(0o755)
    runner = Runner(home.parent, **{"target": "target.yaml"} | inputs)
    runner.context["steps.install.outputs.home"] = str(home)
    return runner


def test_no_input_is_pasted_into_a_script():
    assert [name for name, step in STEPS.items() if "${{" in step["run"]] == []


def test_inputs_arrive_as_typed(home):
    target = 'my "wiki" $HOME.yaml'
    runner = installed(home, 'printf "%s\\n" "$@" > argv', target=target, args="--only *\n$HOME")
    assert runner.play("Check the stack") == 0
    argv = (home.parent / "argv").read_text().splitlines()
    assert argv == ["run", target, "--out", f"{home}/publish/results", "--only", "*", "$HOME"]


@pytest.mark.parametrize("status", [1, 2, 3])
def test_the_exit_status_is_kept_and_a_summary_is_written_without_a_report(home, status):
    runner = installed(home, f"exit {status}")
    assert runner.play("Check the stack") == status
    assert runner.play("Write the job summary") == 0
    assert f"status {status}" in (home.parent / "summary").read_text(encoding="utf-8")


@pytest.mark.parametrize(("status", "compared"), [(1, True), (3, False)])
def test_the_next_run_is_compared_with_the_last_conclusive_one(home, status, compared):
    write_reports(result("fail", failure()), home / "publish/results")
    runner = installed(home, f'echo "$@" > argv; exit {status}')
    for step in ("Check the stack", "Keep this run for the next comparison", "Check the stack"):
        runner.play(step)
    assert ("--compare" in (home.parent / "argv").read_text()) == compared


def test_the_signing_key_is_a_file_only_while_ragcanary_runs(home):
    runner = installed(home, 'cp "${@: -1}" key; env > env', **{"signing-key": "PEM\nTEXT"})
    runner.play("Check the stack")
    assert (home.parent / "key").read_text() == "PEM\nTEXT\n"
    assert "RAGCANARY_SIGNING_KEY" not in (home.parent / "env").read_text()
    assert not (home / "signing.pem").exists()


def test_a_cancelled_job_lets_ragcanary_clean_up(home):
    script = "trap 'touch cleaned; exit 3' TERM; for _ in {1..300}; do sleep 0.1; touch ready; done"
    step = installed(home, script).start("Check the stack")
    while not (home.parent / "ready").exists() and step.poll() is None:
        time.sleep(0.05)
    step.send_signal(signal.SIGTERM)
    assert step.wait() != 0
    assert (home.parent / "cleaned").exists()


@pytest.mark.servers
def test_allure_3_shows_categories_environment_and_history(home, page):
    late = failure("DEL-01", findings=[leak(category="late", summary="<b>Slow</b> & late")])
    runner = installed(home)
    for night in (
        result("pass", scenario("CACHE-02")),
        result("fail", failure(), late, scenario("UPD-01", "inconclusive", reason="No reply.")),
    ):
        write_reports(night, home / "publish/results")
        assert runner.play("Render the Allure report") == 0

    page.goto((home / "publish/allure-report/index.html").as_uri())
    page.get_by_text("rc4f9a2b7c, seed 7").wait_for()
    page.get_by_text(re.compile(r"^Categories")).first.click()
    for category in ("Leak", "Late", "Inconclusive"):
        page.get_by_text(category, exact=True).wait_for()
    page.get_by_text(re.compile(r"^Results")).first.click()
    page.get_by_text("DEL-01 Title of DEL-01").click()
    page.get_by_test_id("test-result-error").get_by_text("<b>Slow</b> & late").first.wait_for()
    page.go_back()
    page.get_by_text("CACHE-02 Title of CACHE-02").click()
    page.get_by_text("Then it goes").first.wait_for()
    page.get_by_text(re.compile(r"^History")).first.click()
    page.get_by_test_id("test-result-history-item").wait_for()
    assert [url for url in page.requested if url.startswith("http")] == []
