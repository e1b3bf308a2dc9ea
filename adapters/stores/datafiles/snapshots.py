"""A private copy of a database's file, to open in its place.

Even a read-only connection takes locks that hold up the product, and may leave files beside it.
"""

import shutil
import time
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ragcanary.adapters.stores.archives import Unreadable, blocks
from ragcanary.adapters.stores.markers import holds

LARGEST = 8 << 30
_SQLITE_WAL = "-wal"
LOGS = (_SQLITE_WAL, "-journal", ".wal")  # how the names of SQLite's and DuckDB's end
_TRIES = 8


class Snapshot(NamedTuple):
    path: Path
    marked: list[range]  # the blocks that held a marker before it was opened


@contextmanager
def snapshot(path: Path, markers: Sequence[str]) -> Iterator[Snapshot]:
    path = path.resolve()
    with TemporaryDirectory(prefix="ragcanary-") as folder:
        size, copy = path.stat().st_size, Path(folder, "copy")
        if size > LARGEST:
            raise Unreadable(f"is over {LARGEST >> 30} GB, too large to open")
        if size > shutil.disk_usage(folder).free / 2:
            raise Unreadable("is too large for the temporary folder. Set TMPDIR")
        for attempt in range(_TRIES):
            before = _moment(path)
            shutil.copyfile(path, copy)
            for ending in LOGS:  # after it, so that they cover every write that it caught
                Path(f"{copy}{ending}").unlink(missing_ok=True)
                with suppress(FileNotFoundError):
                    shutil.copyfile(f"{path}{ending}", f"{copy}{ending}")
            if _moment(path) == before:
                yield Snapshot(copy, marked_spans(copy, markers))
                return
            time.sleep(0.02 * attempt)
    raise Unreadable("kept changing while it was read")


def marked_spans(path: Path, markers: Sequence[str]) -> list[range]:
    with path.open("rb") as file:
        marked = (block for block in blocks(file) if holds(block, markers))
        return [range(file.tell() - len(block), file.tell()) for block in marked]


def with_logs(path: Path) -> list[Path]:
    return [path, *(Path(f"{path.resolve()}{ending}") for ending in LOGS)]


def _moment(path: Path) -> Hashable:
    """Stays the same for as long as a copy comes out whole."""
    heads = {ending: head(Path(f"{path}{ending}"), 32) for ending in LOGS}
    if heads[_SQLITE_WAL]:  # each write is in there too, until it starts again with a new head
        return heads[_SQLITE_WAL]
    status = path.stat()
    return status.st_size, status.st_mtime_ns, head(path, 3 * 4096), *heads.values()


def head(path: Path, size: int) -> bytes:
    with suppress(FileNotFoundError), path.open("rb") as file:
        return file.read(size)
    return b""
