"""What holds for adapters that only read: stores, and listings for the audit."""

from typing import Protocol

import pytest

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.port import Document, Listing, Offer
from ragcanary.adapters.testing.bench import AWKWARD_ENDINGS, Bench
from ragcanary.adapters.testing.lines import Held, HoldingLine
from ragcanary.adapters.testing.stacks import SurfaceTests


class Backend(Protocol):
    """The test's own way into the store, without the adapter. A row holds the id and the text."""

    def put(self, document: Document) -> None: ...

    def delete(self, document: Document) -> None: ...


class _Filled:
    many = 120  # rows that need more than one page

    @pytest.fixture
    def backend(self) -> Backend:
        """Override: writes to the store that `adapter` reads."""
        raise NotImplementedError("Override the `backend` fixture")


class StoreTests(SurfaceTests, _Filled):
    """For an adapter under `stores`."""

    @pytest.mark.parametrize("ending", ["", *AWKWARD_ENDINGS])
    def test_a_row_shows_until_it_is_deleted(
        self, bench: Bench, backend: Backend, ending: str
    ) -> None:
        sample, witness = bench.sample(ending), bench.sample()
        backend.put(sample.document)
        backend.put(witness.document)
        bench.expect_found(sample)
        for surface in bench.surfaces.values():
            assert bench.shows(surface, sample), "A second look, or a log's first, missed the row"
        backend.delete(sample.document)
        bench.expect_gone(sample)
        bench.expect_found(witness)

    def test_a_row_shows_among_many(self, bench: Bench, backend: Backend) -> None:
        samples = [bench.sample() for _ in range(self.many)]
        for sample in samples:
            backend.put(sample.document)
        for sample in [samples[-1], *samples[:: max(1, self.many // 10)]]:
            bench.expect_found(sample)

    def test_every_request_goes_through_the_line(self, bench: Bench, backend: Backend) -> None:
        sample = bench.sample()
        backend.put(sample.document)
        for surface in bench.surfaces.values():
            with pytest.raises(Held):
                bench.shows(surface, sample, HoldingLine("read"))


class ListingTests(_Filled):
    """For a `Listing`. It takes the fixtures of `StoreTests`, so one class may inherit both."""

    id_field = "source_document_id"  # where `backend` keeps the document's id

    def test_every_row_is_listed_once_without_its_text(
        self, adapter: Listing, backend: Backend
    ) -> None:
        bench = Bench(Offer())
        samples = [bench.sample(it) for it in [*AWKWARD_ENDINGS, *[""] * self.many]]
        for sample in samples:
            backend.put(sample.document)
        rows = list(adapter.list_rows([self.id_field]))
        ids = {sample.document.id for sample in samples}
        listed = [str(row.get(self.id_field)) for row in rows]
        assert sorted(it for it in listed if it in ids) == sorted(ids)
        assert samples[0].secret not in repr(rows)

    def test_a_field_that_rows_lack_stays_empty(self, adapter: Listing, backend: Backend) -> None:
        backend.put(Bench(Offer()).sample().document)
        rows = list(adapter.list_rows([self.id_field, "no_such_field"]))
        assert rows
        assert all(row.get("no_such_field") is None for row in rows)

    def test_a_broken_backend_is_never_listed_as_empty(self, broken_adapter: Listing) -> None:
        with pytest.raises(CallError):
            list(broken_adapter.list_rows([self.id_field]))
