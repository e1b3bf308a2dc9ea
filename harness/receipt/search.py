"""Looks for every request in every store, and on the users' surfaces as each user."""

import re
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice

from ragcanary.adapters.pages import batches
from ragcanary.adapters.port import FOR_USERS, QUERIED, Document, Reply, Surface, User
from ragcanary.canaries.text import question
from ragcanary.driver.prober import Ask
from ragcanary.driver.threads import together
from ragcanary.receipt.control import Control, plant, surfaces_that_keep_text
from ragcanary.receipt.finder import Finder, Hits, Reading, is_distinctive
from ragcanary.receipt.reader import read
from ragcanary.receipt.requests import Sought
from ragcanary.receipt.wording import opening
from ragcanary.receipt_record import Look
from ragcanary.runner.session import Session

_CONTROL_TRIES = 3
_AT_ONCE = 8
# Of a request's keywords: at first, and once the surface has kept a canary.
_SEARCHES, _ANSWERS = (3, 12), (1, 4)
_ONLY_OPENINGS = "It is asked only with the first letters of a phrase, which may not be enough."
_NO_EVENT = "It has no event for the request's id."
_NEEDS_ID = "It is read by id, and the request gives none."
_NEEDS_TEXT = "It showed the control's text but not its id, and the request gives no text."
_NEEDS_FILE = "We can't tell the document's rows in its reply, and the request gives no file."
_LAID_OUT_BY_US = (
    "We embed and store the control ourselves, so it says nothing of your documents here. "
    "Name the whole store under `stores`."
)
_NEEDS_WORDS = "The request gives no file with everyday English words to ask with."


