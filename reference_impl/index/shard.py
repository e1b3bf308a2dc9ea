"""A Qdrant Edge shard that can be rewritten while it is in use.

Deleted points stay in a shard's files until `optimize` rewrites them, and that call stops every
thread of its process, for seconds on a large shard. So another process optimizes a copy, which
then catches up and takes over. The file `current` names the copy that counts.
"""

import os
import shutil
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from qdrant_edge import EdgeConfig, EdgeShard, UpdateOperation

_OPTIMIZE = """
import sys, qdrant_edge
shard = qdrant_edge.EdgeShard.load(sys.argv[1])
shard.optimize()
shard.close()
"""
_FLUSH_EVERY = 0.04
_BLOCK = 1 << 16


class Shard:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._writing = threading.Lock()
        self._reading = threading.Lock()
        self._rewriting = threading.Lock()
        self._missed: list[UpdateOperation] | None = None  # by the copy that is being optimized
        self._flushed_at = 0.0
        self._open: EdgeShard | None = None
        if (folder / "current").exists():
            self._open = EdgeShard.load(str(self._current()))

    def create(self, config: EdgeConfig, setup: Sequence[UpdateOperation]) -> None:
        with self._writing:
            if not self._open:
                path = self._folder / uuid.uuid4().hex
                path.mkdir(parents=True)
                self._take_over(path, EdgeShard.create(str(path), config), setup)

    @property
    def exists(self) -> bool:
        return self._open is not None

    @contextmanager
    def reading(self) -> Iterator[EdgeShard]:
        with self._reading:
            assert self._open
            yield self._open

    def write(self, operation: UpdateOperation) -> None:
        """Returns once it is on disk. Flushes are slow, so writers that come close share one."""
        with self._writing:
            if not self._open:
                return
            self._open.update(operation)
            if self._missed is not None:
                self._missed.append(operation)
            last_flush = self._flushed_at
        time.sleep(max(0, last_flush + _FLUSH_EVERY - time.perf_counter()))
        with self._writing:
            if self._flushed_at == last_flush:
                self._flush()

    def _flush(self) -> None:
        assert self._open
        self._open.flush()
        self._flushed_at = time.perf_counter()

    def rewrite(self) -> None:
        path = self._folder / uuid.uuid4().hex
        with self._rewriting:
            try:
                with self._writing:
                    self._flush()
                    shutil.copytree(self._current(), path, copy_function=_copy_with_holes)
                    self._missed = []
                optimize = [sys.executable, "-P", "-c", _OPTIMIZE, str(path)]
                subprocess.run(optimize, check=True, capture_output=True, start_new_session=True)
                with self._writing:
                    self._take_over(path, EdgeShard.load(str(path)), self._missed)
            finally:
                with self._writing:
                    self._missed = None
                for other in set(self._folder.glob("*/")) - {self._current()}:  # a crash's too
                    shutil.rmtree(other)

    def _take_over(self, path: Path, new: EdgeShard, missed: Sequence[UpdateOperation]) -> None:
        for operation in missed:
            new.update(operation)
        new.flush()
        with (self._folder / "next").open("w") as note:
            note.write(path.name)
            note.flush()
            os.fsync(note.fileno())
        (self._folder / "next").replace(self._folder / "current")
        with self._reading:
            old, self._open = self._open, new
        if old:
            old.close()

    def _current(self) -> Path:
        return self._folder / (self._folder / "current").read_text()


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
