"""What holds for every adapter, and for those that write."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest

from ragcanary.adapters.errors import CallError, Refused
from ragcanary.adapters.port import Adapter
from ragcanary.adapters.testing.bench import AWKWARD_ENDINGS, Bench, Sample
from ragcanary.adapters.testing.lines import Held, HoldingLine


class SurfaceTests:
    patience: float = 10  # seconds that a change may take to show

    @pytest.fixture
    def adapter(self) -> Adapter:
        """Override: the adapter, on a backend that works and doesn't leak."""
        raise NotImplementedError("Override the `adapter` fixture")

    @pytest.fixture
    def broken_adapter(self) -> Adapter:
        """Override: the adapter, on a backend that is down, missing or refuses the key."""
        raise NotImplementedError("Override the `broken_adapter` fixture")

    @pytest.fixture
    def bench(self, adapter: Adapter) -> Iterator[Bench]:
        bench = Bench(adapter.offer(), self.patience)
        assert bench.surfaces, "The adapter offers no surface, so nothing can be checked"
        yield bench
        if "delete" in bench.offer.calls:
            for sample in bench.samples:
                with suppress(CallError):
                    bench.call("delete", sample)
        bench.offer.close()

    @pytest.fixture
    def broken_bench(self, broken_adapter: Adapter) -> Iterator[Bench]:
        bench = Bench(broken_adapter.offer(), patience=0)
        yield bench
        bench.offer.close()

    def test_a_broken_backend_is_never_read_as_empty(self, broken_bench: Bench) -> None:
        assert broken_bench.surfaces
        for surface in broken_bench.surfaces.values():
            with pytest.raises(CallError):
                broken_bench.shows(surface, broken_bench.sample())


class StackTests(SurfaceTests):
    """For an adapter with `put`, `delete` and at least one surface."""

    @pytest.fixture
    def planted(self, bench: Bench) -> Sample:
        return _plant(bench)

    def test_a_delete_removes_the_document_and_no_other(
        self, bench: Bench, planted: Sample
    ) -> None:
        neighbour = bench.sample()
        neighbour.document = replace(neighbour.document, id=f"{planted.document.id}0")
        bench.call("put", neighbour)
        bench.expect_found(neighbour)
        bench.call("delete", planted)
        bench.expect_gone(planted)
        bench.expect_found(neighbour)

    def test_an_edit_replaces_the_text(self, bench: Bench, planted: Sample) -> None:
        offer = bench.offer
        if offer.picks_ids and not offer.edit and "update" not in offer.calls:
            pytest.skip("The adapter has no way to edit")
        bench.expect_found(bench.edit(planted))
        bench.expect_gone(planted)

    @pytest.mark.parametrize("ending", AWKWARD_ENDINGS)
    def test_an_awkward_id_that_is_accepted_can_be_deleted(self, bench: Bench, ending: str) -> None:
        try:
            sample = _plant(bench, ending)
        except Refused as refusal:
            pytest.skip(f"The backend refuses this id: {refusal}")
        bench.call("delete", sample)
        bench.expect_gone(sample)

    def test_a_repeated_delete_is_normal(self, bench: Bench, planted: Sample) -> None:
        bench.call("delete", planted)
        bench.expect_gone(planted)
        bench.call("delete", planted)
        bench.expect_gone(planted)

    def test_a_delete_with_an_empty_id_is_never_sent(self, bench: Bench) -> None:
        nameless = bench.sample()
        bench.samples.remove(nameless)  # or the clean-up would try it on a real line
        nameless.document = replace(nameless.document, id="")
        line = HoldingLine("repeatable", "once")
        with suppress(CallError, Held):
            bench.call("delete", nameless, line)
        assert not line.held

    def test_every_request_goes_through_the_line(self, bench: Bench, planted: Sample) -> None:
        unsent = bench.sample()
        with pytest.raises(Held):
            bench.call("put", unsent, HoldingLine("repeatable", "once"))
        with pytest.raises(Held):
            bench.call("delete", planted, HoldingLine("repeatable", "once"))
        for surface in bench.surfaces.values():
            with pytest.raises(Held):
                bench.shows(surface, planted, HoldingLine("read"))
        _plant(bench)  # once this shows, a write that went round the line would show too
        bench.expect_found(planted)
        for surface in bench.surfaces.values():
            with suppress(CallError):
                assert not bench.shows(surface, unsent)

    def test_calls_from_many_threads_are_all_applied(self, bench: Bench) -> None:
        samples = [bench.sample() for _ in range(4)]
        with ThreadPoolExecutor(len(samples)) as pool:
            list(pool.map(lambda sample: bench.call("put", sample), samples))
            list(pool.map(bench.expect_found, samples))
            list(pool.map(lambda sample: bench.call("delete", sample), samples))
            list(pool.map(bench.expect_gone, samples))

    def test_a_put_to_a_broken_backend_raises(self, broken_bench: Bench) -> None:
        with pytest.raises(CallError):
            broken_bench.call("put", broken_bench.sample())


def _plant(bench: Bench, id_ending: str = "") -> Sample:
    sample = bench.sample(id_ending)
    bench.call("put", sample)
    bench.expect_found(sample)
    return sample
