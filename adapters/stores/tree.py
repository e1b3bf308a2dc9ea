"""The files under some paths, followed as they are renamed, replaced and truncated."""

import glob
import os
import stat
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from io import BufferedReader
from pathlib import Path, PurePath
from typing import Generic, Self, TypeVar

from ragcanary.adapters.errors import Busy, CallError, Denied, Misconfigured

T = TypeVar("T")
_PASSES = 5


@dataclass(frozen=True)
class State:
    """What tells a file from others, and from itself once it has changed."""

    identity: Hashable
    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, path: Path, status: os.stat_result) -> Self:
        identity = (status.st_dev, status.st_ino or path)  # some file systems have no inodes
        return cls(identity, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@dataclass(frozen=True)
class Searched(Generic[T]):
    path: Path
    state: State
    result: T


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

    def __str__(self) -> str:
        return ", ".join(map(str, self._roots))

    def files(self) -> dict[Path, State]:
        visited: set[Hashable] = set()
        try:
            return {
                path: state
                for root in self._roots
                for start in _expand(root)
                for path, state in self._walk(start, visited)
            }
        except OSError as error:
            raise _unreadable(error) from error

    def search(
        self,
        examine: Callable[[Path, State, BufferedReader], T],
        recall: Callable[[State], T | None] = lambda state: None,
    ) -> list[Searched[T]]:
        """Examine each file for which `recall` has no result.

        One that goes or shrinks first may have left its text under a new name, so we look again.
        """
        done: dict[Path, Searched[T]] = {}
        for _ in range(_PASSES):
            missed = False
            for path, state in self.files().items():
                if path in done and done[path].state == state:
                    continue
                if (known := recall(state)) is not None:
                    done[path] = Searched(path, state, known)
                elif searched := _examine(path, state, examine):
                    done[path] = searched
                else:
                    missed = True
            if not missed:
                return list(done.values())
        raise Busy(f"Files in {self} keep moving while they are read")

    def _walk(self, path: Path, visited: set[Hashable]) -> Iterator[tuple[Path, State]]:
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
        except FileNotFoundError:
            if not path.is_symlink():  # it went just now: have the search look again
                yield path, State(None, 0, 0, 0)

    def _is_wanted(self, path: Path) -> bool:
        matches = (path.match(it) or _is_rotated(path, it) for it in self._patterns)
        return not self._patterns or any(matches)


def _expand(root: Path) -> list[Path]:
    """A folder, a file with its rotated copies, or the matches of a glob."""
    if root.is_dir():
        return [root]
    folder = next(parent for parent in root.parents if parent.exists())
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


def _examine(
    path: Path, listed: State, examine: Callable[[Path, State, BufferedReader], T]
) -> Searched[T] | None:
    try:
        with path.open("rb") as file:
            state = State.of(path, os.fstat(file.fileno()))
            if state.identity != listed.identity or state.size < listed.size:
                return None
            result = examine(path, state, file)
            shrank = os.fstat(file.fileno()).st_size < state.size
            return None if shrank else Searched(path, state, result)
    except FileNotFoundError:
        return None
    except OSError as error:
        error.filename = str(path)
        raise _unreadable(error) from error


def _unreadable(error: OSError) -> CallError:
    if isinstance(error, PermissionError):
        return Denied(f"{error.filename} can't be read. Give this user access, or `exclude` it")
    return CallError(f"{error.filename} can't be read: {error.strerror}. Mend it or `exclude` it")
