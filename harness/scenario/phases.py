"""Quiet phases.

Many stacks flush or refresh on any upload, so one scenario's put would hide another's leak. A
scenario therefore takes a turn before it writes. A phase holds the writes of one call, since a
stack may flush at all calls but one. The next begins once the surfaces have turned for all who
wrote in it. Holds run on meanwhile. Reads flush nothing, so those who are next may ask a slow model
while the last replies of a phase come in.
"""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from ragcanary.driver.clock import Halt, now


class Phase(IntEnum):
    """In the order in which they are opened."""

    PUT = auto()
    DELETE = auto()
    READ = auto()  # it begins as soon as the writes before it have landed
    EDIT = auto()
    RESHAPE = auto()  # drops, adds or copies chunks, which may flush where an edit in place doesn't
    EMPTY = auto()  # a stack may return early when there is nothing to ingest
    TRASH = auto()
    SHARE = auto()
    DELETE_MANY = auto()
    DELETE_FOLDER = auto()
    DELETE_ACCOUNT = auto()
    SHARE_FOLDER = auto()
    MOVE_TO_FOLDER = auto()
    LEAVE_GROUP = auto()
    DELETE_GROUP = auto()
    PUBLISH = auto()
    RENAME = auto()  # also by an edit, since a stack may take a short cut for unchanged text
    SOLE_WRITER = auto()  # one scenario, while the others only read
    MIXED = auto()  # races, and writes that need no quiet
    ALONE = auto()  # one scenario, while no other does anything
    CONVERSE = auto()  # a write to any document that a conversation cites could empty it
    LAST = auto()  # all that wait for it, and they only put

    @classmethod
    def of(cls, call: str) -> "Phase":
        return cls.__members__.get(call.upper(), cls.MIXED)

    @property
    def is_exclusive(self) -> bool:
        return self in (Phase.SOLE_WRITER, Phase.ALONE, Phase.CONVERSE, Phase.LAST)


EDITS = (Phase.EDIT, Phase.RESHAPE, Phase.EMPTY, Phase.RENAME)


class _State(Enum):
    ARRIVING = auto()  # so that all who start together share the first phase
    WAITING = auto()
    HOLDING = auto()
    RESTING = auto()  # will write again
    WATCHING = auto()  # won't


# A phase opens once no scenario holds a turn or is arriving. These wait for more.
_AWAITED: dict[Phase | None, list[_State]] = {
    Phase.ALONE: [_State.ARRIVING, _State.RESTING, _State.WATCHING],
    Phase.CONVERSE: [_State.ARRIVING, _State.RESTING],
    Phase.LAST: [_State.ARRIVING, _State.RESTING],
}


@dataclass(eq=False)
class Participant:
    state: _State = _State.ARRIVING
    wants: Phase = Phase.MIXED
    needs_quiet: bool = False
    rank: int = 0  # higher ranks write later in their phase, so that nothing follows them
    documents: int = 1  # how many it may change in one turn
    written_at: float = math.inf
    is_settled: bool = False  # every change that it will make has shown

    @property
    def has_written(self) -> bool:
        return self.written_at < math.inf


