"""Finds the passages and ids of any number of requests, in one pass over a reply."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from ragcanary.adapters.port import Reply, Row
from ragcanary.canaries.decoding import normalised, texts
from ragcanary.driver.lookout import rows_of
from ragcanary.findings.places import Place
from ragcanary.receipt.requests import Sought
from ragcanary.receipt.wording import Passage, readable, split, words_of

_KEY = 3  # words from the middle of a passage, by which it is looked up
_STANDARD = 3  # a passage that this many other documents hold is a footer or the like
_MOST_HOLDERS = 12  # that are kept of a passage
_PROSE = 6  # spaces, which is more than a date has
_RANDOM_ID = re.compile(r"[0-9a-f-]{24,}")  # a UUID or a hash


@dataclass
class Hits:
    ids: set[str] = field(default_factory=set)
    passages: set[Passage] = field(default_factory=set)


@dataclass
class Reading:
    """What one or more replies held of what was sought."""

    hits: dict[Sought, dict[Place, Hits]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(Hits))
    )
    # For each id: the words round a passage, and the size and hash of the longest other text.
    holders: dict[Passage, dict[str, frozenset[str]]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    other_texts: dict[str, tuple[int, int]] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)
    places: set[Place] = field(default_factory=set)  # those that gave rows

    def of(self, sought: Sought) -> dict[Place, Hits]:
        """Without the passages that prove to be common to other documents."""
        held = {passage for hits in self.hits[sought].values() for passage in hits.passages}
        own = set(chain.from_iterable(sought.passages if held else ()))
        standard = {it for it in held if self._count_others(it, sought, own) >= _STANDARD}
        if not sought.files or 2 * len(standard) >= len(sought.passages):
            standard = set()  # they are copies of it
        standard -= _phrases(sought)
        found = {at: Hits(it.ids, it.passages - standard) for at, it in self.hits[sought].items()}
        found = {place: hits for place, hits in found.items() if hits.ids or hits.passages}
        # A file's raw bytes hold its live rows too.
        live = {name.partition(": ")[0] for name, state in found if state == "live"}
        return {
            (name, state): hits
            for (name, state), hits in found.items()
            if state == "live" or name.partition(": ")[0] not in live
        }

    def is_certain(self, sought: Sought) -> bool:
        """Whether it was found by something that no later reply can prove to be a footer."""
        return any(it.ids or it.passages & _phrases(sought) for it in self.hits[sought].values())

    def _count_others(self, passage: Passage, sought: Sought, own: set[str]) -> int:
        """Copies of a chunk may each have an id. Only text of its own makes another document."""
        others = {
            (words - own, self.other_texts.get(id))
            for id, words in self.holders[passage].items()
            if id not in sought.ids
        }
        return sum(map(any, others))


class Finder:
    def __init__(self, everything: Iterable[Sought]) -> None:
        self._by_key: dict[Passage, list[tuple[Sought, Passage | str]]] = defaultdict(list)
        self._by_id: dict[str, list[tuple[Sought, str]]] = defaultdict(list)
        for sought in everything:
            for passage in sought.passages:
                self._by_key[_key(passage)].append((sought, passage))
            for id in sought.ids:
                self._by_id[normalised(id)].append((sought, id))
                if is_distinctive(id):
                    self._by_key[_key(tuple(words_of(id)))].append((sought, id))
        self._sizes = sorted(set(map(len, self._by_key)))

    def match(self, reply: Reply, reading: Reading, *, ids_count: bool, echoes: bool) -> None:
        """The reply to a lookup `echoes` the id outside them."""
        rows = rows_of(reply) if echoes else reply.rows or ()
        for row in chain([Row(reply.body, is_body=True)], rows):  # first, as the rows may break off
            if row.is_body:
                self._match(row, reading, ids_count and not echoes)
            elif row.unread:
                reading.unread[row.place] = row.unread
            else:
                reading.places.add((row.place, row.state))
                self._match(row, reading, ids_count)

    def _match(self, row: Row, reading: Reading, ids_count: bool) -> None:
        found: list[tuple[Sought, Passage | str]] = []
        id, prose = row.doc_id or "", ""
        for text in chain(texts(row.content), [id] if id else ()):
            plain, whole = readable(text), normalised(text)
            if text == id or not whole.isdigit():  # any column may hold such a number
                found += self._by_id.get(whole, ())
            found += (here := list(self._in_text(plain)))
            if id and (passages := {what for _, what in here if isinstance(what, tuple)}):
                words = _wording(whole.replace(normalised(id), " "))
                for holders in (reading.holders[passage] for passage in passages):
                    if len(holders) < _MOST_HOLDERS:
                        holders.setdefault(id, words)
            if len(whole) > len(prose) and whole.count(" ") >= _PROSE and "{" not in whole:
                prose = whole
        if id and prose and not found:  # a footer may be a chunk by itself
            other = len(prose), hash(prose)
            reading.other_texts[id] = max(other, reading.other_texts.get(id, other))
        for sought, what in found:
            hits = reading.hits[sought][row.place, row.state]
            if isinstance(what, tuple):
                hits.passages.add(what)
            elif ids_count:
                hits.ids.add(what)

    def _in_text(self, plain: str) -> Iterator[tuple[Sought, Passage | str]]:
        words, joined = split(plain), ""
        for size in self._sizes:
            runs = zip(*(words[start:] for start in range(size)), strict=False)
            for key in self._by_key.keys() & runs:
                joined = joined or f" {' '.join(words)} "
                for sought, what in self._by_key[key]:
                    if _holds(what, joined) if isinstance(what, tuple) else _names(what, plain):
                        yield sought, what


def is_distinctive(id: str) -> bool:
    """A word or a small number could stand in any text."""
    return len(id) >= (10 if id.isdigit() else 5) and not id.isalpha()


def _phrases(sought: Sought) -> set[Passage]:
    return {tuple(words_of(phrase)) for phrase in sought.phrases}


def _wording(text: str) -> frozenset[str]:
    """In a serialised row, ids and times differ from one copy to the next."""
    words = split(text)
    return frozenset(filter(str.isalpha, words) if "{" in text else words)


def _key(words: Passage) -> Passage:
    start = max(len(words) - _KEY, 0) // 2
    return words[start : start + _KEY]


def _holds(passage: Passage, joined: str) -> bool:
    """In a file's raw bytes, other letters may touch a long passage's ends."""
    text = " ".join(passage)
    return (text if len(passage) > _KEY + 1 else f" {text} ") in joined


def _names(id: str, plain: str) -> bool:
    """`doc-1` is not in `doc-12` or `doc-1-b`. It is in the chunk id `doc-1_4`."""
    id = normalised(id)
    if _RANDOM_ID.fullmatch(id):  # no other document's id holds one by chance
        return bool(re.search(rf"(?<![^\W_]){id}(?![^\W_])", plain))
    return bool(re.search(rf"(?<![^\W_])(?<!\w-){re.escape(id)}(?![^\W_]|-[^\W\d])", plain))
