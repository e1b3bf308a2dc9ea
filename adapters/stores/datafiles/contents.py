"""Where in one file the markers are, and in what state. Its content tells its kind."""

import json
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ragcanary.adapters.extras import how_to_install
from ragcanary.adapters.port import RowState
from ragcanary.adapters.stores import archives
from ragcanary.adapters.stores.archives import Unfinished, Unreadable
from ragcanary.adapters.stores.datafiles.snapshots import (
    Snapshot,
    marked_spans,
    snapshot,
    with_logs,
)
from ragcanary.adapters.stores.datafiles.sqlite import sqlite_records
from ragcanary.adapters.stores.markers import labels, windows
from ragcanary.adapters.stores.places import general_name
from ragcanary.adapters.stores.source import Record
from ragcanary.adapters.stores.sweep import OpenFile
from ragcanary.adapters.stores.values import plain

_LOG = re.compile(r"[-.]wal$|-journal$|(^|/)(pg_wal|wal|translog)/")
_DATABASES = {".db", ".duckdb", ".sqlite", ".sqlite3", ".parquet", ".lance"}
_LANCE_END = b"LANC"
_LANCE_WITH_PLAIN_TEXT = (b"\0\0\1\0", b"\0\0\2\0")  # manifests, and the first format
# The start that tells one invented name, or one secret, from another. What follows it in raw bytes
# may be the next value, with no gap.
_TELLING = re.compile(r"[a-z]{13}|.{1,18}")
_ADVICE = "Unpack it, mend it or `exclude` it"


class Found(NamedTuple):
    place: str
    record: Record


def contents(file: OpenFile, markers: Sequence[str]) -> Iterator[Found]:
    if in_name := list(windows(os.fsencode(file.path), markers)):
        yield from _texts(file.place, in_name)
    kind = archives.kind_of(file.stream)
    try:
        if kind == "SQLite":
            yield from _database(file, markers, sqlite_records)
        elif kind == "DuckDB":
            from ragcanary.adapters.stores.datafiles.duckdb import duckdb_records

            yield from _database(file, markers, duckdb_records)
        elif kind == "Parquet":
            from ragcanary.adapters.stores.datafiles.duckdb import parquet_records

            yield from (Found(file.place, it) for it in parquet_records(file.path, markers))
        elif kind:
            if markers:  # it may only begin like an archive
                yield from _texts(file.place, _windows(archives.blocks(file.stream), markers))
                file.stream.seek(0)
            yield from _texts(file.place, _windows(archives.unpacked(file.stream), markers))
        elif _is_lance(file.stream):
            yield from _lance(file, markers)
        else:
            texts = _windows(file.blocks(), markers)
            for first in texts:  # only then is its place needed
                yield from _texts(file.place, chain([first], texts), _plain_state(file))
            _check_name(file)
    except Unreadable as trouble:
        if isinstance(trouble, Unfinished) and (file.is_fresh or _ends_in_flush(file.stream)):
            return
        yield Found(file.place, Record(None, {}, unread=f"It {trouble}. {_ADVICE}"))
        file.stream.seek(0)  # what it shows as it is still counts
        yield from _texts(file.place, _windows(archives.blocks(file.stream), markers))


def leftover_state(file: OpenFile) -> RowState:
    """Of bytes in it that none of its live rows accounts for."""
    if archives.kind_of(file.stream) in ("SQLite", "DuckDB"):
        return "free space"
    return "old version" if _is_lance(file.stream) else _plain_state(file)


def _plain_state(file: OpenFile) -> RowState:
    return "write-ahead log" if _LOG.search(file.place) else "live"


def _database(
    file: OpenFile,
    markers: Sequence[str],
    read: Callable[[Snapshot, Sequence[str]], Iterable[Record]],
) -> Iterator[Found]:
    """Its rows, and then whatever else its bytes hold."""
    file.depends_on(*with_logs(file.path))
    live, is_whole = _Live(markers), True
    with snapshot(file.path, markers) as copy:
        raw = set(_raw(copy.path, markers, copy.marked)) if markers else set()
        has_log = Path(f"{copy.path}-wal").exists()
        for record in read(copy, markers):
            live.add(record)
            is_whole &= not record.unread
            table = f": table {general_name(record.part, markers)}" if record.part else ""
            old = ", old versions" if record.state != "live" else ""
            yield Found(file.place + table + old, record)
        left = live.missing_from(raw if markers else _raw(copy.path, markers))
        if not is_whole:  # it may be in a row that couldn't be read
            yield from _texts(file.place, left)
            return
        if markers and has_log and (left := set(left)):
            # Closing the copy has applied the log, which may have overwritten some of it.
            waiting = left.difference(live.missing_from(_raw(copy.path, markers)))
            yield from _texts(f"{file.place}-wal", waiting, "write-ahead log")
            left -= waiting
        yield from _texts(f"{file.place}: free space", left, "free space")


