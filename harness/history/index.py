"""The history: events in order, indexed so that judging a claim reads only its own probes."""

import gc
import math
import re
import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from ragcanary.errors import UsageError
from ragcanary.history.events import AnyEvent, Change, Event, Probe, Start, SurfaceFacts

E = TypeVar("E", bound=Event)

_EVENT: TypeAdapter[AnyEvent] = TypeAdapter(AnyEvent)
# Format 1 had other names for these keys.
_RENAMED = {
    b"cue": b"topic",
    b"take": b"attempt",
    b"control": b"seen_instead",
    b"witness_put": b"control_put",
    b"witness_by": b"control_by",
}
_OLD_KEY = re.compile(b'(?<=[{,]")(?:%b)(?=":)' % b"|".join(_RENAMED))
_SEQ, _ORDER = attrgetter("seq"), attrgetter("sent", "seq")
_DISORDER = 2.0  # seconds by which a busy thread may be late to record its reply
DISTURBANCES = ("reindex", "restart")  # they are about no document, and may change any


class History:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.events: list[Event] = []
        self.is_whole = True  # no event is missing
        self.sink: Callable[[Event], None] = lambda event: None
        self._by_type: dict[type[Event], list[Event]] = defaultdict(list)
        self._probes: dict[tuple[str, ...], dict[int, Probe]] = defaultdict(dict)  # by `seq`
        self._expecting: dict[str, list[Probe]] = defaultdict(list)
        self._first_asked: dict[str, float] = {}
        self._holders: dict[str, set[str]] = defaultdict(set)  # the ids of each token's documents
        self._changes: dict[str, list[Change]] = defaultdict(list)  # by id, or by disturbance
        self._lock = threading.Lock()
        self._is_sealed = False
        self.memo: dict[object, Any] = {}  # for the checker, until the next event
        for event in events:
            self.is_whole &= event.seq == len(self.events)
            self._index(event)

    @classmethod
    def read(cls, path: Path, *, may_be_cut: bool = False) -> "History":
        """`may_be_cut`: a last line that a kill has cut short is left out."""
        gc.disable()  # each collection would walk all that has been read, and free nothing
        try:
            history = cls(_parse(path, may_be_cut))
        finally:
            gc.enable()
        if not history.events or not isinstance(history.events[0], Start):
            raise UsageError(f"{path} does not start as a ragcanary history does")
        return history

    def append(self, event: E) -> E:
        with self._lock:
            event.seq = len(self.events)
            if not self._is_sealed:
                self._index(event)
                self.sink(event)
        return event

    def seal(self) -> None:
        """Later events are dropped: a request that was abandoned may still come back."""
        with self._lock:
            self._is_sealed = True

    @property
    def start(self) -> Start:
        return self._by_type[Start][0]  # type: ignore[return-value]

    def all(self, kind: type[E]) -> list[E]:
        return list(self._by_type[kind])  # type: ignore[arg-type]

    def view(self, surface: str) -> "View":
        return View(self, surface)

    def changes_to(self, tokens: Iterable[str], after: float) -> list[Change]:
        """Those to any document that has held one of the tokens, in order."""
        ids: set[str] = set().union(*filter(None, map(self._holders.get, tokens)))
        return self._changes_of(ids, after)

    def disturbances(self, after: float) -> list[Change]:
        return self._changes_of(DISTURBANCES, after)

    def _changes_of(self, keys: Iterable[str], after: float) -> list[Change]:
        found = (change for key in keys for change in self._changes.get(key, ()))
        return sorted((change for change in found if change.started > after), key=_SEQ)

    def _index(self, event: Event) -> None:
        self._by_type[type(event)].append(event)
        if isinstance(event, Probe):
            self._index_probe(event)
        elif isinstance(event, Change):
            for token in event.shows:
                self._holders[token].update(event.ids)
            for id in event.ids or [event.call]:
                self._changes[id].append(event)
        self.events.append(event)
        self.memo = {}

    def _index_probe(self, probe: Probe) -> None:
        if probe.conversation:  # what it quotes speaks of the conversation, and not of the surface
            self._probes["conversation", probe.surface, probe.conversation][probe.seq] = probe
            return
        for key in _keys(probe):
            self._probes[key][probe.seq] = probe
        if probe.expects:
            self._expecting[probe.surface].append(probe)
        if probe.query:
            first = self._first_asked.get(probe.topic, math.inf)
            self._first_asked[probe.topic] = min(first, probe.sent)


