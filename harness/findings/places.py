"""Where in a surface something was seen: a table, a file, a key pattern or a route."""

import re
from collections.abc import Iterable

from ragcanary.adapters.port import RowState
from ragcanary.check.attempts import Judged
from ragcanary.check.leaks import Leak
from ragcanary.findings.memo import once_for_each_history
from ragcanary.history.claims import Gone
from ragcanary.history.events import Probe, Request
from ragcanary.history.index import History, View
from ragcanary.result import place_name

Place = tuple[str, RowState]


def is_route(place: str) -> bool:
    return bool(re.match(r"[A-Z]+ \S", place))


@once_for_each_history
def routes(history: History) -> dict[str, str]:
    """Of each surface that is read over HTTP: its place, unless its rows name their own."""
    return {each.call: each.label for each in history.all(Request) if is_route(each.label)}


def places_of(probes: Iterable[Probe], tokens: frozenset[str], route: str) -> list[Place]:
    found: set[Place] = set()
    for probe in probes:
        named = {(held.place, held.state) for held in probe.held if held.tokens & tokens}
        if named or probe.seen & tokens:
            found |= named or {(route, "live")}
    return sorted(found, key=lambda place: (place[1] != "live", place))


def name_of(place: Place) -> str:
    return place_name(*place)


def places_at_fault(judged: Judged, view: View, route: str) -> list[Place]:
    claim, probe = judged.claim, judged.judgement.probe
    if judged.judgement.verdict != "fail":
        probes = view.seeing(claim.tokens)[-1:]
    elif isinstance(claim, Gone):
        probes = Leak(claim, view).sightings
    else:
        probes = [probe] if probe else []
    return places_of(probes, claim.tokens, route) or [(route, "live")]
