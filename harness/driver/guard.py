"""Stands before every write, so that a mistake in the target file costs one write at most."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count

from ragcanary.adapters.errors import Busy, CallError, Misconfigured, Refused
from ragcanary.adapters.port import CallName
from ragcanary.driver import stops
from ragcanary.driver.clock import Halted, now
from ragcanary.driver.keys import fault_in_replies, key_names, short
from ragcanary.driver.ledger import CREATING, Copy, Stop
from ragcanary.driver.neighbour import (
    Candidate,
    appoint_neighbour,
    check_neighbour,
    open_conversations,
    plant_for_clean_up,
    plant_neighbour,
)
from ragcanary.driver.threads import start
from ragcanary.driver.trial import TRIED, Sample, Trials
from ragcanary.driver.writing import Writing

# With no trial of their own, the first of each goes alone and the control is looked at.
_FIRST_ALONE = (*TRIED, "move", "move_to_folder", "publish")
# These go alone too, and pass only once a neighbour has outlived one.
_BESIDE_A_NEIGHBOUR = tuple(f"delete_{kind}" for kind in (*CREATING, "conversation"))
_SHARE_OF_RATE = 0.05
_FIRST_PUT_WAIT = 1.0
_STOPPED = "All writes were stopped, to protect other documents."


class Guard:
    def __init__(self, trials: Trials) -> None:
        self.stop: Stop | None = None
        self.trials = trials
        self.known = trials.known
        self._offer, self._halt = trials.known.keys.offer, trials.exchange.halt
        self._writer, self._lookout = trials.writer, trials.lookout
        self._planned: list[CallName] = ["delete"]
        self._is_serial = False
        self._tried: set[CallName] = set()
        self._gone_alone: set[CallName] = set()
        self._planted: dict[CallName, list[Candidate]] = {}  # once for each call
        self._began = 0.0
        self._is_watching = False
        self._ready = threading.Event()
        self._lock = threading.Lock()
        self._trying = threading.Lock()
        self._vouching = threading.Lock()
        self._going_first: dict[CallName, threading.Lock] = defaultdict(threading.Lock)

    def plan(self, calls: Collection[str], *, one_at_a_time: bool = False) -> None:
        """These are tried in the same round as `delete`. Any other is tried when first used."""
        wanted = {"delete", *calls, *["share"] * self._shares_each_put}
        self._planned = [call for call in TRIED if call in wanted and call in self._offer.calls]
        self._is_serial = one_at_a_time
        if self._began:  # there have been writes already, to learn what the stack supports
            self._began, self._ready = 0, threading.Event()

    def wait(self) -> None:
        """Until the first trials are over, and their writes have taken effect."""
        self._begin()
        self._halt.wait(self._ready)

    def skip_planting(self) -> None:
        """For a clean-up, which has documents to try its delete on."""
        self._began = now()
        self._ready.set()
        self._tried |= {"delete", *self.known.passed}

    @contextmanager
    def stopping(self, *, halts: bool = True) -> Iterator[None]:
        """After a loss in mid-run the scenarios read on, since one of them may prove a fault."""
        try:
            yield
        except stops.Unsafe as unsafe:
            self.stop = self.stop or unsafe.stop
            if self.stop.is_loss or self.stop.are_keys_wrong:  # a later `clean` must know
                self._writer.ledger.record(self.stop)
            if halts:
                self._halt.set(self.stop.message)
            raise Halted(_STOPPED) from None

    def check(self, writing: Writing) -> None:
        if self.stop and not writing.is_control:
            raise Halted(_STOPPED)

    @contextmanager
    def admit(self, writing: Writing) -> Iterator[None]:
        call, control = writing.call, self.known.control
        self.check(writing)
        if writing.is_trial:
            yield
            return
        self._begin()
        is_new = call == "put" or call in CREATING.values()
        # A put that more writes follow at once waits here, before its deadline starts to run.
        if not is_new or (call == "put" and (self._shares_each_put or self._offer.aims.get(call))):
            self.wait()
        elif call == "put" and self._offer.picks_ids and not self._ready.is_set():
            # If the capture is wrong, every put leaves a document that we can't delete.
            self._halt.wait(self.trials.has_put, self._began + _FIRST_PUT_WAIT)
        if call == "join_group":
            self._plant_in_group(writing)
        for resource in writing.resources:
            self.vouch_for(resource)
        if is_new:
            yield
            return
        if call in TRIED and call not in self._tried:
            self._try([call])
        if not (control.views or self.trials.is_clean_up):
            self.trials.look_for_late_control()
        with self._first_alone(writing):
            while control.is_in_doubt.is_set():
                self._halt.sleep_until(now() + 0.05)
            self._check_later_keys()
            self._check_reuse(writing)
            self.check(writing)
            control.suspects.append(writing)
            try:
                yield
            finally:
                control.note_end(writing)
                self._keep_watch()

    def look_at_control(self) -> None:
        control = self.known.control
        if control.suspects and control.copy and not control.copy.deleted_at:
            with self.stopping():
                control.check(self._lookout, list(control.views))

    def look_at_neighbours(self, calls: Collection[CallName]) -> None:
        with self.stopping(halts=False):
            for call in list(calls):
                check_neighbour(self.trials, call)

    def recover_keys(self, copy: Copy) -> bool | None:
        if "find" in self._offer.calls and not self.fault_of_find:
            keys = self._writer.find(copy.document())
        else:
            keys = self.known.keys.read_from(self._lookout.hits(copy)) or None
        if keys:
            self._writer.remember(copy, keys)
        return None if keys is None else bool(keys)

    def has_its_key(self, copy: Copy) -> bool | None:
        """By `find`: False if the document is gone, and None if we can't tell."""
        if copy.kind != "document" or "find" not in self._offer.calls or self.fault_of_find:
            return None
        found, names = self._writer.find(copy.document()), self.known.keys.aim("delete", copy)
        if found and all(found.get(name) == copy.keys.get(name) for name in names):
            return True
        return False if found == {} else None

    def are_still_ours(self, copies: Sequence[Copy], doubt: CallError) -> bool | None:
        # `find` may lag a put, and a document that it doesn't list yet is not gone.
        self._halt.sleep_until(max(it.made_at for it in copies) + 2 * self.known.control.lag)
        answers = {self.has_its_key(copy) for copy in copies}
        # After an error of the stack's own, the row may be gone and its chunks not.
        if answers == {None} and isinstance(doubt, Busy):
            return self._outlast_a_delete(copies) or None
        return answers.pop() if len(answers) == 1 else None

    def _outlast_a_delete(self, copies: Sequence[Copy]) -> bool:
        """A hit shows that a delete was lost only where deletes are seen to remove hits."""
        lag, control = self.known.effective.get("delete"), self.known.control
        if lag is None or copies[0].kind != "document" or self._reuses_keys("delete", copies[0]):
            return False
        until = now() + max(control.settling, 2 * lag)
        surfaces = {spot.surface for spot in control.views}
        looks = (
            self._lookout.hits(it) for _ in self._lookout.polls(lambda: until) for it in copies
        )
        return all(hits and hits.keys() >= surfaces for hits in looks)

    @property
    def fault_of_find(self) -> str:
        """One that ignores its filter would give us someone else's document to delete."""
        try:
            return self._fault_of_find
        except CallError as error:  # so it is asked again next time
            return f"`find` could not be checked ({self.trials.exchange.describe(error)})."

    @cached_property
    def _fault_of_find(self) -> str:
        owner, ledger = self._offer.users[0], self._writer.ledger
        unknown = Copy(name="", id=f"{ledger.run_id}-000000", owner=owner.name, tenant=owner.tenant)
        if self._writer.ask_find(unknown.document()):
            return "`find` gives a document for an id that was never put. Check its filter."
        named = [it for it in ledger.live if it.kind == "document" and it.keys]
        for copy in [] if ledger.stop else named[:1]:
            keys = self._writer.ask_find(copy.document()) or {}
            names = keys.keys() & self.known.keys.aim("delete", copy)
            if all(any(keys[n] != it.keys.get(n) for n in names) for it in named):
                return "`find` does not capture the keys that `put` does."
        return ""

    def vouch_for(self, resource: Copy) -> None:
        """Raises unless its keys are its own. A document in it would prove nothing of that."""
        ledger, replies = self._writer.ledger, self.trials.exchange.replies
        with self._vouching:
            if resource.is_vouched_for or not (names := key_names(resource)):
                return
            if any((name, resource.keys[name]) not in replies for name in short(resource, names)):
                fault = "the run ended before its key was checked"
            else:
                fault = fault_in_replies([resource, *self._another(resource)], names, replies)
            if fault:
                raise Misconfigured(
                    f"not sent, because the {resource.kind} may be someone else's: {fault}. "
                    "Check `capture`"
                )
            ledger.update(resource, is_vouched_for=True)

    def _another(self, resource: Copy) -> list[Copy]:
        ledger = self._writer.ledger
        alike = [it for it in ledger.live if it.kind == resource.kind and it.id != resource.id]
        if others := [it for it in alike if it.keys][:1]:
            return others
        call = CREATING.get(resource.kind)
        if call is None or call not in self._offer.calls or self.trials.is_clean_up:
            return []
        name = self.trials.author.words.document_id()
        spare = ledger.add_resource(resource.kind, name, resource.owner, resource.tenant)
        making = Writing.about(call, spare)
        making.is_trial = True
        self._writer.complete(making)
        return [spare] if spare.keys else []

    def _plant_in_group(self, joining: Writing) -> None:
        """While the scene is set. Just before `delete_group`, a put could flush a stale cache."""
        with self._lock:
            is_first = "delete_group" not in self._planted
            planted = self._planted.setdefault("delete_group", [])
        if is_first and joining.group:
            planted += plant_neighbour(
                self.trials, joining.group, joining.member, needs_share=self._shares_each_put
            )

    def _find_neighbour(self, writing: Writing) -> None:
        call = writing.call
        if writing.is_clean_up and call not in self._planted:
            planted = self._planted[call] = []
            if writing.conversation:
                open_conversations(self.trials, writing)
            elif "put" in self.known.passed:
                shares = self._shares_each_put and "share" in self.known.passed
                planted += plant_for_clean_up(self.trials, writing.deleted[0], needs_share=shares)
        appoint_neighbour(self.trials, writing, self._planted.get(call, []))

    @property
    def _shares_each_put(self) -> bool:
        offer = self._offer
        has_colleague = sum(user.tenant == offer.users[0].tenant for user in offer.users) > 1
        return has_colleague and "share" in offer.calls and not offer.put_sets_readers

    def _begin(self) -> None:
        def try_planned() -> None:
            try:
                with suppress(Halted, CallError):
                    self._try(self._planned)
            finally:
                ready.set()

        with self._lock:
            ready = self._ready
            if not self._began:
                self._began = now()
                start(try_planned)

    def _try(self, calls: list[CallName]) -> None:
        with self._trying, self.stopping():
            if self.stop:
                raise Halted(_STOPPED)
            if untried := [call for call in calls if call not in self._tried]:
                self.trials.run(untried, one_at_a_time=self._is_serial)
                self._tried.update(untried)
        self._keep_watch()

    def try_delete(self, samples: list[Sample] | None) -> None:
        """The clean-up's trial: on these, or on new documents."""
        with self.stopping():
            if samples is None:
                self.trials.run(["delete"])
            else:
                untried = {"put"} - self.known.passed  # old documents say nothing of it
                self.trials.run_on(samples, ["delete"])
                self.known.passed -= untried

    @contextmanager
    def _first_alone(self, writing: Writing) -> Iterator[None]:
        call, control, turn = writing.call, self.known.control, self._going_first[writing.call]
        has_neighbours = call in _BESIDE_A_NEIGHBOUR

        def has_gone() -> bool:
            return call in self._gone_alone or call in self.known.passed

        def see_the_effect() -> None:
            try:
                with suppress(Halted):
                    self._halt.sleep_until(now() + control.lag)
                    self.look_at_control()
                    self.look_at_neighbours([call])
                    (self._gone_alone if has_neighbours else self.known.passed).add(call)
            finally:
                turn.release()

        is_first = (has_neighbours or call in _FIRST_ALONE) and bool(control.views)
        if is_first := is_first and not has_gone():
            turn.acquire()
            if has_gone():  # the one before it was the first
                is_first = False
                turn.release()
        try:
            if is_first and has_neighbours and not self.stop:
                self._find_neighbour(writing)
            yield
        finally:
            if is_first and writing.may_have_applied and writing.is_clean_up:
                see_the_effect()  # before it deletes what we look at
            elif is_first and writing.may_have_applied:
                start(see_the_effect)
            elif is_first:
                turn.release()

    def _check_later_keys(self) -> None:
        with self.stopping():
            if fault := self.known.keys.later_fault():
                raise stops.wrong_keys(fault, were_used=True)

    def _check_reuse(self, writing: Writing) -> None:
        """A second delete is not sent to a stack that has given one number to two documents."""
        keys = self.known.keys
        is_second = any(it.deleted_at and keys.may_be_reused(it) for it in writing.copies)
        is_asked_for = writing.deleted and not writing.is_clean_up
        if is_second and is_asked_for and self._reuses_keys(writing.call, writing.copies[0]):
            raise Refused("not sent, because the stack gives old numbers to new documents")

    def _reuses_keys(self, call: CallName, example: Copy) -> bool:
        names = sorted(self.known.keys.aim(call, example))
        given = [
            (copy.tenant, *map(copy.keys.get, names))
            for copy in self._writer.ledger.out
            if copy.kind == "document" and copy.keys
        ]
        return len(set(given)) < len(given)

    def _keep_watch(self) -> None:
        with self._lock:
            if not (self._is_watching or self.trials.is_clean_up) and self.known.control.views:
                self._is_watching = True
                start(self._watch)

    def _watch(self) -> None:
        """A call may harm only now and then: a delete of an id that is unknown, say."""
        control, pace = self.known.control, self.trials.exchange.pace
        spots = list(control.views)
        with suppress(Halted), self.stopping(halts=False):
            for turn in count():
                least = 4 if self._lookout.is_costly else 0.25
                pause = max(least, control.lag / 3, 1 / _SHARE_OF_RATE / (pace.rate or 1000))
                self._halt.sleep_until(now() + pause)
                if control.suspects:
                    control.forget_settled(now() - 2 * pause * len(spots))
                if control.suspects:
                    control.check(self._lookout, [spots[turn % len(spots)]])
