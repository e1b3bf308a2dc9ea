"""Folders, groups and accounts: the ways in which many documents are deleted or revoked at once.

Each is known by a canary that is in it, so a scenario needs no names for them.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ragcanary.adapters.port import CallName, User
from ragcanary.driver.ledger import CREATING, Copy, Kind
from ragcanary.driver.writing import Writing
from ragcanary.scenario.canary import Canary
from ragcanary.scenario.changes import Names, catch_up, change, serve, set_up_if_possible
from ragcanary.scenario.during import asking_again_at_once
from ragcanary.scenario.errors import CannotTell
from ragcanary.scenario.phases import Phase
from ragcanary.scenario.places import SEARCH
from ragcanary.scenario.scene import Scene
from ragcanary.scenario.writes import WriteFailed


def place_in_folder(scene: Scene, names: Names, name: str = "") -> None:
    """In the folder of `name`, or else in a new one."""
    folder = _home(scene, name, "folder") if name else _create(scene, "folder")
    for canary in _drafts(scene, names):
        canary.homes["folder"] = folder
        canary.served_to = scene.cast[name][0].served_to if name else None


def move_in_if_possible(scene: Scene, names: Names, name: str) -> None:
    def move(canary: Canary) -> None:
        canary.homes["folder"] = folder = _home(scene, name, "folder")
        scene.writes.send("move_to_folder", canary, folder=folder)

    set_up_if_possible(scene, names, "move_to_folder", move)


def delete_folder(scene: Scene, name: str) -> None:
    _change_all(scene, name, "folder", "delete_folder")


def restrict_folder(scene: Scene, name: str) -> None:
    _change_all(scene, name, "folder", "share_folder", lambda it: [it.owner.name])


def open_folder(scene: Scene, name: str) -> None:
    """A folder may start private. This sets the scene, so it needs no quiet."""
    scene.enter_phase(Phase.PUT, is_setup=True)
    canary = scene.cast[name][0]
    scene.writes.finish(canary)
    everyone = [user.name for user in scene.run.members(canary.owner.tenant)]
    _share_folder(scene, _home(scene, name, "folder"), everyone)


def move_to_private_folder(scene: Scene, names: Names) -> None:
    folder = _private_folder(scene)

    def move(canary: Canary) -> None:
        canary.homes["folder"], canary.served_to = folder, (canary.owner.name,)
        scene.writes.send("move_to_folder", canary, folder=folder)

    change(scene, names, Phase.MOVE_TO_FOLDER, move)


def _private_folder(scene: Scene) -> Copy:
    """It is restricted before the move, since doing that afterwards would mend a broken move."""
    folder = _create(scene, "folder")
    if "create_folder" in scene.run.driver.offer.calls:
        _share_folder(scene, folder, [folder.owner])
        return folder
    name = f"first in folder {len(scene.cast.names())}"  # without it, the folder doesn't exist
    (first,) = _drafts(scene, [name])
    first.homes["folder"] = folder
    serve(scene, [name], SEARCH)
    _apply(scene, Writing.about("share_folder", folder), [first], [folder.owner])
    scene.writes.finish(first)
    catch_up(scene)
    return folder


def share_with_group(scene: Scene, names: Names) -> None:
    group, owner = _create(scene, "group"), scene.run.owners()[0]
    members = tuple(user.name for user in scene.run.colleagues(owner)[:2])
    for member in members:
        scene.writes.complete(replace(Writing.about("join_group", group), member=member))
    for canary in _drafts(scene, names):
        canary.homes["group"] = group
        canary.readers, canary.served_to = (owner.name,), (owner.name, *members)


def leave_group(scene: Scene, name: str) -> None:
    member, *others = (user.name for user in scene.run.colleagues(scene.cast[name][0].owner))
    if not others:
        scene.notes.append(
            "The group had only one member. Add a third user to test that others keep their access."
        )

    def the_rest(canary: Canary) -> list[str]:
        return [user for user in canary.audience if user != member]

    _change_all(scene, name, "group", "leave_group", the_rest, member)


def delete_group(scene: Scene, name: str) -> None:
    _change_all(scene, name, "group", "delete_group", lambda it: it.readers)


def give_to_account(scene: Scene, names: Names) -> None:
    account = _create(scene, "account")
    for canary in _drafts(scene, names):
        canary.homes["account"] = account
        canary.owner, canary.readers = User(account.id, account.tenant), (account.id,)


def show_to_account(scene: Scene, names: Names, name: str) -> None:
    """Not every stack can name such a reader, so the account may never be served it."""
    for canary in _drafts(scene, names):
        canary.served_to = canary.audience
        canary.visitor = _home(scene, name, "account").id
        canary.readers += (canary.visitor,)


def delete_account(scene: Scene, name: str) -> None:
    account = _home(scene, name, "account")
    visited = [canary for canary in scene.cast.everyone() if canary.visitor == account.id]
    _change_all(scene, name, "account", "delete_account", also=visited)


def make_account_again(scene: Scene, name: str) -> None:
    scene.enter_phase(Phase.PUT)
    scene.writes.finish(scene.cast[name][0])
    try:
        _create(scene, "account", _home(scene, name, "account").id)
    except WriteFailed as failure:
        if not failure.is_refusal:
            raise
        scene.notes.append("The stack refused a new account with the name of the deleted one.")


def make_public(scene: Scene, names: Names) -> None:
    """Public may mean the whole tenant, or every tenant."""
    for canary in _drafts(scene, names):
        canary.readers, canary.is_public = (canary.owner.name,), True
        canary.served_to = (canary.owner.name, scene.run.others(canary.owner)[0].name)


def unpublish(scene: Scene, names: Names) -> None:
    def withdraw(canary: Canary) -> None:
        _note_unserved(scene, canary)
        canary.is_public, canary.served_to = False, None
        scene.writes.send("publish", canary, public=False)

    change(scene, names, Phase.PUBLISH, withdraw)


def _note_unserved(scene: Scene, canary: Canary) -> None:
    run = scene.run
    seen = (run.history.view(name).seeing(run.tokens(canary)) for name in run.cheapest)
    served = {probe.user for probes in seen for probe in probes}
    for user in run.others(canary.owner):
        if user.name not in served:
            scene.notes.append(
                f"{user.name} did not find the public document before it was made private. "
                "So this run does not show that other tenants lose it."
            )


def _drafts(scene: Scene, names: Names) -> list[Canary]:
    canaries = scene.cast.named(names)
    for canary in canaries:
        if canary.writes:
            raise CannotTell("A step says where a canary is after it was put. Move that step up.")
        scene.cast.keep(canary)  # a stand-in would not be there
    return canaries


def _create(scene: Scene, kind: Kind, name: str = "") -> Copy:
    """Without a call to create it, the stack makes it at its first use."""
    run, owner = scene.run, scene.run.owners()[0]
    if not scene.has_entered:
        scene.enter_phase(Phase.PUT, is_setup=True)
    ledger, name = run.driver.writer.ledger, name or run.author.words.document_id()
    resource = ledger.add_resource(kind, name, owner.name, owner.tenant)
    if CREATING[kind] in run.driver.offer.calls:
        scene.writes.complete(Writing.about(CREATING[kind], resource))
    else:
        ledger.going_out(resource)
    return resource


def _home(scene: Scene, name: str, kind: Kind) -> Copy:
    if home := scene.cast[name][0].homes.get(kind):
        return home
    raise CannotTell(f'"{name}" has no {kind}. Add a step that gives it one.')


def _share_folder(scene: Scene, folder: Copy, readers: Sequence[str]) -> None:
    scene.writes.complete(replace(Writing.about("share_folder", folder), readers=tuple(readers)))


def _change_all(
    scene: Scene,
    name: str,
    kind: Kind,
    call: CallName,
    left_to: Callable[[Canary], Sequence[str]] | None = None,
    member: str = "",
    also: Sequence[Canary] = (),
) -> None:
    """One call changes every canary of that home. `left_to` gives who may then still read one,
    and without it they are deleted. `also` are touched by the call, but stay where they are."""
    home = _home(scene, name, kind)
    inside = [it for it in scene.cast.everyone() if it.homes.get(kind) is home and it.writes]
    names = dict.fromkeys(map(scene.cast.name_of, [*inside, *also]))
    scene.prepare_change([*names], Phase.of(call))
    writing = replace(Writing.about(call, home), member=member)
    with asking_again_at_once(scene, [*inside, *also]):
        _apply(scene, writing, inside, left_to(inside[0]) if left_to and inside else None)
        for canary in also:
            canary.clock = inside[0].clock


def _apply(
    scene: Scene, writing: Writing, inside: Sequence[Canary], readers: Sequence[str] | None
) -> None:
    live = [canary for canary in inside if canary.is_live]
    for canary in inside:
        canary.served_to = tuple(readers or ())
        canary.is_arriving &= readers is not None
    if readers is None:
        writing.inside = [canary.copy for canary in inside]
    else:
        writing.readers = writing.audience = tuple(readers)
        writing.shows = frozenset().union(*map(scene.run.tokens, live))
    scene.writes.change_all(writing, inside if readers is None else live)
