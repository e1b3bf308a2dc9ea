"""From a scan to a table that has every column of its role, each in one form."""

import shutil
from collections.abc import Mapping

import duckdb

from ragcanary.audit.database import Database, literal
from ragcanary.audit.errors import Unreadable
from ragcanary.audit.listings.columns import COLUMNS, COUNTS, ID, TIMES, USUALLY_EMPTY, Wanted
from ragcanary.audit.listings.scan import Field, Scan, file_list

_PARTS = 32  # of an index that is too large to group at once


def load(db: Database, scan: Scan, wanted: Wanted, table: str, day_first: bool | None) -> set[str]:
    """Create `table`, and return the columns that the listing really has."""
    fields = scan.find(wanted)
    _read_text(db, scan, fields, wanted)
    scan.verify()
    present = _present(db, scan, fields, wanted)
    times = [column for column in TIMES if column in fields]
    db.set(day_first=_day_first(db, times) if day_first is None else day_first)
    values = ", ".join(f"{_value(column)} AS {column}" for column in COLUMNS[wanted.role])
    copies = ", copies" if wanted.role == "index" else ""
    db.run(f"CREATE TABLE {table} AS SELECT {values}{copies} FROM listed; DROP TABLE listed")
    return present


def load_nothing(db: Database, wanted: Wanted, table: str) -> None:
    """An empty `table`, for a listing that the audit hasn't got."""
    load(db, Scan("range(0)", {}, has_schema=False), wanted, table, day_first=None)


def _read_text(db: Database, scan: Scan, fields: Mapping[str, Field], wanted: Wanted) -> None:
    """Create `listed`, with each value as text."""
    raw = {column: "NULL::VARCHAR" for column in COLUMNS[wanted.role]}
    raw |= {column: field.sql for column, field in fields.items()}
    text = {column: column for column in raw}
    text |= {column: f"{field.as_text}({column})" for column, field in fields.items()}
    rows = f"(SELECT {_aliased(raw)} FROM {scan.relation})"
    others = [f"NOT is_blank({column})" for column in raw if column not in (ID, "chunk_id")]
    if wanted.role == "index":
        text |= {"chunk_id": "chunk_id", "copies": "copies"}
        others.append("chunk_id IS NOT NULL")

    def as_text(rows: str) -> str:
        is_data = scan.is_data.replace("has_values", " OR ".join(others))
        return f"FROM (SELECT {_aliased(text)} FROM {rows}) WHERE {is_data}"

    if wanted.role != "index":
        db.run(f"CREATE OR REPLACE TABLE listed AS {as_text(rows)}")
        return
    try:
        db.run(f"CREATE OR REPLACE TABLE listed AS {as_text(_grouped(rows))}")
    except duckdb.OutOfMemoryException:
        # DuckDB can't spill the lists to disk, so split the rows there and group each part.
        folder = db.scratch / "parts"
        db.run(
            f"""COPY (SELECT *, hash({ID}) % {_PARTS} AS part FROM {rows}) TO {literal(str(folder))}
                (FORMAT parquet, PARTITION_BY part, ROW_GROUP_SIZE 20_000)"""
        )
        for number, part in enumerate(folder.iterdir()):
            rows = f"read_parquet({file_list(list(part.iterdir()))}, hive_partitioning = false)"
            into = "INSERT INTO listed" if number else "CREATE OR REPLACE TABLE listed AS"
            db.run(f"{into} {as_text(_grouped(rows))}")
        shutil.rmtree(folder)


def _grouped(rows: str) -> str:
    """One row for all chunks that differ in nothing but `chunk_id`, which becomes a list of hashes.

    This is the only pass over every chunk. Cleaning and comparing then cost one row a document.
    """
    return f"""(
        SELECT * EXCLUDE chunk_id, count(*) AS copies,
            list(hash(chunk_id)) FILTER (chunk_id::VARCHAR NOT IN ('', '""', 'null', 'NULL', '\\N'))
                AS chunk_id
        FROM {rows} GROUP BY ALL
    )"""


def _aliased(expressions: Mapping[str, str]) -> str:
    return ", ".join(f"{sql} AS {name}" for name, sql in expressions.items())


def _present(db: Database, scan: Scan, fields: Mapping[str, Field], wanted: Wanted) -> set[str]:
    if not scan.has_schema and not db.value("SELECT count(*) FROM listed"):
        return set(wanted.names)  # no row lacks anything

    def any_row(condition: str) -> bool:
        return bool(db.rows(f"SELECT 1 FROM listed WHERE {condition} LIMIT 1"))

    there = {c for c, field in fields.items() if not field.nested or any_row(f"{c} IS NOT NULL")}
    for column in sorted({ID, *wanted.mapped} - there, key=lambda column: column != ID):
        # A store may have no key for what no row has a value for.
        if column not in USUALLY_EMPTY or (scan.has_schema and column not in fields):
            raise wanted.lacking(column, scan.fields)
    if not any_row("true"):
        return there
    return {
        column
        for column in there
        if column in (ID, *USUALLY_EMPTY)
        or any_row(f"{column if column == 'chunk_id' else f'given({column})'} IS NOT NULL")
    }


def _day_first(db: Database, columns: list[str]) -> bool:
    """Whether 01/02/2024 is in February, as told by the listing's other dates."""
    if not columns:
        return False
    texts = " UNION ALL ".join(f"SELECT trimmed({each}) AS text FROM listed" for each in columns)
    by_day, by_month, either = db.row(
        f"""SELECT
                min(text) FILTER (first::INT > 12 OR separator = '.'),
                min(text) FILTER (second::INT > 12),
                min(text) FILTER (first::INT <> second::INT)
            FROM (
                SELECT text, unnest(leading_pair(text)) FROM ({texts}) WHERE text NOT LIKE '____-__-%'
            )
            WHERE first <> ''"""
    )
    if by_day and by_month and by_day != by_month:
        raise Unreadable(f"its dates mix day-first ({by_day}) and month-first ({by_month})")
    if either and not (by_day or by_month):
        raise Unreadable(
            f"the date {either} is ambiguous: its day could be its month. "
            "Set `day_first: true` or `day_first: false` on the listing"
        )
    return not by_month


def _value(column: str) -> str:
    if column == ID:
        return f"document_id({ID})"
    if column == "chunk_id":
        return column
    if column in TIMES:
        return f"read_time('{column}', given({column}), {ID})"
    if column in COUNTS:
        return f"whole_number('{column}', given({column}), {ID})"
    return f"given({column})"