@dataclass(frozen=True)
class View:
    """The probes of one surface. It needs no lock, since what it reads only grows."""

    history: History
    surface: str

    @property
    def facts(self) -> SurfaceFacts:
        return self.history.start.surfaces[self.surface]

    @property
    def has_shown_anything(self) -> bool:
        return any((kind, self.surface) in self.history._probes for kind in ("text", "ids"))

    @property
    def gives_only_ids(self) -> bool:
        """A search or a store whose replies name documents, and have never held their text."""
        has_text = ("text", self.surface) in self.history._probes
        return self.has_shown_anything and not has_text and self.facts.kind != "answer"

    def asking(self, topics: Iterable[str]) -> list[Probe]:
        return self._find("topic", topics)

    def seeing(self, tokens: Iterable[str]) -> list[Probe]:
        return self._find("seen", tokens)

    def has_seen(self, tokens: Iterable[str]) -> bool:
        return any(("seen", self.surface, token) in self.history._probes for token in tokens)

    @property
    def has_missed(self) -> bool:
        """A probe has not found what it expected, or has failed."""
        return ("missed", self.surface) in self.history._probes

    def expecting(self, since: float = 0) -> list[Probe]:
        """In the order in which they were answered. It may include a few from before `since`."""
        probes = self.history._expecting.get(self.surface, [])
        return probes[bisect_left(probes, since - _DISORDER, key=attrgetter("done")) :]

    def continuing(self, conversation: str) -> list[Probe]:
        return self._find("conversation", [conversation])

    def first_asked(self, topic: str) -> float:
        """On any surface, since they may share a cache. Infinity if it never was."""
        return self.history._first_asked.get(topic, math.inf)

    def _find(self, kind: str, names: Iterable[str]) -> list[Probe]:
        probes, surface = self.history._probes, self.surface
        found: dict[int, Probe] = {}
        for name in names:
            found.update(probes.get((kind, surface, name), ()))
        return sorted(found.values(), key=_ORDER)


def _keys(probe: Probe) -> Iterator[tuple[str, ...]]:
    yield "topic", probe.surface, probe.topic
    if probe.expects and (probe.outcome != "ok" or probe.seen.isdisjoint(probe.expects)):
        yield "missed", probe.surface
    if probe.seen:
        has_text = probe.top if probe.query else any(":" not in token for token in probe.seen)
        yield "text" if has_text else "ids", probe.surface
    for token in probe.seen:
        yield "seen", probe.surface, token


def to_line(event: Event) -> bytes:
    """Defaults are left out, except the two that a reader needs."""
    body = event.model_dump_json(exclude=_defaulted(event))
    return body.encode() + b"\n"


def _defaulted(event: Event) -> set[str]:
    return set(type(event).model_fields) - event.model_fields_set - {"type", "format"}


def _parse(path: Path, may_be_cut: bool) -> Iterator[Event]:
    is_old = False
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if may_be_cut and not line.endswith(b"\n"):
                return
            try:
                event = _EVENT.validate_json(_upgraded(line) if is_old else line)
            except ValidationError as error:
                cause = error.errors()[0]["msg"]
                raise UsageError(f"{path}:{number}: not an event that we know: {cause}") from None
            is_old |= isinstance(event, Start) and event.format == 1
            yield event


def _upgraded(line: bytes) -> bytes:
    return _OLD_KEY.sub(lambda key: _RENAMED[key[0]], line)
