"""Which rows of an SQLite database may hold a marker, going by its bytes. Most need no decoding.

A row lies whole in one page, where a search of the bytes sees its markers. The exceptions are a
row that is too long for a page, and a compressed value. See sqlite.org/fileformat2.html.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from ragcanary.adapters.stores.datafiles.snapshots import Snapshot, head, marked_spans
from ragcanary.adapters.stores.markers import holds
from ragcanary.adapters.stores.sqlite import identifier
from ragcanary.adapters.stores.values import PACKED

_TABLE_LEAF = b"\x0d"
_LOG_HEAD, _FRAME_HEAD = 32, 24  # before the first page of a write-ahead log, and before each
_PAGE_OVERHEAD, _COLUMN_OVERHEAD = 300, 17  # the most bytes that a row needs beside its values
_MOST_COLUMNS = 200  # SQLite limits the depth of an expression
_PACKED = ", ".join(f"x'{start[:2].hex()}'" for start in PACKED)


class Sieve:
    """Build it before the copy is opened, which changes it."""

    def __init__(self, copy: Snapshot, markers: Sequence[str]) -> None:
        size = int.from_bytes(head(copy.path, 18)[16:])
        self._page_size = 1 << 16 if size == 1 else size
        will_roll_back = any(head(Path(f"{copy.path}-journal"), 1))
        self._applies = bool(markers and size) and not will_roll_back
        self._rowids: set[int] = set()  # of any table
        if self._applies:
            pages = (page for page in self._pages(copy, markers) if holds(page, markers))
            self._rowids.update(rowid for page in pages for rowid in _rowids_in(page))

    def prepare(self, db: sqlite3.Connection) -> None:
        db.execute("CREATE TEMP TABLE ragcanary_near (id INTEGER PRIMARY KEY)")
        with db:
            db.executemany("INSERT INTO temp.ragcanary_near VALUES (?)", zip(self._rowids))

    def condition(self, definition: str, columns: Sequence[str]) -> str:
        """Each row with a marker meets it. `definition` is the table's CREATE statement."""
        # WITHOUT ROWID, or a column that has taken the name
        if not self._applies or "rowid" in definition.lower() or len(columns) > _MOST_COLUMNS:
            return "1"
        names = [identifier(column) for column in columns]
        size = " + ".join(f"ifnull(length(CAST({name} AS BLOB)), 0)" for name in names)
        room = self._page_size - _PAGE_OVERHEAD - _COLUMN_OVERHEAD * len(names)
        packed = (f"(typeof({it}) = 'blob' AND substr({it}, 1, 2) IN ({_PACKED}))" for it in names)
        return " OR ".join(["rowid IN temp.ragcanary_near", f"{size} > {room}", *packed])

    def _pages(self, copy: Snapshot, markers: Sequence[str]) -> Iterator[bytes]:
        """Those near a marker, in every version that the file and its log have."""
        yield from self._pages_in(copy.path, copy.marked, 0, 0)
        if (log := Path(f"{copy.path}-wal")).exists():
            yield from self._pages_in(log, marked_spans(log, markers), _LOG_HEAD, _FRAME_HEAD)

    def _pages_in(self, path: Path, spans: list[range], first: int, gap: int) -> Iterator[bytes]:
        step = gap + self._page_size
        with path.open("rb") as file:
            for span in spans:
                start = max(span.start - (span.start - first) % step, first)
                for at in range(start, span.stop, step):
                    file.seek(at + gap)
                    yield file.read(self._page_size)


def _rowids_in(page: bytes) -> Iterator[int]:
    """A page that only starts like a table's gives numbers that do no harm."""
    if page.startswith(_TABLE_LEAF):
        cells = page[8 : 8 + 2 * int.from_bytes(page[3:5])]
        for at in range(0, len(cells), 2):
            _, after_size = varint(page, int.from_bytes(cells[at : at + 2]))
            yield varint(page, after_size)[0]


def varint(data: bytes, at: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = 0
    for end, byte in enumerate(data[at : at + 8], at + 1):
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            return value, end
    return int.from_bytes(value.to_bytes(7) + data[at + 8 : at + 9], signed=True), at + 9
