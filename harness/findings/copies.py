"""The map: each place that held a canary, and what became of that copy at an edit and a delete."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median_low

from ragcanary.check.attempts import Judged
from ragcanary.check.judgement import Why, own_probes
from ragcanary.check.sightings import Sightings
from ragcanary.findings.places import Place, places_of, routes
from ragcanary.history.claims import Gone
from ragcanary.history.events import Change, Probe
from ragcanary.history.index import History, View
from ragcanary.result import Appearance, CopyResult, Fate

_CHANGES = {"old text": "edit", "document": "delete"}
_WORST_FIRST: tuple[Fate, ...] = ("kept", "pending", "gone", "unknown")


@dataclass(frozen=True)
class _Course:
    """One canary in one place."""

    change: str
    appeared: Appearance | None
    fate: Fate
    went: float | None
    is_excepted: bool


def copies(history: History, claims: Sequence[Judged]) -> list[CopyResult]:
    route_of = routes(history)
    put_at = {token: each.sent for each in reversed(history.all(Change)) for token in each.shows}
    courses: dict[str, dict[Place, list[_Course]]] = defaultdict(lambda: defaultdict(list))
    for judged in claims:
        claim = judged.claim
        if isinstance(claim, Gone) and claim.subject in _CHANGES:
            view = history.view(claim.surface)
            route = route_of.get(claim.surface, "")
            put = min((put_at[token] for token in claim.tokens if token in put_at), default=None)
            for place, course in _courses(judged, claim, view, route, put):
                courses[claim.surface][place].append(course)

    latest = {probe.surface: probe for probe in history.all(Probe) if probe.outcome == "ok"}
    found = []
    for surface in history.start.surfaces:
        unread = latest[surface].unread if surface in latest else {}
        places: set[Place] = {*courses[surface], *((name, "live") for name in unread)}
        for name, state in sorted(places):
            copy = CopyResult(store=surface, place=name, state=state, unread=unread.get(name, ""))
            found.append(_filled(copy, courses[surface][name, state]))
    return found


def _courses(
    judged: Judged, claim: Gone, view: View, route: str, put: float | None
) -> Iterator[tuple[Place, _Course]]:
    looks = [probe for probe in own_probes(claim, view) if probe.outcome == "ok"]
    sightings: dict[Place, list[Probe]] = defaultdict(list)
    seen = Sightings(claim, view)
    for probe in view.seeing(claim.tokens):
        if probe.user in (claim.user, *claim.barred) or not view.facts.is_for_users:
            counts = probe.done < claim.first_made or seen.leaked(probe)
            for place in places_of([probe], claim.tokens, route):
                if counts or seen.is_excepted(place[0], probe):
                    sightings[place].append(probe)

    change, took_effect = _CHANGES[claim.subject], judged.judgement.took_effect
    for place, probes in sightings.items():
        first, last = probes[0].sent, max(probe.sent for probe in probes)
        appeared = None
        if first >= claim.since:
            appeared = Appearance(after=change, seconds=round(first - claim.since, 3))
        elif put is not None:
            appeared = Appearance(after="put", seconds=round(max(0, first - put), 3))
        since = max(last, claim.changed)
        later = [p for p in looks if p.sent > since and place[0] not in p.unread]
        is_excepted = seen.is_excepted(place[0], max(probes, key=lambda probe: probe.sent))
        fate: Fate = "gone" if later else "pending"
        if not is_excepted:
            fate = _fate(judged, last, later, view)
        if fate == "kept" and took_effect and view.facts.is_queried:
            # Until then a cache may have held it for a question that we didn't repeat.
            later = [probe for probe in later if probe.sent >= took_effect[1]]
        has_gone = fate == "gone" or (fate == "kept" and took_effect)
        is_timed = later and has_gone and claim.timed and claim.deadline_name
        went = round(max(0, later[0].sent - claim.since), 3) if is_timed else None
        yield place, _Course(change, appeared, fate, went, claim.excepted or is_excepted)


def _fate(judged: Judged, last_seen: float, later: list[Probe], view: View) -> Fate:
    """The claim's verdict is that of its whole store, of which this place is a part."""
    judgement = judged.judgement
    if judgement.why is Why.PROVED:
        return "gone"
    if judgement.verdict == "fail" and last_seen > judged.claim.due:
        return "kept"
    if view.facts.is_for_users or judgement.why is Why.DELETED_FIRST:
        return "unknown"
    if any(probe.seen for probe in later):  # the store still showed other text of ours
        return "gone"
    return "pending" if judgement.why in (Why.PENDING, Why.EXCEPTED) else "unknown"


def _filled(copy: CopyResult, courses: list[_Course]) -> CopyResult:
    appearances = [course.appeared for course in courses if course.appeared]
    copy.appeared = min(appearances, key=lambda it: (it.after != "put", it.seconds), default=None)
    copy.excepted = any(course.is_excepted for course in courses)
    copy.after_edit, copy.edit_seconds = _worst(copy, courses, "edit")
    copy.after_delete, copy.delete_seconds = _worst(copy, courses, "delete")
    return copy


def _worst(copy: CopyResult, courses: list[_Course], change: str) -> tuple[Fate, float | None]:
    courses = [course for course in courses if course.change == change]
    fates = {course.fate for course in courses}
    fate: Fate = next((each for each in _WORST_FIRST if each in fates), "unknown")
    if copy.unread and fate == "gone":
        return "unknown", None
    times = [course.went for course in courses if course.fate == fate]
    if fate == "kept" and None in times:
        return fate, None
    known = [time for time in times if time is not None]
    # Some were first looked for long after they had gone, so the slowest would mislead.
    return fate, (max if fate == "kept" else median_low)(known) if known else None
