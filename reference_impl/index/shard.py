"""A Qdrant Edge shard that is durable, and can be rid of deleted bytes while it is in use.

Edge's calls stop every thread of the process, so the slow ones are kept away from requests:

- `flush` waits for the disk. A write goes to a journal instead, which is replayed after a crash.
  Edge's own log would do that too, but it can't be emptied, and so would keep deleted text.
- `optimize`, which drops deleted points from the files, takes seconds on a large shard. Another
  process runs it on a copy, which then catches up from the journal and takes over.
"""

import os
import shutil
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Generic

from qdrant_edge import EdgeConfig, EdgeShard, UpdateOperation

from ragcanary.reference_impl.index.journal import Change, Journal

_OPTIMIZE = """
import sys, qdrant_edge
shard = qdrant_edge.EdgeShard.load(sys.argv[1])
shard.optimize()
shard.close()
"""
_BLOCK = 1 << 16


class Shard(Generic[Change]):
    def __init__(self, folder: Path, operation: Callable[[Change], UpdateOperation]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._pointer = folder / "current"  # names the copy that counts
        self._journal = Journal[Change](folder / "journal")
        self._operation = operation
        self._writing = threading.Lock()
        self._reading = threading.Lock()
        self._rewriting = threading.Lock()
        self._open: EdgeShard | None = None
        if self._pointer.exists():
            self._take_over(self._current())

    @property
    def exists(self) -> bool:
        return self._open is not None

    def create(self, config: EdgeConfig, setup: Sequence[UpdateOperation]) -> None:
        with self._writing:
            if not self._open:
                path = self._folder / uuid.uuid4().hex
                path.mkdir()
                new = EdgeShard.create(str(path), config)
                for operation in setup:
                    new.update(operation)
                new.close()
                self._journal.clear()
                self._take_over(path)

    @contextmanager
    def reading(self) -> Iterator[EdgeShard]:
        with self._reading:
            assert self._open
            yield self._open

    def write(self, change: Change) -> None:
        with self._writing:
            if self._open:
                self._open.update(self._operation(change))
                self._journal.append(change)
        self._journal.sync()

    def rewrite(self) -> None:
        assert self._open
        path = self._folder / uuid.uuid4().hex
        with self._rewriting:
            try:
                with self._writing:
                    self._open.flush()
                    self._journal.clear()
                    shutil.copytree(self._current(), path, copy_function=_copy_with_holes)
                optimize = [sys.executable, "-P", "-c", _OPTIMIZE, str(path)]
                subprocess.run(optimize, check=True, capture_output=True, start_new_session=True)
                with self._writing:
                    self._take_over(path)
            finally:
                for other in self._folder.iterdir():  # those that a crash left, too
                    if other.is_dir() and other != self._current():
                        shutil.rmtree(other)

    def _take_over(self, path: Path) -> None:
        new = EdgeShard.load(str(path))
        for change in self._journal.read():
            new.update(self._operation(change))
        with (self._folder / "next").open("w") as note:
            note.write(path.name)
            note.flush()
            os.fsync(note.fileno())
        (self._folder / "next").replace(self._pointer)
        with self._reading:
            old, self._open = self._open, new
        if old:
            old.close()

    def _current(self) -> Path:
        return self._folder / self._pointer.read_text()


def _copy_with_holes(source: str, target: str) -> None:
    """Edge reserves its files far ahead. A plain copy would write out all of those zeros."""
    zeros = bytes(_BLOCK)
    with Path(source).open("rb") as old, Path(target).open("wb") as new:
        for block in iter(partial(old.read, _BLOCK), b""):
            if block == zeros:
                new.seek(_BLOCK, os.SEEK_CUR)
            else:
                new.write(block)
        new.truncate()
        os.fsync(new.fileno())
