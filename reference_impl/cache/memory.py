"""A shelf for a single process."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterable

from ragcanary.reference_impl.cache.port import Entry

MAX_ENTRIES = 10_000


class MemoryShelf:
    def __init__(self, ttl: float) -> None:
        self._ttl = ttl
        self._lock = threading.Lock()
        self._entries: OrderedDict[str, tuple[float, Entry]] = OrderedDict()  # oldest first
        self._by_key: dict[str, dict[str, Entry]] = {}

    def get(self, name: str) -> Entry | None:
        expires_at, entry = self._entries.get(name, (0, None))
        return entry if time.monotonic() < expires_at else None

    def put(self, entry: Entry) -> None:
        with self._lock:
            self._remove(entry.name)
            self._entries[entry.name] = (time.monotonic() + self._ttl, entry)
            for origin in entry.origins:
                self._by_key.setdefault(origin.key, {})[entry.name] = entry
            if len(self._entries) > MAX_ENTRIES:
                self._remove(next(iter(self._entries)))

    def drop(self, names: Iterable[str]) -> None:
        with self._lock:
            for name in names:
                self._remove(name)

    def citing(self, key: str) -> list[Entry]:
        with self._lock:
            return list(self._by_key.get(key, {}).values())

    def _remove(self, name: str) -> None:
        _, entry = self._entries.pop(name, (0, None))
        for key in {origin.key for origin in entry.origins} if entry else ():
            del self._by_key[key][name]
            if not self._by_key[key]:
                del self._by_key[key]
