"""Canaries that nobody touches. While one is found, a surface is alive."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from ragcanary.adapters.port import User
from ragcanary.driver.clock import now
from ragcanary.evidence.judgement import find_witness
from ragcanary.scenes.canary import Canary, Spot
from ragcanary.scenes.stage import Stage
from ragcanary.scenes.writes import Writes

# Shaped like other canaries: a long one would rank differently where a document is one chunk.
_SECTIONS = 4
_LOST_AFTER = 5  # misses in a row


@dataclass(frozen=True)
class _Cue:
    phrase: str
    secret: str


@dataclass
class _Pool:
    """The witnesses of one tenant."""

    canaries: list[Canary] = field(default_factory=list)
    unasked: list[_Cue] = field(default_factory=list)
    asked: list[tuple[_Cue, float]] = field(default_factory=list)  # and from when
    planting: threading.Lock = field(default_factory=threading.Lock)
    arriving: threading.Lock = field(default_factory=threading.Lock)
    is_lost: bool = False

    @property
    def since(self) -> float:
        return self.canaries[0].first_put


class Witnesses:
    def __init__(self, stage: Stage, await_arrival: Callable[[list[Canary]], None]) -> None:
        self._stage = stage
        self._await_arrival = await_arrival
        self._pools = {owner.tenant: _Pool() for owner in stage.owners()}
        self._spots: dict[Spot, threading.Lock] = defaultdict(threading.Lock)
        self._choosing = threading.Lock()

    @property
    def secrets(self) -> frozenset[str]:
        canaries = [canary for pool in self._pools.values() for canary in pool.canaries]
        return frozenset().union(*(canary.text.secrets for canary in canaries))

    def stock(self, owner: User, cues: int) -> None:
        """Each cue serves once. Refill when a put does no harm, which is now."""
        pool = self._pools[owner.tenant]
        with pool.planting:
            if pool.is_lost:
                pool.canaries, pool.unasked, pool.asked, pool.is_lost = [], [], [], False
            while len(pool.unasked) < cues:
                self._plant(pool, owner)

    def await_arrival(self) -> None:
        for pool in self._pools.values():
            with pool.arriving:
                if arriving := [canary for canary in pool.canaries if canary.is_arriving]:
                    self._await_arrival(arriving)

    def confirm(self, spot: Spot, since: float, put_by: float) -> None:
        """Look once for a witness, unless another watch has found one since `since`."""
        stage = self._stage
        with self._spots[spot]:
            if find_witness(stage.history.view(spot.surface), spot.user, since, put_by):
                return
            owner = self._owner(spot.user)
            self._refill(spot)
            self.await_arrival()
            pool = self._pools[owner.tenant]
            with pool.planting:
                first, put = pool.canaries[0], pool.since
            if stage.surfaces[spot.surface].is_for_users:
                cue = self._choose(pool, spot, since)
                query = stage.queries(spot.surface, cue.phrase)[0]
                stage.ask(spot, cue.phrase, query, expects=frozenset([cue.secret]), witness_put=put)
            else:
                self._look_in_store(spot, first)

    def give_up(self, spot: Spot, since: float) -> bool:
        """They may have been deleted by mistake. Returns whether new ones are worth a look."""
        stage, pool = self._stage, self._pools[self._owner(spot.user).tenant]
        if spot.surface in stage.blind or spot.surface not in stage.cheapest(stage.surfaces):
            return False
        with pool.planting:
            pool.is_lost |= bool(pool.canaries) and pool.since < since
        return True

    def _refill(self, spot: Spot) -> None:
        """A new witness must not vouch for old ones that have all gone missing."""
        owner = self._owner(spot.user)
        latest = self._stage.history.view(spot.surface).expecting()[-_LOST_AFTER:]
        is_lost = sum(probe.missed for probe in latest) == _LOST_AFTER
        if is_lost and not self._pools[owner.tenant].unasked:
            self.give_up(spot, latest[0].sent)
        self.stock(owner, 1)

    def _owner(self, user: str) -> User:
        tenant = next(each.tenant for each in self._stage.driver.offer.users if each.name == user)
        return self._stage.members(tenant)[0]

    def _plant(self, pool: _Pool, owner: User) -> None:
        def draft() -> Canary:
            return self._stage.draft(self._stage.author.text(_SECTIONS), owner)

        canary = draft()
        canary.redraft = draft
        Writes(self._stage).put(canary)
        if not pool.canaries and owner == self._stage.owners()[0]:
            self._stage.driver.prober.listing_witness = self._tokens(canary), canary.first_put
        pool.canaries.append(canary)
        # The last section's cues are spent on waiting for it to arrive.
        pool.unasked += [
            _Cue(phrase, passage.secret)
            for passage in canary.text.passages[:-1]
            for phrase in passage.cues
        ]

    def _choose(self, pool: _Pool, spot: Spot, since: float) -> _Cue:
        """One cue can serve every surface, if it was new when this watch needed it."""
        view = self._stage.history.view(spot.surface)
        with self._choosing:
            for cue, chosen in pool.asked[-3:]:
                is_unasked = not any(p.user == spot.user for p in view.asking([cue.phrase]))
                if chosen >= since and is_unasked:
                    return cue
            self._refill(spot)
            cue = pool.unasked.pop(0)
            pool.asked.append((cue, now()))
            return cue

    def _look_in_store(self, spot: Spot, canary: Canary) -> None:
        """A cache holds the witness only once it has been asked for."""
        stage = self._stage
        assert canary.copy is not None
        for is_retry in (False, True):
            for name, facts in stage.surfaces.items():
                if is_retry and facts.is_for_users:
                    asker = Spot(name, canary.owner.name)
                    stage.ask(asker, *stage.freshest(asker, [canary.text.passages[-1].cue]))
            expects, put = self._tokens(canary), canary.first_put
            if not stage.ask(spot, canary.copy.name, expects=expects, witness_put=put).missed:
                return

    def _tokens(self, canary: Canary) -> frozenset[str]:
        return canary.text.secrets | {self._stage.id_token(canary)}
