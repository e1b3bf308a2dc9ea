"""One use of a stack, from the ledger's first line to the reports."""

import math
import re
import signal
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.port import Offer
from ragcanary.canaries.matcher import Matcher
from ragcanary.canaries.words import Words, new_marker, new_run_id
from ragcanary.driver.cleanup import clean_up
from ragcanary.driver.clock import Halt, Halted, now
from ragcanary.driver.driver import Driver, stack_of
from ragcanary.driver.health import Health
from ragcanary.driver.ledger import Ledger
from ragcanary.driver.pace import Pace, Urgency
from ragcanary.driver.sender import Exchange, RequestSender
from ragcanary.errors import UsageError
from ragcanary.folders import RunFolder
from ragcanary.history.events import (
    Change,
    End,
    Ended,
    Event,
    Planned,
    Probe,
    Request,
    Start,
    SurfaceFacts,
)
from ragcanary.history.index import History, to_line
from ragcanary.probe.final_checks import awaiting_recheck
from ragcanary.result import Excepted
from ragcanary.runner.settling import settle_offer
from ragcanary.scenario.capabilities import stage_of
from ragcanary.scenario.context import RunContext
from ragcanary.scenario.control_documents import new_controls
from ragcanary.shell import command_line
from ragcanary.target.model import Target

_PATIENCE_ONCE_DOWN = 4.0


@dataclass
class Agenda:
    """What a run sets out to do."""

    seed: int
    scenarios: Sequence[Planned] = ()
    partial: list[str] = field(default_factory=list)
    rerun: str = ""
    needs: Collection[str] | None = None  # of its scenarios. None: it may use any call.


class Session:
    def __init__(self, target: Target, folder: RunFolder, history: History, ledger: Ledger) -> None:
        start = history.start
        self.target, self.folder, self.history, self.ledger = target, folder, history, ledger
        self.driver = Driver(target, history, ledger, _matcher(history, ledger))
        ids = " ".join(copy.id for copy in ledger.copies.values())
        numbers = map(int, re.findall(rf"{start.run_id}-(\d{{4}})", ids))
        words = Words(start.run_id, start.marker, start.seed, max(numbers, default=0) + 1)
        budget = target.plan.limits.max_duration
        self.run = RunContext(target.plan, self.driver, words, now() + (budget or math.inf))
        self.controls = new_controls(self.run)
        self._file = folder.history.open("ab", buffering=1 << 16)
        history.sink = self._record
        self._timer = threading.Timer(budget or 0, self._out_of_time)
        self._timer.daemon = True
        if budget:
            self._timer.start()
        self._handlers = self._catch_signals()

    @classmethod
    def begin(cls, target: Target, folder: RunFolder, agenda: Agenda) -> "Session":
        offer = stack_of(target)
        live = Ledger.read(folder.ledger).live if folder.ledger.exists() else []
        if any(copy.keys or not offer.picks_ids for copy in live):
            clean = command_line("ragcanary", "clean", folder.path)
            raise UsageError(
                f"{folder.path} belongs to a run that still has canaries in the stack. Run "
                f"`{clean}` once it has ended, or choose another --out."
            )
        history = History([_start(target, agenda)])
        folder.prepare(target.path, target.masked_text)
        folder.history.write_bytes(to_line(history.start))
        ledger = Ledger.create(folder.ledger, history.start.run_id, offer.address)
        session = cls(target, folder, history, ledger)
        settle_offer(session.run)
        session.driver.guard.plan(_calls(offer, agenda.needs))
        return session

    @classmethod
    def resume(cls, target: Target, folder: RunFolder, *, moved: bool = False) -> "Session":
        history = History.read(folder.require(folder.history))
        ledger = Ledger.read(folder.require(folder.ledger))
        require_same_stack(target, ledger, moved=moved)
        if ledger.stop:
            raise UsageError(f"{folder.path} is of a run that had to stop. {ledger.stop.message}")
        if missing := history.start.surfaces.keys() - stack_of(target).surfaces.keys():
            raise UsageError(f"{target.path} no longer has the run's surface {min(missing)!r}")
        users = {probe.user for probe in history.all(Probe)}
        users -= {copy.id for copy in ledger.copies.values()}  # accounts of our making
        if missing := users - {user.name for user in stack_of(target).users}:
            raise UsageError(f"{target.path} no longer has the run's user {min(missing)!r}")
        return cls(target, folder, history, ledger)

    def replan(self, scenarios: Sequence[Planned]) -> None:
        """Before any is played: the stack's trial may have shown that more of them apply."""
        start = self.history.start
        if start.scenarios != list(scenarios):
            self._file.flush()
            trial = self.folder.history.read_bytes().partition(b"\n")[2]
            start.scenarios[:] = scenarios
            self.folder.history.write_bytes(to_line(start) + trial)

    def end(self, *, keeps_pending: bool = True) -> History:
        """Delete what is still out, but for what a recheck needs, and close the history.

        Threads that linger can't add to it.
        """
        self._timer.cancel()
        driver, reason = self.driver, self.driver.halt.reason
        driver.halt.stop()
        patience = _PATIENCE_ONCE_DOWN if driver.health.is_failing else None
        try:
            unsure = driver.writer.drain(patience or driver.patience)
            cleaner = driver.cleaner(patience)
            pending = awaiting_recheck(self.history) if keeps_pending else ()
            left = clean_up(cleaner, [self.ledger.copies[name].id for name in pending])
            cleaner.halt.stop()
        finally:
            for number, handler in self._handlers.items():
                signal.signal(number, handler)
        for copy in unsure:
            self.ledger.update(copy, is_out=True, deleted_at=0)
            left.tried[copy.id] = "Its put was still running at the end, and may yet land."
        stop = cleaner.guard.stop
        end = End(
            at=now(),
            reason=stop.message if stop else reason,
            warning=stop.message if stop else "",
            has_lost=bool(stop and stop.is_proved),
            leftovers=sorted(left.tried),
            tried=left.tried,
            served=sorted(left.served),
            kept=left.kept,
            notes=[*_slowing(cleaner.exchange.pace, self.history), *left.notes],
        )
        self.history.append(end)
        self.history.seal()
        with suppress(OSError):  # it has been reported
            self._file.close()
        with suppress(Exception):  # the verdict doesn't depend on an adapter's goodbye
            driver.offer.close()
        return self.history

    def _record(self, event: Event) -> None:
        """Flushed as each scenario ends: a write for each event would hold up every thread."""
        try:
            self._file.write(to_line(event))
            if isinstance(event, Ended | End):
                self._file.flush()
        except OSError as error:
            self.driver.halt.set(f"The history can't be written ({error}). Free some space.")

    def _out_of_time(self) -> None:
        self.driver.halt.set(
            "The time is spent. Raise `limits.max_duration`, or run fewer scenarios."
        )

    def _catch_signals(self) -> dict[int, Any]:
        """The first ends the run in good order. Another Ctrl-C gives up on that."""
        if threading.current_thread() is not threading.main_thread():
            return {}
        caught: list[int] = []

        def interrupt(number: int, _frame: object) -> None:
            if number == signal.SIGINT and number in caught:
                raise KeyboardInterrupt
            caught.append(number)
            self.driver.halt.set("The run was interrupted.")

        return {each: signal.signal(each, interrupt) for each in (signal.SIGINT, signal.SIGTERM)}


