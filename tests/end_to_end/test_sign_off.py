"""`verify` and `recheck`, on the folders of real runs."""

import json
import time

import pytest

from ragcanary.reports.manifest import write_manifest
from tests.end_to_end.cli import BROKEN, INCONCLUSIVE, PASS, ragcanary, run, wait_until
from tests.stacks.operated import PurgesOnDemand

pytestmark = pytest.mark.slow


@pytest.fixture
def failed(serve):
    return run(serve("keeps-everything"), "--only", "NEW-01,DEL-01").expect(BROKEN)


@pytest.mark.parametrize("name", ["report.html", "history.jsonl"])
def test_verify_rejects_a_changed_or_missing_file(failed, name):
    path = failed.folder / name
    path.write_bytes(path.read_bytes() + b"\n")
    assert name in ragcanary("verify", failed.folder).expect(BROKEN).text
    path.unlink()
    assert name in ragcanary("verify", failed.folder).expect(BROKEN).text


def test_verify_rejects_a_verdict_that_the_history_does_not_support(failed):
    report = failed.report | {"verdict": "pass"}
    report["scenarios"] = [s | {"verdict": "pass", "findings": []} for s in report["scenarios"]]
    (failed.folder / "report.json").write_text(json.dumps(report))
    write_manifest(failed.folder, None)
    assert "DEL-01" in ragcanary("verify", failed.folder).expect(BROKEN).text


def test_verify_rejects_a_page_that_is_not_the_result(failed):
    ragcanary("verify", failed.folder).expect(PASS)
    allure = next(failed.folder.glob("allure-results/*-result.json"))
    pages = [allure, *(failed.folder / name for name in ("report.html", "summary.md", "junit.xml"))]
    for page in pages:
        page.write_bytes(page.read_bytes().replace(b"-01", b"-02"))
    write_manifest(failed.folder, None)
    said = ragcanary("verify", failed.folder).expect(BROKEN).text
    assert all(page.name in said for page in pages)


def test_verify_rejects_a_pass_whose_history_was_cut_short(serve):
    folder = run(serve("plain"), "--only", "DEL-01").expect(PASS).folder
    lines = (folder / "history.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "history.jsonl").write_bytes(b"".join(lines[: len(lines) // 2]))
    write_manifest(folder, None)
    ragcanary("verify", folder).expect(BROKEN)


def pending(serve, purge):
    """A run that won't wait for its purge deadline, against a store that is yet to purge."""
    stack = serve("purges-on-demand", deadlines={"purge": purge}, limits={"max_wait": "2s"})
    outcome = run(stack, "--only", "DEL-01,STORE-01").expect(INCONCLUSIVE)
    assert {finding["category"] for finding in outcome.findings("STORE-01")} == {"pending"}
    return stack, outcome


def test_recheck_settles_a_pending_purge(serve):
    stack, outcome = pending(serve, "30d")
    ragcanary("recheck", outcome.folder).expect(INCONCLUSIVE)
    allowed = ragcanary("recheck", outcome.folder, "--allow-pending").expect(PASS)
    assert allowed.verdicts["STORE-01"] == "inconclusive"
    stack.purge()
    assert ragcanary("recheck", outcome.folder).expect(PASS).verdicts["STORE-01"] == "pass"
    ragcanary("verify", outcome.folder).expect(PASS)
    assert stack.held() == stack.secrets_outside_puts() == []


def test_recheck_fails_a_purge_that_is_overdue(serve):
    _, outcome = pending(serve, "20s")
    wait_until(lambda: time.time() > outcome.findings("STORE-01")[0]["due"])
    assert ragcanary("recheck", outcome.folder).expect(BROKEN).having("fail") == {"STORE-01"}


def test_recheck_needs_a_fresh_witness(serve):
    stack, outcome = pending(serve, "30d")
    stack.purge()
    stack.apply = lambda key, document: None  # the index has died since the run
    assert ragcanary("recheck", outcome.folder).expect(INCONCLUSIVE).verdicts["STORE-01"] != "pass"


def test_recheck_sees_a_restored_backup(serve):
    stack = serve("backed-up")
    folder = run(stack, "--only", "DEL-01").expect(PASS).folder
    stack.restore_backup()
    ragcanary("recheck", folder).expect(BROKEN)
    ragcanary("verify", folder).expect(PASS)


def test_recheck_does_not_credit_the_stack_with_our_clean_up(serve):
    stack = serve("purges-on-demand", deadlines={"purge": "30d"}, limits={"max_wait": "2s"})
    stack.rows = lambda key, request: kept.setdefault(key, PurgesOnDemand.rows(stack, key, request))
    kept = {}  # each document's first version, until it is deleted
    outcome = run(stack, "--only", "DEL-01,STORE-02").expect(INCONCLUSIVE)
    assert stack.held() == outcome.report["kept"] != []
    ragcanary("clean", outcome.folder).expect(PASS)
    kept.clear()
    stack.purge()
    assert ragcanary("recheck", outcome.folder).verdicts["STORE-02"] == "inconclusive"
    ragcanary("verify", outcome.folder).expect(PASS)
