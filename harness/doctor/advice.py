"""What to change for an error, which deadlines to set, and what a full run would cost."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from ragcanary.evidence.events import Change, Request
from ragcanary.runner.scripts import Script
from ragcanary.scenes.stage import Stage
from ragcanary.scenes.tags import starting_order

_FIXES = {
    r"\b40[45]\b": "Check `base_url`, `path` and `method`.",
    r"\b4(00|22|15)\b": "Check the body's field names against the stack's API.",
    r"\b409\b": "The stack wants this later: give the request `retry_if`. Or it wants `update`.",
    r"\b429\b": "Set `limits.requests_per_second`.",
    r"\b5\d\d\b": "The stack failed on this request. Its own log should say why.",
    r"results": "Point `results` at the list of hits in the reply above.",
    r"(?i)timed? ?out|no reply within": "Raise `timeout` and `limits.call_timeout` if it is slow.",
}
# For each scenario that applies, as measured on a full run.
_SEARCHES, _ANSWERS, _WRITES, _STORE_READS = 20, 6, 6, 4
_PERIODS = 8  # that follow one another, besides those of scenarios that go alone


def fix_for(error: str) -> str:
    return next((fix for pattern, fix in _FIXES.items() if re.search(pattern, error)), "")


def suggested_deadline(measured: float, least: float) -> int:
    """Room for a busy day, rounded up to a figure that someone would choose."""
    wanted = max(4 * measured, least)
    step = 5 if wanted <= 30 else 30 if wanted <= 300 else 300
    return step * math.ceil(wanted / step)


@dataclass(frozen=True)
class Estimate:
    seconds: float
    requests: int
    answers: int


def estimate(stage: Stage, scripts: Sequence[Script], lag: float, purge: float) -> Estimate:
    requests, limits = stage.history.all(Request), stage.plan.limits
    writes = [each for each in requests if each.call not in stage.surfaces]
    per_write = len(writes) / max(1, len(stage.history.all(Change)))
    counts = {"": len(scripts) * _WRITES * per_write}
    busy = counts[""] * _mean_seconds(writes)
    writing = busy / (limits.concurrent_writes or math.inf)
    for name, facts in stage.surfaces.items():
        each = _SEARCHES if facts.is_search else _ANSWERS if facts.is_for_users else _STORE_READS
        is_polled = facts.kind == "answer" and name in stage.cheapest(stage.surfaces)
        counts[name] = len(scripts) * (_SEARCHES if is_polled else each)
        busy += counts[name] * _mean_seconds([each for each in requests if each.call == name])

    alone = sum(starting_order(script.tags).is_exclusive for script in scripts)
    deadlines = stage.plan.deadlines
    waiting = (_PERIODS + 2 * alone) * lag + purge + (1 + alone / 2) * deadlines.hold
    total = sum(counts.values())
    sending = max(
        total / (limits.requests_per_second or math.inf), busy / limits.concurrent_requests
    )
    answers = sum(counts[name] for name, facts in stage.surfaces.items() if facts.kind == "answer")
    seconds = waiting + max(sending, writing) + (deadlines.sync_every or 0)
    return Estimate(seconds, int(round(total, -1)), int(round(answers, -1)))


def _mean_seconds(requests: Sequence[Request]) -> float:
    return mean(each.done - each.sent for each in requests) if requests else 0
