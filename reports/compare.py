"""What changed between two runs."""

from ragcanary.reports.metrics import LATENCIES
from ragcanary.result import Comparison, Latency, Regression, Result

# Two runs of an unchanged stack differ too. A regression must also be larger than both of these.
NOISE_SHARE = 0.25
NOISE_SECONDS = 0.1


def compare(before: Result, after: Result) -> Comparison:
    """Only a scenario that failed then and passes now is fixed."""
    failed = {scenario.id for scenario in before.scenarios if scenario.verdict == "fail"}
    return Comparison(
        run_id=before.run_id,
        new_failures=[s.id for s in after.scenarios if s.verdict == "fail" and s.id not in failed],
        fixed=[s.id for s in after.scenarios if s.verdict == "pass" and s.id in failed],
        regressions=[
            Regression(metric=metric, surface=surface, before=then.p50, after=now.p50)
            for metric in LATENCIES
            for surface, now in getattr(after.metrics, metric).items()
            if (then := getattr(before.metrics, metric).get(surface)) and _slower(then, now)
        ],
    )


def _slower(then: Latency, now: Latency) -> bool:
    uncertainty = then.resolution + now.resolution
    return now.p50 - then.p50 > max(uncertainty, NOISE_SHARE * then.p50, NOISE_SECONDS)
