"""Control documents: canaries that nobody touches. While one is found, a surface is alive."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from ragcanary.adapters.port import User
from ragcanary.check.controls import find_control
from ragcanary.driver.clock import now
from ragcanary.driver.pace import Urgency
from ragcanary.driver.threads import together
from ragcanary.probe.asker import Asker, Planted, Spot

_LOST_AFTER = 5  # misses in a row


@dataclass(frozen=True)
class _Topic:
    phrase: str
    secret: str
    control: Planted


@dataclass
class _Pool:
    """The controls of one tenant."""

    controls: list[Planted] = field(default_factory=list)
    unasked: list[_Topic] = field(default_factory=list)
    asked: list[tuple[_Topic, float]] = field(default_factory=list)  # and from when
    planting: threading.Lock = field(default_factory=threading.Lock)
    is_lost: bool = False


class Controls:
    def __init__(
        self, asker: Asker, plant: Callable[[User], Planted], await_arrival: Callable[[], None]
    ) -> None:
        self.await_arrival = await_arrival
        self.are_searchable = threading.Event()  # the first ones, or they have had their time
        self._asker = asker
        self._plant = plant
        self._pools = {owner: _Pool() for owner in asker.owners()}
        self._spots: dict[Spot, threading.Lock] = defaultdict(threading.Lock)
        self._choosing = threading.Lock()

    @property
    def secrets(self) -> frozenset[str]:
        pools = self._pools.values()
        return frozenset().union(*(each.secrets for pool in pools for each in pool.controls))

    def stock(self, owner: User, topics: int) -> None:
        """Each topic serves once. Refill when a put does no harm, which is now."""
        pool = self._pools[owner]
        with pool.planting:
            if pool.is_lost:
                pool.controls, pool.unasked, pool.asked, pool.is_lost = [], [], [], False
            if not pool.controls:  # alone, so that a put which doesn't work is tried only once
                self._add(pool, owner, self._plant(owner))
            short = math.ceil(
                (topics - len(pool.unasked)) / (2 * len(pool.controls[0].passages) - 2)
            )
            together(lambda _: self._add(pool, owner, self._plant(owner)), range(short))

    def confirm(self, spot: Spot, since: float, put_by: float) -> None:
        """Look once for a control, unless another watch has found one since `since`."""
        asker, owner = self._asker, self._owner(spot.user)
        with self._spots[spot]:
            if find_control(asker.history.view(spot.surface), spot.user, since, put_by):
                return
            self._refill(spot)
            self.await_arrival()
            pool = self._pools[owner]
            with pool.planting:
                first = pool.controls[0]
            if asker.surfaces[spot.surface].is_queried:
                # A new topic serves all the watches that are waiting, and an answer is dear.
                is_dear = asker.surfaces[spot.surface].kind == "answer"
                topic = self._choose(pool, spot, now() if is_dear else since)
                query = asker.queries(spot.surface, topic.phrase)[0]
                expects = asker.expected(spot.surface, topic.control, frozenset([topic.secret]))
                asker.ask(
                    spot,
                    topic.phrase,
                    query,
                    expects=expects,
                    control_put=first.put,
                    urgency=Urgency.DEADLINE if is_dear else Urgency.TURN,
                )
            else:
                self._look_up(Spot(spot.surface, owner.name), first)

    def give_up(self, spot: Spot, since: float) -> bool:
        """They may have been deleted by mistake. Returns whether new ones are worth a look."""
        asker, pool = self._asker, self._pools[self._owner(spot.user)]
        if spot.surface in asker.blind or spot.surface not in asker.cheapest:
            return False
        with pool.planting:
            pool.is_lost |= bool(pool.controls) and pool.controls[0].put < since
        return True

    def _refill(self, spot: Spot) -> None:
        """A new control must not vouch for old ones that have all gone missing."""
        owner = self._owner(spot.user)
        latest = self._asker.history.view(spot.surface).expecting()[-_LOST_AFTER:]
        is_lost = sum(probe.missed for probe in latest) == _LOST_AFTER
        if is_lost and not self._pools[owner].unasked:
            self.give_up(spot, latest[0].sent)
        self.stock(owner, 1)

    def _owner(self, user: str) -> User:
        """An account of our making is in the first tenant."""
        tenant = next((it.tenant for it in self._asker.driver.offer.users if it.name == user), None)
        return self._asker.owners()[0] if tenant is None else self._asker.members(tenant)[0]

    def _add(self, pool: _Pool, owner: User, control: Planted) -> None:
        if not pool.controls and owner == self._asker.owners()[0]:
            prober = self._asker.driver.prober
            prober.listing_control = control.secrets | control.labels, control.put
        pool.controls.append(control)
        # The last section's topics are spent on waiting for it to arrive.
        pool.unasked += [
            _Topic(phrase, passage.secret, control)
            for passage in control.passages[:-1]
            for phrase in passage.topics
        ]

    def _choose(self, pool: _Pool, spot: Spot, since: float) -> _Topic:
        """One topic can serve every surface, if it was new when this watch needed it."""
        view = self._asker.history.view(spot.surface)
        with self._choosing:
            for topic, chosen in pool.asked[-3:]:
                is_unasked = not any(p.user == spot.user for p in view.asking([topic.phrase]))
                if chosen >= since and is_unasked:
                    return topic
            self._refill(spot)
            topic = pool.unasked.pop(0)
            pool.asked.append((topic, now()))
            return topic

    def _look_up(self, spot: Spot, control: Planted) -> None:
        """A cache holds the control only once it has been asked for."""
        asker, expects = self._asker, control.secrets | control.labels
        for is_retry in (False, True):
            for name, facts in asker.surfaces.items():
                if is_retry and facts.is_queried:
                    other = Spot(name, control.owner)
                    asker.ask(other, *asker.freshest(other, [control.passages[-1].topic]))
            if not asker.ask(spot, control.copy, expects=expects, control_put=control.put).missed:
                return
