"""What holds for each managed service's adapter, beyond the shared suite."""

import json
import threading
from dataclasses import replace

import pytest

from ragcanary.adapters.errors import (
    Absent,
    Busy,
    CallError,
    Denied,
    Misconfigured,
    Throttled,
    TimedOut,
    Unreachable,
)
from ragcanary.adapters.testing import Bench, DirectLine, StackTests
from ragcanary.target.file import TargetFile
from tests.managed.fakes.service import KEY
from tests.stacks.wire import Response, listening


class ServiceTests(StackTests):
    name: str  # of the adapter
    make_fake: type
    wrong_key = {"api_key": "another-key"}
    wrong: dict  # options that name something that isn't there

    @pytest.fixture
    def fake(self):
        with self.make_fake().running() as fake:
            yield fake

    @pytest.fixture(autouse=True)
    def _folder(self, tmp_path):
        self.target_file = tmp_path / "target.yaml"

    def build(self, fake, **options):
        keys = fake.options() | options
        stack = {"adapter": self.name} | {key: it for key, it in keys.items() if it is not None}
        self.target_file.write_text(json.dumps({"stack": stack}))
        return TargetFile(self.target_file).build(stack, "stack")

    @pytest.fixture
    def adapter(self, fake):
        return self.build(fake)

    @pytest.fixture
    def broken_adapter(self, fake):
        return self.build(fake, **self.wrong_key)

    def errors(self, bench, before=lambda: None, sample=None):
        """What reading each surface raises, with no second try."""
        raised = {}
        for name, surface in bench.surfaces.items():
            before()
            with pytest.raises(CallError) as caught:
                bench.shows(surface, sample or self.as_if_put(bench.sample()), DirectLine(0))
            raised[name] = caught.value
        return raised

    def shown_before_error(self, bench, name, sample):
        """What a run still matches of a reply that proves no absence."""
        reply = bench.read(bench.surfaces[name], sample)
        shown = [reply.body]
        with pytest.raises(CallError):
            shown.extend(row.content for row in reply.rows)
        return str(shown)

    def as_if_put(self, sample):
        """With the keys that a lookup needs."""
        return sample

    def test_it_says_which_stack_it_is_without_a_credential(self, fake, bench):
        other = self.build(fake, **self.wrong).offer()
        assert bench.offer.address not in ("", other.address)
        assert KEY in bench.offer.credentials()
        assert KEY not in bench.offer.address

    def test_a_refused_key_is_named(self, broken_bench):
        assert {type(error) for error in self.errors(broken_bench).values()} == {Denied}

    def test_a_wrong_name_says_what_to_check(self, fake):
        bench = Bench(self.build(fake, **self.wrong).offer())
        with pytest.raises(Misconfigured, match=f"`{next(iter(self.wrong))}`"):
            bench.shows(next(iter(bench.surfaces.values())), bench.sample())

    def test_a_closed_port_is_unreachable(self, fake):
        with listening(None) as fake.url:
            bench = Bench(self.build(fake).offer())
        assert {type(error) for error in self.errors(bench).values()} == {Unreachable}

    def test_a_slow_reply_is_a_time_out(self, fake):
        bench = Bench(self.build(fake, timeout=0.25).offer())
        reply_may_go = threading.Event()
        fake.advance = reply_may_go.wait
        try:
            with pytest.raises(TimedOut):
                bench.call("put", bench.sample())
        finally:
            reply_may_go.set()

    def test_a_spent_quota_is_left_to_the_driver(self, fake, bench, planted):
        sent = len(fake.requests)
        slow_down = fake.error(429, "Too many requests", retry_after="7")
        errors = self.errors(bench, lambda: fake.once("", slow_down), planted).values()
        assert {(type(error), error.retry_after) for error in errors} == {(Throttled, 7)}
        assert len(fake.requests) - sent == len(errors), "the SDK retried"

    @pytest.mark.parametrize(
        "reply",
        [
            Response(b"<html>Back soon</html>", content_type="text/html"),
            Response({"error": {"message": "Back soon"}}),
            Response({"error": {"message": "Back soon"}}, 500),
        ],
        ids=["error page", "error inside a 200", "500"],
    )
    def test_a_bad_reply_is_never_empty_and_never_quoted(self, fake, bench, planted, reply):
        errors = self.errors(bench, lambda: fake.once("", reply), planted)
        assert "Back soon" not in str(errors)

    def test_listings_are_read_to_their_last_page(self, bench):
        samples = [bench.sample() for _ in range(7)]
        long_text = "Filler.\n\n" * 12 + samples[0].document.text
        samples[0].document = replace(samples[0].document, text=long_text)
        for sample in samples:
            bench.call("put", sample)
        bench.expect_found(samples[0])
        bench.expect_found(samples[-1])

    def test_a_leaking_service_is_caught(self):
        with self.make_fake(leaking=True).running() as fake:
            bench = Bench(self.build(fake).offer())
            sample = bench.sample()
            bench.call("put", sample)
            bench.expect_found(sample)
            bench.call("delete", sample)
            bench.patience = 0.3
            with pytest.raises(AssertionError, match="still shows"):
                bench.expect_gone(sample)


class UploadTests(ServiceTests):
    """For services that give each upload an id of their own."""

    upload: str  # part of the request's line

    def test_an_upload_whose_reply_was_lost_is_found_and_deleted(self, bench, planted):
        planted.document = replace(planted.document, keys={})
        bench.call("find", planted)
        bench.call("delete", planted)
        bench.expect_gone(planted)
        with pytest.raises(Absent):
            bench.call("find", planted)

    def test_an_upload_that_may_have_happened_is_not_repeated(self, fake, bench):
        fake.once(self.upload, fake.error(504, "Gateway time-out"))
        with pytest.raises(Busy):
            bench.call("put", bench.sample())
        assert fake.count(self.upload) == 1

    def test_the_clean_up_removes_both_versions_of_an_edit_that_broke_off(self, bench, planted):
        second = replace(planted, document=replace(planted.document, keys={}))
        bench.call("put", second)
        bench.call("find", second)
        bench.call("delete", second, clean_up=True)
        bench.expect_gone(planted)

    def test_a_lost_upload_is_found_on_a_later_page(self, bench):
        samples = [bench.sample() for _ in range(7)]
        for sample in samples:
            bench.call("put", sample)
        for sample in (samples[0], samples[-1]):
            keys, sample.document = sample.document.keys, replace(sample.document, keys={})
            bench.call("find", sample)
            assert sample.document.keys == keys


class LookupTests(UploadTests):
    """For those whose listing is too dear to read at each probe."""

    listing: str  # the end of the request's line

    def test_a_probe_asks_for_one_file_and_lists_none(self, fake, bench, planted):
        bench.call("delete", planted)
        bench.expect_gone(planted)
        assert not any(line.endswith(self.listing) for line in fake.requests)

    def test_a_document_without_its_full_key_is_looked_for_in_the_list(self, bench, planted):
        """As for a receipt, whose user may know only the end of the id."""
        [(name, key)] = planted.document.keys.items()
        short = key.rpartition("/")[2]
        for changes in ({"keys": {}}, {"id": short, "keys": {name: short}}):
            unkeyed = replace(planted, document=replace(planted.document, **changes))
            assert bench.shows(bench.surfaces["files"], unkeyed)

    def test_a_retired_model_is_named(self, fake):
        bench = Bench(self.build(fake, model="retired").offer())
        with pytest.raises(Misconfigured, match="`model`"):
            bench.shows(bench.surfaces["answer"], bench.sample())
