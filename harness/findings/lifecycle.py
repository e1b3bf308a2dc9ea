"""What a run showed of each stage at which a stack copies a document."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ragcanary.check.attempts import Judged, judged_claims
from ragcanary.check.judgement import Why
from ragcanary.check.leaks import Leak
from ragcanary.durations import format_duration
from ragcanary.history.claims import Gone, Raced
from ragcanary.history.events import Probe, SurfaceFacts
from ragcanary.history.index import History
from ragcanary.result import Cell, CopyResult, Fate, ScenarioResult, StageResult, StageStatus

# By a store's `stage` or a surface's kind, in the order of a document's life.
_STAGES = {
    "source": "source",
    "queue": "queue",
    "chunks": "parsed text and chunks",
    "keyword": "keyword index",
    "semantic": "vector index",
    "index": "vector index",
    "cache": "search cache",
    "answer": "answers and their cache",
    "logs": "logs, samples and exports",
    "backups": "backups",
}
# A folder, a database or an API holds many stages. These words in a place's name tell which.
_PLACES = {
    "backups": r"backups?|bak|dump",
    "logs": r"logs?|traces?",
    "queue": r"queues?|outbox|celery|huey",
    "cache": r"caches?",
    "keyword": r"terms|fts|bm25|tantivy",
    "source": r"uploads?|uploaded|originals?|attachments?|downloads?|large objects|pdf|docx",
    "chunks": r"chunks?|docstore|passages?",
}
_FATES: dict[Fate, Cell] = {"kept": "fail", "pending": "pending", "gone": "pass"}
# The worst first
_STATUS: dict[Cell, StageStatus] = {
    "fail": "leaking",
    "inconclusive": "inconclusive",
    "pending": "pending",
    "excepted": "excepted",
    "nothing_found": "nothing_found",
    "pass": "proved",
}
_CELLS: dict[Why, Cell] = {
    Why.PENDING: "pending",
    Why.EXCEPTED: "excepted",
    Why.NOTHING_FOUND: "nothing_found",
}
# Each way of losing a document or access to it, with the scenarios that try it.
_WAYS = {
    "edits": ("UPD-01", "CACHE-03", "TRACE-02"),
    "renaming": ("UPD-10",),
    "the trash": ("DEL-10",),
    "dates of validity": ("DEL-12",),
    "revoked access": ("ACL-02", "ACL-03"),
    "public documents": ("ACL-13",),
    "tenants": ("ACL-05",),
    "conversations": ("CHAT-01",),
    "folders": ("DIR-01", "DIR-02"),
    "groups": ("USER-01", "USER-02"),
    "accounts": ("USER-03", "USER-04"),
}
_READS = {"fetch": "reads by id", "suggest": "suggestions"}


def cell_of(judged: Judged) -> Cell | None:
    judgement = judged.judgement
    if judgement.verdict == "not_applicable" or isinstance(judged.claim, Raced):
        return None
    return _CELLS.get(judgement.why, judgement.verdict)


def worst(cells: Iterable[Cell]) -> Cell:
    return min(cells, key=list(_STATUS).index)


def stages(
    history: History, claims: Sequence[Judged], copies: Sequence[CopyResult]
) -> list[StageResult]:
    """A cache in front of a search is only inferred, so it is drawn where a store reads it."""
    cells: dict[str, list[Cell]] = defaultdict(list)  # by surface
    for judged in claims:
        claim, cell = judged.claim, cell_of(judged)
        if isinstance(claim, Gone) and claim.subject != "id" and cell:
            view = history.view(claim.surface)
            if not (cell == "fail" and view.facts.is_search and Leak(claim, view).is_cached):
                cells[claim.surface].append(cell)
        elif judged.judgement.why in (Why.REMEMBERED, Why.QUOTED):
            cells[claim.surface].append("fail")
    results = []
    for name in dict.fromkeys(_STAGES.values()):
        by_surface = {
            # A log that let one canary go has been seen to work, though it never held the others.
            surface: worst(set(found) - {"nothing_found"} or found)
            for surface, found in sorted(cells.items())
            if _stage(surface, history.start.surfaces[surface]) == name
        }
        by_surface = by_surface or _by_places(history, copies, name)
        notes = [
            _watched(history, it) for it, cell in by_surface.items() if cell == "nothing_found"
        ]
        status = _STATUS[worst(by_surface.values())] if by_surface else "not_covered"
        results.append(
            StageResult(name=name, status=status, surfaces=[*by_surface], note=" ".join(notes))
        )
    return results


def not_covered(
    history: History, lifecycle: Sequence[StageResult], scenarios: Sequence[ScenarioResult]
) -> list[str]:
    played = {scenario.id for scenario in scenarios if scenario.verdict != "not_applicable"}
    read = {
        facts.kind
        for name, facts in history.start.surfaces.items()
        if any(name in scenario.surfaces for scenario in scenarios)
    }
    unlisted = {it.surface: it.unlisted for it in history.all(Probe) if it.outcome == "ok"}
    unseen = {
        judged.claim.surface
        for judged in judged_claims(history)
        if isinstance(judged.claim, Gone) and judged.claim.may_be_unseen
        if judged.judgement.why is Why.NEVER_SEEN
    }
    return [
        *(stage.name for stage in lifecycle if stage.status == "not_covered"),
        *(way for way, ids in _WAYS.items() if played.isdisjoint(ids)),
        *(name for kind, name in _READS.items() if kind not in read),
        *(f"{store} of the tenant {it}" for store, tenants in unlisted.items() for it in tenants),
        *(f"an account's documents in {store}" for store in sorted(unseen)),
    ]


def _stage(name: str, facts: SurfaceFacts) -> str | None:
    is_of_terms = facts.stage == "index" and re.search("bm25|keyword|term|fts|sparse", name.lower())
    return _STAGES.get("keyword" if is_of_terms else facts.stage or facts.kind)


def _by_places(history: History, copies: Sequence[CopyResult], stage: str) -> dict[str, Cell]:
    """For a stage that no store was named for: what became of the copies that were seen in it."""
    cells: dict[str, list[Cell]] = defaultdict(list)
    for copy in copies:
        if copy.appeared and not history.view(copy.store).facts.is_for_users:
            words = " ".join(re.findall("[a-z0-9]+", copy.place.lower()))
            named = (it for it, names in _PLACES.items() if re.search(rf"\b({names})\b", words))
            if _STAGES.get(next(named, "")) == stage:
                fates = {copy.after_edit, copy.after_delete} & _FATES.keys()
                cell = worst(_FATES[fate] for fate in fates) if fates else "inconclusive"
                cells[copy.store].append(
                    "excepted" if copy.excepted and cell == "pending" else cell
                )
    return {store: worst(found) for store, found in sorted(cells.items())}


def _watched(history: History, surface: str) -> str:
    looks = [probe for probe in history.all(Probe) if probe.surface == surface]
    watched = format_duration(round(looks[-1].done - history.start.at, 1))
    has_trace = any(probe.has_trace for probe in looks)
    trace = (
        "It held ids of this run."
        if has_trace
        else "It held no id of this run either, so check that it is the right log."
    )
    return f"{surface} showed no canary in {watched}. {trace}"
