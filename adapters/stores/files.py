"""Logs, evaluation samples and exports."""

import threading
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from ragcanary.adapters.port import Line, Offer, Read, Reply, Row, Surface, SurfaceSettings
from ragcanary.adapters.stores.datafiles.contents import Found, contents
from ragcanary.adapters.stores.markers import id_among, labels
from ragcanary.adapters.stores.source import Record
from ragcanary.adapters.stores.sweep import Sweep
from ragcanary.adapters.stores.tree import Tree
from ragcanary.adapters.stores.values import plain, with_unread


class FilesStore:
    def __init__(
        self,
        *,
        path: Path | list[Path],
        pattern: str | list[str] = "",
        exclude: str | list[str] = "",
    ) -> None:
        self._tree = Tree(path, pattern, exclude)
        self._sweep = Sweep[Found](self._tree)
        self._lock = threading.Lock()

    def offer(self) -> Offer:
        settings = SurfaceSettings(stage="logs")
        surface = Surface("store", self._read, settings, listing=True, log=True, ids_leak=False)
        return Offer(surfaces={"files": surface})

    def _read(self, read: Read, line: Line) -> Reply:
        label = f"read {self._tree}"
        if not read.markers:
            line.send(self._tree.files, label=label)
            return Reply(rows=with_unread(row_of(found, ()) for found in self._found(())))

        def search() -> list[Row]:
            with self._lock:
                return self._rows(list(self._found(read.markers)), read.markers)

        return Reply(rows=line.send(search, label=label), written=self._sweep.written)

    def _found(self, markers: Sequence[str]) -> Iterator[Found]:
        def failed(place: str, cause: str) -> Found:
            return Found(place, Record(None, {}, unread=cause))

        return self._sweep.run(partial(contents, markers=markers), failed, markers, markers)

    def _rows(self, found: list[Found], markers: Sequence[str]) -> list[Row]:
        return unread_last([row_of(it, markers) for it in found if not it.record.bare])


def unread_last(rows: Sequence[Row]) -> list[Row]:
    """And each of those once."""
    unread = dict.fromkeys(row for row in with_unread(rows) if row.unread)
    return [*(row for row in rows if not row.unread), *unread]


def row_of(found: Found, markers: Sequence[str]) -> Row:
    record = found.record
    content = None if record.unread else plain(record.values, markers)
    # An id is no copy by itself, but beside a vector it says whose that is.
    doc_id = id_among(labels(content, markers), markers) if record.vectors else None
    return Row(content, doc_id, found.place, record.state, record.unread)
