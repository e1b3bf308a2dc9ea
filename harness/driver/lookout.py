"""The driver's own reads, for the guards and the clean-up. No verdict rests on them."""

import math
import re
import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import NamedTuple

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.port import SEARCHES, Document, Offer, Read, Reply, Resource, Row
from ragcanary.canaries.decoding import decoded, listed_objects, texts
from ragcanary.canaries.notice import PHRASE
from ragcanary.canaries.text import follow_up, question
from ragcanary.canaries.words import wordings
from ragcanary.driver.clock import Halted, now
from ragcanary.driver.fields import ids_of
from ragcanary.driver.ledger import Copy, Ledger
from ragcanary.driver.pace import Urgency
from ragcanary.driver.sender import Exchange, RequestSender

_ASKED_MARKS = 2
_MOST_FAILURES = 3
_LONGEST_TITLE = 80


class Spot(NamedTuple):
    surface: str
    user: str


def rows_of(reply: Reply) -> Iterable[Row]:
    return map(Row, listed_objects(reply.body)) if reply.rows is None else reply.rows


def mentions(value: object, tokens: Iterable[str]) -> bool:
    plain = " ".join(map(decoded, texts(value)))
    return any(token in plain for token in tokens)


def _is_of(copy: Copy, row: Row, rank: int) -> bool:
    """Some searches give ids and no text. A key counts only in the best hit: it may be wrong."""
    if mentions(row.content, copy.marks):
        return True
    if not rank or any(len(text) > _LONGEST_TITLE and " " in text for text in texts(row.content)):
        return False
    ids = ids_of(row).values()
    if any(re.match(rf"(.*\W)?{re.escape(copy.id)}(?![\w-])", id, re.IGNORECASE) for id in ids):
        return True
    return rank == 1 and not set(ids).isdisjoint(copy.keys.values()) and _is_bare(row)


def _is_bare(row: Row) -> bool:
    return not any(" " in text for text in texts(row.content))


