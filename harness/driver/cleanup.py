"""Deletes what is still out. A canary leaves the ledger once it is seen to be gone."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.port import CallName
from ragcanary.driver.clock import Halted, now
from ragcanary.driver.driver import Driver
from ragcanary.driver.keys import key_names, short
from ragcanary.driver.ledger import Copy
from ragcanary.driver.sightings import Sightings
from ragcanary.driver.threads import together
from ragcanary.driver.trial import Sample
from ragcanary.driver.writing import Writing

_LANDING_WAIT = 4.0
_SAMPLED = 8
_DELETING: dict[str, CallName] = {
    "conversation": "delete_conversation",
    "folder": "delete_folder",
    "group": "delete_group",
    "account": "delete_account",
}


@dataclass
class Leftovers:
    tried: dict[str, str] = field(default_factory=dict)  # by id: what we did, and what we saw
    served: list[str] = field(default_factory=list)  # although the stack has taken their deletes
    kept: list[str] = field(default_factory=list)  # on purpose, for a recheck
    notes: list[str] = field(default_factory=list)


def clean_up(driver: Driver, keep: Collection[str] = (), *, is_later: bool = False) -> Leftovers:
    """It goes on past errors. `is_later`: by another command, so the stack may have changed."""
    return _CleanUp(driver, is_later).run(keep)


class _CleanUp:
    def __init__(self, driver: Driver, is_later: bool) -> None:
        self._driver, self._is_later = driver, is_later
        self._guard, self._lookout, self._writer = driver.guard, driver.lookout, driver.writer
        self._ledger, self._known = driver.writer.ledger, driver.guard.known
        self._sightings = Sightings(driver.history, driver.lookout.surfaces)
        self._tried: dict[str, str] = {}
        self._seen: dict[str, str] = {}  # the surface that last served each
        self._doubted: set[str] = set()  # their keys were captured by a file that was wrong
        self._absent: set[str] = set()  # the stack says that it has no such document
        self._failed: set[str] = set()
        self._has_seen_one_go = False
        self._conversations = 0
        self._survivors: set[str] = set()
        self._left = Leftovers()
        self._guard.skip_planting()

    def run(self, keep: Collection[str]) -> Leftovers:
        kept = [copy for copy in self._ledger.live if copy.id in keep]
        homes = {name for copy in kept for name in (copy.folder, copy.account)}
        kept += [copy for copy in self._ledger.live if copy.name in homes]
        with suppress(Halted):
            if not self._guard.stop:
                self._remove_all(kept)
        cause = "Not deleted, because all writes were stopped." if self._guard.stop else ""
        cause = cause or f"Not deleted. {self._driver.halt.reason}".strip()
        for copy in self._ledger.out:
            if copy not in kept:
                unchecked = "Deleted, but not seen to be gone." if copy.is_surely_deleted else cause
                article = "An" if copy.kind == "account" else "A"
                kind = "" if copy.kind == "document" else f"{article} {copy.kind}. "
                self._left.tried[copy.id] = kind + self._tried.get(copy.name, unchecked)
        self._left.tried = dict(sorted(self._left.tried.items()))
        self._left.kept = sorted({copy.id for copy in kept})
        return self._left

    def _remove_all(self, kept: Sequence[Copy]) -> None:
        handled = {it.name for it in kept}

        def out() -> list[Copy]:
            return [it for it in self._ledger.out if it.kind == "document" and it not in kept]

        def new_resources() -> list[Copy]:
            new = [
                it for it in self._ledger.out if it.kind != "document" and it.name not in handled
            ]
            handled.update(it.name for it in new)
            return new

        for copy in out():
            if self._sightings.add_marks(copy):
                self._survivors.add(copy.name)
            if self._sightings.was_seen_to_go(copy):
                self._has_seen_one_go = True
                self._ledger.update(copy, is_out=False)
        self._guard.look_at_control()
        self._guard.look_at_neighbours(self._known.neighbours)
        if out() and "delete" not in self._known.passed:
            self._try_delete(out())
        untried = self._untried_kinds(kept)
        documents, resources, control = out(), new_resources(), self._known.control.copy
        # It must outlast the first of each call that could take it along.
        is_needed = untried or any(it.kind in ("folder", "account") for it in resources)
        first = [copy for copy in documents if not (copy is control and is_needed)]
        together(self._delete, first)
        if untried and not ("put" in self._known.passed and (control or self._known.late_control)):
            with suppress(CallError):  # the guard needs a control, and a `put` that it can trust
                self._guard.try_delete(None)
        if "conversation" in untried:  # a stack may empty those that have quoted one of them
            self._await_absence(first, is_patient=False)
        self._delete_resources(resources)
        planted = [copy for copy in out() if copy not in documents]  # by the guard, as neighbours
        together(self._delete, planted)
        self._delete_resources(new_resources())
        together(self._delete, [copy for copy in documents if copy not in first])
        self._see_them_go([copy for copy in (*documents, *planted) if copy.is_out])
        while asked := new_resources():  # the conversations of those searches
            self._delete_resources(asked)

    def _untried_kinds(self, kept: Sequence[Copy]) -> set[str]:
        """Of what is to be deleted by a call that no neighbour has outlived yet."""
        calls = self._driver.offer.calls.keys() - self._known.passed
        doomed = (it for it in self._ledger.out if not it.is_surely_deleted and it not in kept)
        return {it.kind for it in doomed if _DELETING.get(it.kind) in calls}

    def _try_delete(self, documents: Sequence[Copy]) -> None:
        """On the run's own documents where that can show enough, and else on new ones."""
        offer, stop = self._driver.offer, self._ledger.stop
        samples = [] if stop else self._samples(documents)
        needs_fields = offer.picks_ids and "find" not in offer.calls and not self._known.keys.places
        lost = [copy for copy in documents if needs_fields and not copy.keys][:_SAMPLED]
        try:
            if stop or (sum(bool(it.hits) for it in samples) < 2 and any(map(self._where, lost))):
                self._guard.try_delete(None)
            elif samples:
                self._guard.try_delete(samples)
        except CallError as error:
            self._driver.halt.set(f"`delete` could not be tried first: {error}.")
            self._driver.halt.check()
        if stop and stop.are_keys_wrong:
            self._doubted = {copy.name for copy in documents}

    def _samples(self, documents: Sequence[Copy]) -> list[Sample]:
        """One to delete, and a control if there is none yet. Those that show come first."""
        control, wanted = self._known.control.copy, 1 + (not self._known.control.copy)
        usable = [
            copy
            for copy in sorted(documents, key=lambda copy: bool(copy.deleted_at))
            if copy is not control and (copy.keys or not self._driver.offer.picks_ids)
            if not (copy.deleted_at and self._known.keys.may_be_reused(copy))
        ]
        samples: list[Sample] = []
        for copy in usable[:2] + usable[2 :: max(1, len(usable) // _SAMPLED)]:
            is_related = any(copy.marks.keys() & it.copy.marks.keys() for it in samples)
            if sum(bool(it.hits) for it in samples) < wanted and not is_related:
                samples.append(Sample(copy, hits=self._lookout.hits(copy)))
        shown = [sample for sample in samples if sample.hits]
        others = (sample for sample in samples if not sample.hits)
        if self._driver.offer.picks_ids and "find" in self._driver.offer.calls:
            others = (sample for sample in others if self._writer.find(sample.copy.document()))
        return list(islice(chain(shown, others), wanted)) or samples[:wanted]

    def _delete(self, copy: Copy) -> None:
        if not self._has_sure_keys(copy):
            return
        was_deleted = bool(copy.deleted_at)
        writing = self._writer.complete(Writing("delete", [copy], is_clean_up=True))
        if not (writing.error or copy.deleted_at) and self._may_be_queued(copy):
            self._driver.halt.sleep_until(now() + _LANDING_WAIT)
            writing = self._writer.complete(Writing("delete", [copy], is_clean_up=True))
        if writing.error:
            self._failed.add(copy.name)
            self._tried[copy.name] = f"The delete failed ({self._driver.describe(writing.error)})."
        elif copy.deleted_at:
            self._tried[copy.name] = f"Deleted{' twice' * was_deleted}."
        else:
            self._absent.add(copy.name)
            self._tried[copy.name] = "The delete found no such document. Check its path."

    def _has_sure_keys(self, copy: Copy) -> bool:
        """Says why not, if not."""
        keys = self._known.keys
        if self._driver.offer.picks_ids and (not copy.keys or copy.name in self._doubted):
            return self._find_lost(copy)
        if not keys.may_be_reused(copy) or not (copy.deleted_at or self._is_old(copy)):
            return True
        if has_its_key := self._guard.has_its_key(copy):
            return True
        if has_its_key is False:
            self._absent.add(copy.name)
        if not copy.deleted_at and (self._where(copy) or self._is_stored(copy)):
            return True
        self._tried[copy.name] = _why_spared(copy, keys.aim("delete", copy))
        return False

    def _find_lost(self, copy: Copy) -> bool:
        lag = self._known.control.lag if "find" in self._driver.offer.calls else None
        waited = self._known.control.settling if lag is None else 2 * lag
        for _ in self._lookout.polls(lambda: copy.made_at + waited):
            if exists := self._guard.recover_keys(copy):
                return True
        is_due = now() > copy.made_at + self._guard.trials.ingest
        # A put in several steps may have stopped before it sent any text.
        would_show = self._known.control.views and not self._driver.offer.aims.get("put")
        if exists is False or (is_due and would_show and self._where(copy) == ""):
            self._ledger.update(copy, is_out=False)
        self._tried[copy.name] = (
            "It may be there, but we have no sure key to delete it by. `find` would give one."
        )
        return False

    def _delete_resources(self, resources: Sequence[Copy]) -> None:
        for kind, call in _DELETING.items():
            has_call = call in self._driver.offer.calls
            made = [it for it in resources if it.kind == kind and not it.is_surely_deleted]
            # Where the stack picks their ids, one whose reply was lost can't be named.
            are_keyed = any(it.keys for it in self._ledger.copies.values() if it.kind == kind)
            doomed = [it for it in made if has_call and (it.keys or not are_keyed)]
            for resource in doomed:
                with suppress(CallError):  # now, while there are others to compare it with
                    self._guard.vouch_for(resource)
            # The first is the guard's test, and a call may reach only what its caller owns.
            doomed.sort(key=lambda it: it.owner != self._driver.offer.users[0].name)
            together(self._delete_resource, doomed[:1])
            together(self._delete_resource, doomed[1:])
            why = (
                "The stack never gave its key." if has_call else f"The target has no `{call}` call."
            )
            rest = [it for it in made if it not in doomed]
            self._tried |= {resource.name: why for resource in rest}
            if rest and kind == "conversation":
                self._conversations += len(rest)
                self._left.notes = [
                    f"Conversations of ours that stay: {self._conversations}. {why}"
                ]
            for resource in resources:
                is_counted = kind == "conversation" and resource in rest
                if resource.kind == kind and (resource not in made or is_counted):
                    self._ledger.update(resource, is_out=False)

    def _delete_resource(self, resource: Copy) -> None:
        if resource.deleted_at and self._known.keys.may_be_reused(resource):
            numbers = short(resource, key_names(resource) - resource.secret_names)
            self._tried[resource.name] = _why_spared(resource, numbers)
            return
        writing = Writing.about(_DELETING[resource.kind], resource)
        writing.is_clean_up = True
        if error := self._writer.complete(writing).error:
            self._tried[resource.name] = f"The delete failed ({self._driver.describe(error)})."
        else:
            self._ledger.update(resource, is_out=False)

    def _see_them_go(self, documents: Sequence[Copy]) -> None:
        works = "delete" in self._known.effective or self._has_seen_one_go
        answers = self._await_absence(documents, is_patient=works)
        works |= any(answers[name] == "" for name in self._seen.keys() & answers.keys())
        served = [copy for copy in documents if answers[copy.name] and copy.deleted_at]
        if served and works:  # some stacks drop a delete now and then
            together(self._delete, served)
            answers |= self._await_absence(served, is_patient=False)
        # A document that no search shows proves little where deletes are seen to do nothing.
        is_ignored = not works and any(answers.values())
        for copy in documents:
            where, tried = answers[copy.name], self._tried.get(copy.name, "")
            is_heard = bool(copy.deleted_at) and self._is_heard(copy)
            is_absent = copy.name in self._absent and not self._may_be_queued(copy)
            is_trusted = not is_ignored or copy.name in self._seen
            if where:
                self._tried[copy.name] = f"{tried} It is still served by {where}."
                self._left.served += [copy.id] * (is_heard and works)
            elif where is None and any(copy.marks.values()):
                self._tried[copy.name] = f"{tried} No search answered, so it was not checked."
            elif (is_heard or is_absent) and is_trusted:
                self._ledger.update(copy, is_out=False)
            elif is_heard:
                self._tried[copy.name] = f"{tried} Other canaries outlived their deletes."

    def _is_heard(self, copy: Copy) -> bool:
        """A delete that can't be repeated needs no answer, if what showed before it has gone."""
        if not self._known.keys.may_be_reused(copy):
            return copy.name not in self._failed
        has_shown = copy is self._known.control.copy or copy.name in self._seen
        return copy.is_delete_confirmed or has_shown or self._sightings.has_shown(copy)

    def _await_absence(
        self, documents: Sequence[Copy], *, is_patient: bool
    ) -> dict[str, str | None]:
        """By name, the surface that still serves it: empty if none does, None if none answered."""
        control, answers = self._known.control, dict[str, str | None]()
        lag = self._known.effective.get("delete", control.lag)
        wait = control.settling if is_patient else min(control.settling, 2 * lag + 1)
        waiting = list(documents)
        until = max((copy.deleted_at for copy in waiting), default=0) + wait

        def look(copy: Copy) -> None:
            answers[copy.name] = self._where(copy)

        for _ in self._lookout.polls(lambda: until, expected=lag):  # noqa: B023
            # One at a time is polled, and all are looked for once it has gone.
            scouts = [copy for copy in waiting if copy.deleted_at][-1:]
            together(look, scouts)
            if now() >= until or not any(answers[copy.name] for copy in scouts):
                together(look, [copy for copy in waiting if copy not in scouts])
                deleted = [copy for copy in waiting if copy.deleted_at]
                waiting = [copy for copy in deleted if answers[copy.name]]
                if is_patient and len(waiting) < len(deleted):  # a queue may be working them off
                    until = max(until, now() + wait)
            if not waiting:
                break
            waiting.insert(0, waiting.pop())
        together(look, [copy for copy in documents if copy.name not in answers])
        return answers

    def _where(self, copy: Copy) -> str | None:
        answer = None if self._lookout.surfaces else ""
        # Its latest text, and what has been seen of it since its delete.
        most = 2 if self._is_later or copy.name in self._survivors else 1
        topics = [topic for topic in copy.marks.values() if topic][-most:]
        for spot in self._lookout.spots(copy):
            for topic in topics:
                hits = self._lookout.look(copy, spot, [topic])
                if hits:
                    self._seen[copy.name] = spot.surface
                    return spot.surface
                answer = answer if hits is None else ""
        return answer

    def _is_stored(self, copy: Copy) -> bool:
        lookout = self._lookout
        return any(lookout.look_up(it, copy.document(), copy.marks) for it in lookout.lookups)

    def _is_old(self, copy: Copy) -> bool:
        return self._is_later and now() > copy.made_at + self._guard.trials.ingest

    def _may_be_queued(self, copy: Copy) -> bool:
        """A stack may know nothing yet of a put that it has accepted."""
        is_recent = now() < copy.made_at + self._guard.trials.ingest
        return is_recent and not self._is_later and self._sightings.is_awaited(copy)


def _why_spared(copy: Copy, names: set[str]) -> str:
    aim = ", ".join(f"{name} {copy.keys.get(name)}" for name in sorted(names))
    sent = "Deleted once" if copy.is_delete_confirmed else "Its delete got no clear answer"
    done = sent if copy.deleted_at else "Not found, and not deleted"
    return f"{done}: by now {aim} may be someone else's."
