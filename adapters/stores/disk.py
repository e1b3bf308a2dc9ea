"""A product's data folder: its files, and the vectors that outlive their text there."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ragcanary.adapters.port import Offer, Row, RowState, Surface, SurfaceSettings
from ragcanary.adapters.stores import archives
from ragcanary.adapters.stores.bare import BareVectors, Table
from ragcanary.adapters.stores.datafiles.contents import Found, leftover_state
from ragcanary.adapters.stores.files import FilesStore, row_of, unread_last
from ragcanary.adapters.stores.rows import RowStore, bare_vectors_of
from ragcanary.adapters.stores.sweep import OpenFile, Sweep
from ragcanary.adapters.stores.vectors import KnownVectors

_Bytes = tuple[str, RowState, bytes]  # where a vector's are, in what state, and which


class DiskStore(FilesStore):
    def __init__(
        self,
        *,
        path: Path | list[Path],
        pattern: str | list[str] = "",
        exclude: str | list[str] = "",
    ) -> None:
        super().__init__(path=path, pattern=pattern, exclude=exclude)
        self.bare_vectors = BareVectors()
        self._vectors = KnownVectors()
        self._vector_sweep = Sweep[_Bytes | None](self._tree)

    def use_stores(self, stores: Sequence[object]) -> None:
        """Also look for the vectors that these stores read."""
        self.bare_vectors = bare_vectors_of(stores)
        for store in stores:
            if isinstance(store, RowStore):
                store.report_vectors(self._vectors)

    def offer(self) -> Offer:
        settings = SurfaceSettings(stage="index")
        surface = Surface("store", self._read, settings, listing=True, ids_leak=False)
        return Offer(surfaces={"disk": surface})

    def _rows(self, found: list[Found], markers: Sequence[str]) -> list[Row]:
        rows, named, tables = [], [], []
        for it in found:
            if it.record.bare:
                tables.append(Table(it.record.part, it.place, it.record.bare))
                continue
            rows.append(row := row_of(it, markers))
            if it.record.part and row.state == "live" and not row.unread:
                named.append((it.record.part, row))
                self._vectors.add(self, row, it.record.vectors, markers)
        followed = self.bare_vectors.follow(self, named, tables, markers)
        return [*followed, *self._raw_vectors(found, markers), *unread_last(rows)]

    def _raw_vectors(self, found: list[Found], markers: Sequence[str]) -> Iterator[Row]:
        finder = self._vectors.finder()
        if not finder.owners:
            return

        def examine(file: OpenFile) -> set[_Bytes]:
            state = leftover_state(file)
            return {(file.place, state, it) for block in _blocks(file) for it in finder.find(block)}

        in_rows = defaultdict(list)  # where each is shown already, as part of a live row
        for place, record in found:
            for excerpt in (it for vector in record.vectors for it in finder.find(vector)):
                in_rows[excerpt].append(place.partition(": ")[0])
        # The search for text has listed the files that can't be read.
        finds = self._vector_sweep.run(examine, lambda *_: None, markers, frozenset(finder.owners))
        for place, state, excerpt in filter(None, dict.fromkeys(finds)):
            if not place.startswith(tuple(in_rows[excerpt])):
                yield replace(finder.owners[excerpt].row(f"{place}: raw vectors"), state=state)


def _blocks(file: OpenFile) -> Iterator[bytes]:
    kind = archives.kind_of(file.stream)
    yield from archives.blocks(file.stream) if kind else file.blocks()
    if kind in archives.ARCHIVES:
        file.stream.seek(0)
        with suppress(archives.Unreadable):
            yield from archives.unpacked(file.stream)
