"""The tables of a DuckDB database, and the rows of a Parquet file. Views are never run."""

import glob
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import duckdb

from ragcanary.adapters.stores.bare import id_columns, keys_of
from ragcanary.adapters.stores.datafiles.snapshots import Snapshot
from ragcanary.adapters.stores.source import MOST_ROWS, Record
from ragcanary.adapters.stores.sqlite import identifier
from ragcanary.adapters.stores.values import marked_rows

_CAREFUL: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "memory_limit": "256MB",
    "threads": 2,
}
_VECTOR = re.compile(r"(FLOAT|DOUBLE)(\[\d*\])+")
_PLAIN = {"BIGINT", "BLOB", "BOOLEAN", "DOUBLE", "FLOAT", "INTEGER", "VARCHAR"}
_TABLES = "SELECT schema_name, table_name FROM system.main.duckdb_tables() ORDER BY ALL"


def duckdb_records(copy: Snapshot, markers: Sequence[str]) -> Iterator[Record]:
    config = _CAREFUL | {"enable_external_access": False}
    try:
        with duckdb.connect(copy.path, read_only=True, config=config) as db:
            for schema, table in db.execute(_TABLES).fetchall():
                name = table if schema == "main" else f"{schema}.{table}"
                try:
                    yield from _records(
                        db, f"{identifier(schema)}.{identifier(table)}", name, markers
                    )
                except duckdb.Error as error:
                    yield Record(None, {}, part=name, unread=_cause(error))
    except duckdb.Error as error:
        yield Record(None, {}, unread=_cause(error))


def parquet_records(path: Path, markers: Sequence[str]) -> Iterator[Record]:
    try:
        with _parquet_reader().cursor() as db:
            name = glob.escape(str(path.absolute())).replace("'", "''")
            rows = f"read_parquet('{name}', hive_partitioning = false)"
            yield from _records(db, rows, path.stem, markers)
    except duckdb.Error as error:
        yield Record(None, {}, unread=_cause(error))


@cache
def _parquet_reader() -> duckdb.DuckDBPyConnection:
    """One for all files, as a new one takes longer than a small file does. It remembers none."""
    return duckdb.connect(
        config={**_CAREFUL, "temp_directory": "", "enable_external_file_cache": False}
    )


def _records(
    db: duckdb.DuckDBPyConnection, table: str, name: str, markers: Sequence[str]
) -> Iterator[Record]:
    def select(columns: Iterable[str], rest: str) -> duckdb.DuckDBPyConnection:
        return db.execute(f"SELECT {', '.join(columns) or 'NULL'} FROM {table} {rest}")

    db.execute("SET enable_progress_bar = false")
    kinds = {column: str(kind) for column, kind, *_ in select("*", "LIMIT 0").description}
    vectors = [column for column, kind in kinds.items() if _VECTOR.fullmatch(kind)]
    shown = {
        column: identifier(column) if kind in _PLAIN else f"CAST({identifier(column)} AS VARCHAR)"
        for column, kind in kinds.items()
        if column not in vectors
    }
    for values in marked_rows(select(shown.values(), "").fetchmany, [*shown] or [""], markers):
        yield Record(None, values, part=name)
    if markers and vectors and shown:
        sample = select(shown.values(), "LIMIT 1").fetchone() or ()
        if ids := id_columns(dict(zip(shown, sample, strict=False))):
            columns = [*(shown[it] for it in ids), f"system.main.hash({identifier(vectors[0])})"]
            keys = select(columns, f"WHERE {identifier(vectors[0])} NOTNULL LIMIT {MOST_ROWS}")
            yield Record(None, {}, part=name, bare=keys_of(ids, keys.fetchall()))


def _cause(error: duckdb.Error) -> str:
    if isinstance(error, duckdb.OutOfMemoryException):
        return "It is too large to open"
    return "It is damaged or encrypted, or needs a newer DuckDB. Mend it or `exclude` it"
