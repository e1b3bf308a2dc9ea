"""The OpenAI adapter against a real server that speaks its API."""

import pytest

from examples.servers import ogx, stub_model
from examples.servers.clients import Ogx
from ragcanary.adapters.errors import Misconfigured
from ragcanary.adapters.testing import Bench, StackTests

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with stub_model() as model, ogx(model, tmp_path_factory.mktemp("ogx")) as url:
        yield url


def adapter_for(server, store, **options):
    from ragcanary.adapters.openai import OpenAIAdapter  # slow, and the default run skips this file

    url = f"{server}/v1"
    return OpenAIAdapter(
        base_url=url, api_key="none", vector_store=store, model=Ogx.model, **options
    )


class TestOgx(StackTests):
    patience = 60

    @pytest.fixture
    def adapter(self, server):
        return adapter_for(server, Ogx(server).store)

    @pytest.fixture
    def broken_adapter(self, server):
        return adapter_for(f"{server}/elsewhere", "vs_missing")

    def test_a_missing_vector_store_says_what_to_check(self, server):
        bench = Bench(adapter_for(server, "vs_missing").offer())
        for name in ("search", "attachments"):
            with pytest.raises(Misconfigured, match="`vector_store`"):
                bench.shows(bench.surfaces[name], bench.sample())

    def test_a_stored_response_keeps_deleted_text(self, server):
        bench = Bench(adapter_for(server, Ogx(server).store, store_responses=True).offer())
        sample = bench.sample()
        bench.call("put", sample)
        bench.expect_found(sample)
        bench.call("delete", sample)
        bench.expect_gone(sample)
        assert bench.shows(bench.surfaces["responses"], sample)