def _lance(file: OpenFile, markers: Sequence[str]) -> Iterator[Found]:
    try:
        from ragcanary.adapters.stores.datafiles.lance import live_records, stored_records
    except ImportError:
        cause = f"Reading Lance needs the `lance` extra. {how_to_install('lance')}"
        yield Found(file.place, Record(None, {}, unread=cause))
        return
    table, live = file.path.parent.parent, _Live(markers)
    place = file.place.rpartition("/data/")[0] or general_name(table.name, markers)
    try:
        stored: Iterable[Record] = stored_records(file.path, markers)
        if file.path.parent.name != "data" or not (table / "_versions").is_dir():
            yield from (Found(file.place, record) for record in stored)
            return
        if markers and not (stored := list(stored)):
            return
        file.depends_on(table / "_versions")
        for record in live_records(file.path, table, markers):
            live.add(record)
            yield Found(place, record._replace(part=table.stem))
        texts = (text for record in stored for text in _words(record, markers))
        yield from _texts(f"{place}: old versions", live.missing_from(texts), "old version")
    except (OSError, ValueError, RuntimeError) as error:
        if not file.path.exists():  # a clean-up has taken it
            raise FileNotFoundError from error
        raise Unreadable("is damaged, or needs a newer Lance") from error


class _Live:
    """The labels that a file's rows hold. Any other label in the file is a leftover."""

    def __init__(self, markers: Sequence[str]) -> None:
        self._markers = markers
        self._starts: set[str] = set()  # a page's end may cut a label

    def add(self, record: Record) -> None:
        if self._markers:
            for label in labels(list(_words(record, self._markers)), self._markers):
                self._starts.update(label[:end] for end in range(len(label) + 1))

    def missing_from(self, texts: Iterable[str]) -> Iterable[str]:
        """With no markers there is no telling, and all of `texts` come back."""
        if not self._markers:
            return texts
        found = (label for text in texts for label in labels(text, self._markers))
        return (label for label in found if _TELLING.findall(label)[0] not in self._starts)


def _words(record: Record, markers: Sequence[str]) -> Iterator[str]:
    text = json.dumps(plain(record.values, markers), ensure_ascii=False)
    return windows(text.encode(errors="replace"), markers)


def _texts(place: str, texts: Iterable[str], state: RowState = "live") -> Iterator[Found]:
    recent: set[str] = set()  # a log repeats itself
    for text in texts:
        if text not in recent:
            if len(text) < archives.OVERLAP:
                recent.add(text)
            yield Found(place, Record(None, {"text": text}, state=state))


def _windows(blocks: Iterable[bytes], markers: Sequence[str]) -> Iterator[str]:
    return (text for block in blocks for text in windows(block, markers))


def _raw(path: Path, markers: Sequence[str], spans: list[range] | None = None) -> Iterator[str]:
    with path.open("rb") as file:
        for span in marked_spans(path, markers) if spans is None else spans:
            file.seek(span.start)
            yield from windows(file.read(len(span)), markers)


def _is_lance(stream: BufferedReader) -> bool:
    end = _end(stream, 8)
    return end.endswith(_LANCE_END) and not end.startswith(_LANCE_WITH_PLAIN_TEXT)


def _ends_in_flush(stream: BufferedReader) -> bool:
    """Whether a gzip's writer has flushed it, and so has it open still."""
    return _end(stream, 4) == b"\x00\x00\xff\xff"


def _end(stream: BufferedReader, size: int) -> bytes:
    stream.seek(max(stream.seek(0, os.SEEK_END) - size, 0))
    end = stream.read(size)
    stream.seek(0)
    return end


def _check_name(file: OpenFile) -> None:
    """A file that isn't what its name says may hide its text."""
    if (suffix := file.path.suffix.lower()) not in _DATABASES and suffix not in archives.SUFFIXES:
        return
    file.stream.seek(0)
    head = file.stream.read(4096)
    if head and suffix in archives.SUFFIXES:
        raise Unreadable("isn't an archive that can be opened")
    if suffix in _DATABASES and len(zlib.compress(head)) > len(head) >= 512:
        raise Unreadable("is damaged or encrypted")
