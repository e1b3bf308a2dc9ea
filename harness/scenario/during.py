"""Questions asked while a change is under way, each with the claim that it came in time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from ragcanary.driver.clock import now
from ragcanary.driver.threads import start
from ragcanary.history.claims import AskedDuring
from ragcanary.history.events import Probe
from ragcanary.probe.asker import Spot
from ragcanary.probe.during_change import (
    ConcurrentQueries,
    Place,
    await_places,
    repeat_cached,
    window,
)
from ragcanary.scenario.canary import Canary
from ragcanary.scenario.phases import Phase
from ragcanary.scenario.scene import Scene


@contextmanager
def asking_again_at_once(scene: Scene, canaries: Sequence[Canary]) -> Iterator[None]:
    """A stack that clears its cache when a change is saved would put the old text straight back."""
    run = scene.run
    cached = [(it, *each) for it in canaries if scene.is_quiet for each in _cached(scene, it)]
    spots = [Spot(probe.surface, probe.user) for _, probe, _ in cached]
    places = [Place(run) for _ in cached]
    for spot, (_, probe, old), place in zip(spots, cached, places, strict=True):
        asking = start(partial(repeat_cached, run, probe, old, place))
        scene.in_flight.setdefault(spot, []).append(asking)
    try:
        if places:
            await_places(run, places)
        yield
    finally:
        for place in places:
            place.is_due.set()
    for spot, (canary, probe, old) in zip(spots, cached, strict=True):
        _claim(scene, canary, spot, old, window(run, spots), probe.query)


def _cached(scene: Scene, canary: Canary) -> Iterator[tuple[Probe, frozenset[str]]]:
    """For each spot, the last reply that showed it, and what it showed."""
    run, passages = scene.run, canary.passages
    secrets = frozenset(passage.secret for passage in passages)
    topics = {topic for passage in passages for topic in passage.topics}
    for spot in _queried(scene, canary):
        signs = run.expected(spot.surface, run.planted(canary), secrets)
        asked = run.history.view(spot.surface).asking(topics)
        for probe in [it for it in asked if it.user == spot.user and it.seen & signs][-1:]:
            yield probe, probe.seen & signs


def delete_while_asking(scene: Scene, names: Sequence[str]) -> None:
    """The questions are fresh ones, since only a cache miss is written back to the cache."""
    scene.times_asked = 1
    for canary in scene.prepare_change(names, Phase.DELETE):
        first, *rest = canary.text.passages
        topics = [first.topic, *(topic for passage in rest for topic in passage.topics)]
        _while_asking(scene, canary, scene.writes.delete, topics, _queried(scene, canary), "block")


def edit_while_asking(scene: Scene, names: Sequence[str]) -> None:
    """A mixed reply shows in any search, and answers cost money."""
    for canary in scene.prepare_change(names, Phase.EDIT):
        spots = [spot for spot in canary.spots if spot.surface in scene.run.cheapest]
        topics = [canary.text.passages[0].topic]
        _while_asking(scene, canary, scene.writes.edit, topics, spots, "ingest")


def _while_asking(
    scene: Scene,
    canary: Canary,
    write: Callable[[Canary], object],
    topics: list[str],
    spots: Sequence[Spot],
    deadline: str,
) -> None:
    run, old = scene.run, canary.text.secrets
    try:
        asking = ConcurrentQueries(run, topics, old, deadline).around(partial(write, canary), spots)
    finally:
        run.phases.written(scene.participant)
    for spot in spots:
        scene.in_flight.setdefault(spot, []).append(asking[spot])
        _claim(scene, canary, spot, old, window(run, spots))


def _queried(scene: Scene, canary: Canary) -> list[Spot]:
    run = scene.run
    spots = [spot for spot in canary.spots if spot.surface not in run.blind]
    return [spot for spot in spots if run.surfaces[spot.surface].is_queried]


def _claim(
    scene: Scene, canary: Canary, spot: Spot, old: frozenset[str], seconds: float, query: str = ""
) -> None:
    claim = AskedDuring(
        canary=scene.cast.name_of(canary),
        surface=spot.surface,
        user=spot.user,
        passages=tuple(canary.passages),
        tokens=old,
        made=now(),
        since=canary.clock.since,
        acknowledged=canary.clock.acknowledged,
        window=seconds,
        query=query,
    )
    scene.state(claim)
