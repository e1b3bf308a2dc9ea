"""Finds the run's secrets and ids in a reply. Nothing else of the reply is kept."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import jmespath
from ahocorasick_rs import BytesAhoCorasick, MatchKind

from ragcanary.adapters.port import (
    DISTINCTIVE_KEY,
    FOR_USERS,
    QUERIED,
    Reply,
    Row,
    RowState,
    Surface,
)
from ragcanary.adapters.stores.markers import windows
from ragcanary.canaries.decoding import base64_spellings, decoded, listed_objects, texts
from ragcanary.canaries.words import NAME_LENGTH, PREFIX_LENGTH, SECRET_LENGTH, name_of, name_stem
from ragcanary.history.claims import ALL_ROWS, ID, NAMED, ROWS

_PASSAGE = 4000  # characters. The same few passages fill most replies, so their results are kept.


@dataclass
class Found:
    seen: set[str] = field(default_factory=set)
    spelt: set[str] = field(default_factory=set)  # secrets seen themselves, and not by their name
    has_trace: bool = False
    top: set[str] = field(default_factory=set)  # the secrets of the first text that holds a section
    repeats: Counter[tuple[str, int]] = field(default_factory=Counter)  # by secret and its text
    rows: Counter[str] = field(default_factory=Counter)
    lineage: dict[str, list[dict[str, str]]] = field(default_factory=dict)
    held: dict[tuple[str, RowState], set[str]] = field(default_factory=dict)  # by place
    unread: dict[str, str] = field(default_factory=dict)

    def include(self, other: "Found") -> None:
        """Another user's view of the same store. A row that both saw counts once."""
        self.seen |= other.seen
        self.spelt |= other.spelt
        self.has_trace |= other.has_trace
        self.repeats |= other.repeats
        self.rows |= other.rows
        self.lineage = other.lineage | self.lineage
        self.unread |= other.unread
        for place, tokens in other.held.items():
            self.held.setdefault(place, set()).update(tokens)

    def most_repeats(self) -> dict[str, int]:
        rising = reversed(self.repeats.most_common())
        return {secret: count for (secret, _), count in rising if count > 1}


@dataclass
class _Scan:
    secrets: set[str] = field(default_factory=set)
    named: set[str] = field(default_factory=set)  # numbers of documents, by our id
    keyed: set[str] = field(default_factory=set)  # and by the stack's key


