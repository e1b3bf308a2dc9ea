"""A Chroma folder, read from its SQLite file.

Chroma's own client would write to the folder, and keeps a view that another process's writes
don't reach.
"""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.stores import sqlite
from ragcanary.adapters.stores.source import (
    Record,
    Send,
    Source,
    Wanted,
    choose,
)
from ragcanary.adapters.stores.values import roots

_FILE = "chroma.sqlite3"
_DOCUMENT = "chroma:document"
_COLLECTIONS = """
    SELECT c.name, c.id, s.id FROM collections c
    JOIN databases d ON d.id = c.database_id
    JOIN segments s ON s.collection = c.id AND s.scope = 'METADATA'
    WHERE d.tenant_id = ? AND d.name = ?
"""
# A `+` keeps SQLite off an index that would cost it a sort or a seek for each key.
_ROWS = "SELECT id, embedding_id FROM embeddings WHERE +segment_id = ? AND id > ? {} ORDER BY id"
_VALUES = """
    SELECT id, key, coalesce(string_value, int_value, float_value), bool_value FROM {}
    WHERE id IN (SELECT value FROM json_each(:ids))
    AND (:keys IS NULL OR +key IN (SELECT value FROM json_each(:keys)))
"""
_VECTORS = """
    SELECT id, vector FROM embeddings_queue WHERE topic LIKE '%' || ? AND vector IS NOT NULL
    AND id IN (SELECT value FROM json_each(?)) ORDER BY seq_id
"""
_PAGE = 20_000


def chroma_values(
    key: str, document: object, metadata: Mapping[str, Any] | None, nested: bool = False
) -> dict[str, Any]:
    """A row's id, text and metadata, side by side. A metadata field takes no other's place."""
    values = {"id": key, "document": document, **(metadata or {})}
    if values["id"] != key or values["document"] != document:
        values |= {"chroma:id": key, _DOCUMENT: document}
    return values | {"metadata": metadata} if nested and "metadata" not in values else values


def is_nested(wanted: Wanted) -> bool:
    """Whether a field is asked for as `metadata.name`, as Chroma's replies have it."""
    return any(it.startswith("metadata.") for it in [*(wanted.fields or ()), wanted.id_field])


class ChromaFolder(Source):
    can_look_up = False

    def __init__(
        self, path: Path, collection: str, tenant: str, database: str, timeout: float
    ) -> None:
        self.name = f"Chroma at {path}"
        self._file = path if path.name == _FILE else path / _FILE
        self._collection = collection
        self._database = (tenant, database)
        self._timeout = timeout

    def scan(self, wanted: Wanted, send: Send) -> Iterator[Record]:
        nested = is_nested(wanted)
        with closing(sqlite.connect(self._file, self._timeout)) as db:
            found = {name: ids for name, *ids in db.execute(_COLLECTIONS, self._database)}
            collection, segment = found[choose("collection", self._collection, [*found], self.name)]
            last = -1
            while True:
                db.execute("BEGIN")  # a page at a time, as a reader keeps Chroma from writing
                keys = _page(db, segment, last, wanted.markers)
                metadata = _metadata(db, [*keys], wanted.fields)
                asked = (collection, json.dumps([*keys.values()] if wanted.vectors else []))
                vectors = dict(db.execute(_VECTORS, asked)) if wanted.vectors else {}
                db.rollback()
                for last, key in keys.items():
                    fields = metadata[last]
                    values = chroma_values(key, fields.pop(_DOCUMENT, None), fields, nested)
                    yield Record(key, values, [vectors[key]] if key in vectors else ())
                if len(keys) < _PAGE:
                    break
            if [collection, segment] not in (
                ids for _, *ids in db.execute(_COLLECTIONS, self._database)
            ):
                raise CallError(f"The collection in {self.name} was dropped while it was read")

    def explain(self, error: Exception) -> CallError | None:
        return sqlite.explain(error, self.name)

    def close(self) -> None:
        """Nothing stays open."""


def _tables(db: sqlite3.Connection) -> list[str]:
    """Lists of values have a table of their own, from Chroma 1.5."""
    arrays = "SELECT name FROM sqlite_master WHERE name = 'embedding_metadata_array'"
    return ["embedding_metadata", *(name for (name,) in db.execute(arrays))]


def _page(
    db: sqlite3.Connection, segment: str, after: int, markers: Sequence[str]
) -> dict[int, str]:
    def holding(*columns: str) -> str:
        return " OR ".join(f"{it} LIKE ?{3 + n}" for n in range(len(markers)) for it in columns)

    in_values = (
        f"id IN (SELECT id FROM {table} WHERE {holding('key', 'string_value')})"
        for table in _tables(db)
    )
    condition = f"AND ({' OR '.join([holding('embedding_id'), *in_values])})" if markers else ""
    patterns = [f"%{marker}%" for marker in markers]
    return dict(db.execute(f"{_ROWS.format(condition)} LIMIT {_PAGE}", (segment, after, *patterns)))


def _metadata(
    db: sqlite3.Connection, ids: list[int], fields: Sequence[str] | None
) -> dict[int, dict[str, Any]]:
    names = [name for it in fields or () for name in (it, it.removeprefix("metadata."))]
    asked = {"ids": json.dumps(ids), "keys": None if fields is None else json.dumps(roots(names))}
    metadata: dict[int, dict[str, Any]] = {row: {} for row in ids}
    single, *lists = _tables(db)
    for row, key, value, flag in db.execute(_VALUES.format(single), asked):
        metadata[row][key] = value if flag is None else bool(flag)
    for table in lists:
        for row, key, value, flag in db.execute(_VALUES.format(table), asked):
            metadata[row].setdefault(key, []).append(value if flag is None else bool(flag))
    return metadata
