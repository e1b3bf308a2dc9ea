"""The files under some paths, and how to tell that one has changed."""

import glob
import os
import stat
import time
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path, PurePath
from typing import NamedTuple, Self

from ragcanary.adapters.errors import CallError, Misconfigured
from ragcanary.adapters.stores.places import path_pattern

_TICK = 2 * 10**9  # within one tick of a coarse clock, a file can change and keep its times


class State(NamedTuple):
    """What tells a file from others, and from itself once it has changed."""

    identity: Hashable
    size: int
    modified: int
    changed: int
    device: int

    @classmethod
    def of(cls, path: Path, status: os.stat_result) -> Self:
        identity = (status.st_dev, status.st_ino or path)  # some file systems have no inodes
        return cls(identity, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_dev)


class Stamp:
    """The state of some files just before they are read, to tell later if they may have changed."""

    def __init__(self, *paths: Path, known: State | None = None) -> None:
        self._taken = time.time_ns()
        self._states = {path: known or _state(path) for path in paths}

    def holds(self) -> bool:
        return all(
            _state(path) == state and (not state or self._taken - state.changed > _TICK)
            for path, state in self._states.items()
        )


def _state(path: Path) -> State | None:
    try:
        return State.of(path, path.stat())
    except OSError:
        return None


class Tree:
    """Files, folders and globs. `pattern` and `exclude` choose among the files in folders."""

    def __init__(
        self,
        path: Path | Sequence[Path],
        pattern: str | Sequence[str] = (),
        exclude: str | Sequence[str] = (),
    ) -> None:
        self._roots = [path] if isinstance(path, Path) else list(path)
        self._patterns = _listed(pattern)
        self._excluded = _listed(exclude)
        # What the user wrote is no one else's text.
        self._known = " ".join([*(root.name for root in self._roots), *self._patterns])
        self._folders: dict[Path, Path] = {}  # where the place of each file starts
        self.files_at_start: list[State] = []
        with suppress(CallError):  # the first read reports it
            self.files_at_start = [it for it in self.files().values() if isinstance(it, State)]

    def __str__(self) -> str:
        return ", ".join(map(str, self._roots))

    def files(self) -> dict[Path, State | OSError]:
        """With the error of each file or folder that can't be looked at."""
        visited: set[Hashable] = set()
        found: dict[Path, State | OSError] = {}
        for root in self._roots:
            try:
                folder = root if root.is_dir() else next(it for it in root.parents if it.exists())
                self._folders[root] = folder
                for start in _expand(root, folder):
                    found.update(self._walk(start, visited))
            except OSError as error:
                found[root] = error
        return found

    def place(self, path: Path, markers: Sequence[str]) -> str:
        if path in self._roots:
            return path.name
        folders = set(self._folders.values())
        folder = max(filter(path.is_relative_to, folders), key=lambda it: len(it.parts))
        pattern = path_pattern(path.relative_to(folder), markers, self._known)
        return f"{folder.name}/{pattern}" if len(folders) > 1 else pattern

    def _walk(self, path: Path, visited: set[Hashable]) -> Iterator[tuple[Path, State | OSError]]:
        if any(map(path.match, self._excluded)):
            return
        try:
            status = path.stat()
            state = State.of(path, status)
            if stat.S_ISDIR(status.st_mode) and state.identity not in visited:  # links can loop
                visited.add(state.identity)
                for child in path.iterdir():
                    yield from self._walk(child, visited)
            elif stat.S_ISREG(status.st_mode) and self._is_wanted(path):
                yield path, state
        except OSError as error:
            if not (isinstance(error, FileNotFoundError) and path.is_symlink()):
                yield path, error

    def _is_wanted(self, path: Path) -> bool:
        matches = (path.match(it) or _is_rotated(path, it) for it in self._patterns)
        return not self._patterns or any(matches)


def _expand(root: Path, folder: Path) -> list[Path]:
    """A folder, a file with its rotated copies, or the matches of a glob."""
    if root == folder:
        return [root]
    parts = [glob.escape(root.name)] if root.exists() else root.relative_to(folder).parts
    found = list(_glob(folder, parts))
    if not found and not glob.has_magic(parts[0]):
        raise Misconfigured(f"{root} doesn't exist. Set `path` to a file, a folder or a glob")
    return found


def _glob(folder: Path, parts: Sequence[str]) -> Iterator[Path]:
    """Unlike `Path.glob`, this doesn't pass over a folder that it may not read."""
    first, *rest = parts
    if first == "**" and rest:
        yield from _glob(folder, rest)
    for child in folder.iterdir():
        if not rest:
            if fnmatch(child.name, first) or (_is_rotated(child, first) and not child.is_dir()):
                yield child
        elif first == "**":
            if child.is_dir() and not child.is_symlink():
                yield from _glob(child, parts)
        elif fnmatch(child.name, first) and child.is_dir():
            yield from _glob(child, rest)


def _is_rotated(path: Path, name: str) -> bool:
    """Whether it is to `name` as app.log.1, app.log.gz or app-2027-01-02.log is to app.log."""
    original = PurePath(name)
    copies = (f"{name}[._-]*", f"{original.stem}[._-][0-9]*{original.suffix}*")
    return any(fnmatch(path.name, copy) for copy in copies)


def _listed(value: str | Sequence[str]) -> list[str]:
    patterns = [value] if isinstance(value, str) else value
    return [pattern.removeprefix("**/") for pattern in patterns if pattern]
