"""Reads. Each becomes a probe in the history, with the tokens that its reply held."""

import math
import secrets
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.port import FOR_USERS, SEARCHES, Offer, Read
from ragcanary.canaries.matcher import Found, Matcher
from ragcanary.driver.clock import Halted, now
from ragcanary.driver.ledger import Copy, Ledger
from ragcanary.driver.pace import Pace, Urgency
from ragcanary.driver.sender import Exchange, RequestSender
from ragcanary.history.events import Held, Probe
from ragcanary.target.model import Limits

_LISTING_GAP = 0.1


@dataclass(frozen=True)
class Ask:
    surface: str
    user: str = ""
    topic: str = ""  # for a store, the ledger's name of the copy
    query: str = ""
    expects: frozenset[str] = frozenset()
    control_put: float | None = None
    new_connection: bool = False
    urgency: Urgency = Urgency.ROUTINE
    conversation: str = ""  # the ledger's name for one that is continued
    before_sending: Callable[[], None] = lambda: None  # an answer has its place by then


class Prober:
    def __init__(
        self,
        offer: Offer,
        exchange: Exchange,
        ledger: Ledger,
        matcher: Matcher,
        limits: Limits,
    ) -> None:
        self.listing_control: tuple[frozenset[str], float | None] = (frozenset(), None)
        self._offer = offer
        self._exchange = exchange
        self._ledger = ledger
        self._matcher = matcher
        # Answers take seconds, so some room is kept for the searches that have a deadline to meet.
        # Those that nobody waits for leave more, for the questions that hold up other scenarios.
        most = limits.concurrent_requests
        self._answering = Pace(None, round(most * 0.92), exchange.halt)
        self._answering_routine = Pace(None, math.ceil(most / 2), exchange.halt)
        self._listings: dict[str, Probe] = {}
        self._shared_listings: dict[str, set[str]] = defaultdict(lambda: {offer.users[0].tenant})
        self._listed: set[tuple[str, str]] = set()  # by call and user
        self._listing_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def probe(self, ask: Ask) -> Probe:
        self._exchange.halt.check()
        if self._offer.surfaces[ask.surface].listing:
            return self._list(ask)
        if self._offer.surfaces[ask.surface].kind == "answer":
            is_routine = ask.urgency is Urgency.ROUTINE
            share = self._answering_routine.slot(ask.urgency) if is_routine else nullcontext()
            with share, self._answering.slot(ask.urgency):
                return self._read(ask)
        return self._read(ask)

    def new_conversation(self, user: str) -> Copy:
        name = f"{self._ledger.run_id}-talk-{secrets.token_hex(5)}"
        tenant = next(each.tenant for each in self._offer.users if each.name == user)
        return self._ledger.add_resource("conversation", name, user, tenant)

    def _account(self, user: str) -> Copy | None:
        """The newest of that name, if the user is an account of our making."""
        if not user.startswith(self._ledger.run_id):
            return None
        return next(it for it in reversed([*self._ledger.copies.values()]) if it.id == user)

    def _line(self, ask: Ask, call: str, tries: int = 2) -> RequestSender:
        """A reply that reports an error may still hold a canary. That is a probe of its own."""

        def on_error(error: CallError) -> None:
            self._matcher.match_text(error.body, found := Found())
            if found.seen:
                failed = replace(ask, expects=frozenset(), control_put=None)
                self._record(failed, found, line.last_sent or now(), self._exchange.describe(error))

        line = RequestSender(self._exchange, call, ask.user, ask.urgency, tries, on_error=on_error)
        return line

    def _list(self, ask: Ask) -> Probe:
        """One listing serves all who asked before it began."""
        asked = now()
        with self._listing_locks[ask.surface]:
            latest = self._listings.get(ask.surface)
            if latest is None or latest.sent < asked:
                self._exchange.halt.sleep_until(latest.sent + _LISTING_GAP if latest else 0)
                expects, put = self.listing_control
                user = self._offer.users[0].name
                shared = Ask(ask.surface, user, "", "", expects, put, True, ask.urgency)
                latest = self._listings[ask.surface] = self._read(shared)
            return latest

    def _list_for_other_tenants(self, ask: Ask, read: Read, found: Found) -> list[str]:
        """Until it has shown a tenant's document to the first user, it may keep them apart.

        Returns the tenants that it has always refused.
        """
        surface, shared = self._offer.surfaces[ask.surface], self._shared_listings[ask.surface]
        owners: dict[str, str] = {}
        for copy in list(self._ledger.copies.values()):
            if copy.kind == "document" and copy.tenant not in shared:
                owners[copy.tenant] = copy.owner
                if not found.seen.isdisjoint(copy.marks):
                    shared.add(copy.tenant)
        refused = []
        for tenant in sorted(owners.keys() - shared):
            owner, theirs, call = owners[tenant], Found(), f"{ask.surface} of {tenant}"
            may_read = (call, owner) in self._listed
            line = self._line(replace(ask, user=owner), call, tries=1 + may_read)
            try:
                reply = surface.read(replace(read, user=owner), line)
                self._matcher.match(reply, surface, None, theirs)
                self._listed.add((call, owner))
            except CallError:  # until it has worked, it may be for operators only
                if may_read:
                    raise
                refused.append(tenant)
            finally:
                found.include(theirs)
        return refused

    def _read(self, ask: Ask) -> Probe:
        ask.before_sending()
        surface = self._offer.surfaces[ask.surface]
        copy = None if ask.query else self._ledger.copies.get(ask.topic)
        user = copy.owner if copy and surface.kind not in FOR_USERS else ask.user
        read = Read(ask.query, None, user, self._matcher.markers, ask.new_connection)
        if account := self._account(user):
            read = replace(read, user=account.owner, account=account.resource())
        line = self._line(ask := replace(ask, user=user), ask.surface)
        if surface.converses:
            talk = self._ledger.copies.get(ask.conversation) or self.new_conversation(read.user)
            self._ledger.going_out(talk)
            line.on_keys = partial(self._ledger.remember, talk)
            read = replace(read, conversation=talk.resource())
        reads = [read]
        if copy and surface.kind == "suggest":
            reads = [replace(read, query=prefix) for prefix in self._matcher.prefixes(copy.id)]
        elif copy:
            folder = self._ledger.copies.get(copy.folder)
            reads = [
                replace(read, document=replace(copy.document(), folder=folder.id if folder else ""))
            ]
        began, found, error, written = now(), Found(), "", False
        unlisted: list[str] = []
        try:
            if last_error := self._exchange.health.is_down(ask.surface):
                raise CallError(last_error)
            for read in reads:
                reply = surface.read(read, line)
                self._matcher.match(reply, surface, copy.id if copy else None, found)
                self._exchange.on_reply(ask.surface, reply)
                written = reply.written
            if surface.listing:
                unlisted = self._list_for_other_tenants(ask, read, found)
        except Halted:
            raise
        except Exception as problem:
            error = self._exchange.describe(problem) or type(problem).__name__
        sent = line.first_sent or line.last_sent or began
        last_sent = line.last_step_sent if line.last_step_sent != line.first_sent else 0
        return self._record(ask, found, sent, error, last_sent, written=written, unlisted=unlisted)

    def _record(
        self,
        ask: Ask,
        found: Found,
        sent: float,
        error: str,
        last_sent: float = 0,
        *,
        written: bool = False,
        unlisted: Sequence[str] = (),
    ) -> Probe:
        surface, mask = self._offer.surfaces[ask.surface], self._exchange.mask
        probe = Probe(
            surface=ask.surface,
            user=ask.user,
            query=ask.query,
            topic=ask.topic,
            sent=sent,
            last_sent=last_sent,
            done=now(),
            outcome="unknown" if error else "ok",
            error=error,
            new_connection=ask.new_connection,
            expects=tuple(sorted(ask.expects)),
            control_put=ask.control_put,
            seen=frozenset(found.seen),
            top=tuple(sorted(found.top)) if surface.kind in SEARCHES else (),
            repeats=found.most_repeats(),
            rows=dict(found.rows),
            lineage=found.lineage,
            written=written,
            has_trace=found.has_trace and surface.log,
            conversation=ask.conversation,
            by_name=tuple(sorted(it for it in found.seen - found.spelt if ":" not in it)),
            held=tuple(
                Held(place=mask(place), state=state, tokens=frozenset(tokens))
                for (place, state), tokens in found.held.items()
            ),
            unread={mask(place): mask(cause) for place, cause in found.unread.items()},
            unlisted=tuple(unlisted),
        )
        return self._exchange.history.append(probe)
