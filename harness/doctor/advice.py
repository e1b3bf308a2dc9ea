"""What to change for an error, which deadlines to set, and what a full run would cost."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from ragcanary.history.events import Change, Probe, Request
from ragcanary.runner.load import DOCUMENTS
from ragcanary.runner.scenario import Scenario
from ragcanary.scenario.context import RunContext
from ragcanary.scenario.phases import EDITS, Phase
from ragcanary.scenario.tags import exclusive_phase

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
_SEARCHES, _ANSWERS, _WRITES, _STORE_READS = 26, 7, 7, 4
_CHUNKS_WRITTEN, _CHUNKS_IN_A_PROMPT = 21, 4  # five passages, none a whole chunk, and the answer
_CHARACTERS_IN_A_TOKEN = {"en": 3, "ko": 1.5}  # coined words and secrets take many
_PHASES = 5  # that follow one another, besides those of changes and of scenarios that go alone


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=\.) +(?=[A-Z`])", text)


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
    answer_tokens: int
    written_tokens: int


def estimate(
    run: RunContext, scenarios: Sequence[Scenario], lag: float, purge: float, per_document: float
) -> Estimate:
    requests, limits = run.history.all(Request), run.plan.limits
    writes = [each for each in requests if each.call not in run.surfaces]
    per_write = len(writes) / max(1, len(run.history.all(Change)))
    counts = {"": len(scenarios) * _WRITES * per_write}
    busy = counts[""] * _mean_seconds(writes)
    writing = busy / (limits.concurrent_writes or math.inf)
    looks = Counter(probe.surface for probe in run.history.all(Probe))
    for name, facts in run.surfaces.items():
        each = _SEARCHES if facts.is_search else _ANSWERS if facts.is_for_users else _STORE_READS
        is_polled = facts.kind == "answer" and name in run.cheapest
        reads = [request for request in requests if request.call == name]
        per_look = len(reads) / max(1, looks[name]) if facts.kind == "store" else 1
        counts[name] = len(scenarios) * (_SEARCHES if is_polled else each) * per_look
        busy += counts[name] * _mean_seconds(reads)

    alone = sum(bool(exclusive_phase(scenario.tags)) for scenario in scenarios)
    deadlines = run.plan.deadlines
    offer = run.driver.offer
    quiet = len({*map(Phase.of, offer.calls), *(EDITS if offer.edit else ())} - {Phase.MIXED})
    waiting = (_PHASES + quiet + 2 * alone) * lag + purge + (1 + alone / 2) * deadlines.hold
    total = sum(counts.values())
    sending = max(
        total / (limits.requests_per_second or math.inf), busy / limits.concurrent_requests
    )
    answers = sum(counts[name] for name, facts in run.surfaces.items() if facts.kind == "answer")
    ingesting = len(scenarios) * DOCUMENTS * per_document
    seconds = max(waiting + max(sending, writing), ingesting) + (deadlines.sync_every or 0)
    chunk_tokens = run.plan.chunk_chars / _CHARACTERS_IN_A_TOKEN[run.plan.language]
    asked, written = answers * _CHUNKS_IN_A_PROMPT, len(scenarios) * _CHUNKS_WRITTEN
    return Estimate(
        seconds,
        *(int(round(each, -1)) for each in (total, answers)),
        *(int(round(chunks * chunk_tokens, -3)) for chunks in (asked, written)),
    )


def _mean_seconds(requests: Sequence[Request]) -> float:
    return mean(each.done - each.sent for each in requests) if requests else 0
