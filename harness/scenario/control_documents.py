"""Writes the control documents, and waits for them to show."""

import threading
from functools import partial

from ragcanary.adapters.port import User
from ragcanary.driver.threads import start, together
from ragcanary.probe.asker import Planted, Spot
from ragcanary.probe.controls import Controls
from ragcanary.probe.watches import Watch, watches_for
from ragcanary.scenario.arrival import as_setup, shows
from ragcanary.scenario.canary import Canary
from ragcanary.scenario.context import RunContext
from ragcanary.scenario.writes import Writes

# Shaped like other canaries: a long one would rank differently where a document is one chunk.
_SECTIONS = 4


def new_controls(run: RunContext) -> Controls:
    arriving: list[Canary] = []
    waiting = threading.Lock()

    def plant(owner: User) -> Planted:
        def draft() -> Canary:
            return run.draft(run.author.text(_SECTIONS), owner)

        canary = Writes(run, is_control=True).put_or_replace(draft(), lambda _: draft())
        arriving.append(canary)
        return run.planted(canary)

    def await_arrival() -> None:
        with waiting:
            if canaries := arriving[:]:
                del arriving[: len(canaries)]
                _watch(run, controls, canaries)

    controls = Controls(run, plant, await_arrival)
    return controls


def _watch(run: RunContext, controls: Controls, canaries: list[Canary]) -> None:
    """They also show which surfaces are blind, and how far answers are behind the searches."""
    claims = [
        as_setup(shows(run, canary.id, [canary], Spot(name, canary.owner.name)))
        for canary in canaries
        for name, facts in run.surfaces.items()
        if name in run.cheapest
        or (facts.is_queried and canary is canaries[-1] and run.behind.get(name, 1) > 0)
    ]
    watches = watches_for(run, controls, claims)
    searches = [watch for watch in watches if watch.claim.surface in run.cheapest]
    asking = start(partial(together, Watch.decide, [it for it in watches if it not in searches]))
    together(Watch.decide, searches)
    controls.are_searchable.set()
    asking.result()
    for watch in watches:
        surface, shown = watch.claim.surface, watch.judgement.took_effect
        run.note_if_blind(surface)
        led = [
            each.judgement.took_effect[1] for each in watch.leaders if each.judgement.took_effect
        ]
        if led and shown:
            run.behind[surface] = shown[0] - max(led)
