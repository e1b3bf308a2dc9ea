import pytest

from ragcanary.reports.compare import compare
from ragcanary.result import Metrics
from tests.reports.samples import failure, latency, result, scenario


def test_only_what_failed_and_now_passes_is_fixed():
    before = result("fail", *map(failure, "ABCDE"), scenario("F"), run_id="earlier")
    after = result(
        "fail",
        scenario("A"),
        scenario("B", "inconclusive"),
        scenario("C", "not_applicable"),
        failure("D"),
        failure("F"),
        scenario("G"),
    )
    changes = compare(before, after)
    assert (changes.run_id, changes.fixed, changes.new_failures) == ("earlier", ["A"], ["F"])


@pytest.mark.parametrize(
    ("then", "now", "slower"),
    [
        (latency(1), latency(2), True),
        (latency(1, resolution=0.5), latency(2, resolution=1), False),
        (latency(60), latency(62), False),
        (latency(0.01, resolution=0), latency(0.05, resolution=0), False),
        (latency(2), latency(1), False),
    ],
)
def test_a_regression_lies_beyond_resolution_and_noise(then, now, slower):
    before = result("pass", metrics=Metrics(block_latency={"chat": then}))
    after = result("pass", metrics=Metrics(block_latency={"chat": now, "added": now}))
    regressions = compare(before, after).regressions
    assert [(each.metric, each.surface) for each in regressions] == (
        [("block_latency", "chat")] if slower else []
    )
