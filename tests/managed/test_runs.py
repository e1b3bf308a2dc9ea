"""The whole catalogue, from the command line, on each fake service."""

import json
from functools import partial

import pytest

from tests.end_to_end.cli import BROKEN, PASS, finish, started, wait_until
from tests.managed.fakes.aws import FakeBedrock, FakeS3Vectors
from tests.managed.fakes.azure import COLUMN, NATIVE, FakeBlobIndexer, FakeSearch
from tests.managed.fakes.gemini import FakeGemini
from tests.managed.fakes.milvus import MilvusLite
from tests.managed.fakes.openai import FakeOpenAI
from tests.managed.fakes.vertex import FakeVertex

pytestmark = pytest.mark.slow

SOFT_DELETED = [{"store": "blobs", "keeps_for": "7d", "reason": "Soft delete"}]
SERVICES = {
    "openai": ("openai", FakeOpenAI, []),
    "azure push": ("azure_search", FakeSearch, []),
    "azure column": ("azure_blob", partial(FakeBlobIndexer, COLUMN), []),
    "azure native": ("azure_blob", partial(FakeBlobIndexer, NATIVE), SOFT_DELETED),
    "azure projections": ("azure_blob", partial(FakeBlobIndexer, COLUMN, projected=True), []),
    "vertex": ("vertex", FakeVertex, []),
    "gemini": ("gemini", FakeGemini, []),
    "bedrock": ("bedrock", FakeBedrock, []),
    "bedrock managed": ("bedrock", partial(FakeBedrock, managed=True), []),
    "s3 vectors": ("s3_vectors", FakeS3Vectors, []),
    "milvus": ("milvus", MilvusLite, []),
}


def run(folder, adapter, fake, *options, deadline=30, exceptions=(), **keys):
    with fake.running():
        target = {
            "deadlines": {"ingest": 60, "block": deadline, "purge": deadline, "hold": 0.5},
            "stack": {"adapter": adapter, **fake.options(), **keys},
            "exceptions": exceptions,
        }
        (folder / "target.yaml").write_text(json.dumps(target))
        with started("run", "target.yaml", "--out", "out", *options, cwd=folder) as process:
            return finish(process, folder / "out", patience=900)


@pytest.mark.parametrize("service", SERVICES)
def test_a_sound_service_passes_and_is_left_empty(tmp_path, service):
    adapter, make_fake, exceptions = SERVICES[service]
    fake = make_fake()
    run(tmp_path, adapter, fake, exceptions=exceptions).expect(PASS)
    wait_until(fake.is_empty)


@pytest.mark.parametrize(
    ("service", "keys"),
    [("azure push", {"suggester": "sg"}), ("bedrock", {"sessions": True})],
)
def test_an_optional_surface_raises_no_false_alarm(tmp_path, service, keys):
    adapter, make_fake, _ = SERVICES[service]
    outcome = run(tmp_path, adapter, make_fake(), "--only", "DEL-01,UPD-01,CHAT", **keys)
    assert outcome.expect(PASS).having("pass") >= {"DEL-01", "UPD-01"}


@pytest.mark.parametrize("service", SERVICES)
def test_a_leaking_service_fails(tmp_path, service):
    adapter, make_fake, _ = SERVICES[service]
    outcome = run(tmp_path, adapter, make_fake(leaking=True), "--only", "DEL-01", deadline=2)
    assert outcome.expect(BROKEN).having("fail") == {"DEL-01"}


def test_a_missing_deletion_policy_is_named_as_the_cause_and_cleaned_up_after(tmp_path):
    fake = FakeBlobIndexer(None)
    outcome = run(tmp_path, "azure_blob", fake, "--only", "STORE-01", deadline=2).expect(BROKEN)
    findings = outcome.findings("STORE-01")
    # Without DEL-01, it also reports the run's trial delete, which the searches still serve.
    assert {finding["surface"] for finding in findings} == {"chunks", "keyword", "vector"}
    stored = [finding for finding in findings if finding["surface"] == "chunks"]
    assert all("no deletion detection policy" in finding["cause"] for finding in stored)
    wait_until(fake.is_empty)


def test_a_file_that_outlives_its_attachment_fails(tmp_path):
    fake = FakeOpenAI()
    fake.keeps_files = True
    outcome = run(tmp_path, "openai", fake, "--only", "DEL-01,STORE-01,STORE-02", deadline=5)
    assert outcome.verdicts["DEL-01"] == "pass"
    for id in ("STORE-01", "STORE-02"):
        assert {finding["surface"] for finding in outcome.findings(id)} == {"files"}


def test_stored_responses_fail_and_are_deleted_afterwards(tmp_path):
    fake = FakeOpenAI()
    outcome = run(tmp_path, "openai", fake, "--only", "STORE-03", deadline=2, store_responses=True)
    assert {finding["surface"] for finding in outcome.findings("STORE-03")} == {"responses"}
    assert not fake.responses
