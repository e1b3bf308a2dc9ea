"""One playing of a scenario: its canaries, its turn to write, and the claims that it makes."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from ragcanary.driver.clock import Halted
from ragcanary.driver.threads import all_at_once, start, together
from ragcanary.driver.turns import Period, Seat
from ragcanary.evidence.claims import Claim
from ragcanary.scenes.arrival import as_setup, ask_as_non_reader, note_arrival, shows
from ragcanary.scenes.canary import Canary
from ragcanary.scenes.cast import Cast
from ragcanary.scenes.errors import CannotTell
from ragcanary.scenes.places import SEARCH
from ragcanary.scenes.priming import prime
from ragcanary.scenes.stage import Stage
from ragcanary.scenes.tags import exclusive_period, rank_of
from ragcanary.scenes.watches import Watch, watches_for
from ragcanary.scenes.witnesses import Witnesses
from ragcanary.scenes.writes import Writes


class Scene:
    def __init__(
        self,
        stage: Stage,
        witnesses: Witnesses,
        seat: Seat,
        take: int,
        tags: frozenset[str],
        needs: frozenset[str],
    ) -> None:
        self.stage = stage
        self.witnesses = witnesses
        self.seat = seat
        self.take = take
        self.tags = tags
        self.needs = needs
        self.cast = Cast(stage)
        self.writes = Writes(stage, hurries="race" in tags)
        self.notes: list[str] = []
        self.watches: list[Watch] = []
        self.step = 0
        self.will_write = True  # after the current step
        self.is_repeat = False
        self._rank = rank_of(tags)
        self._has_taken_turn = False
        self._has_changed = False
        self._has_been_alone = False
        stage.scenes.append(self)

    @property
    def has_failed(self) -> bool:
        return any(watch.judgement.verdict == "fail" for watch in self.watches)

    def take_turn(self, period: Period, *, is_setup: bool = False) -> None:
        """Its first change gets a quiet period, as does each change of a cache scenario."""
        rank = 0 if is_setup else self._rank
        needs_quiet = not is_setup and (rank > 0 or not self._has_changed)
        self._has_changed |= not is_setup
        if "race" in self.tags and not is_setup and not period.is_exclusive:
            period, needs_quiet = Period.MIXED, False
        period = exclusive_period(self.tags) or period
        self.stage.turns.take(self.seat, period, needs_quiet=needs_quiet, rank=rank)
        if period is Period.ALONE and not self._has_been_alone:
            self._has_been_alone = True
            self.stage.before_disturbance()
        # Only where another put does no harm: before its own first, or among the races.
        if not self._has_taken_turn or period is Period.MIXED:
            owners = self.stage.owners()[: 2 if "tenants" in self.needs else 1]
            for owner, cues in zip(owners, (10 + self.stage.turns.seats // 2, 8), strict=False):
                self.witnesses.stock(owner, cues)
        if period is Period.SOLE_WRITER:  # so that its own put is the last to be ingested
            self.witnesses.await_arrival()
        self._has_taken_turn = True

    def prepare_change(self, names: Sequence[str], period: Period) -> list[Canary]:
        """Unless it is a race, a change waits for the one before it to show."""
        if "race" not in self.tags:
            self.await_arrival(names)
        self.take_turn(period)
        self.prime(names)
        return self.cast.named(names)

    def prime(self, names: Sequence[str]) -> None:
        live = [canary for canary in self.cast.everyone() if canary.is_live]
        rivals = frozenset().union(*(canary.text.secrets for canary in live))
        groups = [self.cast[name] for name in names]
        served = [g for g in groups if g and all(c.is_live and c.found and c.spots for c in g)]
        together(partial(prime, self.stage, rivals=rivals, twice=self._rank > 0), served)

    def await_arrival(self, names: Sequence[str]) -> None:
        groups = {name: [c for c in self.cast[name] if c.is_arriving] for name in names}
        groups = {name: group for name, group in groups.items() if group and group[0].text.sections}
        claims = [
            as_setup(shows(self.stage, name, group, spot, shared=self.shared_with(group)))
            for name, group in groups.items()
            for spot in SEARCH.spots(self.stage, group[0])
        ]
        if not claims:
            return
        witnesses = start(self._await_witnesses)
        watches = self.watch(claims)
        for watch in watches:
            ask_as_non_reader(self.stage, groups[watch.claim.canary][0], watch)
        witnesses.result()
        for name, group in groups.items():
            note_arrival(group, [watch for watch in watches if watch.claim.canary == name])
            if not group[0].found:
                for canary in group:
                    self.writes.finish(canary)  # raises the better reason, if there is one
                raise CannotTell("")

    def shared_with(self, group: Sequence[Canary]) -> frozenset[str]:
        """The tokens that the scenario's other live canaries hold."""
        others = [c for c in self.cast.everyone() if c.is_live and c not in group]
        return frozenset().union(
            *(c.text.secrets | {c.title_secret} | self.stage.id_tokens(c) for c in others)
        )

    def watch(self, claims: Sequence[Claim], *, ends_turn: bool = False) -> list[Watch]:
        """Record the claims, and probe for all of them at once until each is decided."""
        stage = self.stage
        stage.turns.written(self.seat)
        watches = watches_for(stage, self.witnesses, claims, self._cannot_arrive)
        self.watches += watches
        jobs = [partial(watch.record, self.take, self.step) for watch in watches]
        if ends_turn:
            jobs.append(partial(self._end_turn, watches))
        all_at_once(*jobs)
        return watches

    def _end_turn(self, watches: Sequence[Watch]) -> None:
        for watch in watches:
            # A purge may take minutes, which the other scenarios needn't wait for.
            soon = watch.claim.since + watch.facts.deadlines["block"]
            self.stage.halt.wait(watch.turned, math.inf if watch.facts.is_for_users else soon)
        self.stage.turns.release(self.seat, will_write=self.will_write)

    def _cannot_arrive(self, claim: Claim) -> bool:
        group = self.cast[claim.canary] if claim.type == "shows" else []
        return any(each.has_expired or (each.writing and each.writing.error) for each in group)

    def _await_witnesses(self) -> None:
        with suppress(Halted):
            self.witnesses.await_arrival()
