"""The one pass over a listing's rows, which leaves them as text in the table `listed`."""

import shutil
from collections.abc import Iterator, Mapping

import duckdb

from ragcanary.audit.database import Database, literal
from ragcanary.audit.listings.columns import COLUMNS, ID, Role
from ragcanary.audit.listings.scan import Field, Scan, file_list

_PARTS = 32  # of an index that is too large to group at once


def read_text(db: Database, scan: Scan, fields: Mapping[str, Field], role: Role) -> None:
    def store(rows: str, into: str = "CREATE OR REPLACE TABLE listed AS") -> None:
        rows = _grouped(rows) if role == "index" else rows
        db.run(f"{into} FROM (SELECT * REPLACE ({as_text}) FROM {rows}) WHERE {is_data}")

    # `chunk_id` is only ever hashed.
    values = {column: fields.get(column, _ABSENT) for column in COLUMNS[role]}
    texts = {column: field for column, field in values.items() if column != "chunk_id"}
    as_text = ", ".join(f"{field.as_text}({column}) AS {column}" for column, field in texts.items())
    raw = ", ".join(f"{field.sql} AS {column}" for column, field in values.items())
    rows = f"(SELECT {raw} FROM {scan.relation})"
    is_data = _is_data(scan, fields)
    try:
        store(rows)
    except duckdb.OutOfMemoryException:
        # DuckDB can't spill lists to disk while it groups, so split the rows there first.
        first, *others = _parts(db, rows)
        store(first)
        for part in others:
            store(part, "INSERT INTO listed")
        shutil.rmtree(db.scratch / "parts")


_ABSENT = Field("NULL::VARCHAR", "plain_text")


def _grouped(rows: str) -> str:
    """One row for all chunks that differ in nothing but `chunk_id`, which becomes a list of hashes.

    Cleaning and comparing then cost about one row a document.
    """
    keys = "list(chunk_key(chunk_id)) AS chunk_id"
    return f"(SELECT * EXCLUDE chunk_id, {keys}, count(*) AS copies FROM {rows} GROUP BY ALL)"


def _is_data(scan: Scan, fields: Mapping[str, Field]) -> str:
    """A sheet may have empty rows, and its header again where files were joined."""
    if scan.id_header is None:
        return "true"
    has_value = " OR ".join(
        "list_count(chunk_id) > 0" if column == "chunk_id" else f"NOT is_blank({column})"
        for column in fields
    )
    return f"if(is_blank({ID}), {has_value}, trimmed({ID}) <> {literal(scan.id_header)})"


def _parts(db: Database, rows: str) -> Iterator[str]:
    folder = db.scratch / "parts"
    db.run(
        f"""COPY (SELECT *, hash({ID}) % {_PARTS} AS part FROM {rows}) TO {literal(str(folder))}
            (FORMAT parquet, PARTITION_BY part, ROW_GROUP_SIZE 20_000)"""
    )
    for part in folder.iterdir():
        yield f"read_parquet({file_list(list(part.iterdir()))}, hive_partitioning = false)"
