import pytest

from ragcanary.adapters.errors import Absent, CallError, Misconfigured, Refused
from ragcanary.adapters.port import Read, Resource
from ragcanary.adapters.testing import Bench, DirectLine
from tests.managed.common import UploadTests
from tests.managed.fakes.openai import FakeOpenAI
from tests.stacks.wire import Response


class TestOpenAI(UploadTests):
    name = "openai"
    make_fake = FakeOpenAI
    wrong = {"vector_store": "vs_2"}
    upload = "POST /v1/files"

    def test_a_file_that_fails_to_index_fails_the_put_and_can_be_deleted(self, fake, bench):
        fake.fails_to_index = True
        sample = bench.sample()
        with pytest.raises(Refused, match="not indexed"):
            bench.call("put", sample)
        bench.call("delete", sample)
        assert not fake.files

    def test_a_detached_file_is_still_deleted(self, fake, bench, planted):
        fake.attachments.clear()
        bench.call("delete", planted)
        assert not fake.files

    def test_a_file_that_stays_shows_in_its_own_store(self, fake, bench, planted):
        fake.keeps_files = True
        bench.call("delete", planted)
        assert bench.shows(bench.surfaces.pop("files"), planted)
        bench.expect_gone(planted)

    @pytest.mark.parametrize("searches", [[], [{"type": "file_search_call", "status": "failed"}]])
    def test_an_answer_without_a_search_proves_nothing(self, fake, bench, searches):
        fake.once("/responses", Response({"id": "r", "status": "completed", "output": searches}))
        with pytest.raises(CallError, match="search"):
            bench.shows(bench.surfaces["answer"], bench.sample())

    @pytest.mark.parametrize("status", ["completed", "incomplete"])
    def test_an_answer_that_proves_nothing_may_still_leak(self, fake, bench, status):
        output = [{"type": "message", "content": [{"text": "a leak"}]}]
        fake.once("/responses", Response({"id": "r", "status": status, "output": output}))
        assert "a leak" in self.shown_before_error(bench, "answer", bench.sample())

    def test_a_first_page_of_content_is_not_all_of_it(self, fake, bench, planted):
        fake.once("/content", Response({"data": [{"text": "a start"}], "has_more": True}))
        assert "a start" in self.shown_before_error(bench, "content", planted)

    def test_a_file_is_listed_whatever_its_purpose(self, fake, bench, planted):
        """A receipt is about a file that the application uploaded."""
        fake.files[planted.document.keys["file_id"]]["purpose"] = "user_data"
        assert bench.shows(bench.surfaces["files"], planted)

    def test_a_listing_that_breaks_off_does_not_say_that_a_file_is_absent(self, fake, bench):
        first = {"data": [{"id": "file-9", "filename": "theirs.txt"}], "has_more": True}
        fake.once("GET /v1/files", Response(first))
        fake.once("GET /v1/files", fake.error(404, "No such File object: file-9"))
        with pytest.raises(CallError) as raised:
            bench.call("find", bench.sample())
        assert not isinstance(raised.value, Absent)

    def test_no_credit_is_not_waited_for(self, fake, bench):
        fake.once("/search", fake.error(429, "No credit", code="insufficient_quota"))
        with pytest.raises(Refused, match="quota"):
            bench.shows(bench.surfaces["search"], bench.sample())

    def test_answers_are_not_stored_unless_asked(self, fake, bench, planted):
        assert fake.count("/responses")
        assert not fake.responses

    def test_a_404_just_after_the_attach_is_waited_out(self, fake, bench):
        fake.once("GET /v1/vector_stores/vs_1/files/", fake.error(404, "No file found"))
        bench.call("put", sample := bench.sample())
        assert bench.shows(bench.surfaces["search"], sample)

    @pytest.mark.parametrize("request_line", ["POST /v1/vector_stores", "DELETE /v1/"])
    def test_a_409_is_sent_again(self, fake, bench, request_line):
        fake.once(request_line, fake.error(409, "The vector store was updated by another process"))
        bench.call("put", sample := bench.sample())
        bench.expect_found(sample)
        bench.call("delete", sample)
        assert not fake.files

    def test_a_retired_model_is_named(self, fake):
        bench = Bench(self.build(fake, model="retired").offer())
        with pytest.raises(Misconfigured, match="`model`"):
            bench.shows(bench.surfaces["answer"], bench.sample())

    def test_a_conversation_goes_on_from_its_last_response(self, fake):
        answer = self.build(fake, store_responses=True).offer().surfaces["answer"]
        line = DirectLine()
        answer.read(Read("First?", conversation=Resource("chat")), line)
        first = line.keys["response_id"]
        answer.read(Read("Second?", conversation=Resource("chat", dict(line.keys))), line)
        assert fake.continued == [first] != [line.keys["response_id"]]

    @pytest.mark.parametrize("gives_attributes", [True, False])
    def test_stored_responses_keep_deleted_text_until_they_go(self, fake, gives_attributes):
        fake.gives_attributes = gives_attributes
        bench = Bench(self.build(fake, store_responses=True).offer())
        responses, sample = bench.surfaces["responses"], bench.sample()
        bench.call("put", sample)
        bench.expect_found(sample)
        bench.expect_found(sample)
        bench.call("delete", sample)
        bench.expect_gone(sample)
        del fake.responses[next(iter(fake.responses))]
        assert bench.shows(responses, sample)
        fake.responses.clear()
        assert not bench.shows(responses, sample)

    def test_only_our_stored_responses_are_deleted_at_the_end(self, fake):
        fake.responses["theirs"] = {}
        bench = Bench(self.build(fake, store_responses=True).offer())
        bench.shows(bench.surfaces["answer"], bench.sample())
        bench.offer.close()
        assert list(fake.responses) == ["theirs"]
