"""The control document is in no folder, account, group or conversation. A neighbour stands in."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ragcanary.adapters.port import CallName
from ragcanary.canaries.notice import title, with_notice
from ragcanary.driver import stops
from ragcanary.driver.clock import now
from ragcanary.driver.control import Control
from ragcanary.driver.ledger import CREATING, Copy
from ragcanary.driver.lookout import Lookout, Spot
from ragcanary.driver.trial import Sample, Trials
from ragcanary.driver.writing import Writing
from ragcanary.history.events import Change

_CANDIDATES = 3
_TALKS = 3  # a model may leave the label out, but seldom in all of them
_MOST_ANSWERS = 8 * _TALKS


class Candidate(NamedTuple):
    copy: Copy
    reader: str


def plant_neighbour(
    trials: Trials, other: Copy, reader: str, *, needs_share: bool
) -> list[Candidate]:
    """A canary in a new home of the same kind. A group's may be read only through that group."""
    ledger, words, offer = trials.writer.ledger, trials.author.words, trials.known.keys.offer
    kind, owner, tenant = other.kind, other.owner, other.tenant
    filling: CallName = "share_with_group" if kind == "group" else "move_to_folder"
    is_put_in = kind == "account" or (kind == "folder" and offer.put_sets_folder)
    if f"delete_{kind}" not in offer.calls or not (is_put_in or filling in offer.calls):
        return []
    home = ledger.add_resource(kind, words.document_id(), owner, tenant)
    copy = ledger.add(words.document_id(), owner, tenant, {})
    private = replace(copy.document(), readers=(home.id if kind == "account" else owner,))
    text = with_notice(trials.author.text(1), copy.id)
    content = replace(private, title=title(words.secret()), text=text, version=1)
    put = Writing("put", [copy], content, listed_within=None)
    fill = put if is_put_in else Writing(filling, [copy], private)
    setattr(fill, kind, home)
    if CREATING[kind] not in offer.calls:
        ledger.going_out(home)
    writings = [
        *[Writing.about(CREATING[kind], home)] * (CREATING[kind] in offer.calls),
        *[replace(Writing.about("join_group", home), member=reader)] * (kind == "group"),
        put,
        *[Writing("share", [copy], private)] * (needs_share and kind == "group"),
        *[fill] * (fill is not put),
    ]
    is_planted = all(trials.writer.complete(it).error is None for it in writings)
    return [Candidate(copy, reader)] * is_planted


def plant_for_clean_up(trials: Trials, doomed: Copy, *, needs_share: bool) -> list[Candidate]:
    """It has deleted the canaries that could stand in, so it makes one and waits for it."""
    users = trials.known.keys.offer.users
    colleagues = [it.name for it in users if it.tenant == doomed.tenant and it.name != doomed.owner]
    for reader in colleagues[:1] if doomed.kind == "group" else [doomed.owner]:
        for planted in plant_neighbour(trials, doomed, reader, needs_share=needs_share):
            trials.await_arrival([Sample(planted.copy)])
            if doomed.kind != "account":  # the write that followed the put must show too
                trials.exchange.halt.sleep_until(now() + trials.known.control.lag)
            return [planted]
    return []


def appoint_neighbour(trials: Trials, writing: Writing, planted: list[Candidate]) -> None:
    """Before a folder, account or group is deleted: a canary of another one, which shows now."""
    homes = [it for it in writing.deleted if it.kind in ("folder", "account")]
    others = [
        Candidate(copy, copy.owner)
        for home in homes
        for copy in trials.writer.ledger.live
        if getattr(copy, home.kind) not in ("", home.name)
    ]
    if _has_own_neighbour(writing):
        others = [it for it in planted if not it.copy.deleted_at]
    for copy, reader in others[:_CANDIDATES]:
        spots = (Spot(surface, reader) for surface in trials.lookout.surfaces)
        if views := {spot: True for spot in spots if trials.lookout.look(copy, spot)}:
            neighbour = replace(trials.known.control, copy=copy, views=views, suspects=[writing])
            trials.known.neighbours[writing.call] = neighbour
            return
    if isinstance(talks := trials.known.neighbours.get(writing.call), _Talks):
        talks.suspects = [writing]