class Search:
    def __init__(self, session: Session, requests: Sequence[Sought]) -> None:
        self.looks: dict[Sought, list[Look]] = defaultdict(list)
        self._session, self._requests = session, requests
        offer = session.driver.offer
        # To name a deleted document is the job of an audit trail. To quote it is not.
        trails = {
            k: replace(it, ids_leak=False, log=True)
            for k, it in offer.surfaces.items()
            if it.kind == "audit"
        }
        self._offer = replace(offer, surfaces={**offer.surfaces, **trails})
        self._finder = Finder(requests)
        self._controls: dict[str, Control] = {}
        self._found: dict[tuple[str, User, Sought], tuple[Reading, str]] = {}  # and any trouble
        self._replies: dict[tuple[str, User], Reading] = defaultdict(Reading)
        self._troubles: dict[tuple[str, User, Sought], str] = {}
        self._served: dict[tuple[str, User], list[Hits]] = {}  # of the control, if its text showed
        self._keeping: set[str] = set()  # the surfaces that kept a deleted canary
        self._rows_tell: dict[tuple[str, User], bool] = {}

    def run(self, say: Callable[[str], None]) -> None:
        try:
            self._search(say)
        finally:  # what was found stands, also if the search is cut short
            for name, user in self._served:
                self._note_replies(name, user)

    def _search(self, say: Callable[[str], None]) -> None:
        """The control is put as late as can be, since a put may flush the cache that we seek."""
        surfaces = self._offer.surfaces
        asked = [name for name, it in surfaces.items() if it.kind in QUERIED]
        listed = [name for name, it in surfaces.items() if it.listing]
        by_id = [name for name in surfaces if name not in (*asked, *listed)]
        # Only the control tells under which names the stack's own ids are kept.
        late = by_id if self._offer.picks_ids else []
        for name in [*by_id, *asked]:
            if name not in late:
                say(f"Reading {name}")
                together(
                    partial(self._ask if name in asked else self._look_up, name), self._as(name)
                )

        say("Planting a control canary")
        self._controls = plant(self._session)
        self._finder = Finder([*self._requests, *(it.sought for it in self._controls.values())])
        for name in asked:  # which also puts the control into the caches
            together(partial(self._confirm_served, name), self._as(name))
        for name in by_id:
            together(partial(self._look_up, name), self._as(name) if name in late else [])
            confirm = self._note_events if surfaces[name].kind == "audit" else self._confirm_stored
            together(partial(confirm, name), self._as(name))
        for name in listed:
            say(f"Reading {name}")
            self._list(name)
        if asked and self._controls:
            say("Deleting canaries")
            is_settled = all(map(self._is_found, self._requests))
            self._keeping = surfaces_that_keep_text(self._session, is_brief=is_settled)
        for name in (name for name in asked if name in self._keeping):
            say(f"Reading {name} again")
            together(partial(self._ask, name), self._as(name))

    def _is_found(self, sought: Sought) -> bool:
        replies = self._replies.values()
        stored = (it for it in self.looks[sought] if not it.is_excepted)
        return any(it.ids or it.passages for it in stored) or any(it.of(sought) for it in replies)

    def _as(self, name: str) -> list[User]:
        is_for_users = self._offer.surfaces[name].kind in FOR_USERS
        return list(self._offer.users) if is_for_users else self._session.run.owners()

    def _list(self, name: str) -> None:
        """It may give each tenant only its own rows."""
        reading, surface, trouble = Reading(), self._offer.surfaces[name], ""
        owners = self._session.run.owners()

        def shows(owner: User) -> bool:
            control = self._controls.get(owner.tenant)
            return bool(control and reading.of(control.sought))

        for owner in owners:
            if not shows(owner):
                trouble = self._read(name, owner, reading) or trouble
        shown = [hits for it in self._controls.values() for hits in reading.of(it.sought).values()]
        is_alive = all(map(shows, owners)) or (
            surface.log
            and (
                bool(shown) or self._session.driver.prober.probe(Ask(name, owners[0].name)).written
            )
        )
        if shown and not is_alive and not surface.may_be_blind:
            trouble = trouble or "it showed the control canaries of only some tenants"
        for sought in self._requests:
            self._note(name, "", sought, reading, is_alive, trouble, _lacks(sought, surface, shown))

    def _look_up(self, name: str, user: User) -> None:
        def look_up(sought: Sought) -> None:
            self._found[name, user, sought] = self._lookups(name, user, sought, sought.ids)

        # A store that gives rows for an id that never existed is not telling us about that id.
        never = self._lookups(name, user, Sought(0), [uuid.uuid4().hex])[0]
        self._rows_tell[name, user] = not never.places
        for batch in batches(self._requests, _AT_ONCE):
            together(look_up, batch)

    def _confirm_stored(self, name: str, user: User) -> None:
        shown: list[Hits] = []
        if control := self._controls.get(user.tenant):
            ids = control.sought.ids[-1:]  # none, if the stack never gave its key
            shown += self._lookups(name, user, control.sought, ids)[0].of(control.sought).values()
        for sought in self._requests:
            reading, trouble = self._found[name, user, sought]
            unasked = _lacks(sought, self._offer.surfaces[name], shown) if sought.ids else _NEEDS_ID
            self._note(name, user.name, sought, reading, bool(shown), trouble, unasked)

    def _note_events(self, name: str, user: User) -> None:
        """An audit trail has nothing of a live control. The document's own event stands in."""
        for sought in self._requests:
            reading, trouble = self._found[name, user, sought]
            unasked = "" if reading.places or trouble else _NO_EVENT if sought.ids else _NEEDS_ID
            unasked = unasked or _lacks(sought, self._offer.surfaces[name], [])
            self._note(name, user.name, sought, reading, bool(reading.places), trouble, unasked)

    def _lookups(
        self, name: str, user: User, sought: Sought, ids: Sequence[str]
    ) -> tuple[Reading, str]:
        reading, trouble = Reading(), ""
        rows_tell = self._rows_tell.get((name, user), False)
        keys = [key for it in self._controls.values() for key in it.copy.keys]
        for id in ids:
            given = {key: id for key in keys if self._offer.picks_ids and ":" not in key}
            document = Document(id, owner=user.name, tenant=user.tenant, keys=given)
            reading.places.clear()
            trouble = self._read(name, user, reading, "", document, rows_tell) or trouble
            for place in (
                reading.places if rows_tell and self._offer.surfaces[name].ids_leak else ()
            ):
                reading.hits[sought][place].ids.add(id)
        return reading, trouble

    def _ask(self, name: str, user: User) -> None:
        """Every reply is searched for every request."""
        reading = self._replies[name, user]
        self._served.setdefault((name, user), [])
        for sought in self._requests:
            for query in self._queries(name, sought):
                if reading.is_certain(sought):
                    break
                if trouble := self._read(name, user, reading, query):
                    self._troubles[name, user, sought] = trouble

    def _queries(self, name: str, sought: Sought) -> list[str]:
        kind, is_keeping = self._offer.surfaces[name].kind, name in self._keeping
        if kind == "suggest":
            return list(dict.fromkeys(filter(None, map(opening, sought.phrases))))
        if kind == "answer":
            chosen = sought.keywords[: _ANSWERS[is_keeping]]
            return sought.questions + [f"What do the documents say about: {it}?" for it in chosen]
        # Only one of several replicas may have it, so even a short text is asked for many times.
        keywords = cycle(sought.keywords) if is_keeping else sought.keywords
        return [*sought.questions, *islice(keywords, _SEARCHES[is_keeping])]

    def _confirm_served(self, name: str, user: User) -> None:
        control, kind = self._controls.get(user.tenant), self._offer.surfaces[name].kind
        for _ in range(_CONTROL_TRIES):
            if control and kind != "suggest" and not self._served[name, user]:
                query = question(control.topic) if kind == "answer" else control.topic
                self._read(name, user, reading := Reading(), query)
                shown = list(reading.of(control.sought).values())
                self._served[name, user] = shown if any(hits.passages for hits in shown) else []

    def _note_replies(self, name: str, user: User) -> None:
        surface, shown = self._offer.surfaces[name], self._served[name, user]
        for sought in self._requests:
            reading, trouble = (
                self._replies[name, user],
                self._troubles.get((name, user, sought), ""),
            )
            unasked = (
                _lacks(sought, surface, shown) if self._queries(name, sought) else _NEEDS_WORDS
            )
            unasked = _ONLY_OPENINGS if surface.kind == "suggest" else unasked
            self._note(name, user.name, sought, reading, bool(shown), trouble, unasked)

    def _read(
        self,
        name: str,
        user: User,
        reading: Reading,
        query: str = "",
        document: Document | None = None,
        ids_count: bool = True,
    ) -> str:
        def examine(reply: Reply) -> None:
            counts = ids_count and self._offer.surfaces[name].ids_leak
            self._finder.match(reply, reading, ids_count=counts, echoes=document is not None)

        return read(
            self._session.driver.prober,
            name,
            user.name,
            examine,
            query,
            document,
            afresh=name in self._keeping,
        )

    def _note(
        self,
        name: str,
        user: str,
        sought: Sought,
        reading: Reading,
        has_control: bool,
        trouble: str,
        unasked: str,
    ) -> None:
        surface = self._offer.surfaces[name]
        if self._offer.chunked_by_us and not surface.listing and surface.kind != "keyword":
            unasked = _LAID_OUT_BY_US
        if surface.may_be_blind and not has_control:
            unasked = unasked or "It never showed the control canary."
        whole = Look(
            store=name,
            kind=surface.kind,
            user=user,
            is_log=surface.log or surface.may_be_blind,
            has_control=has_control,
            keeps_text=name in self._keeping and surface.kind in QUERIED,
        )
        found = reading.of(sought)
        if any(place for place, _ in found):  # the body holds the rows over again
            found = {at: hits for at, hits in found.items() if at[0]}
        looks = [
            _with(whole, place=place, state=state, ids=len(it.ids), passages=len(it.passages))
            for (place, state), it in sorted(found.items())
        ]
        looks += [_with(whole, place=place, trouble=why) for place, why in reading.unread.items()]
        if trouble or not found:
            looks.append(_with(whole, trouble=trouble, unasked=unasked))
        for look in looks:
            look.is_excepted = any(
                it.covers(name, look.place) for it in self._session.history.start.exceptions
            )
            look.place, look.trouble = (
                self._hidden(look.place, sought),
                self._hidden(look.trouble, sought),
            )
        self.looks[sought] += looks

    def _hidden(self, text: str, sought: Sought) -> str:
        """A file may be named for its document."""
        for secret in (*sought.ids, *sought.phrases) if text else ():
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "*", text, flags=re.I)
        return text and self._session.target.mask(text)


def _with(look: Look, **evidence: object) -> Look:
    return look.model_copy(update=evidence)


def _lacks(sought: Sought, surface: Surface, shown: list[Hits]) -> str:
    """A store that holds only ids can't be searched for text, nor the other way round."""
    has_ids, has_text = any(hits.ids for hits in shown), any(hits.passages for hits in shown)
    if not sought.passages and (not surface.ids_leak or (shown and not has_ids)):
        return (
            _NEEDS_TEXT
            if surface.ids_leak
            else "An id is no leak here, and the request gives no text."
        )
    is_by_id = not surface.listing and surface.kind not in QUERIED
    if is_by_id and shown and not has_ids and not sought.files:  # a chunk may lack the phrase
        return _NEEDS_FILE
    if not sought.passages and not is_by_id and not any(map(is_distinctive, sought.ids)):
        return "The request's id could stand anywhere by chance, and it gives no text."
    if not sought.ids and shown and not has_text:
        return "It showed the control's id but not its text, and the request gives no id."
    return ""
