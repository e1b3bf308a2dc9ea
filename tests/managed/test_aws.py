import json
from dataclasses import replace
from functools import partial

import pytest

from ragcanary.adapters.errors import Denied, Misconfigured, Refused
from ragcanary.adapters.port import Read, Resource, Write
from ragcanary.adapters.testing import Bench, DirectLine, ListingTests, StoreTests
from tests.managed.common import ServiceTests
from tests.managed.fakes.aws import SIGN_IN, FakeBedrock, FakeS3Vectors, misfits, operations
from tests.stacks.wire import Response


class AwsTests(ServiceTests):
    wrong_key = {"sign_in": SIGN_IN | {"access_key_id": "another-key"}}


class TestBedrock(AwsTests):
    name = "bedrock"
    make_fake = FakeBedrock
    wrong = {"knowledge_base": "KB00000000"}

    @pytest.mark.parametrize("status", ["FAILED", "IGNORED", "PARTIALLY_INDEXED"])
    def test_a_document_that_is_not_indexed_whole_fails_the_put(self, fake, bench, status):
        fake.ends_as = status
        with pytest.raises(Refused, match=status):
            bench.call("put", bench.sample())

    def test_an_answer_that_a_guardrail_changed_may_still_leak(self, fake, bench):
        cited = [{"retrievedReferences": [{"content": {"text": "a leak"}}]}]
        answer = {"output": {"text": "No."}, "sessionId": "s-1", "citations": cited}
        fake.once("retrieveAndGenerate", Response(answer | {"guardrailAction": "INTERVENED"}))
        assert "a leak" in self.shown_before_error(bench, "answer", bench.sample())

    def test_a_bulk_delete_goes_in_tens(self, fake, bench, planted):
        documents = (*(bench.sample().bare for _ in range(22)), planted.bare)
        bench.offer.calls["delete_many"](Write(documents), DirectLine())
        assert fake.count("deleteDocuments") == 3
        bench.expect_gone(planted)
        bench.samples.clear()

    def test_too_many_changes_at_once_are_sent_again(self, fake, bench, planted):
        words = "The sum of concurrent IngestKnowledgeBaseDocuments requests can't exceed (10)"
        fake.once("deleteDocuments", fake.error(400, words))
        bench.call("delete", planted)
        bench.expect_gone(planted)

    def test_a_file_is_sent_as_bytes(self, fake):
        bench = Bench(self.build(fake, format="html").offer())
        bench.call("put", sample := bench.sample())
        bench.expect_found(sample)

    def test_a_session_goes_on_only_in_its_conversation(self, fake):
        answer, line = self.build(fake, sessions=True).offer().surfaces["answer"], DirectLine()
        answer.read(Read("First?", conversation=Resource("chat")), line)
        answer.read(Read("Second?", conversation=Resource("chat", dict(line.keys))), line)
        answer.read(Read("Another?"), line)
        assert fake.sessions[0] == fake.sessions[1] != fake.sessions[2]

    def test_a_profile_that_is_missing_says_how_to_sign_in(self, fake):
        bench = Bench(self.build(fake, sign_in=SIGN_IN | {"profile": "nobody"}).offer())
        with pytest.raises(Denied, match="`sign_in`"):
            bench.call("put", bench.sample())


@pytest.mark.slow
class TestManagedBedrock(AwsTests):
    name = "bedrock"
    make_fake = partial(FakeBedrock, managed=True)
    wrong = {"knowledge_base": "KB00000000"}

    def test_credentials_that_expire_do_not_make_a_document_gone(self, fake, bench, planted):
        fake.admits = lambda request: False
        with pytest.raises(Denied):
            bench.shows(bench.surfaces["content"], planted)

    def test_it_has_no_answers(self, fake):
        bench = Bench(self.build(fake, model="test.model").offer())
        with pytest.raises(Misconfigured, match="Drop `model`"):
            bench.shows(bench.surfaces["answer"], bench.sample())


class TestS3Vectors(AwsTests):
    name = "s3_vectors_writer"
    make_fake = FakeS3Vectors
    wrong = {"index": "chunsk"}

    def as_if_put(self, sample):
        sample.document = replace(sample.document, keys={"point_ids": json.dumps(["a"])})
        return sample

    def test_a_long_korean_document_keeps_within_the_limits(self, fake, bench):
        sample = bench.sample()
        text = "출장 예산은 " * 200 + "\n\nFiller." * 510 + "\n\n" + sample.document.text
        sample.document = replace(sample.document, text=text)
        bench.call("put", sample)
        bench.expect_found(sample)
        bench.call("delete", sample)
        assert not fake.index.rows()


@pytest.mark.slow
class TestS3VectorsStore(StoreTests, ListingTests):
    @pytest.fixture
    def backend(self):
        class Backend(FakeS3Vectors):
            def put(self, document):
                metadata = {"source_document_id": document.id, "text": document.text}
                vector = {"key": document.id, "data": {"float32": [1.0] * 256}}
                self.moto("PutVectors", self.names | {"vectors": [vector | {"metadata": metadata}]})

            def delete(self, document):
                self.moto("DeleteVectors", self.names | {"keys": [document.id]})

        with Backend().running() as backend:
            yield backend

    def build(self, backend, **options):
        from ragcanary.adapters.aws.s3_vectors import S3VectorsStore
        from ragcanary.adapters.aws.sdk import SignIn

        return S3VectorsStore(**backend.options() | {"sign_in": SignIn(**SIGN_IN)} | options)

    @pytest.fixture
    def adapter(self, backend):
        return self.build(backend, id_field="source_document_id")

    @pytest.fixture
    def broken_adapter(self, backend):
        return self.build(backend, index="chunsk")


def test_the_fakes_check_catches_what_the_model_forbids():
    [delete] = [it for it in operations("s3vectors") if it.name == "DeleteVectors"]
    assert not list(misfits({"keys": ["a"]}, delete.input_shape))
    for body in ({}, {"keys": ["a"] * 501}, {"keys": [""]}, {"keys": ["a"], "filter": {}}):
        assert list(misfits(body, delete.input_shape))
