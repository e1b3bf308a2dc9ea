"""Races: a second call is sent while the first is in flight, or while its text is on its way."""

import threading
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import median

from ragcanary.driver.clock import now
from ragcanary.driver.pace import Urgency
from ragcanary.driver.threads import start, together
from ragcanary.driver.writing import Writing
from ragcanary.history.claims import Passage, Raced, Try
from ragcanary.history.events import Change, Request
from ragcanary.probe.asker import Spot
from ragcanary.scenario.canary import Canary
from ragcanary.scenario.changes import Names
from ragcanary.scenario.context import RunContext
from ragcanary.scenario.phases import Phase
from ragcanary.scenario.scene import Scene
from ragcanary.scenario.writes import WriteFailed, Writes

Call = Callable[[Writes, Canary], Change]

_LONG_REQUEST = 0.05  # seconds. A shorter one can be overlapped only by sending both at once.
_SLOW_REQUEST = 0.2  # the ingestion is done inside such a one, so a try must land there
_LATEST = 0.82  # of a window
_RIVAL_WAIT = 2.0


def delete_during_put(scene: Scene, names: Names) -> None:
    _Race(scene, Writes.put, Writes.delete).run(names)


def delete_during_edit(scene: Scene, names: Names) -> None:
    _Race(scene, Writes.edit, Writes.delete).run(names)


def revoke_during_put(scene: Scene, names: Names) -> None:
    _Race(scene, Writes.put, lambda writes, it: writes.share(it, [it.owner.name])).run(names)


def trash_during_put(scene: Scene, names: Names) -> None:
    _Race(scene, Writes.put, lambda writes, it: writes.delete(it, "trash")).run(names)


def edit_during_put(scene: Scene, names: Names) -> None:
    def edit(writes: Writes, canary: Canary) -> Change:
        return writes.edit(canary, canary.text if canary.older else None)  # once more, the same

    _Race(scene, Writes.put, edit, is_one_call=len(scene.run.driver.offer.edit or ()) == 1).run(
        names
    )


@dataclass(frozen=True)
class _Flight:
    """One request of the first call, and how long it takes."""

    label: str
    quickest: float
    lately: float  # under the load of the moment


@dataclass(frozen=True)
class _Moment:
    request: int | None = None  # the second call overlaps that request, or else the ingestion
    seconds: float = 0  # after that request was sent
    share: float = 0  # of the way through the ingestion


