"""The values in a store's rows."""

import json
import marshal
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import chain
from typing import Any

from ragcanary.adapters.port import Row
from ragcanary.adapters.stores import archives
from ragcanary.adapters.stores.markers import holds, windows

_ZLIB = (b"x\x01", b"x\x5e", b"x\x9c", b"x\xda")
PACKED = (*_ZLIB, b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"PK\x03\x04", b"%PDF-")
_BATCH_BYTES, _BATCH_ROWS = 1 << 17, 512
_ZLIB_STEP = 1 << 14  # it unpacks to 17 MB at most
_GAP = "<ragcanary could not unpack the rest>"  # `plain` leaves it in such a value
NOT_UNPACKED = (
    "A packed value in it is damaged, encrypted, too large or nested too deep. "
    "Mend that value, or leave the place out"
)


def plain(value: object, markers: Sequence[str]) -> object:
    """As JSON would hold it. Binary data is never interpreted: it gives what is round a marker."""
    match value:
        case Mapping():
            return {str(plain(key, markers)): plain(item, markers) for key, item in value.items()}
        case list() | tuple() | set():
            return [plain(item, markers) for item in value]
        case bytes():
            with suppress(UnicodeDecodeError):
                if b"\0" not in value and not value.startswith(b"%PDF-"):
                    return plain(value.decode(), markers)
            return list(dict.fromkeys(_binary_windows(value, markers)))
        case str():
            return _parsed(value)
        case int() | float() | None:
            return value
    return str(value)


def marked(value: object, markers: Sequence[str]) -> bool:
    """Whether a marker may be anywhere in it. With no markers, everything is wanted."""
    if isinstance(value, bytes):
        return not markers or any(_binary_windows(value, markers))
    text = repr(value)
    return holds(text.encode(), markers) or _GAP in text


def is_marked_row(values: Mapping[str, Any], markers: Sequence[str]) -> bool:
    binary = [value for value in values.values() if isinstance(value, bytes)]
    if binary:
        values = {name: value for name, value in values.items() if not isinstance(value, bytes)}
    return any(marked(value, markers) for value in (values, *binary))


def marked_rows(
    fetch: Callable[[int], list[Any]], names: Sequence[str], markers: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """A cursor's rows that hold a marker. One search of a batch says that most hold none."""
    count = 1
    while batch := fetch(count):
        try:
            packed = marshal.dumps(batch, 2)  # the quickest way to get at all its text
        except ValueError:  # a driver's own type
            size = len(repr(batch))
        else:
            size = len(packed)
            if not holds(packed, markers) and not _has_packed(list(chain.from_iterable(batch))):
                batch = []
        count = max(1, min(count * _BATCH_BYTES // size, 2 * count, _BATCH_ROWS))
        rows = (dict(zip(names, row, strict=True)) for row in batch)
        yield from (row for row in rows if is_marked_row(row, markers))


def _has_packed(values: list[object]) -> bool:
    has_blobs = bytes in set(map(type, values))
    return has_blobs and any(type(it) is bytes and it.startswith(PACKED) for it in values)


def with_unread(rows: Iterable[Row]) -> Iterator[Row]:
    """The rows, and an unread one for each place where a value could not be searched whole."""
    places: set[str] = set()
    for row in rows:
        yield row
        if row.place not in places and _GAP in repr(row.content):
            places.add(row.place)
            yield Row(None, place=row.place, unread=NOT_UNPACKED)


def _binary_windows(value: bytes, markers: Sequence[str]) -> Iterable[str]:
    yield from windows(value, markers)
    if not value.startswith(PACKED):
        return
    size = 0
    blocks = _inflated(value) if value.startswith(_ZLIB) else archives.unpacked(BytesIO(value))
    try:
        for block in blocks:
            if (size := size + len(block)) > archives.LARGEST_UNPACKED and not markers:
                raise archives.Unreadable("is too large")  # all of it would be kept
            yield from windows(block, markers)
    except archives.Unfinished:
        pass  # all that it holds has been searched
    except archives.Unreadable as trouble:
        if size or not trouble.__cause__:  # otherwise it only began like an archive
            yield _GAP


def _inflated(value: bytes) -> Iterator[bytes]:
    """Each stream in turn, since a writer that appends starts a new one."""
    inflater, block, start = zlib.decompressobj(), b"", 0
    while piece := value[start : start + _ZLIB_STEP]:
        try:
            fresh = inflater.decompress(piece)
        except zlib.error as error:
            raise archives.Unreadable("is damaged") from error
        yield (block := block[-archives.OVERLAP :] + fresh)
        start += len(piece) - len(inflater.unused_data)
        if inflater.eof:
            if not value.startswith(_ZLIB, start):
                return
            inflater = zlib.decompressobj()


def roots(fields: Iterable[str]) -> list[str]:
    """The top-level names under which `fields` may be found."""
    return sorted({name for field in fields for name in (field, field.partition(".")[0])})


def picker(fields: Sequence[str]) -> Callable[[Mapping[str, Any]], Mapping[str, object]]:
    """Takes from a row those of `fields` that it has. A dot leads into a mapping, or JSON text."""
    dotted = [(field, field.split(".")) for field in fields if "." in field]

    def pick(row: Mapping[str, Any]) -> Mapping[str, object]:
        picked = {field: row[field] for field in fields if field in row}
        for field, path in dotted:
            value: object = row
            for step in path:
                value = _parsed(value) if isinstance(value, str) else value
                if not isinstance(value, Mapping) or step not in value:
                    break
                value = value[step]
            else:
                picked.setdefault(field, value)
        return picked

    return pick


def _parsed(text: str) -> object:
    if text.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text
