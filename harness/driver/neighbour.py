"""The control document is in no folder or account, so a canary in another one stands in for it."""

from dataclasses import replace

from ragcanary.adapters.port import CallName
from ragcanary.driver.lookout import Spot
from ragcanary.driver.stops import Unsafe
from ragcanary.driver.trial import Trials
from ragcanary.driver.writing import Writing
from ragcanary.history.events import Change

_CANDIDATES = 3


def appoint_neighbour(trials: Trials, writing: Writing) -> None:
    """Before a folder or an account is deleted: a canary of another one, which shows now."""
    homes = [it for it in writing.deleted if it.kind in ("folder", "account")]
    others = [
        copy
        for home in homes
        for copy in trials.writer.ledger.live
        if getattr(copy, home.kind) not in ("", home.name)
    ]
    for copy in others[:_CANDIDATES]:
        if hits := trials.lookout.hits(copy):
            views = {Spot(surface, copy.owner): True for surface in hits}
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
        return not copy.deleted_at and all(it.started < since for it in changes[1:])

    try:
        if is_untouched():
            neighbour.check(trials.lookout, list(neighbour.views))
    except Unsafe:
        if is_untouched():
            raise
    trials.known.neighbours.pop(call, None)
