"""Writes. Each runs in the background, so that probing goes on while its status is awaited."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from ragcanary.adapters.errors import Absent, Busy, CallError, Refused
from ragcanary.adapters.port import Document, Offer, Resource, Write
from ragcanary.canaries.matcher import Matcher
from ragcanary.canaries.notice import notices_in
from ragcanary.driver.clock import Halted, now
from ragcanary.driver.keys import Keys, key_names, short
from ragcanary.driver.ledger import Copy, Ledger
from ragcanary.driver.pace import Urgency
from ragcanary.driver.sender import Exchange, RequestSender
from ragcanary.driver.threads import start
from ragcanary.driver.writing import Writing
from ragcanary.history.events import Change

TRIES = 6
_INGESTION_WAIT = 4.0
_FIND_PAUSE = 0.25


class _LookAgain(CallError):
    """What a delete has looked up may be stale, so the whole call is repeated."""


class Gate(Protocol):
    def admit(self, writing: Writing) -> AbstractContextManager[None]:
        """Waits until it is safe to send. Raises `Halted` if it never will be."""

    def check(self, writing: Writing) -> None:
        """Before each request: raises `Halted` if writes have been stopped meanwhile."""

    def recover_keys(self, copy: Copy) -> bool | None:
        """Whether the stack has a document whose put went unanswered. None if we can't tell."""

    def are_still_ours(self, copies: Sequence[Copy], doubt: CallError) -> bool | None:
        """Of their keys, after a delete with no clear answer. False if they are all gone."""


