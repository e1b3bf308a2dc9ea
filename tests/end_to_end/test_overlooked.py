"""Each command looks at all of a store, and raises no false alarm over what it can't see."""

import shutil
import time

import pytest

from tests.end_to_end.cli import BROKEN, PASS, ragcanary, run

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "status", "is_refused"),
    [
        ("purges-first-tenant", BROKEN, False),
        ("lists-by-tenant", PASS, False),
        ("lists-for-operator", PASS, True),
        ("refuses-in-its-body", PASS, True),
    ],
)
def test_a_listing_is_read_for_each_tenant_that_may_read_it(serve, name, status, is_refused):
    outcome = run(serve(name), "--only", "ACL-06,STORE-08").expect(status)
    assert any("tenant globex" in it for it in outcome.report["not_covered"]) == is_refused


def test_an_account_passes_though_no_store_shows_it_and_recheck_cannot_sign_in(serve):
    outcome = run(serve("lists-own-documents"), "--only", "STORE-01,USER-03,USER-04").expect(PASS)
    assert "an account's documents in chunks" in outcome.report["not_covered"]
    assert "USER-04" in ragcanary("recheck", outcome.folder).expect(PASS).having("pass")


def test_a_failed_reply_and_its_retry_do_not_mix_versions(serve):
    run(serve("times-out-during-edits"), "--only", "UPD-04").expect(PASS)


def test_a_trace_finds_what_a_race_has_left_in_a_store(serve, tmp_path):
    stack = serve("hides-orphans")
    ragcanary("trace", stack.target_file, "--out", tmp_path / "map").expect(BROKEN)


def test_recheck_sees_a_picture_that_has_come_back(serve):
    stack = serve("keeps-files", stores={"files": {"adapter": "disk", "path": "live"}})
    outcome = run(stack, "--only", "DER-03").expect(PASS)
    for picture in (stack.folder / "backups").glob("*.png"):
        shutil.copy(picture, stack.folder / "live")
    time.sleep(stack.deadlines()["purge"])
    ragcanary("recheck", outcome.folder).expect(BROKEN)


def test_recheck_keeps_a_pass_beside_an_excepted_place(serve):
    stores = {"files": {"adapter": "disk", "path": "backups"}}
    exception = {"store": "files", "place": "*.txt", "keeps_for": "30d", "reason": "policy"}
    stack = serve("keeps-files", stores=stores, exceptions=[exception])
    outcome = run(stack, "--only", "STORE-01").expect(PASS)
    time.sleep(stack.deadlines()["purge"])
    ragcanary("recheck", outcome.folder).expect(PASS)
