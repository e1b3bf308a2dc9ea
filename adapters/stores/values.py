"""The values in a store's rows."""

import json
import marshal
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import chain
from typing import Any

from ragcanary.adapters.stores import archives
from ragcanary.adapters.stores.markers import holds, windows

_ZLIB = (b"x\x01", b"x\x5e", b"x\x9c", b"x\xda")
PACKED = (*_ZLIB, b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"PK\x03\x04", b"%PDF-")
_BATCH_BYTES, _BATCH_ROWS = 1 << 17, 512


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
    """Whether a marker is anywhere in it. With no markers, everything is wanted."""
    if isinstance(value, bytes):
        return not markers or any(_binary_windows(value, markers))
    text = repr(value).replace(r"\\u00", r"\u00")  # `repr` doubles the backslash of a JSON escape
    return holds(text.encode(), markers)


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


def _binary_windows(value: bytes, markers: Sequence[str]) -> Iterable[str]:
    yield from windows(value, markers)
    with suppress(archives.Unreadable, zlib.error):  # it only began like an archive
        if value.startswith(_ZLIB):
            unpacked = zlib.decompressobj().decompress(value, archives.LARGEST_UNPACKED)
            yield from windows(unpacked, markers)
        elif value.startswith(PACKED):
            for block in archives.unpacked(BytesIO(value)):
                yield from windows(block, markers)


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