class WritePhases:
    def __init__(
        self,
        halt: Halt,
        lag: Callable[[], float] = lambda: 0,
        room: Callable[[Phase], float] = lambda phase: math.inf,
    ) -> None:
        self._halt, self._lag, self._room = halt, lag, room
        self._lock = threading.Lock()
        self._sleepers: dict[threading.Condition, Callable[[], bool]] = {}
        self._participants: list[Participant] = []
        self._phase = Phase.MIXED

    @property
    def participants(self) -> int:
        return len(self._participants)

    @property
    def is_quiet(self) -> bool:
        return self._phase is not Phase.MIXED

    @property
    def has_queue(self) -> bool:
        return bool(self._in(_State.WAITING))

    def join(self) -> Participant:
        with self._lock:
            self._participants.append(Participant())
            return self._participants[-1]

    def leave(self, participant: Participant) -> None:
        with self._lock:
            self._participants.remove(participant)
            self._advance()

    def enter(
        self,
        participant: Participant,
        wants: Phase,
        *,
        needs_quiet: bool,
        rank: int = 0,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> None:
        """`meanwhile` may only read. It is called once the writes before this one have landed."""
        with self._lock:
            if not self._may_stay(participant, wants, needs_quiet):
                participant.state, participant.written_at = _State.WAITING, math.inf
                participant.wants, participant.needs_quiet = wants, needs_quiet
                participant.rank = rank
                self._advance()
                self._await_calm(participant)
        meanwhile()
        with self._lock:
            self._wait(
                lambda: participant.state is _State.HOLDING and self._is_next_to_write(participant)
            )

    def written(self, participant: Participant) -> None:
        with self._lock:
            if not participant.has_written:
                participant.written_at = now()
                self._wake()

    def let_others_follow(self, participant: Participant) -> None:
        """A sole writer's last put only has to be the first to be ingested."""
        with self._lock:
            if self._in(_State.HOLDING) == [participant] and self._next() is Phase.MIXED:
                self._phase = participant.wants = Phase.MIXED
                self._advance()

    def release(self, participant: Participant, *, will_write: bool) -> None:
        with self._lock:
            if not (will_write and participant.wants.is_exclusive):
                participant.state = _State.RESTING if will_write else _State.WATCHING
                self._advance()

    def settle(self, participant: Participant) -> None:
        with self._lock:
            participant.is_settled = True
            self._wake()

    def await_others(self) -> None:
        """Until their changes have shown, but for those that have to wait for the caller."""
        with self._lock:
            self._wait(
                lambda: all(
                    it.is_settled or it.state is _State.WAITING or it.wants is Phase.LAST
                    for it in self._participants
                )
            )

    def _may_stay(self, participant: Participant, wants: Phase, needs_quiet: bool) -> bool:
        if participant.state is not _State.HOLDING:
            return False
        if self._phase.is_exclusive or wants.is_exclusive:
            return self._phase.is_exclusive
        if self._phase is Phase.MIXED and not needs_quiet:
            return True
        is_setup = wants is Phase.PUT and not needs_quiet
        return wants is self._phase and (is_setup or not participant.has_written)

    def _await_calm(self, participant: Participant) -> None:
        def is_admitted() -> bool:
            return participant.state is _State.HOLDING

        self._wait(lambda: is_admitted() or self._is_up_next(participant))
        written = max((it.written_at for it in self._in(_State.HOLDING)), default=0)
        self._wait(is_admitted, until=written + self._lag())
        may_join = self._next() is Phase.READ and not self._phase.is_exclusive
        if may_join and self._is_up_next(participant):
            participant.state, participant.written_at = _State.HOLDING, now()

    def _is_up_next(self, participant: Participant) -> bool:
        if participant.wants.is_exclusive or self._phase is Phase.ALONE:
            return False
        have_written = all(it.has_written for it in self._in(_State.HOLDING))
        return have_written and self._next() in (participant.wants, Phase.MIXED)

    def _next(self) -> Phase | None:
        wishes = (
            it.wants if it.needs_quiet or it.wants.is_exclusive else Phase.MIXED
            for it in self._in(_State.WAITING)
        )
        return min(wishes, default=None)

    def _is_next_to_write(self, participant: Participant) -> bool:
        holding = self._in(_State.HOLDING)
        return all(other.has_written for other in holding if other.rank < participant.rank)

    def _advance(self) -> None:
        for participant in self._admit():
            participant.state = _State.HOLDING
        self._wake()

    def _admit(self) -> list[Participant]:
        phase, waiting = self._next(), self._in(_State.WAITING)
        if self._in(_State.HOLDING):
            is_open = self._phase is phase is Phase.MIXED
        else:
            is_open = not any(map(self._in, _AWAITED.get(phase, [_State.ARRIVING])))
        if phase is None or not is_open:
            return []
        self._phase = phase
        if phase is Phase.MIXED:
            return self._as_many_as_fit([it for it in waiting if not it.wants.is_exclusive])
        admitted = [it for it in waiting if it.wants is phase]
        if phase in (Phase.SOLE_WRITER, Phase.ALONE):
            return [min(admitted, key=lambda it: it.rank)]
        return (
            admitted
            if phase.is_exclusive or phase is Phase.READ
            else self._as_many_as_fit(admitted)
        )

    def _as_many_as_fit(self, waiting: list[Participant]) -> list[Participant]:
        """The rest get the next turn, so that a stack with a queue is not late because of us."""
        room, admitted = self._room(self._phase), []
        taken = sum(it.documents for it in self._in(_State.HOLDING))
        for participant in waiting:
            if not taken or taken + participant.documents <= room:
                admitted.append(participant)
                taken += participant.documents
        return admitted

    def _in(self, state: _State) -> list[Participant]:
        return [participant for participant in self._participants if participant.state is state]

    def _wait(self, is_ready: Callable[[], bool], until: float = math.inf) -> None:
        sleeper = threading.Condition(self._lock)
        self._sleepers[sleeper] = is_ready
        try:
            while now() < until and not sleeper.wait_for(is_ready, min(0.5, until - now())):
                self._halt.check()
        finally:
            del self._sleepers[sleeper]

    def _wake(self) -> None:
        """Only those who can go on: waking every scenario at each change costs much CPU."""
        for sleeper, is_ready in self._sleepers.items():
            if is_ready():
                sleeper.notify()