class _Race:
    def __init__(self, scene: Scene, first: Call, second: Call, is_one_call: bool = True) -> None:
        self._scene, self._run = scene, scene.run
        self._first, self._second = first, second
        self._is_one_call = is_one_call
        self._tries: list[Try] = []
        self._passages: list[Passage] = []

    def run(self, names: Names) -> None:
        scene, run = self._scene, self._run
        canaries = scene.prepare_change(names, Phase.MIXED)
        scene.learn_lag()
        flights = self._flights() if self._is_one_call else {}
        moments = _moments(len(canaries), flights, run.ingest_lag)
        together(lambda it: self._play(*it), zip(canaries, moments, strict=True))
        slowest = max(flights.values(), key=lambda it: it.quickest, default=None)
        raced = Raced(
            canary=", ".join(names),
            surface=run.cheapest[0],
            made=now(),
            since=now(),
            passages=tuple(self._passages),
            tries=tuple(self._tries),
            can_overlap=bool(flights),
            request=slowest.label if slowest and slowest.quickest >= _SLOW_REQUEST else "",
        )
        scene.state(raced)

    def _flights(self) -> dict[int, _Flight]:
        """The requests of the first call that a second can overlap, by their order."""
        offer, limits = self._run.driver.offer, self._run.plan.limits
        if offer.takes_turns or 1 in (limits.concurrent_writes, limits.concurrent_requests):
            return {}
        if offer.chunked_by_us:  # we are its ingestion, so an overlap would only test us
            return {}
        puts = _flights_of(self._run, "put")
        if self._first is Writes.edit and offer.edit == ("update",):
            like_a_put = replace(max(puts, key=lambda it: it.quickest), label="")
            return dict(enumerate(_flights_of(self._run, "update") or [like_a_put]))
        # No call can name a document before the stack has given it an id.
        return dict(list(enumerate(puts))[offer.picks_ids :])

    def _play(self, canary: Canary, moment: _Moment) -> None:
        run, writes = self._run, self._scene.writes
        requests: list[Writing] = []
        is_due, is_rival_ready, is_under_way = (threading.Event() for _ in range(3))

        def sending(writing: Writing) -> None:
            if writing.call == "delete":  # the first half of an edit
                return
            requests.append(writing)
            is_named = canary.copy.keys or not run.driver.offer.picks_ids
            if moment.request is not None and len(requests) > moment.request and is_named:
                is_due.set()
                if not moment.seconds:
                    is_rival_ready.wait(_RIVAL_WAIT)
                is_under_way.set()

        def following(_: Writing) -> None:
            is_rival_ready.set()
            is_under_way.wait(_RIVAL_WAIT)

        def send_first() -> None:
            with run.racing:
                self._first(replace(writes, on_sending=sending), canary)
                run.phases.written(self._scene.participant)  # other races may queue behind these
                run.driver.writer.finish(requests[0], hurry=True)

        first = start(send_first)
        first.add_done_callback(lambda _: is_due.set())
        run.halt.wait(is_due)
        is_in_flight, passages = not first.done(), canary.text.passages
        if is_in_flight:
            wait([first], moment.seconds)
            writes = replace(writes, overlaps=True, on_sending=following)
        elif not self._is_out(canary, first.exception()):
            return
        else:
            self._await_moment(canary, moment)
        second: Change | None
        try:
            second, failure = self._second(writes, canary), None
        except WriteFailed as failed:
            second, failure = failed.change, failed
        finally:
            is_rival_ready.set()
        wait([first])
        if second and requests[0].change:
            self._tries.append(Try(first=requests[0].change.seq, second=second.seq))
            self._passages += passages
        if is_in_flight or failure:
            self._once_more(canary, failure, has_first_failed=first.exception() is not None)

    def _is_out(self, canary: Canary, error: BaseException | None) -> bool:
        """The other canaries still race if the put of one gets lost."""
        if isinstance(error, WriteFailed) and error.is_unknown:
            self._scene.cast.drop(canary)
        elif error:
            raise error
        return error is None

    def _await_moment(self, canary: Canary, moment: _Moment) -> None:
        """A question just before the second call shows whether the text was still to come."""
        run, spot = self._run, Spot(self._run.cheapest[0], canary.owner.name)
        if moment.request is None and moment.share:
            left = max(0, canary.clock.since + run.ingest_lag - now())
            # A repeat runs alone, where an ingestion is quicker than it was measured under load.
            share = moment.share**2 if self._scene.is_repeat else moment.share
            run.halt.sleep_until(now() + share * left)
            topics = [canary.text.passages[-1].own]
            run.ask(spot, *run.freshest(spot, topics), urgency=Urgency.DEADLINE)

    def _once_more(
        self, canary: Canary, failure: WriteFailed | None, has_first_failed: bool
    ) -> None:
        """Calls that overlap may take effect in either order. One that overlaps nothing decides."""
        run, writes = self._run, self._scene.writes
        for writing in canary.writes:
            run.driver.writer.finish(writing, hurry=True)
        canary.writes = [each for each in canary.writes if not each.error] or canary.writes
        is_delete = self._second is Writes.delete
        if has_first_failed and not is_delete:
            self._scene.cast.drop(canary)
        elif failure:
            try:
                self._second(replace(writes, overlaps=True), canary)
            except WriteFailed:  # it may be taken once the ingestion is over
                run.halt.sleep_until(canary.clock.since + 2 * run.longest_ingest)
                self._second(replace(writes, overlaps=True), canary)
        elif not (is_delete and run.driver.guard.known.keys.may_be_reused(canary.copy)):
            with suppress(WriteFailed):  # such as a refusal to delete what is no longer there
                self._second(replace(writes, overlaps=True), canary)


def _flights_of(run: RunContext, call: str) -> list[_Flight]:
    seconds: dict[str, list[float]] = {}
    for request in run.history.all(Request):
        if request.call == call and request.ids and request.outcome == "ok":
            seconds.setdefault(request.label, []).append(request.done - request.sent)
    return [_Flight(label, min(each), median(each[-5:])) for label, each in seconds.items()]


def _moments(count: int, flights: dict[int, _Flight], lag: float) -> list[_Moment]:
    """Most overlap the long requests, from early in the quickest to late in a recent one. One goes
    at once with each short request. The rest are spread over the ingestion, closer at first, as it
    may be mostly queueing."""
    long = {n: it for n, it in flights.items() if it.quickest >= _LONG_REQUEST}
    slowest_first = sorted(long, key=lambda n: -long[n].quickest)
    moments = []
    for request in slowest_first:
        flight, tries = long[request], max(2, count // 2) if request == slowest_first[0] else 1
        early, late = flight.quickest / 5, flight.lately * 0.6
        steps = [n / (tries - 1) for n in range(tries)] if tries > 1 else [0.5]
        moments += [_Moment(request, early * (late / early) ** step) for step in steps]
    moments += [_Moment(request) for request in flights if request not in long]
    if not long and lag < _LONG_REQUEST:  # there is no other moment, and this one is easily missed
        moments *= count
    moments = moments[: max(1, count - 2)]
    left = count - len(moments)
    return moments + [_Moment(share=_LATEST * (n / max(left - 1, 1)) ** 1.6) for n in range(left)]
