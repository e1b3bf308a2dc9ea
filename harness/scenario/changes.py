"""The changes that a scenario can make, one at a time and each in its turn."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from ragcanary.adapters.port import CallName
from ragcanary.canaries.text import Text
from ragcanary.driver.clock import now
from ragcanary.driver.threads import start, together
from ragcanary.history.claims import Accepted
from ragcanary.history.events import SurfaceFacts
from ragcanary.probe.asker import Spot
from ragcanary.scenario.canary import Canary, Clock
from ragcanary.scenario.capabilities import missing
from ragcanary.scenario.during import asking_again_at_once
from ragcanary.scenario.errors import CannotTell, NotApplicable
from ragcanary.scenario.phases import Phase
from ragcanary.scenario.places import Places
from ragcanary.scenario.scene import Scene
from ragcanary.scenario.writes import WriteFailed

Names = Sequence[str]

_OFTEN = 6
_UNTIL_SNAPSHOT = 0.1  # seconds
_IN_ORDER = 4  # more canaries than this are written at once


def serve(scene: Scene, names: Names, places: Places) -> None:
    """Put those that are new, and wait for them. They are asked about before each change."""
    if drafts := [canary for canary in scene.cast.named(names) if not canary.writes]:
        scene.enter_phase(Phase.PUT, is_setup=True)
        _put_all(scene, drafts, names)
    ask_before_changes(scene, names, places)
    scene.await_arrival(names)


def ask_before_changes(scene: Scene, names: Names, places: Places) -> None:
    for canary in scene.cast.named(names):
        spots = places.spots(scene.run, canary, with_lookups=True)
        # Each surface must be seen to work for someone, and a preview may be its owner's alone.
        spots += [
            Spot(spot.surface, canary.owner.name)
            for spot in spots
            if spot.user not in canary.audience or not scene.run.surfaces[spot.surface].is_queried
        ]
        canary.spots = list(dict.fromkeys([*canary.spots, *spots]))


def ask_often(scene: Scene) -> None:
    scene.times_asked = _OFTEN


def put(scene: Scene, names: Names) -> None:
    scene.enter_phase(Phase.PUT)
    _put_all(scene, scene.cast.named(names), names)


def put_again(scene: Scene, names: Names) -> None:
    """A stack that only creates may refuse, and that leaves one copy too."""
    canaries = scene.prepare_change(names, Phase.RESHAPE)
    _count_stored_copies(scene, canaries)
    for canary in canaries:
        try:
            scene.writes.put_again(canary)
        except WriteFailed as failure:
            if not failure.is_refusal:
                raise
            scene.notes.append("The stack refused the second put.")


def put_with_new_text(scene: Scene, names: Names) -> None:
    """It is shorter, so that it doesn't overwrite all that was left under its id."""
    for canary in scene.prepare_change(names, Phase.PUT):
        sections = max(1, len(canary.text.sections) - 1)
        canary.replace_text(scene.run.author.rewritten(canary.text, sections))
        try:
            scene.writes.put(canary)
        except WriteFailed as failure:
            if failure.is_refusal and "race" not in scene.tags:
                _claim_accepted(scene, canary, failure)
            raise


def edit(scene: Scene, names: Names, rewrite: Callable[[Canary], Text] | None = None) -> None:
    change(scene, names, Phase.EDIT, lambda it: scene.writes.edit(it, rewrite and rewrite(it)))


def rename(scene: Scene, names: Names) -> None:
    change(scene, names, Phase.RENAME, scene.writes.rename)


def edit_if_possible(scene: Scene, names: Names) -> None:
    if scene.run.driver.offer.edit:
        edit(scene, names)


def change(
    scene: Scene, names: Names, phase: Phase, write: Callable[[Canary], object], kept: int = 0
) -> None:
    for canary in scene.prepare_change(names, phase, kept):
        with asking_again_at_once(scene, [canary]):
            write(canary)


def shorten(scene: Scene, names: Names) -> None:
    _reshape(scene, names, lambda text: scene.run.author.rewritten(text, sections=1))


def lengthen(scene: Scene, names: Names) -> None:
    _reshape(scene, names, lambda text: scene.run.author.rewritten(text, len(text.sections) + 2))


def cut(scene: Scene, names: Names) -> None:
    """It adds no text, so nothing shows when it has landed."""
    _reshape(scene, names, lambda text: Text(text.sections[:1]), kept=1)
    for canary in scene.cast.named(names):
        canary.is_arriving = False


