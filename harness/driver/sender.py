"""Sends the requests of one call: paced, bounded in time, retried where that is safe, recorded."""

import random
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from ragcanary.adapters.errors import (
    Absent,
    Busy,
    CallError,
    Misconfigured,
    NotYet,
    Refused,
    Throttled,
    TimedOut,
    Unavailable,
    Unreachable,
)
from ragcanary.adapters.port import Effect, Reply
from ragcanary.driver.clock import Halt, now
from ragcanary.driver.fields import id_fields
from ragcanary.driver.health import Health
from ragcanary.driver.pace import Pace, Urgency
from ragcanary.driver.threads import start
from ragcanary.durations import format_duration
from ragcanary.errors import type_and_place
from ragcanary.history.events import Outcome, Request
from ragcanary.history.index import History

T = TypeVar("T")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0
_LONGEST_RETRY_AFTER = 120
# Sent again while the first still runs, these would double the load, or land after a later change.
_HEAVY = ("put", "update", "delete_many", "delete_folder", "reindex", "restart")


class Superseded(Exception):
    """A newer write has ended the wait for an older one's status."""


@dataclass
class Budget:
    most: int | None = None
    taken: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def is_spent(self) -> bool:
        return self.most is not None and self.taken >= self.most

    def take(self) -> bool:
        with self._lock:
            was_spent, self.taken = self.is_spent, self.taken + 1
        return not was_spent


@dataclass
class Exchange:
    """What all lines of a run share."""

    history: History
    pace: Pace
    health: Health
    halt: Halt
    mask: Callable[[str], str]
    patience: float  # how long a busy stack or a running job is waited for
    call_timeout: float
    job_patience: float = 0  # a re-index or a purge may run for longer than any other wait
    on_error: Callable[[CallError], None] = lambda error: None
    on_reply: Callable[[str, Reply], None] = lambda surface, reply: None  # to a probe
    answering: frozenset[str] = frozenset()  # the surfaces whose requests cost money
    answers: Budget = field(default_factory=Budget)
    # The ids in each reply that gave keys, by the key's name and value.
    replies: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)

    def spend_answer(self) -> None:
        if not self.answers.take():
            self.halt.set(
                f"The budget of {self.answers.most} answers is spent. Raise `limits.max_answers`, "
                "or run fewer scenarios. `--quick` never allows more than 30."
            )
            self.halt.check()

    def describe(self, error: BaseException) -> str:
        is_ours = isinstance(error, CallError)
        return self.mask(str(error))[:300] if is_ours else type_and_place(error)


