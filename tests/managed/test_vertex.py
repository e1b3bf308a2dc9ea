from dataclasses import replace

import pytest

from ragcanary.adapters.errors import CallError, Refused
from ragcanary.adapters.testing import Bench
from ragcanary.errors import UsageError
from tests.managed.common import LookupTests
from tests.managed.fakes.vertex import LOCATION, FakeVertex
from tests.stacks.wire import Response


class TestVertex(LookupTests):
    name = "vertex"
    make_fake = FakeVertex
    wrong_key = {"access_token": "another-key"}
    wrong = {"corpus": f"{LOCATION}/ragCorpora/8"}
    upload = "ragFiles:upload"
    listing = "/ragFiles"

    def test_the_model_may_be_in_another_region(self, fake, planted):
        fake.model_location = "global"
        bench = Bench(self.build(fake, model_location="global").offer())
        assert bench.shows(bench.surfaces["answer"], planted)

    def test_a_delete_waits_for_its_operation(self, fake, bench, planted):
        fake.lag = 0.3
        bench.call("delete", planted)
        assert not fake.files

    def test_a_failed_operation_fails_the_delete(self, fake, bench, planted):
        fake.fails_to_delete = True
        with pytest.raises(Refused, match="code 13"):
            bench.call("delete", planted)

    def test_an_error_inside_a_200_fails_the_put(self, bench):
        sample = bench.sample()
        sample.document = replace(sample.document, text="")
        with pytest.raises(Refused, match="200 with an error"):
            bench.call("put", sample)

    @pytest.mark.parametrize("reason", ["MAX_TOKENS", "RECITATION"])
    def test_an_answer_that_proves_nothing_may_still_leak(self, fake, bench, reason):
        answer = {"finishReason": reason, "content": {"parts": [{"text": "a leak"}]}}
        fake.once("generateContent", Response({"candidates": [answer]}))
        assert "a leak" in self.shown_before_error(bench, "answer", bench.sample())

    def test_a_blocked_answer_proves_nothing(self, fake, bench):
        fake.once("generateContent", Response({"candidates": [{"finishReason": "RECITATION"}]}))
        with pytest.raises(CallError, match="blocked"):
            bench.shows(bench.surfaces["answer"], bench.sample())

    def test_a_bare_corpus_id_is_explained(self, fake):
        with pytest.raises(UsageError, match="projects/PROJECT"):
            self.build(fake, corpus="7")
