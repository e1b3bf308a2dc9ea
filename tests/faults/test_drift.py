"""What a fault leaves behind shows in the audit of the served stack."""

import time

import httpx
import pytest

from benchmarks.matrix import served
from ragcanary.target.load import load_target
from tests.audit.running import audit_file
from tests.end_to_end.cli import wait_until


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "findings"),
    [
        (None, set()),
        ("cache-entries-abandoned", {"dangling_cache"}),
        ("delete-stops-at-page", {"orphan"}),
        ("large-purge-refused", {"deleted_but_searchable", "dead_job"}),
        ("old-chunks-only-filtered", {"mixed_versions"}),
        ("deleted-id-stays-blocked", {"missing"}),
        ("shared-chunk-deleted", {"partial"}),
    ],
)
def test_the_audit_names_the_drift(tmp_path, fault, findings):
    with served(fault, "{ingest: 1s, block: 1s, purge: 1s, hold: 1s}") as target:
        stack = load_target(target).file.data["stack"]
        owner = stack["users"]["alice"]["headers"]
        with httpx.Client(base_url=stack["base_url"], headers=owner, timeout=30) as client:
            make_changes(client)
        time.sleep(3)  # a change younger than its deadlines is no finding
        audited = audit_file(target, tmp_path)
    assert {finding for finding, _ in audited.findings} == findings
    assert audited.status == bool(findings)


def make_changes(client):
    def change(method, id, *paragraphs):
        body = "\n\n".join(f"{paragraph} " * (600 // len(paragraph)) for paragraph in paragraphs)
        client.request(method, f"/documents/{id}", json={"body": body}).raise_for_status()
        wait_until(is_idle)

    def is_idle():
        jobs = client.get("/admin/listings/jobs.jsonl").raise_for_status().text
        return '"queued"' not in jobs and '"running"' not in jobs

    change("PUT", "kept", "holidays", "disclaimer")
    change("PUT", "edited", "salaries")
    change("PUT", "reused", "disclaimer", *(f"clause{number}" for number in range(110)))
    client.post("/search", json={"q": "salaries"}).raise_for_status()
    change("PUT", "edited", "wages")
    change("DELETE", "reused")
    change("PUT", "reused", "parking")
