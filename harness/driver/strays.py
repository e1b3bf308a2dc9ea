"""Finds the canaries of any run, with no ledger, by what they say of themselves."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from ragcanary.adapters.port import Read, Row, User
from ragcanary.canaries.decoding import texts
from ragcanary.canaries.notice import PHRASE, Notice, is_title, notices_in
from ragcanary.canaries.words import run_started
from ragcanary.driver.cleanup import clean_up
from ragcanary.driver.driver import Driver
from ragcanary.driver.ledger import Copy
from ragcanary.driver.lookout import mentions
from ragcanary.driver.threads import together
from ragcanary.driver.writing import Writing

_BATCH = 40  # item numbers. The search goes on while a batch finds something.
_LONGEST_NAME = 300


@dataclass
class Sweep:
    driver: Driver
    before: float  # only the canaries of runs that began earlier are deleted
    found: dict[tuple[str, str], Notice] = field(default_factory=dict)  # by tenant and id
    younger: set[str] = field(default_factory=set)
    adopted: list[Copy] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)
    _doubt: str | None = None

    @property
    def owners(self) -> list[User]:
        return list({user.tenant: user for user in reversed(self.driver.offer.users)}.values())

    @property
    def answered(self) -> set[str]:
        """The owners for whom a search did."""
        lookout = self.driver.lookout
        return {spot.user for spot in lookout.answered if spot.surface in lookout.surfaces}

    def run(self) -> None:
        """A search gives only its best few hits, so each deletion brings others into view."""
        owners = self.owners
        handled: set[tuple[str, str]] = set()
        for turn in count():
            together(partial(self._search, turn=turn), owners)
            if not (new := self.found.keys() - handled):
                return
            handled |= new
            if self._doubt is None:
                self._doubt = self._prepare()
            for owner in owners:
                for key in sorted(key for key in new if key[0] == owner.tenant):
                    self._adopt(self.found[key], owner)
            self.left |= clean_up(self.driver, is_later=True).tried
            self.driver.halt.check()

    def _search(self, owner: User, turn: int) -> None:
        lookout = self.driver.lookout

        def ask(surface: str, query: str) -> None:
            read = Read(query, user=owner.name, markers=(PHRASE.split()[0],))
            rows = lookout.read(surface, read, lambda row, _: mentions(row.content, [PHRASE]))
            for row in rows or ():
                self._note(row, owner)

        for surface in lookout.surfaces:
            wordings = [PHRASE, f"This is a {PHRASE}", f"{PHRASE} safe to delete"]
            ask(surface, wordings[turn % len(wordings)])
            # Younger canaries, and documents that quote one, may fill every hit of that search.
            for first in () if lookout.is_costly or turn else count(0, _BATCH):
                known = len(self.found) + len(self.younger)
                numbers = range(first, first + _BATCH)
                together(partial(ask, surface), [f"{PHRASE} item {n:04}" for n in numbers])
                if len(self.found) + len(self.younger) == known:
                    break
        for surface in lookout.listings if not turn else ():
            if not self.driver.offer.surfaces[surface].log:
                ask(surface, "")

    def _note(self, row: Row, owner: User) -> None:
        for notice in _notices(row):
            started = run_started(notice.id)
            if started is None or self.driver.writer.ledger.run_id in notice.id:
                continue
            if started >= self.before:
                self.younger.add(notice.id)
                continue
            if notice.secret or (owner.tenant, notice.id) not in self.found:
                self.found[owner.tenant, notice.id] = notice

    def _prepare(self) -> str:
        """Tries `delete` on a document of our own. Returns why hits can't be acted on, if so."""
        driver, guard = self.driver, self.driver.guard
        guard.skip_planting()
        guard.try_delete(None)
        control = guard.known.control.copy
        if control is None:
            return "A new canary never showed, so `delete` could not be tried."
        hits = [row for rows in driver.lookout.hits(control).values() for row in rows]
        if is_named := any(_is_named(row, control.id) for row in hits):
            driver.lookout.is_own = lambda row, copy: _is_named(row, copy.id)
        if not driver.offer.picks_ids or ("find" in driver.offer.calls and not guard.fault_of_find):
            return ""  # it goes by our id, which no real document has
        if not is_named:
            return (
                "Its hit has no title, so it may be a real document that quotes a canary. "
                "A `find` call would tell."
            )
        if guard.known.keys.may_be_reused(control) and self._reuses_keys():
            return (
                "The stack gives a deleted document's number to the next, so the number in its "
                "hit may be someone else's. A `find` call would tell."
            )
        return ""

    def _reuses_keys(self) -> bool:
        trials = self.driver.guard.trials
        first = trials.plant().copy
        self.driver.writer.complete(Writing("delete", [first], is_clean_up=True))
        return trials.plant().copy.keys == first.keys

    def _adopt(self, notice: Notice, owner: User) -> None:
        if self._doubt:
            self.left[notice.id] = f"Not deleted. {self._doubt}"
            return
        ledger = self.driver.writer.ledger
        copy = ledger.add(notice.id, owner.name, owner.tenant, {})
        marks = {notice.secret: notice.topic} if notice.secret else {}
        ledger.update(copy, is_out=True, marks=marks)
        self.adopted.append(copy)


def _notices(row: Row) -> Iterator[Notice]:
    for text in texts(row.content):
        yield from notices_in(text)
    # An upload that was never indexed shows only in a list of files, by our id and title.
    if row.doc_id and any(map(is_title, texts(row.content))):
        yield Notice(row.doc_id, "", "")


def _is_named(row: Row, id: str) -> bool:
    """A real document that quotes a canary has a title and an id of its own."""
    names = [text for text in (row.doc_id or "", *texts(row.content)) if len(text) < _LONGEST_NAME]
    has_text = any(len(text) > len(id) + 60 or notices_in(text) for text in texts(row.content))
    return id in names or (has_text and any(map(is_title, names)))
