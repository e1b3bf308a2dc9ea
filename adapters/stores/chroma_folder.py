"""A Chroma folder, read from its SQLite file.

Chroma's own client would write to the folder, and keeps a view that another process's writes
don't reach.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from ragcanary.adapters.errors import Busy, CallError
from ragcanary.adapters.stores import sqlite
from ragcanary.adapters.stores.source import ALL, Record, Send, Source, Wanted, choose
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
_ROWS = """
    SELECT id, embedding_id, segment_id FROM embeddings
    WHERE +segment_id IN (SELECT value FROM json_each(?)) AND id > ? {} ORDER BY id
"""
_WITHOUT_DOCUMENT = f"""NOT EXISTS (
    SELECT 1 FROM embedding_metadata AS it
    WHERE it.id = embeddings.id AND key = '{_DOCUMENT}' AND string_value <> ''
)"""
_VALUE = """CASE
    WHEN bool_value IS NOT NULL THEN json(CASE WHEN bool_value THEN 'true' ELSE 'false' END)
    WHEN float_value IS NOT NULL THEN json(quote(float_value))  -- keeps every digit
    ELSE coalesce(string_value, int_value)
END"""
_ASKED = """
    id IN (SELECT value FROM json_each(:ids))
    AND (:keys IS NULL OR +key IN (SELECT value FROM json_each(:keys)))
"""
_SINGLES = f"SELECT id, json_group_object(key, {_VALUE}) FROM {{}} WHERE {_ASKED} GROUP BY id"
_LISTS = f"SELECT id, key, json_group_array({_VALUE}) FROM {{}} WHERE {_ASKED} GROUP BY id, key"
_VECTORS = """
    SELECT id, vector FROM embeddings_queue WHERE topic LIKE '%' || ? AND vector IS NOT NULL
    AND id IN (SELECT value FROM json_each(?)) ORDER BY seq_id
"""
_HAS_ESCAPE = r"GLOB '*\u00[3-7]*'"  # JSON's, which may stand for a letter of a marker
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


class _Page(NamedTuple):
    keys: list[str]
    collections: list[str]
    metadata: list[dict[str, Any]]
    vectors: dict[str, bytes]


class ChromaFolder(Source):
    can_look_up = False

    def __init__(
        self, path: Path, collection: str, tenant: str, database: str, timeout: float
    ) -> None:
        self.name = f"Chroma at {path}"
        self._file = path if path.name == _FILE else path / _FILE
        self.chosen = collection
        self._database = (tenant, database)
        self._timeout = timeout

    def scan(self, wanted: Wanted, send: Send) -> Iterator[Record]:
        nested = is_nested(wanted)
        for page in self._pages(wanted):
            for key, part, fields in zip(page.keys, page.collections, page.metadata, strict=True):
                values = chroma_values(key, fields.pop(_DOCUMENT, None), fields, nested)
                yield Record(key, values, [page.vectors[key]] if key in page.vectors else (), part)

    def parts(self, send: Send) -> list[str]:
        """All collections share the same tables, so one pass reads them all."""
        return [ALL]

    def list_rows(self, fields: Sequence[str]) -> Iterable[Mapping[str, object]]:
        if any(field == "id" or "." in field for field in fields):
            return super().list_rows(fields)
        return chain.from_iterable(page.metadata for page in self._pages(Wanted(fields=fields)))

    def explain(self, error: Exception) -> CallError | None:
        return sqlite.explain(error, self.name)

    def close(self) -> None:
        """Nothing stays open."""

    def _pages(self, wanted: Wanted) -> Iterator[_Page]:
        with closing(sqlite.connect(self._file, self._timeout)) as db:
            collections = self._find(db, wanted.part)
            last = -1
            while True:
                db.execute("BEGIN")  # a page at a time, as a reader keeps Chroma from writing
                before, collections = collections, self._find(db, wanted.part)
                if wanted.part != ALL and collections != before:
                    raise Busy(f"The collection in {self.name} was replaced while it was read")
                size = _PAGE if wanted.fields is not None else _PAGE // 10 + 1
                rows = _rows(db, [*collections], last, wanted.markers, size)
                ids, keys, segments = ([row[at] for row in rows] for at in range(3))
                vectors: dict[str, bytes] = {}
                for segment in {*segments} if wanted.vectors else ():
                    asked = (collections[segment][1], json.dumps(keys))
                    vectors.update(db.execute(_VECTORS, asked))
                names = [collections[segment][0] for segment in segments]
                page = _Page(keys, names, _metadata(db, ids, wanted.fields), vectors)
                db.rollback()
                yield page
                if len(rows) < size:
                    return
                last = ids[-1]

    def _find(self, db: sqlite3.Connection, part: str) -> dict[str, tuple[str, str]]:
        """The name and id of each collection to read, by its metadata's segment."""
        found = {row[2]: row[:2] for row in db.execute(_COLLECTIONS, self._database)}
        if part == ALL:
            return found
        names = [name for name, _ in found.values()]
        name = choose("collection", part or self.chosen, names, self.name)
        return {segment: it for segment, it in found.items() if it[0] == name}


def _tables(db: sqlite3.Connection) -> list[str]:
    """Lists of values have a table of their own, from Chroma 1.5."""
    arrays = "SELECT name FROM sqlite_master WHERE name = 'embedding_metadata_array'"
    return ["embedding_metadata", *(name for (name,) in db.execute(arrays))]


def _rows(
    db: sqlite3.Connection, segments: list[str], after: int, markers: Sequence[str], size: int
) -> list[Any]:
    def holding(*columns: str) -> str:
        tests = [*(f"LIKE ?{3 + n}" for n in range(len(markers))), _HAS_ESCAPE]
        return " OR ".join(f"{it} {test}" for test in tests for it in columns)

    in_values = (
        f"EXISTS (SELECT 1 FROM {table} AS it WHERE it.id = embeddings.id"
        f" AND ({holding('key', 'string_value')}))"
        for table in _tables(db)
    )
    any_of = " OR ".join([holding("embedding_id"), *in_values, _WITHOUT_DOCUMENT])
    query = f"{_ROWS.format(f'AND ({any_of})' if markers else '')} LIMIT {size}"
    patterns = [f"%{marker}%" for marker in markers]
    return db.execute(query, (json.dumps(segments), after, *patterns)).fetchall()


def _metadata(
    db: sqlite3.Connection, ids: list[int], fields: Sequence[str] | None
) -> list[dict[str, Any]]:
    names = [name for it in fields or () for name in (it, it.removeprefix("metadata."))]
    asked = {"ids": json.dumps(ids), "keys": None if fields is None else json.dumps(roots(names))}
    singles, *lists = _tables(db)
    found = dict(db.execute(_SINGLES.format(singles), asked))
    objects: list[dict[str, Any]] = from_json(f"[{','.join(found.get(row, '{}') for row in ids)}]")
    metadata = dict(zip(ids, objects, strict=True))
    for table in lists:
        for row, key, items in db.execute(_LISTS.format(table), asked):
            metadata[row][key] = from_json(items)
    return objects