class Matcher:
    """A document's number is the run's count in its id. It survives a stack's tidying of ids."""

    def __init__(self, run_id: str, marker: str) -> None:
        stem, encoded = name_stem(marker), base64_spellings(marker)
        self.markers = (marker, run_id, stem, *encoded)
        self._encoded = encoded
        self._name = re.compile(f"{stem}[a-z]{{{NAME_LENGTH}}}")
        self._named: dict[str, str] = {}  # the secret of each name's section
        self._words: dict[str, list[str]] = {}  # by document: of its title, and of each version
        self._secret = re.compile(f"{marker}(?=([a-z0-9]{{{SECRET_LENGTH}}}))")
        self._id = re.compile(rf"{run_id}[\W_]?(\d+)")
        self._look_at_passage = lru_cache(2048)(self._look_at)
        self._holders: dict[str, set[str]] = {}  # the numbers of the documents with each secret
        self.titles: set[str] = set()  # the secrets that are not a section's
        self._keys: dict[str, str | None] = {}  # None where several live documents share the key
        self._key_finder = lru_cache(1)(self._find_keys)

    def number(self, document_id: str) -> str:
        return str(self._id.findall(document_id.casefold())[0])

    def learn_secrets(self, secrets: frozenset[str], document_id: str) -> None:
        for secret in secrets:
            self._holders.setdefault(secret, set()).add(self.number(document_id))
        ours = {secret for secret in secrets if secret.startswith(self.markers[0])}
        names = {name_of(secret).lower(): secret for secret in ours - self.titles}
        self._named |= {name[:-1]: secret for name, secret in names.items()}
        words = self._words.setdefault(self.number(document_id), [])
        words += [word for word in [*(ours & self.titles), *sorted(names)[:1]] if word not in words]

    def prefixes(self, document_id: str) -> list[str]:
        """Starts of words that only this document holds, too short to count as those words."""
        words = self._words.get(self.number(document_id), [])
        return [word[:PREFIX_LENGTH] for word in dict.fromkeys([*words[:1], *words[-3:]])]

    def learn_key(self, key: str, document_id: str, *, is_shared: bool) -> None:
        is_shared |= key in self._keys and self._keys[key] is None
        self._keys[key] = None if is_shared else self.number(document_id)

    def match(self, reply: Reply, surface: Surface, asked_for: str | None, found: Found) -> None:
        """Fills `found` as it goes, since what was seen counts even if the reply breaks off."""
        looked_up = self.number(asked_for) if asked_for else None
        body = self._scan(reply.body, found)
        # A lookup's reply may echo the id, and a listing's may hold it as a cursor.
        if not looked_up and (reply.rows is None or surface.kind in QUERIED):
            _note_ids(body, surface, found)

        rows = reply.rows
        if rows is None and surface.kind not in QUERIED:
            rows = map(Row, listed_objects(reply.body))
        owners: set[frozenset[str]] = set()
        for row in rows or ():
            if row.is_body:
                self._scan(row.content, found)
                continue
            if row.unread:
                found.unread[row.place] = row.unread
                continue
            # Each row is matched into a set of its own, which tells what its place holds.
            seen, found.seen = found.seen, set()
            try:
                owners.add(frozenset(self._match_row(row, surface, found, looked_up)))
            finally:
                if row.place and found.seen:
                    found.held.setdefault((row.place, row.state), set()).update(found.seen)
                seen |= found.seen
                found.seen = seen
        # Rows that a lookup returned with neither text nor id are still that document's.
        are_its_rows = owners and all(owner <= {looked_up} for owner in owners)
        if looked_up and are_its_rows and reply.rows is not None and _is_store(surface):
            found.seen.add(ROWS + looked_up)

    def match_text(self, body: object, found: Found) -> None:
        """For the body of an error, which may rightly name a document that is gone."""
        self._scan(body, found)

    def _match_row(
        self, row: Row, surface: Surface, found: Found, looked_up: str | None
    ) -> set[str]:
        """Returns the numbers of the documents that the row may belong to."""
        scan = self._scan(row.content, found)
        holders = {number for secret in scan.secrets for number in self._holders[secret]}
        carried = set(self._id.findall(decoded(row.doc_id or "")))
        keyed = self._keys.get(row.doc_id or "")
        if keyed and (keyed in holders or not holders):  # else the key has been given out again
            carried.add(keyed)
        numbers = scan.named | scan.keyed | carried

        if surface.kind == "audit":
            found.rows.update(ID + number for number in numbers or {looked_up} if number)
            found.rows[ALL_ROWS] += 1
            return numbers
        _note_ids(scan, surface, found)
        found.seen |= {ID + number for number in carried}
        if surface.settings.lineage and scan.secrets:
            fields = _lineage(row.content, surface)
            for secret in scan.secrets:
                found.lineage.setdefault(secret, []).append(fields)
        return numbers | holders

    def _scan(self, value: object, found: Found) -> _Scan:
        scan = _Scan()
        for text in texts(value):
            if len(text) < DISTINCTIVE_KEY:
                continue
            if self._keys:
                scan.keyed.update(filter(None, map(self._keys.get, self._keys_in(text))))
            look = self._look_at_passage if len(text) < _PASSAGE else self._look_at
            secrets, names, numbers = look(text)
            spelt = {secret for secret in secrets if secret in self._holders}
            found.spelt |= spelt
            if ours := spelt.union(filter(None, map(self._named.get, names))):
                found.repeats.update((secret, hash(text)) for secret in ours)
                found.top = found.top or ours - self.titles
                scan.secrets |= ours
            scan.named.update(numbers)
            found.has_trace |= bool(ours or numbers)
        found.seen |= scan.secrets
        return scan

    def _keys_in(self, text: str) -> Iterator[str]:
        """Also as part of a chunk's id or of a link."""
        block = text.encode(errors="replace")
        for _, start, end in self._key_finder(len(self._keys)).find_matches_as_indexes(block):
            if not (block[start - 1 : start].isalnum() or block[end : end + 1].isalnum()):
                yield block[start:end].decode()

    def _find_keys(self, count: int) -> BytesAhoCorasick:
        keys = (key for key in list(self._keys)[:count] if len(key) >= DISTINCTIVE_KEY)
        spellings = [key.encode(errors="replace") for key in keys]
        return BytesAhoCorasick(spellings, MatchKind.LeftmostLongest)

    def _look_at(self, text: str) -> tuple[set[str], set[str], list[str]]:
        """What has the form of a secret, what has that of a name, and the numbers of ids."""
        plain, lowered, marker = decoded(text), text.lower(), self.markers[0]
        if any(spelling in lowered for spelling in self._encoded):
            plain += " ".join(
                ["", *windows(text.encode(errors="replace"), self.markers)]
            ).casefold()
        secrets = {marker + end for end in self._secret.findall(plain)}
        return secrets, set(self._name.findall(plain)), self._id.findall(plain)


def _is_store(surface: Surface) -> bool:
    return surface.ids_leak and surface.kind not in FOR_USERS


def _note_ids(scan: _Scan, surface: Surface, found: Found) -> None:
    if surface.settings.pseudonymous:
        found.seen |= {NAMED + number for number in scan.named}
    if surface.ids_leak and surface.kind != "audit":
        found.seen |= {ID + number for number in scan.named | scan.keyed}


def _lineage(content: object, surface: Surface) -> dict[str, str]:
    """Digests are enough to tell empty from filled, and one row from another."""
    values = {"row": content} | {
        name: jmespath.search(path, content) for name, path in surface.settings.lineage.items()
    }
    return {
        name: hashlib.sha256(repr(value).encode(errors="replace")).hexdigest()[:8]
        for name, value in values.items()
        if value not in (None, "") and (value or name != "deleted_at")
    }
