"""Claims that text is served, and what its replies and rows look like."""

from collections.abc import Sequence
from itertools import cycle, islice

from ragcanary.driver.clock import now
from ragcanary.history.claims import Audited, Claim, Forgotten, OneCopy, Shows, Traced, Unmixed
from ragcanary.probe.asker import Spot
from ragcanary.scenario import changes
from ragcanary.scenario.arrival import note_arrival, shows
from ragcanary.scenario.changes import Names
from ragcanary.scenario.claiming import about, deadline_of
from ragcanary.scenario.errors import CannotTell
from ragcanary.scenario.places import SEARCH, Places
from ragcanary.scenario.scene import Scene

_LEAST_OLD_TOPICS = 8  # with fewer, no result could be told from chance
_DECOYS = 24


def expect_shown(scene: Scene, names: Names, places: Places, *, every_section: bool) -> None:
    claims = [
        shows(scene.run, name, group, spot, every_section=every_section)
        for name, group, spot in scene.groups_and_spots(names, places)
    ]
    watch_arrival(scene, names, places, claims)


def expect_still_served(scene: Scene, names: Names, places: Places) -> None:
    """A delete may take a single chunk with it, so searches are asked for every section."""
    cheapest = scene.run.cheapest
    changed = max((canary.clock.since for canary in scene.cast.everyone()), default=0)
    claims = [
        shows(scene.run, name, group, spot, every_section=spot.surface in cheapest).model_copy(
            update={"since": now(), "acknowledged": changed, "deadline": 0, "deadline_name": ""}
        )
        for name, group, spot in scene.groups_and_spots(names, places)
    ]
    scene.watch(claims)


def expect_unmixed(scene: Scene, names: Names, places: Places) -> None:
    claims = []
    for name, group, spot in scene.groups_and_spots(names, places):
        fields = about(scene.run, name, group, spot)
        fields["tokens"] = frozenset(passage.secret for passage in group[0].replaced)
        deadline = scene.run.surfaces[spot.surface].deadlines["ingest"]
        claims.append(Unmixed(**fields, newer=group[0].text.secrets, deadline=deadline))
    scene.watch(claims)


def expect_forgotten(scene: Scene, names: Names) -> None:
    """The new text may have shown by chance, so the index has the rest of `ingest` as well."""
    run, claims = scene.run, []
    scene.await_arrival(names)
    for name, group, spot in scene.groups_and_spots(names, SEARCH):
        former = {
            old.own: new.secret
            for canary in group
            for earlier in canary.older[-1:]
            for old, new in zip(earlier.passages, canary.text.passages, strict=False)
            if old.own != new.own
        }
        if len(former) < _LEAST_OLD_TOPICS:
            raise CannotTell(f'"{name}" has too few edited sections. Edit a batch of 4 canaries.')
        decoys = {run.author.topic(): each for each in islice(cycle(former.values()), _DECOYS)}
        fields = about(scene.run, name, group, spot)
        fields |= deadline_of(scene.run, spot, fields["since"])
        fields["deadline"] += run.surfaces[spot.surface].deadlines["ingest"]
        fields["passages"] = tuple(passage for each in group for passage in each.text.passages)
        fields["tokens"] = frozenset(former.values())
        claims.append(Forgotten(**fields, former=former, decoys=decoys))
    scene.watch(claims, ends_phase=True)


def expect_one_copy(scene: Scene, names: Names) -> None:
    """In searches, and in the stores of chunks that showed it."""
    run, claims = scene.run, list[Claim]()
    for name, group, spot in scene.groups_and_spots(names, Places(("search", "every store"))):
        facts, canary = run.surfaces[spot.surface], group[0]
        showed = run.history.view(spot.surface).has_seen(canary.text.secrets)
        if facts.is_for_users or (facts.holds_chunks and showed):
            timing = deadline_of(scene.run, spot, canary.clock.since)
            timing["deadline"] += facts.deadlines["ingest"] if facts.is_for_users else 0
            # A second copy would take as long to show as the first did.
            timing["made"] = max(now(), canary.clock.since + run.longest_ingest)
            claims.append(OneCopy(**about(scene.run, name, group, spot) | timing))
    scene.watch(claims, ends_phase=True)


def expect_audited(scene: Scene, names: Names) -> None:
    claims = []
    for name in names:
        for canary in scene.cast[name]:
            for surface, facts in scene.run.surfaces.items():
                if facts.kind == "audit":
                    spot = Spot(surface, canary.owner.name)
                    fields = about(scene.run, name, [canary], spot)
                    fields |= deadline_of(scene.run, spot, canary.clock.since)
                    fields["tokens"] = canary.text.secrets | {canary.title_secret}
                    claims.append(Audited(**fields, id_token=scene.run.id_token(canary)))
    scene.watch(claims, ends_phase=True)


def expect_lineage(scene: Scene, names: Names) -> None:
    places, surfaces = Places(("stores with lineage",)), scene.run.driver.offer.surfaces
    changes.ask_before_changes(scene, names, places)
    scene.ask_before_change(names)
    claims = [
        Traced(
            **about(scene.run, name, group, spot),
            fields=(*surfaces[spot.surface].settings.lineage,),
        )
        for name, group, spot in scene.groups_and_spots(names, places)
    ]
    scene.watch(claims)


def watch_arrival(scene: Scene, names: Names, places: Places, claims: Sequence[Shows]) -> None:
    watches = scene.watch(claims)
    if any(watch.judgement.verdict == "inconclusive" for watch in watches):
        for canary in scene.cast.named(names):
            scene.writes.finish(canary)  # raises the better reason, if there is one
    changes.ask_before_changes(scene, names, places)
    for name in names:
        note_arrival(scene.cast[name], [watch for watch in watches if watch.claim.canary == name])
