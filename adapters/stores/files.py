"""Logs, evaluation samples and exports."""

import glob
import os
import threading
import time
import zlib
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.port import Line, Offer, Read, Reply, Row, Surface, SurfaceSettings
from ragcanary.adapters.stores import archives
from ragcanary.adapters.stores.archives import BLOCK, OVERLAP, Unfinished, Unreadable
from ragcanary.adapters.stores.markers import windows
from ragcanary.adapters.stores.tree import Searched, State, Tree

_LARGE = 4 << 20  # a smaller file is read whole at each change
_TICK = 2 * 10**9  # within one tick of a coarse clock, a file can change and keep its times
_SAMPLES, _SAMPLE = 32, 4096


@dataclass
class _Scan:
    state: State
    began: int = field(default_factory=time.time_ns)
    found: dict[int, set[str]] = field(default_factory=dict)  # windows, by their block's offset
    fingerprint: int | None = None  # of a large plain file, which may be appended to
    trouble: Unreadable | None = None


class FilesStore:
    def __init__(
        self,
        *,
        path: Path | list[Path],
        pattern: str | list[str] = "",
        exclude: str | list[str] = "",
    ) -> None:
        self._tree = Tree(path, pattern, exclude)
        self._lock = threading.Lock()
        self._markers: Sequence[str] = ()
        self._scans: dict[Hashable, _Scan] = {}
        self._written = False
        self._at_start: set[tuple[int, int]] = set()
        with suppress(CallError):  # the first read reports it
            self._at_start = {(file.size, file.modified) for file in self._tree.files().values()}

    def offer(self) -> Offer:
        settings = SurfaceSettings(stage="logs")
        surface = Surface("store", self._read, settings, listing=True, log=True, ids_leak=False)
        return Offer(surfaces={"files": surface})

    def _read(self, read: Read, line: Line) -> Reply:
        files = line.send(lambda: self._search(read.markers), label=f"read {self._tree}")
        return Reply(rows=self._rows(files, read.markers), written=self._written)

    def _search(self, markers: Sequence[str]) -> list[Searched[_Scan]]:
        with self._lock:
            if markers != self._markers:
                self._markers, self._scans = markers, {}
            files = self._tree.search(self._scan, self._recall)
            self._scans = {file.state.identity: file.result for file in files}
            self._written |= any(self._is_fresh(file.state) for file in files)
            return files

    def _rows(self, files: list[Searched[_Scan]], markers: Sequence[str]) -> Iterator[Row]:
        for file in files:
            in_name = windows(os.fsencode(file.path), markers)
            for text in sorted(set(in_name).union(*file.result.found.values())):
                yield Row({"file": file.path.name, "text": text})
        # Last, so that one bad file doesn't hide a leak in another.
        for file in files:
            trouble = file.result.trouble
            if trouble and not (isinstance(trouble, Unfinished) and self._is_fresh(file.state)):
                raise CallError(f"{file.path} {trouble}. Unpack it, mend it or `exclude` it")

    def _is_fresh(self, state: State) -> bool:
        return state.size > 0 and (state.size, state.modified) not in self._at_start

    def _recall(self, state: State) -> _Scan | None:
        scan = self._scans.get(state.identity)
        if scan and scan.state == state and scan.began - state.changed > _TICK:
            return scan
        return None

    def _scan(self, path: Path, state: State, file: BufferedReader) -> _Scan:
        scan = _Scan(state)
        if kind := archives.kind_of(file):
            self._scan_packed(scan, kind, path, file)
            return scan
        if state.size and path.suffix.lower() in archives.SUFFIXES:
            scan.trouble = Unreadable("isn't an archive that can be opened")
        if state.size >= _LARGE:
            scan.fingerprint = _fingerprint(file, state.size)
        for offset in self._offsets(state, file):
            file.seek(offset)
            if found := set(windows(file.read(BLOCK + OVERLAP), self._markers)):
                scan.found[offset] = found
        return scan

    def _offsets(self, state: State, file: BufferedReader) -> Sequence[int]:
        """Where a plain file must be read. If it only grew: the new part, and our earlier finds."""
        last = self._scans.get(state.identity)
        if (
            last
            and last.fingerprint is not None
            and (state.size > last.state.size or state.modified == last.state.modified)
            and last.fingerprint == _fingerprint(file, last.state.size)
        ):
            resume = (last.state.size - OVERLAP) // BLOCK * BLOCK
            return sorted({*last.found, *range(resume, state.size, BLOCK)})
        return range(0, state.size, BLOCK)

    def _scan_packed(self, scan: _Scan, kind: str, path: Path, file: BufferedReader) -> None:
        found = scan.found[0] = set()
        try:
            for block in _parquet(path) if kind == "Parquet" else archives.unpacked(file):
                found.update(windows(block, self._markers))
        except Unreadable as trouble:
            if not (isinstance(trouble, Unfinished) and _ends_in_flush(file)):
                scan.trouble = trouble


def _fingerprint(file: BufferedReader, size: int) -> int:
    """A checksum of samples from the first `size` bytes, both ends included."""
    checksum = 0
    for step in range(_SAMPLES + 1):
        file.seek((size - _SAMPLE) * step // _SAMPLES)
        checksum = zlib.crc32(file.read(_SAMPLE), checksum)
    return checksum


def _ends_in_flush(file: BufferedReader) -> bool:
    """Whether a gzip's writer has flushed it, and so has it open still."""
    file.seek(max(file.seek(0, os.SEEK_END) - 4, 0))
    return file.read() == b"\x00\x00\xff\xff"


def _parquet(path: Path) -> Iterator[bytes]:
    import duckdb

    try:
        with duckdb.connect() as database:
            query = "SELECT CAST(line AS VARCHAR) FROM read_parquet(?) AS line"
            rows = database.execute(query, [glob.escape(str(path))])
            while batch := rows.fetchmany(1000):
                yield "\n".join(text for (text,) in batch).encode()
    except duckdb.Error as error:
        raise Unreadable("is damaged or encrypted") from error
