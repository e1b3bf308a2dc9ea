"""A URL whose password is not escaped can be read in several ways."""

from contextlib import suppress

import pytest

from ragcanary.adapters.address import address
from ragcanary.adapters.errors import OptionError
from ragcanary.adapters.stores.addresses import server_name
from ragcanary.adapters.stores.sql.databases import database_at
from ragcanary.target.credentials import Mask
from ragcanary.target.yaml_reader import Scalar

PASSWORDS = [
    *(f"open@hunter2{rest}" for rest in ["", " x", ";x=y", "?x=y", "?y", "/x", "#x"]),
    *(f"7319{rest}" for rest in [" x", ";x=y", "?x=y", "/hunter2"]),
]


@pytest.mark.parametrize("password", PASSWORDS)
def test_no_part_of_a_password_is_shown(password, tmp_path):
    url = f"postgresql://me:{password}@db/rag"
    scalar = Scalar(path=("url",), text=url, start=0, end=len(url), variables={})
    shown = [address("Notes", {"url": url}), Mask([scalar]).copy_of(url)]
    with suppress(OptionError):
        shown.append(server_name(url, "postgresql"))
    with suppress(OptionError):
        shown.append(database_at(url, None, tmp_path, 1).name)
    assert not [it for it in shown if "hunter2" in it or "7319" in it]


@pytest.mark.parametrize(
    "url", ["https://{}/?api-key=p@hunter2", "https://{}/@hunter2", "https://me:a/b@auth-{}:80"]
)
def test_servers_that_are_not_shown_are_still_told_apart(url):
    live, staging = (address("Notes", {"url": url.format(host)}) for host in ("live", "staging"))
    assert live != staging
    assert "hunter2" not in live
