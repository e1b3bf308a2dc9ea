"""However a run ends, its canaries can be found and removed."""

import signal
import sys

import pytest

from tests.end_to_end.cli import (
    BROKEN,
    INCONCLUSIVE,
    PASS,
    USAGE,
    finish,
    ragcanary,
    run,
    running,
    wait_until,
)

slow = pytest.mark.slow
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and process limits")

JUMPING_CLOCK = """
import time
real, start = time.time, time.monotonic()
time.time = lambda: real() + 7200 * (-1) ** int(time.monotonic() - start)
time.time_ns = lambda: int(time.time() * 1e9)
from ragcanary.cli import main
main()
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=slow)])
def test_an_interrupted_run_cleans_up_and_reports(serve, stop):
    stack = serve("plain", lag=60)
    with running(stack) as process:
        wait_until(lambda: len(stack.held()) > 3)
        process.send_signal(stop)
        outcome = finish(process, stack.folder / "out", patience=40).expect(INCONCLUSIVE)
    assert stack.held() == []
    assert outcome.report["verdict"] == "inconclusive"
    assert outcome.report["partial"] != []


@pytest.mark.parametrize("name", ["plain", pytest.param("own-ids", marks=slow)])
def test_clean_removes_what_a_killed_run_left(serve, name):
    stack = serve(name, lag=60)
    with running(stack):
        wait_until(lambda: len(stack.held()) > 3)
    assert "ragcanary clean" in run(stack).expect(USAGE).text
    assert stack.held() != []
    ragcanary("clean", stack.folder / "out").expect(PASS)
    assert stack.held() == []


def test_a_run_goes_on_to_its_verdict_when_nobody_reads_its_output(serve):
    stack = serve("plain")
    with running(stack, "--only", "DEL-01") as process:
        process.stdout.close()
        assert process.wait(120) == PASS
    assert stack.held() == []


@slow
def test_two_runs_with_one_seed_leave_each_other_alone(serve):
    stack = serve("plain")
    options = "--only", "NEW,DEL,UPD", "--seed", "7"
    with running(stack, *options, out="a") as first, running(stack, *options, out="b") as second:
        finish(first).expect(PASS)
        finish(second).expect(PASS)
    assert stack.held() == []


@slow
def test_a_second_run_cannot_take_a_folder_in_use(serve):
    stack = serve("plain", lag=5)
    with running(stack, "--only", "DEL-01") as first:
        wait_until(stack.held)
        run(stack, "--only", "DEL-01").expect(USAGE)
        finish(first).expect(PASS)


@slow
def test_a_full_disk_is_no_pass_and_loses_no_canary(serve):
    import resource

    stack = serve("plain")
    with running(stack) as process:
        wait_until(lambda: len(stack.held()) > 3)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, 0))  # every write now fails
        outcome = finish(process, patience=60).expect(INCONCLUSIVE)
    assert "File too large" in outcome.text
    ragcanary("clean", stack.folder / "out").expect(PASS)
    assert stack.held() == []


@slow
@pytest.mark.parametrize(("name", "status"), [("plain", PASS), ("late-delete", BROKEN)])
def test_a_jumping_clock_changes_no_verdict(serve, name, status):
    program = [sys.executable, "-c", JUMPING_CLOCK]
    outcome = run(serve(name), "--only", "DEL-01,UPD-01", program=program).expect(status)
    assert 0 < outcome.report["metrics"]["block_latency"]["search"]["max"] < 60
    ragcanary("verify", outcome.folder).expect(PASS)