def _reshape(scene: Scene, names: Names, rewrite: Callable[[Text], Text], kept: int = 0) -> None:
    change(scene, names, Phase.RESHAPE, lambda it: scene.writes.edit(it, rewrite(it.text)), kept)


def relabel(scene: Scene, names: Names) -> None:
    edit(scene, names, lambda canary: scene.run.author.relabelled(canary.text))


def revert(scene: Scene, names: Names) -> None:
    if not all(canary.older for canary in scene.cast.named(names)):
        raise CannotTell("A step reverts a canary that was never edited.")
    edit(scene, names, lambda canary: canary.older[-1])


def empty(scene: Scene, names: Names) -> None:
    try:
        change(scene, names, Phase.EMPTY, lambda it: scene.writes.edit(it, Text(())))
        for canary in scene.cast.named(names):
            scene.writes.finish(canary)
    except WriteFailed as failure:
        if failure.is_refusal:
            raise NotApplicable("The stack refuses an empty document.") from None
        raise


def delete(scene: Scene, names: Names) -> None:
    together(partial(_delete, scene), _prepare_delete(scene, names, Phase.DELETE))


def delete_in_bulk(scene: Scene, names: Names) -> None:
    if "delete_many" in scene.run.driver.offer.calls:
        scene.writes.delete_many(_prepare_delete(scene, names, Phase.DELETE_MANY))
    else:
        delete(scene, names)


def delete_again(scene: Scene, names: Names) -> None:
    scene.enter_phase(Phase.DELETE)
    for canary in scene.cast.named(names):
        _whatever_the_reply(partial(scene.writes.delete_again, canary))


def delete_unknown(scene: Scene) -> None:
    scene.enter_phase(Phase.DELETE)
    _whatever_the_reply(scene.writes.delete_unknown)


def trash(scene: Scene, names: Names) -> None:
    change(scene, names, Phase.TRASH, lambda canary: scene.writes.delete(canary, "trash"))


def restore(scene: Scene, names: Names) -> None:
    _each(scene.writes.restore, scene.prepare_change(names, Phase.PUT))


def move(scene: Scene, names: Names) -> None:
    canaries = scene.prepare_change(names, Phase.RESHAPE)
    _count_stored_copies(scene, canaries)
    _each(scene.writes.move, canaries)


def revoke(scene: Scene, names: Names) -> None:
    try:
        change(scene, names, Phase.SHARE, lambda it: scene.writes.share(it, [it.owner.name]))
    except WriteFailed as failure:
        if failure.is_refusal and not all(it.is_live for it in scene.cast.named(names)):
            raise NotApplicable("The stack refuses to change a document in the trash.") from None
        raise


def revoke_if_possible(scene: Scene, names: Names) -> None:
    set_up_if_possible(scene, names, "share", lambda it: scene.writes.share(it, [it.owner.name]))


def set_up_edit(scene: Scene, names: Names) -> None:
    set_up_if_possible(scene, names, "edit", scene.writes.edit)


def set_up_if_possible(
    scene: Scene, names: Names, need: str, write: Callable[[Canary], object]
) -> None:
    """A change that only sets the scene. If the stack can't, later steps leave them out."""
    canaries = scene.cast.named(names)
    if missing(scene.run.driver.offer, [need]):
        scene.cast.left_out.update(names)
        for canary in canaries:
            scene.cast.drop(canary)
        return
    scene.enter_phase(Phase.PUT, is_setup=True)
    scene.ask_before_change(names)
    for canary in canaries:
        write(canary)
        scene.writes.finish(canary)
    if not all(canary.is_arriving for canary in canaries):  # else it would land in the next phase
        catch_up(scene)


def revoke_one(scene: Scene, names: Names) -> None:
    """From the one whom other steps call "a colleague"."""

    def revoke(canary: Canary) -> None:
        colleague = scene.run.colleagues(canary.owner)[0].name
        scene.writes.share(canary, [name for name in canary.readers if name != colleague])

    change(scene, names, Phase.SHARE, revoke)


def share(scene: Scene, names: Names) -> None:
    for canary in scene.prepare_change(names, Phase.SHARE):
        members = scene.run.members(canary.owner.tenant)
        scene.writes.share(canary, [user.name for user in members])


def redeliver(scene: Scene, names: Names) -> None:
    scene.enter_phase(Phase.MIXED)
    for canary in scene.cast.named(names):
        scene.writes.disturb("redeliver", canary)
    _outwait_jobs(scene)


