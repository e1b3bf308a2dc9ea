from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pytest

from ragcanary.adapters.errors import CallError, Misconfigured, Refused
from ragcanary.adapters.testing import Bench
from ragcanary.errors import UsageError
from tests.managed.common import ServiceTests
from tests.managed.fakes.azure import COLUMN, NATIVE, FakeBlobIndexer, FakeSearch


class TestPushIndex(ServiceTests):
    name = "azure_search"
    make_fake = FakeSearch
    wrong = {"index": "dosc"}

    def test_a_207_with_a_passing_fault_is_sent_again(self, fake, bench, planted):
        fake.item_errors = [503]
        bench.call("delete", planted)
        bench.expect_gone(planted)

    def test_a_207_with_a_lasting_fault_fails_the_write(self, fake, bench, planted):
        fake.item_errors = [400]
        with pytest.raises(Refused, match="1 of 1 chunks"):
            bench.call("delete", planted)

    def test_a_shorter_version_leaves_no_chunk_behind(self, fake, bench):
        sample = bench.sample()
        short = sample.document.text
        sample.document = replace(sample.document, text="Filler.\n\n" * 3 + short)
        bench.call("put", sample)
        sample.document = replace(sample.document, text=short)
        edited = bench.edit(sample)
        bench.expect_found(edited)
        assert len(fake.index.rows()) == 1

    def test_a_quote_in_an_id_stays_text_in_the_filter(self, bench):
        sample = bench.sample("-it's")
        bench.call("put", sample)
        bench.expect_found(sample)

    def test_a_field_that_the_index_lacks_is_explained(self, fake):
        bench = Bench(self.build(fake, fields={"document_id": "source"}).offer())
        with pytest.raises(Misconfigured, match="`fields`"):
            bench.shows(bench.surfaces["chunks"], bench.sample())


class TestBlobIndexer(ServiceTests):
    name = "azure_blob"
    make_fake = partial(FakeBlobIndexer, COLUMN)
    wrong = {"index": "dosc"}

    def plant_and_delete(self, fake):
        bench = Bench(self.build(fake).offer())
        sample = bench.sample()
        bench.call("put", sample)
        bench.expect_found(sample)
        bench.call("delete", sample)
        return bench, sample

    def test_native_soft_delete_clears_the_index_and_keeps_the_blob(self):
        with FakeBlobIndexer(NATIVE).running() as fake:
            bench, sample = self.plant_and_delete(fake)
            blobs = bench.surfaces.pop("blobs")
            bench.expect_gone(sample)
            assert bench.shows(blobs, sample)
            assert "restorable" in blobs.hint()

    def test_a_missing_policy_leaves_orphans_and_is_named(self):
        with FakeBlobIndexer(None).running() as fake:
            bench, sample = self.plant_and_delete(fake)
            assert not fake.blobs
            assert bench.shows(bench.surfaces["chunks"], sample)
            assert "no deletion detection policy" in bench.surfaces["chunks"].hint()

    def test_a_scheduled_indexer_sees_the_flag_and_is_never_started(self):
        with FakeBlobIndexer(COLUMN, scheduled=True).running() as fake:
            bench, sample = self.plant_and_delete(fake)
            bench.expect_gone(sample)
            assert not fake.count("search.run")

    def test_writes_share_runs(self, fake, bench):
        fake.lag = 0.5
        samples = [bench.sample() for _ in range(8)]
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(partial(bench.call, "put"), samples))
        fake.lag = 0
        assert len(fake.runs) < 8
        for sample in samples:
            bench.expect_found(sample)

    def test_a_blob_stays_until_a_run_has_seen_its_flag(self, fake, bench, planted):
        fake.fails_on = planted.document.id
        with pytest.raises(CallError, match="failed on the blob"):
            bench.call("delete", planted)
        assert fake.blobs

    def test_a_wrong_connection_string_is_explained(self, fake):
        with pytest.raises(UsageError, match="connection string"):
            self.build(fake, storage="https://acme.example")