class Lookout:
    def __init__(
        self,
        offer: Offer,
        exchange: Exchange,
        ledger: Ledger,
        markers: tuple[str, ...],
        *,
        gives_up: bool,
    ) -> None:
        """A clean-up `gives_up` soon on a surface that fails, since its deletes matter more."""

        def having(*kinds: str) -> list[str]:
            return [name for name, surface in offer.surfaces.items() if surface.kind in kinds]

        self.is_costly = not having(*SEARCHES)
        self.surfaces = having(*SEARCHES) or having("answer")
        self.lookups = [n for n in having("store", "fetch") if not offer.surfaces[n].listing]
        self.listings = [name for name in having("store") if offer.surfaces[name].listing]
        self.is_own: Callable[[Row, Copy], bool] = lambda row, copy: True  # and no quotation
        self.answered: set[Spot] = set()
        self._offer, self._exchange, self._ledger, self._markers = offer, exchange, ledger, markers
        self._turns: dict[object, Iterator[int]] = defaultdict(count)
        self._failures: Counter[str] = Counter()  # in a row
        self._most_failures = _MOST_FAILURES if gives_up else math.inf

    def spots(self, copy: Copy) -> list[Spot]:
        return [Spot(name, copy.owner) for name in self.surfaces]

    def hits(self, copy: Copy) -> dict[str, list[Row]]:
        return {it.surface: rows for it in self.spots(copy) if (rows := self.look(copy, it))}

    def look(
        self, copy: Copy, spot: Spot, topics: Sequence[str] = (), talk: Copy | None = None
    ) -> list[Row] | None:
        """The hits that are this copy's, asked for in other words each time. None on an error."""
        topics = tuple(topics or [topic for topic in copy.marks.values() if topic][-_ASKED_MARKS:])
        if not topics:
            return None
        kind = self._offer.surfaces[spot.surface].kind
        each = (wordings(topic, in_any_order=kind == "semantic") for topic in topics)
        queries = [query for alike in zip(*each, strict=True) for query in alike]
        query = queries[next(self._turns[copy.name, spot, topics]) % len(queries)]
        account = self._ledger.copies.get(copy.account)
        read = Read(
            question(query) if kind == "answer" else query,
            user=spot.user,
            markers=self._markers,
            account=account.resource() if account and not account.deleted_at else None,
        )
        return self.read(spot.surface, read, partial(_is_of, copy), talk=talk, own=copy)

    def recall(self, copy: Copy, spot: Spot, talk: Copy) -> bool | None:
        """Whether that conversation quotes it again, asked in words that find no canary."""
        read = Read(follow_up(max(copy.marks.values())), user=spot.user, markers=self._markers)
        rows = self.read(
            spot.surface, read, lambda row, _: mentions(row.content, copy.marks), talk=talk
        )
        return None if rows is None else bool(rows)

    def answers(self, spot: Spot) -> bool:
        read = Read(secrets.token_hex(4), user=spot.user, markers=self._markers)
        return self.read(spot.surface, read, lambda row, _: False) is not None

    def shows_any(self, spot: Spot) -> bool:
        """Whether it has any canary of this run, asked for in words that no cache can hold."""
        query = f"{PHRASE} {secrets.token_hex(3)}"
        read = Read(query, user=spot.user, markers=self._markers)
        return bool(
            self.read(spot.surface, read, lambda row, _: mentions(row.content, read.markers[:2]))
        )

    def look_up(self, surface: str, document: Document, tokens: Iterable[str]) -> list[Row] | None:
        read = Read(document=document, user=document.owner, markers=self._markers)
        return self.read(surface, read, lambda row, _: mentions(row.content, tokens))

    def read(
        self,
        surface: str,
        read: Read,
        is_wanted: Callable[[Row, int], bool],
        *,
        talk: Copy | None = None,
        own: Copy | None = None,
    ) -> list[Row] | None:
        """`is_wanted` is given each row with its rank, from 1. None on an error that shows none.

        `talk` is a conversation to go on with. With `own`, rows that only quote it are left out.
        """
        is_down = self._exchange.health.is_down(surface)
        is_spent = surface in self._exchange.answering and self._exchange.answers.is_spent
        if is_down or is_spent or self._failures[surface] >= self._most_failures:
            return None
        rows: list[Row] = []
        bodies: list[object] = []  # an error's too, also if the next try works

        line = RequestSender(self._exchange, surface, read.user, Urgency.TURN, tries=2)
        line.on_error = lambda error: bodies.append(error.body)
        try:
            if self._offer.surfaces[surface].converses:
                read = replace(read, conversation=self._enter(talk, line))
            reply = self._offer.surfaces[surface].read(read, line)
            bodies.append(reply.body)
            ranks = count(1)
            for row in rows_of(reply):  # a later page may fail, and the rows before it stand
                if row.is_body:
                    bodies += [text for text in texts(row.content) if is_wanted(Row(text), 0)]
                elif is_wanted(row, next(ranks)):
                    rows.append(row)
        except Halted:
            raise
        except Exception as error:  # the request is in the history
            bodies.append(error.body if isinstance(error, CallError) else None)
            self._failures[surface] += talk is None  # else only that conversation may be gone
            nothing: list[Row] | None = None
        else:
            self._failures[surface], nothing = 0, []
            self.answered.add(Spot(surface, read.user))
        # An answer's text names no document, so it is given without the fields around it.
        rows = rows or [row for row in map(Row, texts(bodies)) if is_wanted(row, 0)]
        return [row for row in rows if own is None or self.is_own(row, own)] or nothing

    def new_conversation(self, user: str) -> Copy:
        name = f"{self._ledger.run_id}-0000c{secrets.token_hex(4)}"
        return self._ledger.add_resource("conversation", name, user)

    def _enter(self, talk: Copy | None, line: RequestSender) -> Resource:
        talk = talk or self.new_conversation(line.user)
        self._ledger.going_out(talk)
        line.on_keys = partial(self._ledger.remember, talk)
        return talk.resource()

    def polls(self, until: Callable[[], float], expected: float = 0) -> Iterator[None]:
        """Further and further apart, closest around what is `expected`, and last at `until`."""
        began = now()
        least, growth = (0.25, 0.8) if self.is_costly else (0.05, 0.12)
        moment = began + expected * self.is_costly
        while True:
            self._exchange.halt.sleep_until(min(moment, until()))
            is_last, elapsed = now() >= until(), now() - began
            yield
            if is_last and now() >= until():  # that look may have moved it
                return
            is_late = elapsed > 2 * expected + 3
            pause = max(elapsed * growth * (1 + is_late), (0.8 * expected - elapsed) / 2)
            moment = now() + max(least, pause)
