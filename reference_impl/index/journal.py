"""An append-only file of the changes that a shard has not flushed yet."""

import os
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

Change = TypeVar("Change")


class Journal(Generic[Change]):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._end = 0  # of the last whole change. A crash or a full disk can leave part of another
        path.touch()

    def read(self) -> list[Change]:
        """Call this before the first `append`."""
        changes, self._end = [], 0
        with self._path.open("rb") as file, suppress(EOFError, pickle.UnpicklingError):
            while True:
                changes.append(pickle.load(file))
                self._end = file.tell()
        return changes

    def append(self, change: Change) -> None:
        with self._path.open("r+b") as file:
            file.seek(self._end)
            pickle.dump(change, file)
            end = file.truncate()
        self._end = end

    def sync(self) -> None:
        with self._path.open("r+b") as file:
            os.fsync(file.fileno())

    def clear(self) -> None:
        os.truncate(self._path, 0)
        self._end = 0
