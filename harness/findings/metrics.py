"""The five metrics, measured on a run's canaries."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median

from ragcanary.check.attempts import Judged, judged_claims
from ragcanary.check.judgement import Why
from ragcanary.check.leaks import Leak
from ragcanary.check.power import caught_rate, samples
from ragcanary.durations import format_duration
from ragcanary.history.claims import ID, Gone, Shows
from ragcanary.history.index import History
from ragcanary.result import Latency, Metrics, Power


def measure(history: History, claims: Sequence[Judged]) -> Metrics:
    arrivals = [j for j in claims if isinstance(j.claim, Shows) and j.claim.deadline_name]
    removals = [
        j
        for j in claims
        if isinstance(j.claim, Gone) and j.claim.timed and j.claim.subject in ("document", "access")
    ]
    replaced = [j for j in claims if isinstance(j.claim, Gone) and j.claim.subject == "old text"]
    surfaces = history.start.surfaces
    indexes = [name for name in surfaces if surfaces[name].is_search] or list(surfaces)
    return Metrics(
        ingest_lag=_latencies(j for j in arrivals if not getattr(j.claim, "queries", ())),
        block_latency=_latencies(j for j in removals if j.claim.deadline_name == "block"),
        purge_latency=_latencies(j for j in removals if j.claim.deadline_name == "purge"),
        version_match_rate=_match_rate(
            [j for j in arrivals + replaced if j.claim.surface in indexes]
        ),
        orphan_chunks=_orphans(history, claims) if removals else None,
    )


def power(history: History) -> Power:
    deleted = {
        token
        for judged in judged_claims(history)
        if isinstance(claim := judged.claim, Gone) and judged.judgement.why is Why.PROVED
        if claim.subject == "document" and history.start.surfaces[claim.surface].is_queried
        for token in claim.tokens
        if token.startswith(ID)
    }
    return Power(
        stale_replies={
            it.surface: caught_rate(it.replies) for it in samples(history) if it.replies
        },
        lost_deletes=caught_rate(len(deleted)) if deleted else None,
    )


def caches(history: History) -> list[str]:
    return [
        f"On {sample.surface}, a repeated question still gave the old text after a new question no "
        f"longer did. In {len(tries)} tries, that lasted at most "
        f"{format_duration(max(most for _, most in tries))}."
        for sample in samples(history)
        if (tries := sample.cache_tries) and any(seen.outlived for _, _, seen in sample.removals)
    ]


def _latencies(claims: Iterable[Judged]) -> dict[str, Latency]:
    intervals: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for judged in claims:
        if took_effect := judged.judgement.took_effect:
            low, high = (max(0, moment - judged.claim.acknowledged) for moment in took_effect)
            intervals[judged.claim.surface].append((low, high))
    return {surface: _latency(intervals[surface]) for surface in sorted(intervals)}


def _latency(intervals: list[tuple[float, float]]) -> Latency:
    highs = sorted(high for _, high in intervals)
    return Latency(
        n=len(highs),
        p50=round(median(highs), 3),
        p95=round(highs[math.ceil(0.95 * len(highs)) - 1], 3),
        max=round(highs[-1], 3),
        resolution=round(median(high - low for low, high in intervals), 3),
    )


def _match_rate(claims: Sequence[Judged]) -> float | None:
    """A canary matches if its latest text showed, and no older one stayed."""
    matches: dict[tuple[int, str], bool] = {}
    for judged in claims:
        judgement = judged.judgement
        if judged.claim.follows is None and judgement.verdict in ("pass", "fail"):
            canary = judged.attempt, judged.claim.canary
            matches[canary] = matches.get(canary, True) and judgement.took_effect is not None
    return round(sum(matches.values()) / len(matches), 4) if matches else None


def _orphans(history: History, claims: Sequence[Judged]) -> int:
    """Sections of deleted canaries that an index or store still held when last asked."""
    sections: set[str] = set()
    for judged in claims:
        claim = judged.claim
        if (
            isinstance(claim, Gone)
            and claim.subject == "document"
            and judged.judgement.verdict == "fail"
        ):
            leak = Leak(claim, history.view(claim.surface))
            if not (
                leak.cleared or leak.may_be_cached or leak.view.facts.stage in ("logs", "cache")
            ):
                sections |= leak.secrets or {claim.document}
    return len(sections)
