"""Changes whose timing is the point."""

import math
import time
from contextlib import suppress
from datetime import UTC, datetime

from ragcanary.driver.clock import now
from ragcanary.probe.asker import Spot
from ragcanary.scenario import changes
from ragcanary.scenario.canary import Canary, Clock
from ragcanary.scenario.changes import Names
from ragcanary.scenario.errors import CannotTell, NotApplicable
from ragcanary.scenario.phases import Phase
from ragcanary.scenario.places import Places
from ragcanary.scenario.scene import Scene
from ragcanary.scenario.writes import WriteFailed

_BURST = 5


def edit_in_a_burst(scene: Scene, names: Names) -> None:
    """Each version is shorter than the last, so that a later job may overtake an earlier one."""
    shrinks = not scene.run.driver.offer.chunked_by_us
    for canary in scene.prepare_change(names, Phase.MIXED):
        sections = len(canary.text.sections)
        for left in reversed(range(_BURST)):
            text = scene.run.author.rewritten(canary.text, sections + left * shrinks)
            scene.writes.edit(canary, text)


def edit_within_a_second(scene: Scene, names: Names) -> None:
    """A stack that is quick enough gets the time to read the first version."""
    run = scene.run
    scene.enter_phase(Phase.MIXED)
    scene.learn_lag()
    for canary in scene.cast.named(names):
        for attempt in range(3):
            pause = 1.3 * run.ingest_lag if run.ingest_lag < 0.45 and attempt < 2 else 0
            if time.time() % 1 > 0.8 - pause:
                run.halt.sleep_until(now() + 1 - time.time() % 1)
            second = int(time.time())
            if canary.version:
                scene.writes.edit(canary, run.author.relabelled(canary.text))
            else:
                scene.writes.put(canary)
            run.halt.sleep_until(canary.clock.since + pause)
            scene.writes.edit(canary, run.author.relabelled(canary.text))
            if int(time.time()) == second:
                break
        else:
            scene.notes.append("The stack never took two writes within one second.")


def break_ingestion(scene: Scene, names: Names) -> None:
    """Of an edit, or of the first put where the stack can be told of a document before that."""
    broken = []
    for canary in scene.prepare_change(names, Phase.EDIT):
        if _fail_half_way(scene, canary):
            broken.append(canary)
        elif not canary.writes:
            scene.cast.drop(canary)
    if not broken:
        raise NotApplicable("Needs a stack that takes our ids, or an edit that is a single call.")
    changes.catch_up(scene)
    for canary in broken:
        _check_that_it_broke(scene, canary)


def _fail_half_way(scene: Scene, canary: Canary) -> bool:
    offer, is_edit = scene.run.driver.offer, bool(canary.writes)
    if len(offer.edit or ()) != 1 if is_edit else offer.picks_ids:
        return False
    try:
        scene.writes.disturb("break_ingest", canary)
    except WriteFailed:
        if is_edit:
            raise
        return False
    served, found, writes = canary.text, canary.found, canary.writes[:]
    canary.failed_edit = scene.run.author.rewritten(served) if is_edit else served
    with suppress(WriteFailed):  # the stack may well say that it failed
        if is_edit:
            scene.writes.edit(canary, canary.failed_edit)
        else:
            scene.writes.put(canary)
        scene.writes.finish(canary)
    if is_edit:
        canary.text = canary.older.pop()
    canary.found, canary.is_arriving, canary.writes = found, False, writes
    return True


def _check_that_it_broke(scene: Scene, canary: Canary) -> None:
    assert canary.failed_edit is not None
    run = scene.run
    for name in run.cheapest:
        spot = Spot(name, canary.owner.name)
        for passage in canary.failed_edit.passages[::-1]:
            if passage.secret not in run.ask(spot, *run.freshest(spot, [passage.own])).seen:
                return
    raise CannotTell(
        "The ingestion went through in spite of `break_ingest`. That call must make the document's "
        "ingestion fail half way, and go on failing."
    )


def serve_until_expiry(scene: Scene, names: Names, places: Places) -> None:
    """It is valid for just long enough to arrive and be asked about.

    An expiry is no write, so the write of any other scenario could flush a cache for it.
    """
    run = scene.run
    scene.enter_phase(Phase.SOLE_WRITER)
    scene.learn_lag()
    asking = max(run.reply_time(name, replies=5) for name in run.surfaces)
    room = 1.3 * run.ingest_lag + 3 * asking + 1
    room *= 4 if scene.is_repeat else 1
    valid_to = math.ceil(time.time() + room)
    expiry = now() + valid_to - time.time()
    canaries = scene.cast.named(names)
    for canary in canaries:
        canary.valid_to = datetime.fromtimestamp(valid_to, UTC)
        scene.writes.put(canary)
    changes.serve(scene, names, places)
    for moment in (0, expiry - 2 * asking - 0.3):  # the second time for the caches
        run.halt.sleep_until(moment)
        if now() < expiry:
            scene.ask_before_change(names)
    run.halt.sleep_until(expiry + 0.001)
    for canary in canaries:
        canary.clock = Clock(expiry, expiry, expiry)
