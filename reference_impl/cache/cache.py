"""An entry's name says all that it depends on, so a stale entry is never asked for again.

It still holds text, though, so it also records its origins and is erased with them.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from ragcanary.reference_impl.cache.port import Entry, Shelf
from ragcanary.reference_impl.errors import Outage
from ragcanary.reference_impl.gate import Gate
from ragcanary.reference_impl.model import Origin


@dataclass
class Cache:
    shelf: Shelf
    gate: Gate

    def get(self, name: str) -> str | None:
        with suppress(Outage):  # queries can do without a cache
            if entry := self.shelf.get(name):
                return entry.value
        return None

    def put(self, name: str, value: str, origins: Iterable[Origin]) -> None:
        entry = Entry(name, value, frozenset(origins))
        with suppress(Outage):
            self.shelf.put(entry)
            # A delete may have swept the cache while this entry was being made. Looking after
            # the write leaves no gap: either that sweep sees the entry, or we see the delete.
            if not self.gate.all_current(entry.origins):
                self.shelf.drop([name])

    def forget(self, key: str, keep_version: int | None = None) -> None:
        """Erase what was made from a document. An outage raises, so that the job is repeated."""
        self.shelf.drop(
            entry.name
            for entry in self.shelf.citing(key)
            if any(it.key == key and it.version != keep_version for it in entry.origins)
        )