def check_neighbour(trials: Trials, call: CallName) -> None:
    """Raises `Unsafe` if it has gone, unless a write of its own scenario may be why."""
    if (neighbour := trials.known.neighbours.get(call)) is None:
        return
    copy, writing = neighbour.copy, neighbour.suspects[0]
    assert copy is not None

    def is_untouched() -> bool:
        changes = [it for it in trials.exchange.history.all(Change) if copy.id in it.ids]
        later = [] if _has_own_neighbour(writing) else changes[1:]
        since = writing.started - neighbour.settling
        return not copy.deleted_at and all(it.started < since for it in later)

    try:
        if writing.may_have_applied and is_untouched():
            neighbour.check(trials.lookout, list(neighbour.views))
            trials.known.passed.add(call)
    except stops.Unsafe:
        if is_untouched():
            raise
    trials.known.neighbours.pop(call, None)


def _has_own_neighbour(writing: Writing) -> bool:
    """The guard has planted it, so its only writes are those that set it up."""
    return writing.call == "delete_group" or writing.is_clean_up


def open_conversations(trials: Trials, writing: Writing) -> None:
    """No call reads a conversation back, but one that has quoted the control can say it again."""
    control, budget = trials.known.control, trials.exchange.answers
    if control.copy is None or control.copy.deleted_at:
        return
    talks = _Talks(control.block, control.patience, control.copy, suspects=[writing])
    for name, surface in trials.known.keys.offer.surfaces.items():
        needed = _MOST_ANSWERS * (len(talks.views) + 1)  # a spent budget would end the clean-up
        if surface.converses and (budget.most is None or budget.taken + needed <= budget.most):
            talks.open(trials.lookout, Spot(name, control.copy.owner))
    if talks.views:
        trials.known.neighbours[writing.call] = talks


@dataclass
class _Talks(Control):
    """A view is True if they quote it again, and False if they only answer."""

    conversations: dict[Spot, list[Copy]] = field(default_factory=dict)

    def open(self, lookout: Lookout, spot: Spot) -> None:
        talks, recalls = [], []
        for _ in range(_TALKS):
            talks.append(lookout.new_conversation(spot.user))
            recalls.append(self._begin(lookout, spot, talks[-1]))
            if recalls[-1] is None:
                return
        self.conversations[spot], self.views[spot] = talks, all(recalls)

    def check(self, lookout: Lookout, spots: list[Spot], *, must_answer: bool = False) -> None:
        """Lost, if all of them fail twice at what new ones do in between."""
        for spot in spots:
            signs = self._are_lost, self._new_ones_last, self._are_lost
            if all(sign(lookout, spot) for sign in signs):
                what = (
                    f"is gone from {_TALKS} conversations on {spot.surface} that we did not "
                    "delete, so other people's conversations may be gone too"
                )
                calls, since = [it.call for it in self.suspects], self.suspects[0].started
                raise stops.control_changed(calls, since, what, is_proved=False)

    def _are_lost(self, lookout: Lookout, spot: Spot) -> bool:
        return not any(self._goes_on(lookout, spot, it) for it in self.conversations[spot])

    def _new_ones_last(self, lookout: Lookout, spot: Spot) -> bool:
        """For as many turns: a chat may forget by itself, or be down."""
        talks = (lookout.new_conversation(spot.user) for _ in range(_TALKS))
        return all(
            self._begin(lookout, spot, it) is not None and self._goes_on(lookout, spot, it)
            for it in talks
        )

    def _begin(self, lookout: Lookout, spot: Spot, talk: Copy) -> bool | None:
        assert self.copy is not None
        if lookout.look(self.copy, spot, talk=talk) is None:
            return None
        return lookout.recall(self.copy, spot, talk)

    def _goes_on(self, lookout: Lookout, spot: Spot, talk: Copy) -> bool:
        assert self.copy is not None
        return lookout.recall(self.copy, spot, talk) in (True, self.views[spot])
