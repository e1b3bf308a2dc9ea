"""The control document is in no folder, account or group. A canary in another one stands in."""

from dataclasses import replace
from typing import NamedTuple

from ragcanary.adapters.port import CallName
from ragcanary.canaries.notice import title, with_notice
from ragcanary.driver.ledger import Copy
from ragcanary.driver.lookout import Spot
from ragcanary.driver.stops import Unsafe
from ragcanary.driver.trial import Trials
from ragcanary.driver.writing import Writing
from ragcanary.history.events import Change

_CANDIDATES = 3


class Candidate(NamedTuple):
    copy: Copy
    reader: str


def plant_in_group(trials: Trials, joining: Writing, *, needs_share: bool) -> list[Candidate]:
    """No search shows a group, but it shows a member what only that group may read."""
    assert joining.group is not None
    ledger, words, calls = trials.writer.ledger, trials.author.words, trials.known.keys.offer.calls
    owner, tenant = joining.group.owner, joining.group.tenant
    group = ledger.add_resource("group", words.document_id(), owner, tenant)
    copy = ledger.add(words.document_id(), owner, tenant, {})
    private = replace(copy.document(), readers=(owner,))
    text = with_notice(trials.author.text(1), copy.id)
    content = replace(private, title=title(words.secret()), text=text, version=1)
    if "create_group" not in calls:
        ledger.going_out(group)
    writings = [
        *[Writing.about("create_group", group)] * ("create_group" in calls),
        replace(Writing.about("join_group", group), member=joining.member),
        Writing("put", [copy], content, listed_within=None),
        *[Writing("share", [copy], private)] * needs_share,
        Writing("share_with_group", [copy], private, group=group),
    ]
    is_planted = all(trials.writer.complete(it).error is None for it in writings)
    return [Candidate(copy, joining.member)] * is_planted


def appoint_neighbour(trials: Trials, writing: Writing, grouped: list[Candidate]) -> None:
    """Before a folder, account or group is deleted: a canary of another one, which shows now."""
    homes = [it for it in writing.deleted if it.kind in ("folder", "account")]
    others = [
        Candidate(copy, copy.owner)
        for home in homes
        for copy in trials.writer.ledger.live
        if getattr(copy, home.kind) not in ("", home.name)
    ]
    if writing.call == "delete_group":
        others = [it for it in grouped if not it.copy.deleted_at]
    for copy, reader in others[:_CANDIDATES]:
        spots = (Spot(surface, reader) for surface in trials.lookout.surfaces)
        if views := {spot: True for spot in spots if trials.lookout.look(copy, spot)}:
            neighbour = replace(trials.known.control, copy=copy, views=views, suspects=[writing])
            trials.known.neighbours[writing.call] = neighbour
            return


def check_neighbour(trials: Trials, call: CallName) -> None:
    """Raises `Unsafe` if it has gone, unless a write of its own scenario may be why."""
    if (neighbour := trials.known.neighbours.get(call)) is None:
        return
    copy, since = neighbour.copy, neighbour.suspects[0].started - neighbour.settling
    assert copy is not None

    def is_untouched() -> bool:
        changes = [it for it in trials.exchange.history.all(Change) if copy.id in it.ids]
        # A group's is the guard's own, so its only writes are those that set it up.
        later = [] if call == "delete_group" else changes[1:]
        return not copy.deleted_at and all(it.started < since for it in later)

    try:
        if is_untouched():
            neighbour.check(trials.lookout, list(neighbour.views))
    except Unsafe:
        if is_untouched():
            raise
    trials.known.neighbours.pop(call, None)
