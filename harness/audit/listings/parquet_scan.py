"""Parquet files. Only the columns that the audit needs are read."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ragcanary.adapters.stores.sqlite import identifier
from ragcanary.audit.database import Database
from ragcanary.audit.listings.scan import Field, Scan, file_list

_AS_TEXT = {
    "blob": "blob_text",
    **dict.fromkeys(("float", "double", "decimal"), "number_text"),
    **dict.fromkeys(("list", "array", "map", "struct", "variant"), "nested_text"),
}


def scan_parquet(db: Database, paths: Sequence[Path]) -> Scan:
    relation = f"read_parquet({file_list(paths)}, union_by_name = true)"
    types = db.column_types(relation)
    return Scan(relation, dict(each for name in types for each in _fields([name], types[name])))


def _fields(path: list[str], kind: Any) -> Iterator[tuple[str, Field]]:
    if kind.id == "struct":
        for name, child in kind.children:
            yield from _fields([*path, name], child)
    else:
        as_text = "json_text" if str(kind) == "JSON" else _AS_TEXT.get(kind.id, "plain_text")
        yield ".".join(path), Field(".".join(map(identifier, path)), as_text)
