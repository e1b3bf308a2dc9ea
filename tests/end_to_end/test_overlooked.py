"""The whole of each reply is searched, and the whole of each store."""

import pytest

from tests.end_to_end.cli import BROKEN, PASS, run


@pytest.mark.parametrize(
    "name",
    ["leaks-beside-errors", "cites-beside-results", "keeps-vectors-by-key", "flushes-first-tenant"],
)
def test_a_leak_is_seen_wherever_it_shows(serve, name):
    stack = serve(name)
    assert stack.caught_by in run(stack, "--only", stack.caught_by).expect(BROKEN).having("fail")


@pytest.mark.parametrize(
    ("name", "status"),
    [("purges-first-tenant", BROKEN), ("lists-by-tenant", PASS), ("lists-for-operator", PASS)],
)
def test_a_listing_is_read_for_each_tenant_that_may_read_it(serve, name, status):
    run(serve(name), "--only", "ACL-06,STORE-08").expect(status)


def test_a_listing_need_not_show_the_documents_of_an_account(serve):
    assert "USER-04" in run(serve("lists-own-documents"), "--only", "USER-04").expect(PASS).having(
        "pass"
    )
