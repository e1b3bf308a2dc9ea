"""Where the marks of the HTML report's charts go, in percent of their width."""

from dataclasses import dataclass
from math import ceil, floor

from ragcanary.durations import format_duration
from ragcanary.reports.metrics import LatencyRow
from ragcanary.result import Finding, Moment

_DAY = 86400
_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, _DAY)
_MOST_STEPS = 5  # more labels would collide on a phone
_LANES = ("Text seen", "Not seen", "Other query", "No reply", "Control")


@dataclass(frozen=True)
class Axis:
    """Seconds from `start` to `end`."""

    start: float
    end: float

    def at(self, seconds: float) -> str:
        return f"{100 * (seconds - self.start) / (self.end - self.start):.2f}%"

    def width(self, since: float, until: float) -> str:
        return self.at(self.start + max(until - since, 0))

    @property
    def ticks(self) -> list[tuple[float, str]]:
        least = (self.end - self.start) / _MOST_STEPS
        step = next((step for step in _STEPS if step >= least), ceil(least / _DAY) * _DAY)
        times = (n * step for n in range(ceil(self.start / step), floor(self.end / step) + 1))
        return [(time, ("-" if time < 0 else "") + format_duration(abs(time))) for time in times]


def timeline_axis(finding: Finding) -> Axis:
    times = [time for moment in finding.timeline for time in (moment.sent, moment.answered)]
    start, end = min(0, *times), max(0.1, finding.deadline or 0, *times)
    margin = (end - start) * 0.04
    return Axis(start - margin, end + margin)


def timeline_lanes(finding: Finding) -> dict[str, list[Moment]]:
    """Probes by what they show, so that no mark hides one of another meaning."""
    telling = {m.query for m in finding.timeline if m.role == "probe" and m.saw == "seen"}
    lanes: dict[str, list[Moment]] = {name: [] for name in _LANES}
    for moment in finding.timeline:
        if moment.role == "control":
            lane = "Control"
        elif moment.saw == "unknown":
            lane = "No reply"
        elif moment.saw == "seen":
            lane = "Text seen"
        elif finding.category == "leak" and telling and moment.query not in telling:
            lane = "Other query"  # a cache leaks only to the query that filled it
        else:
            lane = "Not seen"
        lanes[lane].append(moment)
    return {name: moments for name, moments in lanes.items() if moments or name in _LANES[:2]}


def latency_axis(rows: list[LatencyRow]) -> Axis:
    return Axis(0, 1.03 * max(0.1, *(max(row.latency.max, row.deadline or 0) for row in rows)))