def require_same_stack(target: Target, ledger: Ledger, *, moved: bool) -> None:
    """On another stack its keys are other people's, and its canaries would seem to be gone."""
    is_same = ledger.is_of(stack_of(target).address)
    if is_same is None and stack_of(target).address:
        print(f"This run didn't record its stack. We take it to be {_address(target)}.")
    if is_same is False and not moved:
        raise UsageError(
            f"{target.path} now leads to {_address(target) or 'another stack'}, which is not the "
            "stack that this run tested. Set the file and its environment variables back. If it "
            "is the same stack at a new address, add --moved."
        )


def _address(target: Target) -> str:
    """A host is named even where a variable gave it. A path may hold a credential."""
    parts = re.split(r"(https?://[\w.:\[\]-]+(?![^/\s]*@))", stack_of(target).address)
    return "".join(part if n % 2 else target.mask(part) for n, part in enumerate(parts))


def _build(target: Target) -> str:
    offer = stack_of(target)
    if target.plan.build or not offer.build:
        return target.plan.build or ""
    halt = Halt()
    health = Health(halt, frozenset(), _PATIENCE_ONCE_DOWN)
    exchange = Exchange(History(), Pace(None, 1, halt), health, halt, target.mask, 2, 10)
    try:
        line = RequestSender(exchange, "version", offer.users[0].name, Urgency.ROUTINE, tries=2)
        return target.mask(offer.build(line))
    except (CallError, Halted):  # no verdict rests on it
        return ""


def _calls(offer: Offer, needs: Collection[str] | None) -> set[str]:
    if needs is None:
        return set(offer.calls)
    return {*needs, *(offer.edit or () if {"edit", "one-call-edit"} & set(needs) else ())}


def _slowing(pace: Pace, history: History) -> list[str]:
    rates = [f"{rate:.3g} {lane or 'requests'} a second" for lane, rate in pace.slowed_to.items()]
    if not rates:
        return []
    return [
        f"The stack refused {pace.refusals} of {len(history.all(Request))} requests with a 429, so "
        f"we slowed down to {' and '.join(rates)}. Set `limits.requests_per_second` to its quota."
    ]


def _start(target: Target, agenda: Agenda) -> Start:
    plan = target.plan
    return Start(
        at=now(),
        run_id=new_run_id(),
        marker=new_marker(),
        seed=agenda.seed,
        version=version("ragcanary"),
        target=target.mask(plan.name),
        deadlines=plan.deadlines.model_dump(exclude_none=True),
        surfaces=_facts(stack_of(target), plan.deadlines.model_dump(exclude={"sync_every"})),
        exceptions=[
            Excepted(**each.model_dump() | {"reason": target.mask(each.reason)})
            for each in plan.exceptions
        ],
        known_failures={id: target.mask(why) for id, why in plan.known_failures.items()},
        scenarios=list(agenda.scenarios),
        partial=agenda.partial,
        rerun=target.mask(agenda.rerun),
        address=_address(target),
        build=_build(target),
    )


def _facts(offer: Offer, deadlines: dict[str, float]) -> dict[str, SurfaceFacts]:
    return {
        name: SurfaceFacts(
            kind=surface.kind,
            deadlines=deadlines | surface.settings.deadlines.model_dump(exclude_none=True),
            stage=stage_of(name, surface),
            listing=surface.listing,
            log=surface.log,
            may_be_blind=surface.may_be_blind,
        )
        for name, surface in offer.surfaces.items()
    }


def _matcher(history: History, ledger: Ledger) -> Matcher:
    """It knows what the history so far has planted."""
    matcher = Matcher(history.start.run_id, history.start.marker)
    for change in history.all(Change):
        if change.shows:
            matcher.learn_secrets(frozenset(change.shows), change.ids[0])
    copies = [copy for copy in ledger.copies.values() if copy.kind == "document"]
    for copy in copies:
        for key in copy.keys.values():
            is_shared = any(key in other.keys.values() for other in copies if other.id != copy.id)
            matcher.learn_key(key, copy.id, is_shared=is_shared)
    return matcher
