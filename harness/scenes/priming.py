"""Asks about a canary just before it is changed: seen before gone, and in every cache."""

from collections.abc import Sequence
from functools import partial
from itertools import count

from ragcanary.driver.clock import now
from ragcanary.driver.threads import start, together
from ragcanary.scenes.canary import Canary, Spot
from ragcanary.scenes.stage import Stage

_QUICK_TRIES = 5
_MOST_ANSWERS = 14


def prime(
    stage: Stage, group: Sequence[Canary], rivals: frozenset[str], *, twice: bool = False
) -> None:
    """`rivals` are secrets that a reply may hold instead. Some caches need asking `twice`."""
    canary = group[0]
    secrets = frozenset().union(*(member.text.secrets for member in group))
    spots = [spot for spot in canary.spots if spot.surface not in stage.blind]
    for_users = [
        spot
        for spot in spots
        if stage.surfaces[spot.surface].is_for_users and spot.user in canary.readers
    ]

    def ask_as_users() -> None:
        together(lambda spot: _ask(stage, canary, spot, secrets, rivals, twice), for_users)

    ask_as_users()
    stores = [spot for spot in spots if stage.surfaces[spot.surface].kind == "store"]
    if stores := [spot for spot in stores if not stage.surfaces[spot.surface].log]:
        began = now()
        patience = max(stage.surfaces[spot.surface].deadlines["ingest"] for spot in stores)
        for attempt in count():
            looks = {spot: start(partial(_is_stored, stage, canary, spot)) for spot in stores}
            stores = [spot for spot, is_stored in looks.items() if not is_stored.result()]
            if all(spot.surface in stage.excepted for spot in stores) or now() > began + patience:
                break
            stage.halt.sleep_until(min(now() + 0.05 * 1.6**attempt, began + patience))
            if attempt % 2:  # it may be a cache, which another scenario's write has flushed
                ask_as_users()
    for member in group:
        member.primed = now()


def _ask(
    stage: Stage,
    canary: Canary,
    spot: Spot,
    secrets: frozenset[str],
    rivals: frozenset[str],
    twice: bool,
) -> None:
    """The first section's cue if that will do. Others if a miss of it may have been cached."""
    first, *rest = canary.text.passages
    others = [passage.cue for passage in rest[:4]] + [passage.own for passage in rest[-2:]]
    stage.halt.sleep_until((canary.found or 0) + stage.behind.get(spot.surface, 0))
    gives_up_at = now() + stage.surfaces[spot.surface].deadlines["ingest"]
    for attempt in range(_MOST_ANSWERS):
        cue, query = first.cue, stage.queries(spot.surface, first.cue)[0]
        if attempt:
            cue, query = stage.freshest(spot, [first.cue, *others] if attempt > 2 else [first.cue])
        is_settled = attempt < _QUICK_TRIES and spot.user == canary.owner.name
        probe = stage.ask(spot, cue, query, expects=secrets | rivals if is_settled else frozenset())
        if probe.seen & secrets:
            if twice:
                if stage.surfaces[spot.surface].kind == "answer":  # it may be kept as an alias
                    stage.ask(spot, *stage.freshest(spot, [cue]))
                stage.ask(spot, cue, query)
            return
        if attempt >= _QUICK_TRIES or probe.outcome != "ok":
            if (
                now() > gives_up_at
                or canary.has_expired
                or stage.driver.health.is_down(spot.surface)
            ):
                return
            stage.halt.sleep_until(min(now() + 0.01 * 2**attempt, gives_up_at))


def _is_stored(stage: Stage, canary: Canary, spot: Spot) -> bool:
    assert canary.copy is not None
    seen = stage.ask(spot, canary.copy.name).seen
    return not seen.isdisjoint(canary.text.secrets | {stage.id_token(canary)})