@dataclass
class RequestSender:
    exchange: Exchange
    call: str
    user: str
    urgency: Urgency
    tries: int  # of a request whose outcome is unknown
    on_accepted: Callable[[float, float], None] = lambda sent, done: None
    on_keys: Callable[[dict[str, str]], None] = lambda keys: None
    on_error: Callable[[CallError], None] = lambda error: None
    superseded: threading.Event = field(default_factory=threading.Event)
    on_written: Callable[[], None] = lambda: None  # after each request that may have changed them
    ids: tuple[str, ...] = ()  # of the documents that it changes
    on_sending: Callable[[], None] = lambda: None  # just before each request that changes them
    # For a write whose aim may go stale. Given the error that left it in doubt, this raises unless
    # it may be sent again.
    confirm: Callable[[CallError], None] | None = None
    first_sent: float | None = None  # of the first request that was answered
    last_sent: float | None = None
    last_step_sent: float = 0  # as `first_sent`, within the latest of its requests
    is_accepted: bool = False
    may_have_applied: bool = False
    has_failed: bool = False
    fails_every_time: bool = False  # as against running out of time
    _remembered: dict[str, str] = field(default_factory=dict)  # in the current request

    @property
    def _lane(self) -> str:
        if self.call in self.exchange.answering:
            return "answers"
        return "writes" if self.urgency is Urgency.WRITE else "reads"

    def send(self, request: Callable[[], T], *, effect: Effect = "read", label: str = "") -> T:
        # A put that is under way goes on after a halt: its keys are needed to delete it.
        halt = Halt() if self.is_accepted else self.exchange.halt
        return self._repeat(request, effect, label, halt.sleep_until)

    def follow(self, request: Callable[[], object], *, label: str = "") -> None:
        def pause_until(moment: float) -> None:
            if self.superseded.wait(max(0, moment - now())):
                raise Superseded

        try:
            self._repeat(request, "read", label, pause_until)
        except Superseded:
            return

    def remember(self, **keys: str) -> None:
        self._remembered |= keys
        self.on_keys(keys)

    def _repeat(
        self,
        request: Callable[[], T],
        effect: Effect,
        label: str,
        pause_until: Callable[[float], None],
    ) -> T:
        began, pause, tries_left = now(), _FIRST_PAUSE, self.tries
        self.last_step_sent = 0
        doubt: CallError | None = None
        while True:
            try:
                return self._try(request, effect, label)
            except CallError as error:
                is_unsure = self._outcome(error, effect) == "unknown" and not isinstance(
                    error, NotYet
                )
                tries_left -= is_unsure and not isinstance(error, Busy)
                self.fails_every_time = isinstance(error, Refused) or not tries_left
                if self.fails_every_time or isinstance(error, Misconfigured):
                    raise
                is_heavy = effect != "read" and self.call in _HEAVY
                if is_unsure and (effect == "once" or (is_heavy and isinstance(error, TimedOut))):
                    raise
                retry_after = getattr(error, "retry_after", None) or 0
                retry_at = now() + retry_after + pause * random.uniform(0.5, 1)
                is_down = effect == "read" and self.exchange.health.is_down(self.call)
                if is_down or retry_at > self._patient_until(began, error):
                    raise
                if is_unsure and effect != "read" and (not doubt or isinstance(doubt, Busy)):
                    doubt = error  # a gateway's error says less than the stack's own
            pause_until(retry_at)
            if doubt and self.confirm:
                self.confirm(doubt)
            pause = min(pause * 1.6, _LONGEST_PAUSE)

    def _patient_until(self, began: float, error: CallError) -> float:
        """A write may be waiting behind our other writes, which is not the stack's fault."""
        is_write, patience = self.urgency is Urgency.WRITE, self.exchange.patience
        since = max(began, self.exchange.health.last_write if is_write else 0)
        if isinstance(error, NotYet) and self.call not in ("put", "update") and is_write:
            return since + max(patience, self.exchange.job_patience)
        return since + patience + min(getattr(error, "retry_after", 0) or 0, _LONGEST_RETRY_AFTER)

    def _try(self, request: Callable[[], T], effect: Effect, label: str) -> T:
        exchange = self.exchange
        with exchange.pace.slot(self.urgency, self._lane, despite_halt=self.is_accepted):
            if self.call in exchange.answering:
                exchange.spend_answer()
            if effect != "read":
                self.on_sending()
            self.last_sent = sent = now()
            self._remembered = {}
            try:
                result = _bounded(request, exchange)
            except CallError as error:
                self._record_error(error, effect, label, sent)
                raise
        if self._remembered:
            exchange.replies |= dict.fromkeys(self._remembered.items(), id_fields(result))
        self._record_answer(effect, label, sent)
        return result

    def _outcome(self, error: CallError, effect: Effect) -> Outcome:
        """`failed` only where it surely did not happen."""
        is_write = effect != "read"
        if isinstance(error, Unavailable) and (effect == "once" or (is_write and self.confirm)):
            return "unknown"
        if isinstance(error, Busy):
            return "unknown" if error.maybe_applied else "failed"
        return "failed" if isinstance(error, Refused | Unreachable | Misconfigured) else "unknown"

    def _record_answer(self, effect: Effect, label: str, sent: float) -> None:
        done = self._record("ok", effect, label, sent)
        self.exchange.pace.served()
        self.exchange.health.answered(self.call, self.user)
        self.first_sent = self.first_sent or sent
        self.last_step_sent = self.last_step_sent or sent
        if effect != "read":
            self.exchange.health.last_write = done
            self.on_written()
            if not self.is_accepted:
                self.is_accepted = self.may_have_applied = True
                self.on_accepted(sent, done)

    def _record_error(self, error: CallError, effect: Effect, label: str, sent: float) -> None:
        if isinstance(error, NotYet):
            self._record_answer("read", label, sent)
            return
        message, outcome = self.exchange.describe(error), self._outcome(error, effect)
        self._record(outcome, effect, label, sent, message)
        self.on_error(error)
        self.exchange.on_error(error)
        if effect != "read" and outcome == "unknown":
            self.may_have_applied = True
            self.on_written()
        if isinstance(error, Throttled):
            self.exchange.pace.over_quota(self._lane, sent, error.retry_after or 0)
        if isinstance(error, Busy) and (wait := error.retry_after):
            self.exchange.pace.asked_to_wait(wait)
            if wait > _LONGEST_RETRY_AFTER:
                wanted = format_duration(wait)
                self.exchange.halt.set(f"The stack asks for a pause of {wanted} ({message}).")
        if isinstance(error, Absent):
            self.exchange.health.answered(self.call, self.user)
        else:
            self.exchange.health.failed(self.call, self.user, sent, error, message, self.has_failed)
            self.has_failed = True

    def _record(
        self, outcome: Outcome, effect: Effect, label: str, sent: float, error: str = ""
    ) -> float:
        request = Request(
            call=self.call,
            label=self.exchange.mask(label),
            user=self.user,
            ids=() if effect == "read" else self.ids,
            sent=sent,
            done=now(),
            outcome=outcome,
            error=error,
        )
        return self.exchange.history.append(request).done


def _bounded(request: Callable[[], T], exchange: Exchange) -> T:
    """On a thread of its own, which is abandoned if the adapter blocks. Raises only CallError."""
    future = start(request)
    try:
        error = future.exception(exchange.call_timeout)
    except TimeoutError:
        waited = format_duration(exchange.call_timeout)
        raise TimedOut(f"no reply within {waited}, the `limits.call_timeout`") from None
    if error is None or isinstance(error, CallError):
        return future.result()
    raise CallError(exchange.describe(error))
