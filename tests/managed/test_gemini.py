import pytest

from ragcanary.adapters.errors import CallError, Misconfigured, Refused
from ragcanary.errors import UsageError
from tests.managed.common import LookupTests
from tests.managed.fakes.gemini import FakeGemini
from tests.stacks.wire import Response


class TestGemini(LookupTests):
    name = "gemini"
    make_fake = FakeGemini
    wrong = {"store": "fileSearchStores/wiki-8"}
    upload = "POST /session"
    listing = "/documents"

    def test_a_file_that_fails_to_index_fails_the_put_and_can_be_deleted(self, fake, bench):
        fake.fails_to_index = True
        with pytest.raises(Refused, match="not indexed"):
            bench.call("put", sample := bench.sample())
        bench.call("find", sample)
        bench.call("delete", sample)
        assert not fake.documents

    def test_an_answer_without_a_search_proves_nothing(self, fake, bench):
        fake.searches = False
        with pytest.raises(CallError, match="without searching"):
            bench.shows(bench.surfaces["answer"], bench.sample())

    @pytest.mark.parametrize("reason", ["MAX_TOKENS", "STOP"])
    def test_an_answer_that_proves_nothing_may_still_leak(self, fake, bench, reason):
        answer = {"finishReason": reason, "content": {"parts": [{"text": "a leak"}]}}
        fake.once("generateContent", Response({"candidates": [answer]}))
        assert "a leak" in self.shown_before_error(bench, "answer", bench.sample())

    def test_a_blocked_answer_proves_nothing(self, fake, bench):
        fake.once("generateContent", Response({"candidates": [{"finishReason": "RECITATION"}]}))
        with pytest.raises(CallError, match="blocked"):
            bench.shows(bench.surfaces["answer"], bench.sample())

    def test_a_store_that_is_out_of_reach_is_not_read_as_empty(self, fake, bench, planted):
        fake.once("/documents/", fake.error(404, "No such route"))
        with pytest.raises(Misconfigured, match="`store`"):
            bench.shows(bench.surfaces["files"], planted)

    def test_there_is_no_default_model(self, fake):
        with pytest.raises(UsageError, match="model"):
            self.build(fake, model=None)
