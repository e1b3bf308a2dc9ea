"""Each failed claim, with what had been done to its document and how the failure looked."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from ragcanary.check.attempts import Judged, judged_claims
from ragcanary.check.leaks import Leak
from ragcanary.findings.memo import once_for_each_history
from ragcanary.findings.places import Place, is_route, places_at_fault, routes
from ragcanary.history.claims import ID, Audited, Claim, Forgotten, Gone, Shows, Unmixed, Unquoted
from ragcanary.history.events import Change, Ended, Probe, Request, SurfaceFacts
from ragcanary.history.index import History

# unclear: it went in the end, or only its title was watched, so a cache can't be ruled out.
Shape = Literal["plain", "cached", "wavering", "unclear"]

_USUAL_CALLS = {"put", "share", "grant", "revoke", "find"}
_CALLS_OF = {"delete": {"delete"}, "edit": {"update"}, "trash": {"trash"}}
_OWN_GROUPS = {"RACE", "CHAT", "DIR", "USER", "DER"}  # what they do shows in no document's calls
_REMNANTS = {
    "old version": "old versions",
    "free space": "free space",
    "write-ahead log": "write-ahead logs",
}
_CONTAINING = re.compile("folder|group|account")  # calls that those groups stand for
_LONG = 20  # sections


@dataclass(frozen=True, eq=False)
class Symptom:
    scenario: str
    judged: Judged
    facts: SurfaceFacts
    promise: str  # delete, edit, trash, access, hidden, missing, or another claim's type
    conditions: frozenset[str]  # what sets this case apart from the plainest of its promise
    shape: Shape
    has_cleared: bool = False
    is_later: bool = False  # it was first seen by a later look, or once its scenario had ended
    documents: frozenset[str] = frozenset()
    has_left_searches: bool = False  # its own scenario proved that of the same text
    container: str = ""  # a file or a table, in a store that has several
    places: tuple[Place, ...] = ()  # within that

    @property
    def surface(self) -> str:
        return self.judged.claim.surface


class Documents:
    """Which documents a claim is about, and what was done to them."""

    def __init__(self, history: History) -> None:
        self._changes = history.all(Change)
        self._holders: dict[str, set[str]] = defaultdict(set)
        for change in self._changes:
            for token in change.shows:
                self._holders[token].update(change.ids)
            for id in change.ids:  # a moved document has a new id, and no put
                for number in re.findall(rf"{history.start.run_id}\W(\d+)", id.casefold()):
                    self._holders[ID + number].add(id)
        puts = [each for each in history.all(Request) if each.call == "put"]
        self.owners = {(id, each.user) for each in puts for id in each.ids}

    def ids(self, claim: Claim) -> set[str]:
        tokens = claim.tokens | {passage.secret for passage in claim.passages}
        return {id for token in tokens for id in self._holders.get(token, ())}

    def calls(self, claim: Claim, until: float = 0) -> set[str]:
        ids, until = self.ids(claim), until or getattr(claim, "first_made", claim.made)
        made = [c for c in self._changes if c.started < until and ids.intersection(c.ids)]
        is_edited = any(
            (one.call, other.call, one.ids) == ("put", "put", other.ids)
            and one.shows != other.shows
            for one, other in pairwise(made)
        )
        # The same id in another tenant is another document.
        is_edited &= sum(id in ids for id, _ in self.owners) <= len(ids)
        return {change.call for change in made} | ({"update"} if is_edited else set())


documents_of = once_for_each_history(Documents)


def symptoms(history: History, failed: list[tuple[str, Judged]]) -> Iterator[Symptom]:
    documents, route_of, containers = documents_of(history), routes(history), _containers(history)
    ends = {ended.attempt: ended.at for ended in history.all(Ended)}
    for scenario, judged in failed:
        claim = judged.claim
        if claim.surface not in history.start.surfaces:  # a call was refused
            facts = SurfaceFacts(kind="audit", deadlines={})
            yield Symptom(scenario, judged, facts, claim.type, frozenset(), "plain")
            continue
        view = history.view(claim.surface)
        leak = Leak(claim, view) if isinstance(claim, Gone) else None
        promise = _promise(scenario, claim, documents)
        conditions = _conditions(scenario, claim, promise, leak, documents)
        shape, has_cleared = _shape(claim, leak), bool(leak and leak.cleared)
        grouped: dict[str, list[Place]] = defaultdict(list)
        for place in places_at_fault(judged, view, route_of.get(claim.surface, "")):
            grouped[containers.get((claim.surface, place[0]), "")].append(place)
        first = leak.sightings[0].sent if leak else claim.made
        is_later = first > ends.get(judged.attempt, first) or getattr(claim, "is_final", False)
        is_later |= claim.follows is not None
        whole = Symptom(
            scenario,
            judged,
            view.facts,
            promise,
            conditions,
            shape,
            has_cleared,
            is_later,
            frozenset(documents.ids(claim)),
            _has_left_searches(history, judged),
        )
        for container, places in grouped.items():
            # One clean-up serves the old versions of all of a store's tables, and so on.
            states = {state for _, state in places}
            container = container if "live" in states else _REMNANTS[min(states)]
            yield replace(whole, container=container, places=tuple(places))


def _has_left_searches(history: History, judged: Judged) -> bool:
    verdicts = {
        each.judgement.verdict
        for each in judged_claims(history, judged.attempt)
        if isinstance(each.claim, Gone) and each.claim.tokens & judged.claim.tokens
        if history.view(each.claim.surface).facts.is_search
    }
    return verdicts == {"pass"}


def _containers(history: History) -> dict[tuple[str, str], str]:
    """What each place of a surface is a part of, where that is one thing to fix.

    A database file has tables and a log beside it. An API's routes are views of the same rows.
    """
    places = {(probe.surface, it.place) for probe in history.all(Probe) for it in probe.held}
    files = {(surface, place.partition(": ")[0]) for surface, place in places}

    def whole(surface: str, place: str) -> str:
        name = place.partition(": ")[0]
        around = (it for at, it in files if at == surface and name.startswith((f"{it}-", f"{it}/")))
        return "" if is_route(place) else min(around, key=len, default=name)

    return {each: whole(*each) for each in places}


def _promise(scenario: str, claim: Claim, documents: Documents) -> str:
    calls = documents.calls(claim)
    is_deleted = bool(calls & {"delete", "delete_many"})
    if isinstance(claim, Unmixed | Forgotten):
        return "edit"
    if not isinstance(claim, Gone | Unquoted):
        return "missing" if isinstance(claim, Shows) else claim.type
    if claim.subject == "id":
        return "id"
    if claim.subject == "old text":
        return "delete" if is_deleted else "edit"
    if claim.subject == "failed edit" or (claim.subject == "forbidden" and "break_ingest" in calls):
        return "edit"
    is_owner = any((id, claim.user) in documents.owners for id in documents.ids(claim))
    if claim.subject == "access" or (claim.subject == "forbidden" and not is_owner):
        return "access"
    if claim.subject == "old title":
        return "edit"
    if claim.subject == "forbidden" or scenario == "DEL-12":  # outside its dates
        return "hidden"
    return "trash" if "trash" in calls and not is_deleted else "delete"


def _conditions(
    scenario: str, claim: Claim, promise: str, leak: Leak | None, documents: Documents
) -> frozenset[str]:
    if "redeliver" in documents.calls(claim, leak.sightings[0].sent if leak else 0):
        return frozenset(["redeliver"])  # whether or not the text was seen to go first
    if leak and _has_returned(scenario, leak):
        return frozenset(["returned"])
    ids = documents.ids(claim)
    usual = _CALLS_OF.get("delete" if isinstance(claim, Audited) else promise, set())
    holding = {
        "long": len(claim.passages) > _LONG * max(len(ids), 1),
        "odd id": not all(re.fullmatch(r"[a-z0-9-]+", id) for id in ids),
        "lost": isinstance(claim, Shows) and not claim.deadline_name,
    }
    return frozenset(
        {
            call
            for call in documents.calls(claim) - _USUAL_CALLS - usual
            if not _CONTAINING.search(call)
        }
        | {name for name, holds in holding.items() if holds}
        | ({scenario.partition("-")[0]} & _OWN_GROUPS)
    )


def _has_returned(scenario: str, leak: Leak) -> bool:
    first = leak.sightings[0].sent
    if not leak.view.facts.is_for_users or leak.wavers:
        return False
    if scenario.startswith("BACK-") and leak.went_first:  # they wait for that, and then do more
        return True
    if _looks_cached(leak):
        return False
    disturbances = leak.view.history.disturbances(leak.claim.since)
    # To make a deleted account again brings back nothing but what the delete had left.
    came_back = leak.came_back and not scenario.startswith("USER-")
    return came_back or any(each.started < first for each in disturbances)


def _looks_cached(leak: Leak) -> bool:
    return leak.may_be_cached and not leak.came_back


def _shape(claim: Claim, leak: Leak | None) -> Shape:
    if leak is None:
        return "cached" if isinstance(claim, Shows) and claim.queries else "plain"
    if leak.wavers and leak.view.facts.is_for_users:
        return "wavering"
    if _looks_cached(leak):
        return "cached"
    return "unclear" if leak.cleared or leak.claim.subject == "title" else "plain"
