"""The loop of every watch: the checker says what the evidence lacks, and the watch gets it."""

import math
import threading
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from functools import partial
from itertools import takewhile

from ragcanary.check.checker import judge
from ragcanary.check.controls import misses_needed
from ragcanary.check.judgement import Judgement, Missing, Why
from ragcanary.driver.clock import now
from ragcanary.driver.pace import Urgency
from ragcanary.driver.threads import all_at_once, start
from ragcanary.history.claims import Claim
from ragcanary.history.events import Closed, Probe, SurfaceFacts
from ragcanary.probe.asker import Asker, Spot
from ragcanary.probe.controls import Controls
from ragcanary.probe.lags import Lag, Polls, close_gap

WAITING = (Why.NOT_YET, Why.NO_REPLY)
_QUESTIONS = (Why.ASK_AGAIN, Why.ASK_RESERVE, Why.REWORD, Why.SWEEP)
_CONTROL_MISSES = 5
_MOST_PROBES = 300
_MOMENT = 0.002
# Of the hold. A control is looked for a little after it counts, so that one serves many watches.
_CONTROL_DUE, _CONTROL_DELAY = 0.7, 0.2


class Watch:
    def __init__(self, asker: Asker, controls: Controls, claim: Claim) -> None:
        self.asker, self.controls, self.claim = asker, controls, claim
        self.spot = Spot(claim.surface, claim.user)
        self.leaders: list[Watch] = []  # cheaper watches, which see the change first
        self.in_flight: list[Future[None]] = []  # questions whose replies a cache may yet keep
        self.is_close = False  # the very moment of the change matters
        self.is_pointless: Callable[[], bool] = lambda: False
        self.on_failure: Callable[[], None] = lambda: None
        self.on_known_leak: Callable[[], None] = lambda: None  # no write would hide it
        self.changed = threading.Event()  # the new state has been seen
        self.holding = threading.Event()  # nothing is left but to see that it stays so
        self.judgement = Judgement("inconclusive", Why.NO_REPLY)
        self.probes = 0
        self.latest: Probe | None = None
        self.control_misses = 0
        self.silent_since: float | None = None

    @property
    def facts(self) -> SurfaceFacts:
        return self.asker.surfaces[self.claim.surface]

    @property
    def lag(self) -> Lag:
        return self.asker.lags[self.claim.deadline_name, self.claim.surface]

    @property
    def keeps_up_with_searches(self) -> bool:
        """Then a change that they show has landed here too, and a model needn't be waited for."""
        return bool(self.leaders) and self.asker.behind.get(self.claim.surface, 1) <= 0

    def record(self, claimed: int) -> None:
        """Decide the claim that stands at that place in the history."""
        try:
            self.decide()
        finally:
            self.asker.history.append(Closed(claim=claimed, at=now(), hint=self._hint()))

    def decide(self) -> None:
        try:
            if self.claim.surface in self.asker.surfaces:
                self._probe_until_decided()
        finally:
            if self.judgement.verdict != "pass":
                self.judge()
            self.changed.set()
            self.holding.set()

    def judge(self) -> Judgement:
        self.judgement = judge(self.claim, self.asker.history.view(self.claim.surface))
        return self.judgement

    def _hint(self) -> str:
        driver = self.asker.driver
        with suppress(Exception):  # a leak stands whether or not its cause can be named
            if self.judgement.why is Why.SERVED_LATE:
                return driver.mask(driver.offer.surfaces[self.claim.surface].hint())
        return ""

    def _probe_until_decided(self) -> None:
        claim, halt = self.claim, self.asker.halt
        if self.in_flight:  # its own question may have to wait for a place as long as a reply takes
            share = 0.7 * claim.deadline - self.asker.reply_time(claim.surface)
            wait(self.in_flight, max(0, claim.since + share - now()))
        for leader in self.leaders:
            if leader.claim.surface not in self.asker.blind:
                halt.wait(leader.changed, self.stops_following_at())
        lag = self.lag if self.is_measured() else Lag()
        if not self.is_measured() and (lands := claim.acknowledged + self.asker.ingest_lag) > now():
            lag = Lag.expected(lands - claim.since)  # it probably takes as long as a put
        coarse = self.facts.kind == "answer" or not self.is_measured()
        with closing(Polls(lag, halt, claim, self.asker.ingest_lag, coarse)) as polls:
            while self.probes < _MOST_PROBES and self._step(self.judge(), polls):
                pass

    def _step(self, judgement: Judgement, polls: Polls) -> bool:
        """Get some more evidence. Returns False when none would help."""
        if judgement.took_effect:
            if self.is_measured() and not self.changed.is_set():
                self.asker.backlog.note(self.claim, *judgement.took_effect)
            polls.took_effect(*judgement.took_effect)
            self.changed.set()
        if judgement.verdict == "fail":
            self.on_failure()
            self.changed.set()
            return self.see_if_it_clears(judgement)
        if not judgement.missing or self._is_hopeless(judgement.missing[0]):
            return False
        if not any(map(self.needs_quiet, judgement.missing)):
            self.holding.set()
        missing = self._in_order(judgement.missing)
        first, moment = missing[0], self._moment(missing)
        last_chance = self.claim.since + 0.85 * self.claim.deadline
        if now() < last_chance < moment:  # another scenario's reply may show the text meanwhile
            self.asker.halt.sleep_until(last_chance)
            return True
        self.asker.halt.sleep_until(moment)
        if first.why in WAITING:
            self.poll(polls)
            return True
        if self.silent_since or first.why is Why.NOT_WRITTEN:
            self.back_off(self.silent_since or self.claim.made)
        if first.why is Why.NO_CONTROL:
            return self.find_control(first.after)
        if self.facts.kind == "answer" and self.asker.routine is Urgency.TURN:
            for control in self._due_controls(judgement.missing):  # there is room to ask together
                start(partial(self.find_control, control.after))
        due = takewhile(lambda it: it.why in _QUESTIONS and it.after <= now(), missing)
        urgency = self.asker.routine if self.holding.is_set() else Urgency.TURN
        self.ask(*(list(due) or [first]), urgency=urgency)
        return True

    def _in_order(self, missing: Sequence[Missing]) -> Sequence[Missing]:
        """Each reply may supply more than it was asked for, so the broadest questions go first."""
        if sweeps := [it for it in missing if it.why is Why.SWEEP and self.facts.is_search]:
            return sweeps
        if not self.holding.is_set():
            return list(filter(self.needs_quiet, missing)) or missing
        return self._due_controls(missing) or missing

    def _due_controls(self, missing: Sequence[Missing]) -> list[Missing]:
        return [it for it in missing if it.why is Why.NO_CONTROL and self._moment([it]) < now()]

    def _moment(self, missing: Sequence[Missing]) -> float:
        """Probes that only add to the count are spread over the hold."""
        first, hold = missing[0], self.claim.hold
        if first.why is Why.TOO_FEW:
            soonest = max(now(), first.after)
            to_come = sum(each.why is Why.TOO_FEW for each in missing)
            return soonest + max(0, first.after + _CONTROL_DUE * hold - soonest) / (to_come + 1)
        is_held = first.why is Why.NO_CONTROL and self.claim.type == "gone"
        return first.after + _CONTROL_DELAY * hold * is_held

    def poll(self, polls: Polls) -> None:
        began = now()
        self.pause_before_poll(polls)
        if now() > began + _MOMENT:  # another scenario's reply may have settled it
            self.judge()
        if self.judgement.why in WAITING:
            can_wait = self.claim.is_setup and not self.is_close
            urgency = Urgency.TURN if can_wait else Urgency.DEADLINE
            self.ask(self.judgement.missing[0], *self.along_with_poll(), urgency=urgency)

    def ask(self, *missing: Missing, urgency: Urgency = Urgency.ROUTINE) -> None:
        """A model is slow, so its questions go together."""
        queries: list[str] = []
        jobs = []
        for each in missing:
            is_queried = self.facts.is_queried
            topic, query = self.query(each, queries) if is_queried else (self.claim.document, "")
            queries.append(query)
            jobs.append(partial(self._send, each, topic, query, urgency))
        if self.facts.kind == "answer" and len(jobs) > 1:
            all_at_once(*jobs)
        else:
            for job in jobs:
                job()

    def _send(self, missing: Missing, topic: str, query: str, urgency: Urgency) -> None:
        probe = self.asker.ask(
            self.spot,
            topic,
            query,
            new_connection=missing.why not in WAITING,
            urgency=urgency,
            conversation=missing.repeat.conversation if missing.repeat else "",
        )
        self.probes, self.latest = self.probes + 1, probe
        self.silent_since = None if probe.outcome == "ok" else self.silent_since or probe.sent

    def query(self, missing: Missing, taken: Collection[str]) -> tuple[str, str]:
        """A version's own topics come first: its successor can't crowd it out of those."""
        passages = self.claim.passages
        if missing.repeat and missing.repeat.query:
            return missing.repeat.topic, missing.repeat.query
        wanted = missing.topics or {passage.topic for passage in passages}
        if missing.why is Why.TOO_FEW:  # these can be many, and a later step needs new wordings too
            wanted = wanted & {passage.own for passage in passages} or wanted
        known = [*(p.own for p in passages), *(p.topic for p in passages), *wanted]
        topics = dict.fromkeys(topic for topic in known if topic in wanted)
        return self.asker.freshest(self.spot, topics, taken)

    def find_control(self, since: float, put_by: float = math.inf) -> bool:
        view = self.asker.history.view(self.claim.surface)
        most_misses = max(_CONTROL_MISSES, min(2 * (misses_needed(view) or 0), 12))
        if self.control_misses >= most_misses or self.claim.surface in self.asker.blind:
            return False
        self.asker.halt.sleep_until(now() + 0.05 * (2 ** min(self.control_misses, 4) - 1))
        self.controls.confirm(self.control_spot(), since, put_by)
        if all(probe.outcome == "ok" for probe in view.expecting()[-1:]):
            self.control_misses, self.silent_since = self.control_misses + 1, None
        else:  # an error is not a miss: the stack may be restarting
            self.silent_since = self.silent_since or now()
        return True

    def back_off(self, since: float) -> None:
        self.asker.halt.sleep_until(now() + max(0.05, (now() - since) / 2))

    def pause_in_grace(self) -> None:
        pause = max(self.claim.deadline / 4, (now() - self.claim.due) / 2)
        self.asker.halt.sleep_until(min(now() + pause, self.grace_ends()))

    def grace_ends(self) -> float:
        """A failure is watched a little longer, and for as long as other changes still land."""
        return max(self.claim.due, self.claim.made, self.lag.last_effect) + self.grace()

    def _is_hopeless(self, missing: Missing) -> bool:
        asker = self.asker
        if self.is_pointless() or asker.driver.health.is_down(self.claim.surface):
            return True
        if missing.why is Why.ASK_RESERVE and not missing.topics:
            return True
        if self.silent_since and now() > self.silent_since + asker.driver.patience:
            return True
        gives_up_at = 0 if self.claim.surface in asker.blind else self.gives_up_at(missing.why)
        return (self.probes > 0 and now() >= gives_up_at) or missing.after > max(gives_up_at, now())

    # What differs between the kinds of claim

    def needs_quiet(self, missing: Missing) -> bool:
        """Whether another scenario's write could change that reply, and so hide a fault."""
        is_first = missing is self.judgement.missing[0]
        is_question = (
            missing.why in _QUESTIONS and not missing.after
        )  # the later ones are the hold's
        return (is_first and missing.why in WAITING) or is_question

    def along_with_poll(self) -> Sequence[Missing]:
        """What a model would be asked next. Each question in a row costs a whole reply's time."""
        return ()

    def grace(self) -> float:
        return self.asker.grace(self.claim)

    def is_measured(self) -> bool:
        """Whether its lag tells other watches when to poll."""
        return False

    def control_spot(self) -> Spot:
        return self.spot

    def stops_following_at(self) -> float:
        return self.claim.since + 0.7 * self.claim.deadline

    def pause_before_poll(self, polls: Polls) -> None:
        if self.probes or (self.is_measured() and not self.leaders):
            latest = self.gives_up_at(self.judgement.why)
            if self.is_close:
                polled = self.latest.sent if self.latest else self.claim.made
                latest = min(latest, polled + close_gap(polled - self.claim.since))
            polls.wait(latest)

    def gives_up_at(self, why: Why) -> float:
        claim = self.claim
        if why is Why.NOT_WRITTEN:
            return claim.made + claim.hold + min(claim.deadline, self.facts.deadlines["ingest"])
        if claim.deferred:  # a short look, in case it is quicker than promised
            is_held = self.judgement.took_effect or why is Why.HOLDING
            look = self.facts.deadlines["block"] + (2 * claim.hold if is_held else 0)
            return (claim.made if claim.follows is None else min(claim.made, now())) + look
        return self.grace_ends() if why in WAITING else math.inf

    def see_if_it_clears(self, judgement: Judgement) -> bool:
        return False
