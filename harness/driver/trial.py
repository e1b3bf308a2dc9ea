"""The first use of each call that could do harm: on a document of its own, beside a control."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ragcanary.adapters.errors import CallError, Misconfigured, Refused
from ragcanary.adapters.port import CallName, Document, Row
from ragcanary.canaries.notice import title, with_notice
from ragcanary.canaries.text import Author, Text
from ragcanary.driver import stops
from ragcanary.driver.clock import now
from ragcanary.driver.control import Control
from ragcanary.driver.keys import Keys, fault_in_replies, key_names, short, varying
from ragcanary.driver.ledger import Copy
from ragcanary.driver.lookout import Lookout, Spot
from ragcanary.driver.sender import Exchange
from ragcanary.driver.threads import all_at_once, together
from ragcanary.driver.writer import Writer
from ragcanary.driver.writing import Writing
from ragcanary.history.events import Change

TRIED: tuple[CallName, ...] = ("delete", "update", "share", "trash", "delete_many")
_SECTIONS = 2  # two chunks tell a document's id from a chunk's
_STAND_INS = 4
_MISSES = 6  # in a row, while the owner finds it each time
_LOOK_AGAIN = 2.0


@dataclass
class Sample:
    copy: Copy
    topics: Sequence[str] = ()  # for its arrival, so that a cached miss can't pass for a delete
    hits: dict[str, list[Row]] = field(default_factory=dict)  # by the surfaces that showed it


@dataclass
class Knowledge:
    """What the trials have shown. The clean-up starts from it."""

    keys: Keys
    control: Control
    late_control: Sample | None = None
    neighbours: dict[CallName, Control] = field(default_factory=dict)  # not yet seen to survive it
    first_shown: dict[str, float] = field(default_factory=dict)  # by surface: how soon a put did
    passed: set[CallName] = field(default_factory=set)
    effective: dict[CallName, float] = field(default_factory=dict)  # everywhere, and how soon


@dataclass
class Trials:
    writer: Writer
    lookout: Lookout
    exchange: Exchange
    author: Author
    known: Knowledge
    ingest: float
    is_clean_up: bool
    has_put: threading.Event = field(default_factory=threading.Event)  # and got its keys
    on_delete: Callable[[Sample, Change], object] = lambda sample, change: None  # to be judged
    _unanswered: int = 0
    _looked: float = 0
    _looking: threading.Lock = field(default_factory=threading.Lock)

    def run(self, calls: Sequence[CallName], *, one_at_a_time: bool = False) -> None:
        """Raises `Unsafe`, or `CallError` if no document could be put."""
        control, aims = self.known.control, self.known.keys.offer.aims
        samples: list[Sample] = []
        if aims.get("put") and "put" not in self.known.passed:
            samples.append(self._try_put())
        wanted = len(calls) - len(samples) + (control.copy is None)
        if any(aims.values()) and not self.known.keys.offer.picks_ids:
            # A look-up that ignores its filter may give the newest, which must not be the subject.
            samples += [self.plant() for _ in range(wanted)]
        else:
            together(lambda _: samples.append(self.plant()), range(wanted))
        self.await_arrival(samples)
        if not (samples[-1].hits or self.known.keys.offer.picks_ids or any(aims.values())):
            samples.sort(key=lambda sample: bool(sample.hits))  # a control that shows matters most
        self.run_on(samples, calls, one_at_a_time=one_at_a_time)

    def run_on(
        self, samples: list[Sample], calls: Sequence[CallName], *, one_at_a_time: bool = False
    ) -> None:
        """One sample for each call, and one more to serve as the control."""
        known, subjects = self.known, dict(zip(calls, samples, strict=False))
        if len(samples) > len(calls):
            self._appoint(samples[-1])
        self._check_keys(samples, calls)
        known.passed.add("put")
        copies, left = [sample.copy for sample in samples], list(calls)
        while left:
            is_risky = any(known.keys.may_hit_others(call, copies) for call in left)
            group = left[:1] if is_risky or one_at_a_time else left
            self._try_together({call: subjects[call] for call in group}, copies)
            left = left[len(group) :]

    def plant(self) -> Sample:
        ledger, owner = self.writer.ledger, self.known.keys.offer.users[0]
        for _ in range(_STAND_INS):
            copy = ledger.add(self.author.words.document_id(), owner.name, owner.tenant, {})
            text = self.author.text(_SECTIONS)
            putting = Writing("put", [copy], self._document(copy, text), is_trial=True)
            putting.listed_within = None
            change = self.writer.begin(putting)
            if change.outcome == "unknown" and self.known.keys.offer.picks_ids:
                self._unanswered += 1
                if self.has_put.is_set() or self._unanswered < _STAND_INS:
                    continue  # sent again, it might make a twin
            elif change.outcome == "ok":
                self.has_put.set()
            self.writer.finish(putting)
            if putting.error is None:
                return Sample(copy, [passage.topic for passage in text.passages])
            break
        assert putting.error is not None
        problem = f"`put` did not work ({self.exchange.describe(putting.error)})"
        if self._unanswered and not self.has_put.is_set():
            self.exchange.halt.set(f"{problem}. Each try may leave a document with no key.")
        raise Misconfigured(problem) from putting.error

    def await_arrival(self, samples: Sequence[Sample]) -> None:
        began, control = now(), self.known.control
        first = 0.0

        def until() -> float:
            """Once one surface has shown one, a blind one isn't waited for."""
            return first + control.settling if first else began + 2 * self.ingest

        def arrive(spot: Spot) -> None:
            nonlocal first
            waiting = list(samples)
            for _ in self.lookout.polls(until):
                while waiting and (
                    hits := self.lookout.look(waiting[-1].copy, spot, waiting[-1].topics)
                ):
                    self.known.first_shown.setdefault(
                        spot.surface, now() - waiting[-1].copy.made_at
                    )
                    waiting.pop().hits[spot.surface] = hits
                    first, control.lag = now(), max(control.lag, now() - began)
                if not waiting or self.exchange.health.is_down(spot.surface):
                    return
                waiting.insert(0, waiting.pop())  # this one may be lost, and the others not

        together(arrive, self.lookout.spots(samples[0].copy))

    def _try_put(self) -> Sample:
        """A put in several steps writes by its own key, before anything can confirm it."""
        keys, ledger = self.known.keys, self.writer.ledger
        try:
            sample = self.plant()
        except CallError as error:
            for copy in ledger.live:
                if names := short(copy, keys.aim("put", copy)):
                    if isinstance(error.__cause__, Refused):
                        raise stops.missed("put", self.exchange.describe(error.__cause__)) from None
                    raise stops.went_astray("put", _some(copy, names), copy.made_at) from None
            raise
        if names := short(sample.copy, keys.aim("put", sample.copy)):
            if fault := fault_in_replies([sample.copy], names, self.exchange.replies):
                raise stops.wrong_keys(fault, were_used=True)
            self.await_arrival([sample])
            if not sample.hits:
                raise stops.went_astray("put", _some(sample.copy, names), sample.copy.made_at)
        return sample

    def _document(self, copy: Copy, text: Text, version: int = 1) -> Document:
        secret = self.author.words.secret()
        copy.marks = {secret: ""} | {passage.secret: passage.own for passage in text.passages}
        return replace(
            copy.document(),
            title=title(secret),
            text=with_notice(text, copy.id),
            version=version,
            readers=(copy.owner, *self._colleagues(copy)),
        )

    def _colleagues(self, copy: Copy) -> list[str]:
        users = self.known.keys.offer.users
        return [it.name for it in users if it.tenant == copy.tenant and it.name != copy.owner]

    def look_for_late_control(self) -> None:
        """One that had not shown in time serves from the moment that it does."""
        with self._looking:
            late, is_due = self.known.late_control, now() > self._looked + _LOOK_AGAIN
            if late and is_due and not late.copy.deleted_at:
                late.hits = self.lookout.hits(late.copy)
                self._appoint(late)
                self._looked = now()

    def _appoint(self, sample: Sample) -> None:
        control, copy = self.known.control, sample.copy
        self.known.late_control = None if sample.hits else sample
        if sample.hits:
            control.copy = copy
            control.views = {Spot(surface, copy.owner): True for surface in sample.hits}
        if "share" in self.known.keys.offer.calls and not self.is_clean_up:
            for surface, user in zip(sample.hits, self._colleagues(copy)[:1], strict=False):
                spot = Spot(surface, user)
                control.views[spot] = self._shows_to_colleague(copy, spot)

    def _shows_to_colleague(self, copy: Copy, spot: Spot) -> bool:
        """A replica that is behind hides it too. Its arrival there must not look like harm."""
        until, misses = now() + self.known.control.settling, 0
        enough = _MISSES // 2 if self.lookout.is_costly else _MISSES
        for _ in self.lookout.polls(lambda: until):
            if self.lookout.look(copy, spot):
                return True
            if not self.known.keys.offer.put_sets_readers:  # so it may have started private
                misses = (
                    misses + 1 if self.lookout.look(copy, spot._replace(user=copy.owner)) else 0
                )
                if misses == enough:
                    break
        return False

    def _check_keys(self, samples: Sequence[Sample], calls: Sequence[CallName]) -> None:
        keys, control = self.known.keys, self.known.control.copy
        copies = [sample.copy for sample in samples]
        seen = [sample for sample in samples if sample.hits]
        shown = [sample.copy for sample in seen], [sample.hits for sample in seen]
        if len(seen) > 1:
            keys.learn(*shown)
        if control and control not in copies:
            copies.append(control)
        for call in calls:
            names = keys.aim(call, copies[0]) & key_names(copies[0])
            for name in short(copies[0], varying(copies, names)) - keys.confirmed:
                if self._is_confirmed_by_look_up(name, copies):
                    keys.confirmed.add(name)
            fault = fault_in_replies(copies, names, self.exchange.replies, keys.confirmed)
            if fault := fault or (keys.fault_in_hits(*shown, names) if len(seen) > 1 else ""):
                raise stops.wrong_keys(fault)

    def _is_confirmed_by_look_up(self, name: str, copies: Sequence[Copy]) -> bool:
        """`find` gives the same key. Or a store gives one's text for the other's id with it."""
        if "find" in self.known.keys.offer.calls and all(
            (self.writer.find(copy.document()) or {}).get(name) == copy.keys.get(name)
            for copy in copies[:2]
        ):
            return True
        pairs = [(copies[0], copies[-1]), (copies[-1], copies[0])]
        crossed = [
            (replace(other.document(), keys=other.keys | {name: copy.keys.get(name, "")}), copy)
            for copy, other in pairs
        ]
        return len(copies) > 1 and any(
            all(self.lookout.look_up(store, document, copy.marks) for document, copy in crossed)
            for store in self.lookout.lookups
        )

    def _try_together(self, subjects: dict[CallName, Sample], copies: Sequence[Copy]) -> None:
        known, control = self.known, self.known.control
        risky = {call for call in subjects if known.keys.may_hit_others(call, copies)}
        for call in risky:
            if not subjects[call].hits:
                raise stops.unconfirmed(call)
        if not control.views and not risky:  # nothing can be seen, and the aim is ours
            known.passed.update(subjects if self.is_clean_up else ())
            return
        results: dict[CallName, tuple[Writing, bool]] = {}

        def attempt(call: CallName) -> None:
            results[call] = self._try(call, subjects[call], is_risky=call in risky)

        together(attempt, subjects)
        control.check(self.lookout, list(control.views), must_answer=True)
        for call, (writing, has_worked) in results.items():
            copy = subjects[call].copy
            aim = known.keys.aim(call, copy)
            if has_worked:
                known.keys.confirmed |= aim & key_names(copy)
            elif call in risky and not writing.may_have_applied:
                raise stops.missed(call, writing.change.error if writing.change else "")
            elif call in risky:
                names = short(copy, aim) - known.keys.confirmed
                raise stops.went_astray(call, _some(copy, names), writing.started)
            if writing.may_have_applied:
                known.passed.add(call)
            if call in known.effective or not writing.may_have_applied:
                control.clear(writing)

    def _try(self, call: CallName, sample: Sample, *, is_risky: bool) -> tuple[Writing, bool]:
        """Whether it was seen to work. One that is ignored is for the scenarios to report."""
        control, copy = self.known.control, sample.copy
        writing = Writing(call, [copy], is_trial=True, is_clean_up=self.is_clean_up)
        writing.content = copy.document()
        wanted = {Spot(surface, copy.owner): False for surface in sample.hits}
        watched = copy
        if call == "update":
            watched = copy.model_copy()
            writing.content = self._document(watched, self.author.text(_SECTIONS), version=2)
            wanted = dict.fromkeys(wanted, True)
        if call == "share":
            wanted = {it: not view for it, view in control.views.items() if it.user != copy.owner}
            readers = self._colleagues(copy) if any(wanted.values()) else []
            writing.content = replace(writing.content, readers=(copy.owner, *readers))
        control.suspects.append(writing)
        if self.writer.begin(writing).outcome == "failed" or not _was_heard(writing, self.writer):
            return writing, False
        if call == "delete" and writing.change and not (writing.error or self.is_clean_up):
            self.on_delete(sample, writing.change)

        def has_changed(spot: Spot) -> bool:
            looks = (self.lookout.look(watched, spot) for _ in range(1 + 2 * is_risky))
            return any(looks) if wanted[spot] else all(hits == [] for hits in looks)

        changed = self._await(wanted, has_changed, control.settling + self.ingest * is_risky)
        if not changed and not self.is_clean_up:  # it may be queued behind our own puts
            self.await_arrival([self.plant()])
            changed = [spot for spot in wanted if has_changed(spot)]
        if changed and len(changed) == len(wanted):
            if writing.error and writing.deleted:
                self.writer.ledger.update(copy, is_delete_confirmed=True)
            self.known.effective[call] = now() - writing.started
        return writing, bool(changed)

    def _await(
        self, spots: dict[Spot, bool], has_changed: Callable[[Spot], bool], seconds: float
    ) -> list[Spot]:
        """Once one has changed, the others get as long again as a put takes."""
        until, changed, lag = now() + seconds, [], self.known.control.lag

        def watch(spot: Spot) -> None:
            nonlocal until
            if any(has_changed(spot) for _ in self.lookout.polls(lambda: until, expected=lag)):
                changed.append(spot)
                until = min(until, now() + 1.5 * lag + 0.5)

        all_at_once(*(partial(watch, spot) for spot in spots))
        return changed


def _was_heard(writing: Writing, writer: Writer) -> bool:
    writer.finish(writing)
    return writing.may_have_applied


def _some(copy: Copy, names: set[str]) -> dict[str, str]:
    return {name: copy.keys[name] for name in sorted(names)}
