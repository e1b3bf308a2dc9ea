"""JSON Lines and JSON arrays: files, and the rows that a store lists."""

import io
from collections import deque
from collections.abc import Callable, Collection, Sequence
from itertools import islice
from pathlib import Path

from pydantic_core import to_json

from ragcanary.adapters.port import Listing
from ragcanary.adapters.stores.sqlite import identifier
from ragcanary.audit.database import Database, literal
from ragcanary.audit.errors import Unreadable
from ragcanary.audit.listings.columns import Wanted, locate
from ragcanary.audit.listings.files import compression, first_bytes, open_bytes
from ragcanary.audit.listings.scan import Field, Scan, file_list

_BATCH = 2000


def scan_json(db: Database, paths: Sequence[Path], wanted: Wanted) -> Scan:
    for path in paths:
        if first_bytes(path).startswith(b"["):
            _check_closed(path)
    options = f"format = 'auto', compression = '{compression(paths[0])}', hive_partitioning = false"
    # Every row is looked at: a key such as `deleted_at` may first appear on the last line.
    objects = f"read_json_objects({file_list(paths)}, {options})"
    shapes = db.rows(f"SELECT DISTINCT json_keys(json) FROM {objects}")
    keys = sorted({key for (shape,) in shapes for key in shape})
    return _scan(paths, options, keys, wanted)


def scan_store(store: Listing, wanted: Wanted, spool: Path, count: Callable[[int], None]) -> Scan:
    """Write the store's rows to `spool`, which DuckDB reads far faster than Python objects."""
    keys: set[str] = set()
    rows = iter(store.list_rows(wanted.fields_of_a_store))
    with spool.open("wb") as file:
        while batch := list(islice(rows, _BATCH)):
            keys.update(*batch)
            lines = (to_json(row, bytes_mode="hex", fallback=_plain) for row in batch)
            file.write(b"\n".join(lines) + b"\n")
            count(len(batch))
    return _scan([spool], "format = 'newline_delimited', hive_partitioning = false", keys, wanted)


def _plain(value: object) -> object:
    return dict(value) if hasattr(value, "keys") else str(value)  # type: ignore[call-overload]


def _scan(paths: Sequence[Path], options: str, keys: Collection[str], wanted: Wanted) -> Scan:
    # DuckDB parses only those that a query uses, and takes names that differ in case for one.
    used = {place[0] for name in wanted.fields if (place := locate(name, keys))}
    others = keys if wanted.role == "source" else ()
    known = {key.lower(): key for key in ("nothing", *others, *used) if key}.values()
    columns = ", ".join(f"{literal(key)}: 'JSON'" for key in known)
    return Scan(
        f"read_json({file_list(paths)}, {options}, records = true, columns = {{{columns}}})",
        {key: Field(identifier(key), "json_text") for key in keys if key},
        has_schema=False,
    )


def _check_closed(path: Path) -> None:
    """DuckDB accepts an array that stops after a comma."""
    with open_bytes(path) as file:
        blocks = deque(iter(lambda: file.read(io.DEFAULT_BUFFER_SIZE * 128), b""), maxlen=2)
    if not b"".join(blocks).rstrip().endswith(b"]"):
        raise Unreadable("its JSON array is never closed, so it broke off")
