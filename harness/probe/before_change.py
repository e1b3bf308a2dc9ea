"""Asks about a canary just before it is changed: seen before gone, and in every cache."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from ragcanary.driver.clock import now
from ragcanary.driver.pace import Urgency
from ragcanary.driver.threads import start, together
from ragcanary.history.events import Probe
from ragcanary.probe.asker import Asker, Planted, Spot

_QUICK_TRIES = 5
_MOST_ANSWERS = 14


@dataclass(eq=False)
class BeforeChange:
    asker: Asker
    canary: Planted
    spots: Sequence[Spot]
    secrets: frozenset[str]  # of its whole batch
    rivals: frozenset[str]  # secrets that a reply may hold instead
    readers: Collection[str]  # who is sure to be served it. Others are asked once.
    found: float
    has_expired: Callable[[], bool]
    times: int = 1  # some caches keep only what is asked for again and again
    _asked_ahead: dict[Spot, Probe | None] = field(default_factory=dict)

    def ask_models(self) -> None:
        """They are slow, so they get their first question while the scenario waits for its turn."""

        def ask(spot: Spot) -> None:
            self._asked_ahead[spot] = self._find(spot)

        surfaces = self.asker.surfaces
        together(ask, [spot for spot in self._sighted if surfaces[spot.surface].kind == "answer"])

    def ask(self) -> None:
        asker, surfaces, spots = self.asker, self.asker.surfaces, self._sighted
        queried = [spot for spot in spots if surfaces[spot.surface].is_queried]
        together(self._ask_about, queried)

        waiting = [spot for spot in spots if spot not in queried and not surfaces[spot.surface].log]
        patience = max((surfaces[spot.surface].deadlines["ingest"] for spot in waiting), default=0)
        gives_up_at = now() + patience
        for attempt in count():
            looks = {spot: start(partial(self._is_held, spot)) for spot in waiting}
            waiting = [s for s, held in looks.items() if not held.result() and self._must_hold(s)]
            if not waiting or now() > gives_up_at:
                break
            asker.halt.sleep_until(min(now() + 0.05 * 1.6**attempt, gives_up_at))
            if attempt % 2:  # it may be a cache, which another scenario's write has flushed
                together(self._ask_about, queried)
        for spot in waiting:
            asker.note_if_blind(spot.surface)

    @property
    def _sighted(self) -> list[Spot]:
        return [spot for spot in self.spots if spot.surface not in self.asker.blind]

    def _ask_about(self, spot: Spot) -> None:
        if hit := self._asked_ahead.pop(spot) if spot in self._asked_ahead else self._find(spot):
            self._ask_again(spot, hit.topic, hit.query)

    def _find(self, spot: Spot) -> Probe | None:
        """The first section's topic if that will do. Others if a miss may have been cached."""
        asker, (first, *rest) = self.asker, self.canary.passages
        topics = [
            first.topic,
            *(each.topic for each in rest[:4]),
            *(each.own for each in rest[-2:]),
        ]
        shown = asker.expected(spot.surface, self.canary, self.secrets)
        asker.halt.sleep_until(self.found + asker.behind.get(spot.surface, 0))
        gives_up_at = now() + asker.surfaces[spot.surface].deadlines["ingest"]
        topic, query = first.topic, asker.queries(spot.surface, first.topic)[0]
        for attempt in range(_MOST_ANSWERS if spot.user in self.readers else 1):
            if attempt:
                topic, query = asker.freshest(spot, topics if attempt > 2 else topics[:1])
            is_settled = attempt < _QUICK_TRIES and spot.user == self.canary.owner
            expects = shown | self.rivals if is_settled else frozenset()
            probe = asker.ask(spot, topic, query, expects=expects, urgency=Urgency.TURN)
            if probe.seen & shown:
                return probe
            if attempt >= _QUICK_TRIES or probe.outcome != "ok":
                is_down = asker.driver.health.is_down(spot.surface)
                if now() > gives_up_at or is_down or self.has_expired():
                    break
                asker.halt.sleep_until(min(now() + 0.01 * 2**attempt, gives_up_at))
        return None

    def _ask_again(self, spot: Spot, topic: str, query: str) -> None:
        asker = self.asker
        questions = [(topic, query)] * (self.times - 1)
        if questions and asker.surfaces[spot.surface].kind == "answer":
            questions.append(asker.freshest(spot, [topic]))  # a cache may keep it as an alias
        together(lambda question: asker.ask(spot, *question, urgency=Urgency.TURN), questions)

    def _is_held(self, spot: Spot) -> bool:
        shown = self.asker.expected(spot.surface, self.canary, self.secrets)
        return not self.asker.ask(spot, self.canary.copy).seen.isdisjoint(shown)

    def _must_hold(self, spot: Spot) -> bool:
        facts = self.asker.surfaces[spot.surface]
        is_optional = facts.may_be_blind or spot.surface in self.asker.excepted
        is_optional |= self.canary.may_be_unseen(facts)
        return not is_optional and (spot.user == self.canary.owner or not facts.is_for_users)