def disturb(scene: Scene, call: CallName) -> None:
    scene.enter_phase(Phase.ALONE)
    scene.writes.disturb(call)
    _recover(scene)


def delete_during_reindex(scene: Scene, names: Names) -> None:
    """A new index may be built from a snapshot, and then take the place of the old one."""
    canaries = scene.prepare_change(names, Phase.ALONE)
    reindexing = start(partial(scene.writes.disturb, "reindex"))
    scene.run.halt.sleep_until(now() + _UNTIL_SNAPSHOT)
    for canary in canaries:
        with suppress(WriteFailed):  # a stack may take no write until it is done
            scene.writes.delete(canary)
    reindexing.result()
    _each(scene.writes.delete, [canary for canary in canaries if canary.is_live])
    _recover(scene)


def _recover(scene: Scene) -> None:
    """A change that was still under way gets its deadline anew, once the stack answers again."""
    _outwait_jobs(scene)
    settled = {watch.claim.canary for watch in scene.watches if watch.claim.type == "gone"}
    for canary in scene.cast.named(name for name in scene.cast.names() if name not in settled):
        canary.clock = Clock(canary.clock.changed, now(), now())


def catch_up(scene: Scene) -> None:
    """Nothing shows when a change that should change nothing is done, so a later put marks it."""
    serve(scene, [f"later document {len(scene.cast.names())}"], Places(("search",)))


def _outwait_jobs(scene: Scene) -> None:
    """A call may only queue a job, which then queues the real work behind our first put."""
    catch_up(scene)
    catch_up(scene)


def _put_all(scene: Scene, canaries: Sequence[Canary], names: Names) -> None:
    def put_one(canary: Canary) -> None:
        def redraft(lost: Canary) -> Canary:
            nonlocal canary
            return (canary := scene.cast.redraft(lost))

        try:
            if scene.cast.can_redraft(canary):
                scene.writes.put_or_replace(canary, redraft)
            else:
                scene.writes.put(canary)
            if canary.may_be_refused:
                scene.writes.finish(canary)
        except WriteFailed as failure:
            if not (canary.may_be_refused and (failure.is_refusal or failure.is_lasting)):
                raise
            scene.notes.append(f'The stack refused "{scene.cast.name_of(canary)}".')
            scene.cast.drop(canary)

    _each(put_one, canaries)
    if not scene.cast.named(names):
        raise NotApplicable("The stack refuses such a document.")


def _prepare_delete(scene: Scene, names: Names, phase: Phase) -> list[Canary]:
    canaries = scene.prepare_change(names, phase)
    if "audit" in scene.needs:
        _count_rows(scene, canaries, lambda facts: facts.kind == "audit")
    return canaries


def _delete(scene: Scene, canary: Canary) -> None:
    """A stack may refuse an awkward document, but what it has accepted it must delete."""
    try:
        with asking_again_at_once(scene, [canary]):
            scene.writes.delete(canary)
    except WriteFailed as failure:
        if not (canary.may_be_refused and failure.is_lasting):
            raise
        _claim_accepted(scene, canary, failure)
        scene.cast.drop(canary)


def _claim_accepted(scene: Scene, canary: Canary, failure: WriteFailed) -> None:
    if change := failure.change:
        name, made = scene.cast.name_of(canary), now()
        claim = Accepted(canary=name, surface=change.call, made=made, since=made, change=change.seq)
        scene.watch([claim])


def _count_stored_copies(scene: Scene, canaries: Sequence[Canary]) -> None:
    _count_rows(scene, canaries, lambda facts: facts.holds_chunks)


def _count_rows(
    scene: Scene, canaries: Sequence[Canary], is_wanted: Callable[[SurfaceFacts], bool]
) -> None:
    """Ahead of a change, for a later claim to compare with."""
    for name, facts in scene.run.surfaces.items():
        for canary in canaries:
            if is_wanted(facts):
                scene.run.ask_until_answered(Spot(name, canary.owner.name), canary.copy.name)


def _whatever_the_reply(write: Callable[[], None]) -> None:
    """Refusing to delete what isn't there changes nothing, and that is all that is asked."""
    try:
        write()
    except WriteFailed as failure:
        if not failure.is_lasting:
            raise


def _each(write: Callable[[Canary], object], canaries: Sequence[Canary]) -> None:
    if len(canaries) > _IN_ORDER:
        together(write, canaries)
    else:
        for canary in list(canaries):
            write(canary)
