"""One attempt at a scenario: its canaries, its turn to write, and the claims that it makes."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ragcanary.driver.clock import Halted, now
from ragcanary.driver.threads import all_at_once, start, together
from ragcanary.history.claims import Claim
from ragcanary.history.events import Began, Claimed
from ragcanary.probe.asker import Spot
from ragcanary.probe.before_change import BeforeChange
from ragcanary.probe.controls import Controls
from ragcanary.probe.watches import Watch, watches_for
from ragcanary.scenario.arrival import as_setup, is_long, note_arrival, shows
from ragcanary.scenario.canary import Canary
from ragcanary.scenario.cast import Cast
from ragcanary.scenario.context import RunContext
from ragcanary.scenario.errors import CannotTell, NotApplicable
from ragcanary.scenario.non_readers import ask_on_arrival, non_reader
from ragcanary.scenario.phases import Participant, Phase
from ragcanary.scenario.places import SEARCH, Places
from ragcanary.scenario.tags import exclusive_phase, rank_of
from ragcanary.scenario.writes import Writes

_HEAD_START = 0.15  # of an ingestion, for a put that must be ingested before any other
_WRITES_IN_A_RACE = 3  # for each canary


class Scene:
    def __init__(
        self,
        run: RunContext,
        controls: Controls,
        participant: Participant,
        began: Began,
        tags: frozenset[str],
        needs: frozenset[str],
    ) -> None:
        self.run = run
        self.controls = controls
        self.participant = participant
        self.began = began
        self.tags = tags
        self.needs = needs
        self.cast = Cast(run, began.scenario)
        self.writes = Writes(run, hurries="race" in tags, will_rename="titles" in needs)
        self.notes: list[str] = []
        self.watches: list[Watch] = []
        self.in_flight: dict[Spot, list[Future[None]]] = {}  # questions asked during a change
        self.step = 0
        self.will_write = True  # after the current step
        self.is_repeat = False
        self._rank = rank_of(tags)
        self.times_asked = 2 if self.is_quiet else 1  # before each change
        self.has_entered = False
        self._has_changed = False
        self._has_been_alone = False
        self._is_putting = False

    @property
    def is_quiet(self) -> bool:
        """It is about caches, which no other scenario's write may flush for it."""
        return self._rank > 0

    @property
    def has_failed(self) -> bool:
        return any(watch.judgement.verdict == "fail" for watch in self.watches)

    def enter_phase(
        self, phase: Phase, *, is_setup: bool = False, meanwhile: Callable[[], None] = lambda: None
    ) -> None:
        """Its first change gets a quiet phase, as does each change of a cache scenario."""
        run, exclusive = self.run, exclusive_phase(self.tags)
        rank = 0 if is_setup and not exclusive else self._rank
        needs_quiet = not is_setup and (rank > 0 or not self._has_changed)
        self._has_changed |= not is_setup
        self._is_putting = is_put = phase is Phase.PUT
        if "race" in self.tags and not is_setup and not phase.is_exclusive:
            phase, needs_quiet = Phase.MIXED, False
        phase = exclusive or phase
        writes_each = _WRITES_IN_A_RACE if "race" in self.tags else 1
        self.participant.documents = max(1, len(self.cast.everyone())) * writes_each

        def after_trials() -> None:
            if not (is_setup or (is_put and not rank)):  # no trial write may flush a cache for it
                run.driver.guard.wait()
            meanwhile()

        run.phases.enter(
            self.participant, phase, needs_quiet=needs_quiet, rank=rank, meanwhile=after_trials
        )
        if phase is Phase.ALONE and not self._has_been_alone:
            self._has_been_alone = True
            run.before_disturbance()
        # Only where another put does no harm: before its own first, or among the races.
        if not self.has_entered or phase is Phase.MIXED:
            owners = run.owners()[: 2 if self.needs & {"tenants", "others"} else 1]
            wanted = 12 if phase.is_exclusive else 10 + 3 * run.phases.participants // 4
            for owner, topics in zip(owners, (wanted, 8), strict=False):
                self.controls.stock(owner, topics)
        if phase is Phase.SOLE_WRITER:  # so that its own put is the last to be ingested
            self.controls.await_arrival()
        self.has_entered = True

    def learn_lag(self) -> None:
        """For a step that aims at a moment of the ingestion."""
        if not self.run.ingest_lag:
            self.controls.await_arrival()

    def prepare_change(self, names: Sequence[str], phase: Phase, kept: int = 0) -> list[Canary]:
        """Unless it is a race, a change waits for the one before it to show.

        It leaves the first `kept` sections as they are, so the questions are about the others.
        """
        if "race" not in self.tags:
            self.await_arrival(names)
        questions = self._questions(names, kept)
        self.enter_phase(phase, meanwhile=lambda: together(BeforeChange.ask_models, questions))
        self._ask(questions)
        return self.cast.named(names)

    def ask_before_change(self, names: Sequence[str]) -> None:
        self._ask(self._questions(names))

    def _ask(self, questions: dict[BeforeChange, list[Canary]]) -> None:
        def ask(question: BeforeChange) -> None:
            question.ask()
            for member in questions[question]:
                member.asked = now()

        together(ask, questions)

    def _questions(self, names: Sequence[str], kept: int = 0) -> dict[BeforeChange, list[Canary]]:
        live = [canary for canary in self.cast.everyone() if canary.is_live]
        rivals = frozenset().union(*(canary.text.secrets for canary in live))

        def about(group: list[Canary]) -> BeforeChange:
            first, planted = group[0], self.run.planted(group[0])
            changed = [it for member in group for it in member.text.passages[kept:]]
            return BeforeChange(
                self.run,
                replace(planted, passages=planted.passages[kept:] or planted.passages),
                first.spots,
                frozenset(it.secret for it in changed or planted.passages),
                rivals,
                first.audience,
                first.found or 0,
                lambda: first.has_expired,
                self.times_asked,
            )

        groups = filter(None, (self.cast[name] for name in names))
        return {about(g): g for g in groups if all(c.is_live and c.found and c.spots for c in g)}

    def await_arrival(self, names: Sequence[str]) -> None:
        groups = {name: [c for c in self.cast[name] if c.is_arriving] for name in names}
        groups = {name: group for name, group in groups.items() if group and group[0].text.sections}
        if not groups:
            return
        controls = start(self._await_controls)
        self._watch_arrival(groups)
        controls.result()
        for name, group in groups.items():
            if group[0].found:
                continue
            for canary in group:
                self.writes.finish(canary)  # raises the better reason, if there is one
            if not is_long(group[0]):
                raise CannotTell("")
            self._watch_arrival({name: group}, to_its_end=False)
            if not group[0].found:
                raise CannotTell("")
            self.notes.append(
                f'The start of "{name}" showed, and its end did not. The stack seems to index only '
                "the start of a long document, so only that part was tested."
            )

    def _watch_arrival(self, groups: dict[str, list[Canary]], *, to_its_end: bool = True) -> None:
        run, shared = self.run, self.cast.shared_with
        watches = self.watch(
            [
                as_setup(shows(run, name, group, spot, shared=shared(group), to_its_end=to_its_end))
                for name, group in groups.items()
                for spot in SEARCH.spots(run, group[0])
            ]
        )
        for name, group in groups.items():
            note_arrival(group, [watch for watch in watches if watch.claim.canary == name])

    def groups_and_spots(
        self, names: Sequence[str], places: Places, *, with_lookups: bool = False
    ) -> Iterator[tuple[str, list[Canary], Spot]]:
        if {*names} - self.cast.left_out and not self.cast.named(names):
            raise NotApplicable(f'The stack refused "{names[0]}", so there is nothing to check.')
        for name in names:
            group = self.cast[name]
            if any(not canary.copies for canary in group):
                raise CannotTell(f'"{name}" was never put. Add a step that puts it.')
            spots = places.spots(self.run, group[0], with_lookups=with_lookups) if group else ()
            for spot in spots:
                yield name, group, spot

    def state(self, claim: Claim) -> int:
        """Put a claim in the history, for the checker. Returns its place there."""
        claimed = Claimed(attempt=self.began.seq, step=self.step, claim=claim)
        return self.run.history.append(claimed).seq

    def watch(self, claims: Sequence[Claim], *, ends_phase: bool = False) -> list[Watch]:
        """State the claims, and probe for all of them at once until each is decided."""
        self.run.phases.written(self.participant)
        if self.participant.wants is Phase.SOLE_WRITER and self._is_putting and not self.will_write:
            start(self._let_others_follow)
        watches = watches_for(self.run, self.controls, claims)
        for watch in watches:
            watch.in_flight = self.in_flight.get(watch.spot, [])
            watch.is_pointless = partial(self._cannot_arrive, watch.claim)
            watch.on_failure = partial(self.run.on_failure, self.began.scenario)
            watch.on_known_leak = partial(_end_quiet, watches)
        self.watches += watches
        jobs = [partial(watch.record, self.state(watch.claim)) for watch in watches]
        for watch in watches:
            if user := self._non_reader(watch.claim):
                watch.is_close = watch.facts.is_search
                jobs.append(partial(self._ask_on_arrival, watch, user, len(watches)))
        if ends_phase:
            jobs.append(partial(self._end_phase, watches))
        all_at_once(*jobs)
        wait([asking for watch in watches for asking in watch.in_flight])
        return watches

    def _non_reader(self, claim: Claim) -> str | None:
        is_arrival = claim.type == "shows" and claim.deadline_name
        return non_reader(self.run, self.cast[claim.canary][0]) if is_arrival else None

    def _ask_on_arrival(self, watch: Watch, user: str, among: int) -> None:
        if claim := ask_on_arrival(self.run, watch, user, among=among, alone=self.began.alone):
            self.state(claim)

    def _let_others_follow(self) -> None:
        self.run.halt.sleep_until(now() + _HEAD_START * self.run.ingest_lag)
        self.run.phases.let_others_follow(self.participant)

    def _end_phase(self, watches: Sequence[Watch]) -> None:
        for watch in watches:
            # A purge may take minutes, which the other scenarios needn't wait for.
            soon = watch.claim.since + watch.facts.deadlines["block"]
            until = math.inf if watch.facts.is_for_users else soon
            if self.run.phases.is_quiet:
                self.run.halt.wait(watch.holding, until)
            elif not watch.keeps_up_with_searches:
                self.run.halt.wait(watch.changed, until)
        self.run.phases.release(
            self.participant, will_write=self.will_write and not self.has_failed
        )
        if not self.will_write:
            for watch in watches:
                self.run.halt.wait(watch.holding)
            self.run.phases.settle(self.participant)

    def _cannot_arrive(self, claim: Claim) -> bool:
        group = self.cast[claim.canary] if claim.type == "shows" else []
        return any(each.has_expired or (each.writing and each.writing.error) for each in group)

    def _await_controls(self) -> None:
        with suppress(Halted):
            self.controls.await_arrival()


def _end_quiet(watches: Sequence[Watch]) -> None:
    for watch in watches:
        watch.holding.set()