class Writer:
    gate: Gate

    def __init__(
        self,
        offer: Offer,
        exchange: Exchange,
        ledger: Ledger,
        matcher: Matcher,
        keys: Keys,
        concurrent: int | None,
    ) -> None:
        self.ledger = ledger
        self._offer = offer
        self._exchange = exchange
        self._matcher = matcher
        self._keys = keys
        self._slots = threading.Semaphore(concurrent) if concurrent else nullcontext()
        self._writings: list[Writing] = []

    def begin(self, writing: Writing) -> Change:
        """Returns once the stack has accepted it, or it has been given up."""
        start(lambda: self.perform(writing))
        self._exchange.halt.wait(writing.decided)
        if isinstance(writing.error, Halted):
            raise Halted(*writing.error.args)
        if writing.change is None:
            raise writing.error or Halted(self._exchange.halt.reason)
        return writing.change

    def finish(self, writing: Writing, *, hurry: bool = False) -> None:
        """`hurry` drops a trailing wait for the job's status."""
        if hurry:
            writing.superseded.set()
        self._exchange.halt.wait(writing.finished)

    def complete(self, writing: Writing) -> Writing:
        self.begin(writing)
        self.finish(writing)
        return writing

    def drain(self, seconds: float) -> list[Copy]:
        """Let writes in flight end, so that none lands after the clean-up. Returns the rest's."""
        until, ingested_by = now() + seconds, now() + _INGESTION_WAIT
        for writing in self._writings:
            if writing.call == "put":  # a stack may not know it yet, and ignore its delete
                writing.finished.wait(max(0, ingested_by - now()))
            writing.superseded.set()
        late = [w for w in self._writings if not w.finished.wait(max(0, until - now()))]
        return [copy for writing in late for copy in writing.made]

    def find(self, document: Document) -> dict[str, str] | None:
        """The keys that `find` gives for it: none if it is absent, and None if we can't tell."""
        try:
            return self.ask_find(document)
        except CallError:
            return None

    def ask_find(self, document: Document) -> dict[str, str] | None:
        keys: dict[str, str] = {}
        line = RequestSender(
            self._exchange, "find", document.owner, Urgency.WRITE, TRIES, on_keys=keys.update
        )
        try:
            self._offer.calls["find"](Write((replace(document, keys={}),), line.user), line)
        except Absent:
            return {}
        return keys or None

    def remember(self, copy: Copy, keys: dict[str, str]) -> None:
        self.ledger.remember(copy, keys)
        if copy.kind == "document" and self.ledger.run_id in copy.id:
            self._keys.given(copy)
            others = [it for it in self.ledger.live if it.id != copy.id and it.kind == copy.kind]
            for key in keys.values():
                is_shared = any(key in other.keys.values() for other in others)
                self._matcher.learn_key(key, copy.id, is_shared=is_shared)

    def perform(self, writing: Writing) -> None:
        self._writings.append(writing)
        try:
            with self.gate.admit(writing), self._slots, self._ledger_entry(writing) as line:
                self._send(writing, line)
        except Exception as error:
            writing.error = writing.error or error
            if isinstance(error, CallError):  # the gate refused it
                writing.fails_every_time = True
                self._decide(writing, False, now(), now())
        finally:
            writing.decided.set()
            writing.finished.set()

    @contextmanager
    def _ledger_entry(self, writing: Writing) -> Iterator[RequestSender]:
        self._exchange.halt.check()
        fresh = [copy for copy in writing.made if not copy.is_out]
        try:
            for copy in writing.made:
                self.ledger.going_out(copy, made_at=now(), **self._facts(writing, copy))
        except OSError as error:
            self._exchange.halt.set(f"The ledger can't be written ({error}). Free some space.")
            self._exchange.halt.check()
        going = writing.deleted
        if homes := {it.name for it in going if it.kind in ("folder", "account")}:
            going += [it for it in self.ledger.out if not homes.isdisjoint((it.folder, it.account))]
        earlier, sent = [copy.deleted_at for copy in going], now()
        for copy in going:
            self.ledger.update(copy, deleted_at=sent, is_delete_confirmed=copy.is_surely_deleted)
        line = self._line(writing)
        try:
            yield line
            for copy in going if line.may_have_applied and not writing.error else ():
                self.ledger.update(copy, is_delete_confirmed=True)
        finally:
            writing.may_have_applied = line.may_have_applied
            if not line.may_have_applied:
                for copy in fresh:
                    self.ledger.update(copy, is_out=False)
                for copy, at in zip(going, earlier, strict=True):
                    if copy.deleted_at == sent:
                        self.ledger.update(copy, deleted_at=at)

    def _facts(self, writing: Writing, copy: Copy) -> dict[str, Any]:
        """What a clean-up needs to find it again."""
        if writing.moved:
            return writing.copies[0].model_dump(include={"marks", "folder", "account"})
        if copy.kind != "document":
            return {}
        text = writing.content.text if writing.content else ""
        self._keys.expect(copy, text)
        marks = copy.marks | {notice.secret: notice.topic for notice in notices_in(text)}
        homes = {it.kind: it.name for it in (writing.folder, writing.account) if it}
        return {"marks": marks, **{str(kind): name for kind, name in homes.items()}}

    def _send(self, writing: Writing, line: RequestSender) -> None:
        writing.started = now()
        try:
            self._call_until_sure(writing, line)
        except Halted:
            raise
        except Exception as error:
            writing.error, writing.fails_every_time = error, line.fails_every_time
            line.may_have_applied |= not isinstance(error, CallError)
        if not writing.decided.is_set():
            self._decide(writing, line.may_have_applied, line.last_sent or writing.started, now())
        for copy in writing.copies if writing.error is None else ():
            if writing.moved and self._offer.picks_ids:  # it lives on, under the same keys
                self.ledger.update(copy, is_out=False)
            if writing.call == "move_to_folder":
                self.ledger.update(copy, folder=writing.folder.name if writing.folder else "")

    def _call_until_sure(self, writing: Writing, line: RequestSender) -> None:
        """A put that picks an id is sent again only once `find` has shown that it was lost."""
        for tries_left in reversed(range(TRIES)):
            try:
                with suppress(Absent) if writing.deleted else nullcontext():
                    self._offer.calls[writing.call](self._write(writing, line.user), line)
                return
            except _LookAgain as error:
                if not tries_left:
                    line.fails_every_time = not isinstance(error.__cause__, Busy)
                    raise
            except CallError:
                is_lost = line.may_have_applied and not line.is_accepted
                if not (is_lost and writing.call == "put" and self._offer.picks_ids):
                    raise
                exists = self._turns_up(writing.copies[0], writing.listed_within or 0)
                if exists:
                    return
                if exists is None or writing.listed_within is None or not tries_left:
                    raise
                line.may_have_applied = False

    def _turns_up(self, copy: Copy, seconds: float) -> bool | None:
        began = now()
        while not (exists := self.gate.recover_keys(copy)) and now() < began + seconds:
            pause = max(_FIND_PAUSE, now() - began)
            self._exchange.halt.sleep_until(min(now() + pause, began + seconds))
        return exists

    def _write(self, writing: Writing, user: str) -> Write:
        """A document's folder and account go with every call about it."""
        first, known = next(iter(writing.copies), None), self.ledger.copies
        folder = writing.folder or (known.get(first.folder) if first else None)
        maker = known.get(first.account) if first else None
        account = writing.account or (maker if maker and not maker.deleted_at else None)
        documents = (_document(copy, writing.content) for copy in writing.copies)
        return Write(
            tuple(replace(it, folder=folder.id) if folder else it for it in documents),
            user,
            writing.moved.id if writing.moved else "",
            folder=_resource(folder),
            group=_resource(writing.group),
            account=_resource(account),
            conversation=_resource(writing.conversation),
            member=writing.member,
            readers=writing.readers,
            public=writing.public,
            clean_up=writing.is_clean_up,
        )

    def _line(self, writing: Writing) -> RequestSender:
        keys, call = self._keys, writing.call

        def sending() -> None:
            self.gate.check(writing)
            for copy in writing.copies if line.has_failed and not writing.deleted else ():
                if copy.deleted_at > writing.started and keys.may_be_reused(copy, call):
                    raise Refused("not sent again, because its number may be someone else's by now")
            writing.on_sending()

        def written() -> None:
            """It may have landed after a delete that overlapped it."""
            for copy in writing.made:
                if copy.deleted_at and not keys.may_be_reused(copy):
                    self.ledger.update(copy, deleted_at=0)

        subject = next(iter([*writing.made, *writing.copies, *writing.resources]), None)
        line = RequestSender(
            self._exchange,
            writing.call,
            writing.copies[0].owner if writing.copies else writing.user,
            Urgency.WRITE,
            TRIES,
            on_accepted=partial(self._decide, writing, True),
            on_keys=lambda keys: self.remember(subject, keys) if subject else None,
            superseded=writing.superseded,
            ids=writing.ids,
            on_sending=sending,
            on_written=written,
        )
        if any(keys.may_be_reused(it, call) or keys.looks_up(call, it) for it in writing.deleted):
            line.confirm = partial(self._confirm, writing, line)
        return line

    def _confirm(self, writing: Writing, line: RequestSender, doubt: CallError) -> None:
        """If the delete has landed, its number may be someone else's by now."""
        if not any(short(copy, key_names(copy)) for copy in writing.deleted):
            raise _LookAgain(*doubt.args) from doubt
        are_ours = self.gate.are_still_ours(writing.deleted, doubt)
        if are_ours is False and not line.is_accepted:  # else an earlier request may be why
            raise Absent("`find` shows that it is gone")
        if not are_ours:
            raise doubt

    def _decide(self, writing: Writing, may_have_applied: bool, sent: float, done: float) -> None:
        error = writing.error
        change = Change(
            call=writing.call,
            ids=writing.changed_ids,
            started=writing.started,
            sent=sent,
            acknowledged=done,
            outcome="ok" if error is None else "unknown" if may_have_applied else "failed",
            error=self._exchange.describe(error) if error else "",
            readers=writing.audience,
            shows=tuple(sorted(writing.shows)),
        )
        writing.change = self._exchange.history.append(change)
        writing.decided.set()


def _document(copy: Copy, content: Document | None) -> Document:
    known = copy.document()
    return replace(content, id=known.id, keys=known.keys) if content else known


def _resource(copy: Copy | None) -> Resource | None:
    return copy.resource() if copy else None
