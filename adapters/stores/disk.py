"""A database's data folder, searched as bytes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BufferedReader
from pathlib import Path

from ragcanary.adapters.port import Line, Offer, Read, Reply, Row, Surface, SurfaceSettings
from ragcanary.adapters.stores import archives
from ragcanary.adapters.stores.markers import windows
from ragcanary.adapters.stores.rows import RowStore
from ragcanary.adapters.stores.tree import State, Tree
from ragcanary.adapters.stores.vectors import KnownVectors

_EMPTY = bytes(archives.BLOCK + archives.OVERLAP)  # engines reserve far more than they fill
_HINT = "Most engines only mark a row as deleted. Its bytes stay until they compact or vacuum."


class DiskStore:
    """Every probe reads every byte: a write through a memory map needn't change a file's times."""

    def __init__(
        self,
        *,
        path: Path | list[Path],
        pattern: str | list[str] = "",
        exclude: str | list[str] = "",
    ) -> None:
        self._tree = Tree(path, pattern, exclude)
        self._vectors = KnownVectors()

    def use_stores(self, stores: Sequence[object]) -> None:
        """Also look for the vectors that these stores read."""
        for store in stores:
            if isinstance(store, RowStore):
                store.report_vectors(self._vectors)

    def offer(self) -> Offer:
        settings = SurfaceSettings(stage="index")
        surface = Surface(
            "store", self._read, settings, listing=True, ids_leak=False, hint=lambda: _HINT
        )
        return Offer(surfaces={"disk": surface})

    def _read(self, read: Read, line: Line) -> Reply:
        finder = self._vectors.finder()

        def examine(path: Path, _: State, file: BufferedReader) -> list[Row]:
            texts, excerpts = set[str](), set[bytes]()
            for block in _contents(file):
                if block != _EMPTY:
                    texts.update(windows(block, read.markers))
                    excerpts.update(finder.find(block))
            owners = [finder.owners[excerpt] for excerpt in excerpts]
            return [Row({"file": path.name, "text": text}) for text in sorted(texts)] + [
                Row({"file": path.name, "raw vector of": sorted(owner.labels)}, owner.doc_id)
                for owner in owners
            ]

        files = line.send(lambda: self._tree.search(examine), label=f"read {self._tree}")
        return Reply(rows=[row for file in files for row in file.result])


def _contents(file: BufferedReader) -> Iterator[bytes]:
    """The raw bytes, and what can be unpacked. A canary that shows in neither isn't judged."""
    is_packed = archives.kind_of(file) is not None
    yield from archives.blocks(file)
    if is_packed:
        file.seek(0)
        with suppress(archives.Unreadable):
            yield from archives.unpacked(file)
