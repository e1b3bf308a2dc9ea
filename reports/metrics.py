"""The five metrics, ready to be laid out."""

from dataclasses import dataclass
from math import floor
from typing import NamedTuple

from ragcanary.durations import format_duration
from ragcanary.result import Latency, Result


class Metric(NamedTuple):
    title: str
    meaning: str
    deadline: str


LATENCIES = {
    "ingest_lag": Metric("Ingest lag", "from a put until it is found", "ingest"),
    "block_latency": Metric("Block latency", "from a delete until it is not served", "block"),
    "purge_latency": Metric("Purge latency", "from a delete until it is out of the store", "purge"),
}
COLUMNS = ("Median", "p95", "Max", "Deadline", "Samples")
CAVEAT = "Only changes that were seen to take effect are timed."


@dataclass(frozen=True)
class LatencyRow:
    surface: str
    latency: Latency
    deadline: float | None

    @property
    def over(self) -> bool:
        return self.deadline is not None and self.latency.max > self.deadline

    @property
    def cells(self) -> list[str]:
        """The values under `COLUMNS`."""
        times = (self.latency.p50, self.latency.p95, self.latency.max, self.deadline)
        return [*("-" if t is None else format_duration(t) for t in times), str(self.latency.n)]


def latencies(result: Result) -> dict[Metric, list[LatencyRow]]:
    own = {surface.name: surface.deadlines for surface in result.surfaces}
    return {
        metric: [
            LatencyRow(name, latency, (result.deadlines | own.get(name, {})).get(metric.deadline))
            for name, latency in measured.items()
        ]
        for field, metric in LATENCIES.items()
        if (measured := getattr(result.metrics, field))
    }


def index_health(result: Result) -> dict[str, str]:
    figures = {}
    if (rate := result.metrics.version_match_rate) is not None:
        # Rounded down, so that one stale document in a million never reads as 100%.
        figures["Version match rate"] = f"{floor(round(rate * 10_000, 6)) / 100:g}%"
    if (orphans := result.metrics.orphan_chunks) is not None:
        figures["Orphan chunks"] = f"{orphans:,}"
    return figures
