"""A whole SQLite database."""

from collections.abc import Iterator, Sequence

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.stores.archives import Unreadable
from ragcanary.adapters.stores.datafiles.snapshots import snapshot, with_logs
from ragcanary.adapters.stores.datafiles.sqlite import sqlite_records
from ragcanary.adapters.stores.source import ALL, Record, Send, Wanted
from ragcanary.adapters.stores.sql.databases import Sqlite
from ragcanary.adapters.stores.sql.relation import Relation
from ragcanary.adapters.stores.sqlite import require_file
from ragcanary.adapters.stores.tree import Stamp


class SqliteTables(Relation):
    """Read from a copy, since a lock on all its tables would hold up the product for long."""

    def __init__(self, database: Sqlite) -> None:
        super().__init__(database)
        self._path = database.path
        self._last: dict[Sequence[str], tuple[Stamp, list[Record]]] = {}  # by markers

    def parts(self, send: Send) -> list[str]:
        require_file(self._path)
        return [ALL]

    def scan(self, wanted: Wanted, send: Send) -> Iterator[Record]:
        if not (markers := wanted.markers):
            return self._read(markers)
        stamp, records = self._last.get(markers, (None, []))
        if not (stamp and stamp.holds()):
            stamp = Stamp(*with_logs(self._path))
            records = list(self._read(markers))
            self._last = {markers: (stamp, records)}
        return iter(records)

    def _read(self, markers: Sequence[str]) -> Iterator[Record]:
        try:
            with snapshot(self._path, markers) as copy:
                yield from sqlite_records(copy, markers)
        except Unreadable as trouble:
            raise CallError(f"{self.name} {trouble}") from trouble
        except OSError as error:
            raise CallError(f"{self.name} can't be read: {error.strerror}") from error
