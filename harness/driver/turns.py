"""Quiet periods.

Many stacks flush or refresh on any upload, so one scenario's put would hide another's leak. A
scenario therefore takes a turn before it writes. A period holds one kind of write, and the next
begins once the surfaces have turned for all who wrote in it. Holds run on meanwhile.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from ragcanary.driver.clock import Halt


class Period(IntEnum):
    """In the order in which they are opened."""

    PUT = auto()
    READ = auto()
    EDIT = auto()
    DELETE = auto()
    TRASH = auto()
    SHARE = auto()
    MIXED = auto()  # races, and writes that need no quiet
    ALONE = auto()  # one scenario, while no other does anything
    SOLE_WRITER = auto()  # one scenario, once the others only watch
    LAST = auto()

    @property
    def is_exclusive(self) -> bool:
        return self > Period.MIXED


class _State(Enum):
    ARRIVING = auto()  # so that all who start together share the first period
    WAITING = auto()
    HOLDING = auto()
    RESTING = auto()  # will write again
    WATCHING = auto()  # won't


@dataclass(eq=False)
class Seat:
    state: _State = _State.ARRIVING
    wants: Period = Period.MIXED
    needs_quiet: bool = False
    rank: int = 0  # higher ranks write later in their period, so that nothing follows them
    has_written: bool = False


class Turns:
    def __init__(self, halt: Halt) -> None:
        self._halt = halt
        self._lock = threading.Lock()
        self._sleepers: dict[threading.Condition, Callable[[], bool]] = {}
        self._seats: list[Seat] = []
        self._period = Period.MIXED

    @property
    def seats(self) -> int:
        return len(self._seats)

    def join(self) -> Seat:
        with self._lock:
            self._seats.append(Seat())
            return self._seats[-1]

    def leave(self, seat: Seat) -> None:
        with self._lock:
            self._seats.remove(seat)
            self._advance()

    def take(self, seat: Seat, wants: Period, *, needs_quiet: bool, rank: int = 0) -> None:
        with self._lock:
            if seat.state is _State.HOLDING and self._may_stay(seat, wants, needs_quiet):
                return
            seat.state, seat.has_written = _State.WAITING, False
            seat.wants, seat.needs_quiet, seat.rank = wants, needs_quiet, rank
            self._advance()
            self._wait(lambda: seat.state is _State.HOLDING and self._is_next_to_write(seat))

    def written(self, seat: Seat) -> None:
        with self._lock:
            if not seat.has_written:
                seat.has_written = True
                self._wake()

    def release(self, seat: Seat, *, will_write: bool) -> None:
        with self._lock:
            if not (will_write and seat.wants.is_exclusive):
                seat.state = _State.RESTING if will_write else _State.WATCHING
                self._advance()

    def wait_until_alone(self, seat: Seat) -> None:
        with self._lock:
            self._wait(lambda: all(s is seat or s.state is _State.WAITING for s in self._seats))

    def _may_stay(self, seat: Seat, wants: Period, needs_quiet: bool) -> bool:
        if self._period.is_exclusive or (self._period is Period.MIXED and not needs_quiet):
            return True
        is_setup = wants is Period.PUT and not needs_quiet
        return wants is self._period and (is_setup or not seat.has_written)

    def _is_next_to_write(self, seat: Seat) -> bool:
        holding = self._in(_State.HOLDING)
        return all(other.has_written for other in holding if other.rank < seat.rank)

    def _advance(self) -> None:
        for seat in self._admit():
            seat.state = _State.HOLDING
        self._wake()

    def _admit(self) -> list[Seat]:
        waiting = self._in(_State.WAITING)
        sharing = [seat for seat in waiting if not seat.wants.is_exclusive]
        quiet = [seat.wants for seat in sharing if seat.needs_quiet]
        if self._in(_State.HOLDING):
            return sharing if self._period is Period.MIXED and not quiet else []
        if self._in(_State.ARRIVING):
            return []
        if sharing:
            self._period = min(quiet, default=Period.MIXED)
            return [seat for seat in sharing if self._period in (seat.wants, Period.MIXED)]
        if not waiting or self._in(_State.RESTING):
            return []
        first = min(waiting, key=lambda seat: (seat.wants, seat.rank))
        if first.wants is Period.ALONE and self._in(_State.WATCHING):
            return []
        self._period = first.wants
        return [first]

    def _in(self, state: _State) -> list[Seat]:
        return [seat for seat in self._seats if seat.state is state]

    def _wait(self, is_ready: Callable[[], bool]) -> None:
        sleeper = threading.Condition(self._lock)
        self._sleepers[sleeper] = is_ready
        try:
            while not sleeper.wait_for(is_ready, 0.5):
                self._halt.check()
        finally:
            del self._sleepers[sleeper]

    def _wake(self) -> None:
        """Only those who can go on: waking every scenario at each change costs much CPU."""
        for sleeper, is_ready in self._sleepers.items():
            if is_ready():
                sleeper.notify()
