"""Reading every file of a tree, and later only those that may have changed."""

import os
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from io import BufferedReader
from pathlib import Path
from typing import Generic

from ragcanary.adapters.errors import Busy
from ragcanary.adapters.port import T
from ragcanary.adapters.stores import archives
from ragcanary.adapters.stores.tree import Stamp, State, Tree

_PASSES = 5
_EMPTY = bytes(archives.BLOCK + archives.OVERLAP)  # engines reserve far more than they fill
_FLEETING = ("-wal", "-shm", "-journal", ".wal")  # what these held is in their database by then
# A write through a memory map changes a file's times only if the page had been saved since the
# last one. On these file systems, Linux saves each page well within `_SAVED` nanoseconds.
_SAVING = {"btrfs", "ext3", "ext4", "xfs"}
_SAVED = 120 * 10**9


class OpenFile:
    def __init__(
        self,
        path: Path,
        stream: BufferedReader,
        state: State,
        place: Callable[[], str],
        is_fresh: bool,
    ) -> None:
        self.path = path
        self.stream = stream
        self._place = place
        self.is_fresh = is_fresh  # it has been written since the store was built
        self._stamps = [Stamp(path, known=state)]
        self._is_quiet = time.time_ns() - state.changed > _SAVED and _saves_pages(state.device)
        self._is_trusted = True

    @cached_property
    def place(self) -> str:
        """Naming a small file takes longer than reading it, and most hold nothing of ours."""
        return self._place()

    def depends_on(self, *paths: Path) -> None:
        """Call it before they are read."""
        self._stamps.append(Stamp(*paths))

    def blocks(self) -> Iterator[bytes]:
        """Of a file of unknown kind. One with zero bytes may be written through a memory map."""
        for block in archives.blocks(self.stream):
            if not self._is_quiet and b"\0" in block:
                self._is_trusted = False
            if block != _EMPTY:
                yield block

    def stamps(self) -> list[Stamp] | None:
        """What was read still holds for as long as all of these do."""
        return self._stamps if self._is_trusted else None


class Sweep(Generic[T]):
    """Takes one caller at a time, unless nothing is to be remembered."""

    def __init__(self, tree: Tree) -> None:
        self.written = False  # whether a file has been written to since this was built
        self._tree = tree
        self._at_start = {(it.size, it.modified) for it in tree.files_at_start}
        self._sought: Hashable = None
        self._known: dict[Path, tuple[list[Stamp], list[T]]] = {}

    def run(
        self,
        examine: Callable[[OpenFile], Iterable[T]],
        failed: Callable[[str, str], T],
        markers: Sequence[str],
        sought: Hashable,
    ) -> Iterator[T]:
        """What `examine` finds in each file, and what `failed` makes of a place and a cause.

        Finds are remembered for as long as `sought` stays the same, and never if it is empty.
        A file that goes or shrinks may have left its text under a new name, so we look again.
        """
        known = self._known if sought and sought == self._sought else {}
        done: dict[Path, State | OSError] = {}
        for _ in range(_PASSES):
            missed = False
            for path, state in (files := self._tree.files()).items():
                if done.get(path) == state:
                    continue
                try:
                    if isinstance(state, OSError):
                        raise state
                    self.written |= self._is_fresh(state)
                    if path in known and all(stamp.holds() for stamp in known[path][0]):
                        yield from known[path][1]
                    else:
                        known.pop(path, None)
                        yield from self._examine(path, state, examine, markers, known, sought)
                    done[path] = state
                except FileNotFoundError:
                    missed |= not path.name.endswith(_FLEETING)
                except OSError as error:
                    yield failed(self._tree.place(path, markers), _cause(error))
            if not missed:
                if sought:
                    self._sought = sought
                    self._known = {path: known[path] for path in files if path in known}
                return
        raise Busy(f"Files in {self._tree} keep moving while they are read")

    def _examine(
        self,
        path: Path,
        listed: State,
        examine: Callable[[OpenFile], Iterable[T]],
        markers: Sequence[str],
        known: dict[Path, tuple[list[Stamp], list[T]]],
        sought: Hashable,
    ) -> Iterator[T]:
        with path.open("rb") as stream:
            state = State.of(path, os.fstat(stream.fileno()))
            if state.identity != listed.identity or state.size < listed.size:
                raise FileNotFoundError
            place = partial(self._tree.place, path, markers)
            file = OpenFile(path, stream, state, place, self._is_fresh(state))
            found = list(examine(file)) if sought else examine(file)
            yield from found
            if os.fstat(stream.fileno()).st_size < state.size:
                raise FileNotFoundError
        if isinstance(found, list) and (stamps := file.stamps()):
            known[path] = stamps, found

    def _is_fresh(self, state: State) -> bool:
        return state.size > 0 and (state.size, state.modified) not in self._at_start


def _cause(error: OSError) -> str:
    if isinstance(error, PermissionError):
        return "This user may not read it. Give access, or `exclude` it"
    return f"It can't be read: {error.strerror}. Mend it or `exclude` it"


@cache
def _saves_pages(device: int) -> bool:
    with suppress(OSError):
        for mount in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines():
            if mount.split()[2] == f"{os.major(device)}:{os.minor(device)}":
                return mount.partition(" - ")[2].split()[0] in _SAVING
    return False
