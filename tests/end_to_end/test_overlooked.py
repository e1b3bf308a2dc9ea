"""All of a store is read, and a reply with an error raises no false alarm."""

import pytest

from tests.end_to_end.cli import BROKEN, PASS, run

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("purges-first-tenant", BROKEN),
        ("lists-by-tenant", PASS),
        ("lists-for-operator", PASS),
        ("refuses-in-its-body", PASS),
    ],
)
def test_a_listing_is_read_for_each_tenant_that_may_read_it(serve, name, status):
    run(serve(name), "--only", "ACL-06,STORE-08").expect(status)


def test_a_listing_need_not_show_the_documents_of_an_account(serve):
    assert "USER-04" in run(serve("lists-own-documents"), "--only", "USER-04").expect(PASS).having(
        "pass"
    )


def test_a_failed_reply_and_its_retry_do_not_mix_versions(serve):
    run(serve("times-out-during-edits"), "--only", "UPD-04").expect(PASS)
