"""What lets a nightly run look after itself."""

import pytest

from tests.end_to_end.cli import BROKEN, INCONCLUSIVE, PASS, USAGE, finish, run, running

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("name", "status"), [("keeps-everything", PASS), ("plain", BROKEN)])
def test_a_known_failure_fails_the_run_only_by_passing(serve, name, status):
    stack = serve(name, known_failures={"DEL-01": "Ticket 12"})
    assert "Known failures" in run(stack, "--only", "NEW-01,DEL-01").expect(status).text


def test_a_skipped_scenario_is_reported_and_not_run(serve):
    outcome = run(serve("cites-deleted", skip=["DEL-02"]), "--only", "NEW-01,DEL-02").expect(PASS)
    assert outcome.having("pass") == {"NEW-01"}
    assert "DEL-02" in " ".join(outcome.report["partial"])


def test_a_run_in_which_nothing_applies_does_not_pass(serve):
    outcome = run(serve("plain"), "--only", "BACK-02").expect(INCONCLUSIVE)
    assert outcome.verdicts == {"BACK-02": "not_applicable"}


def test_a_misspelt_scenario_is_wrong_usage(serve):
    stack = serve("plain")
    assert "DEL-99" in run(stack, "--only", "DEL-99").expect(USAGE).text
    assert stack.requests == []


def test_the_cap_on_answers_is_kept(serve):
    stack = serve("plain", limits={"max_answers": 10})
    outcome = run(stack).expect(INCONCLUSIVE)
    assert "max_answers" in outcome.text
    assert stack.state()["answers"] <= 10
    assert stack.held() == []


def test_the_cap_on_duration_is_kept(serve):
    stack = serve("plain", lag=600, limits={"max_duration": "3s"})
    assert "max_duration" in run(stack, patience=40).expect(INCONCLUSIVE).text
    assert stack.held() == []


def test_the_cap_on_requests_a_second_is_kept(serve):
    stack = serve("plain", limits={"requests_per_second": 20})
    run(stack, "--only", "NEW-01,DEL-01,UPD-01").expect(PASS)
    times = sorted(request.received for request in stack.requests)
    assert min(later - earlier for earlier, later in zip(times, times[50:], strict=False)) > 1.5


def test_last_failed_repeats_only_the_failures(serve):
    stack = serve("keeps-everything")
    run(stack, "--only", "NEW-01,DEL-01").expect(BROKEN)
    assert run(stack, "--last-failed").expect(BROKEN).verdicts == {"DEL-01": "fail"}


def test_a_comparison_names_new_failures_and_fixes(serve):
    only = "--only", "DEL-01,ACL-01"
    before = run(serve("shared-cache", name="wiki"), *only, out="before").expect(BROKEN)
    after = run(serve("full-width", name="wiki"), *only, "--compare", before.folder).expect(BROKEN)
    comparison = after.report["comparison"]
    assert (comparison["new_failures"], comparison["fixed"]) == (["DEL-01"], ["ACL-01"])


def test_a_file_that_is_not_a_runs_is_never_replaced(serve):
    stack = serve("plain")
    (stack.folder / "summary.md").write_text("mine")
    with running(stack, out=".") as process:
        assert "summary.md" in finish(process).expect(USAGE).text
    assert (stack.folder / "summary.md").read_text() == "mine"
