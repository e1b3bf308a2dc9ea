"""The one pass over a listing's rows, which leaves them as text in the table `listed`."""

from collections.abc import Mapping

from ragcanary.audit.database import Database, literal
from ragcanary.audit.listings.columns import COLUMNS, ID, Role
from ragcanary.audit.listings.scan import Field, Scan

_ABSENT = Field("NULL::VARCHAR", "plain_text")


def read_text(db: Database, scan: Scan, fields: Mapping[str, Field], role: Role) -> None:
    values = {column: fields.get(column, _ABSENT) for column in COLUMNS[role]}
    raw = ", ".join(f"{field.sql} AS {column}" for column, field in values.items())
    rows = f"(SELECT {raw} FROM {scan.relation})"
    if role == "index":
        rows = _grouped(rows)
        del values["chunk_id"]
    texts = ", ".join(f"{field.as_text}({column}) AS {column}" for column, field in values.items())
    db.run(
        f"""CREATE OR REPLACE TABLE listed AS
            FROM (SELECT * REPLACE ({texts}) FROM {rows}) WHERE {_is_data(scan, fields)}"""
    )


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
    is_filled = " OR ".join(map(has_value, fields))
    return f"if(is_blank({ID}), {is_filled}, trimmed({ID}) <> {literal(scan.id_header)})"


def has_key(column: str) -> str:
    """A condition on a row of `listed`: it has the column, if only as a null."""
    return has_value(column) if column == "chunk_id" else f"{column} IS NOT NULL"


def has_value(column: str) -> str:
    return "list_count(chunk_id) > 0" if column == "chunk_id" else f"given({column}) IS NOT NULL"
