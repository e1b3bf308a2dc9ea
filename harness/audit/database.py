"""The scratch DuckDB database in which listings are compared."""

from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

import duckdb

_BYTES_A_THREAD = 150_000_000  # with less, DuckDB runs out of memory instead of spilling


class Database:
    def __init__(self, scratch: Path, memory: int) -> None:
        self.scratch = scratch
        self._connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "memory_limit": f"{memory}B",
                "preserve_insertion_order": False,
                "temp_directory": str(scratch / "spill"),
            }
        )
        cores = self.value("SELECT current_setting('threads')")
        self.run(f"SET threads = {min(cores, memory // _BYTES_A_THREAD)}")
        self.run("SET enable_progress_bar = true; SET enable_progress_bar_print = false")

    def run(self, sql: str) -> None:
        self._execute(sql)

    def run_script(self, name: str) -> None:
        self.run((files("ragcanary.audit") / "sql" / f"{name}.sql").read_text(encoding="utf-8"))

    def set(self, **variables: str | float | bool | list[str] | None) -> None:
        """Make values available to `getvariable`."""
        for name, value in variables.items():
            self.run(f"SET VARIABLE {name} = {literal(value)}")

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self._execute(sql).fetchall()

    def row(self, sql: str) -> tuple[Any, ...]:
        return self.rows(sql)[0]

    def value(self, sql: str) -> Any:
        return self.row(sql)[0]

    def batches(self, sql: str) -> Iterable[list[tuple[Any, ...]]]:
        result = self._execute(sql)
        return iter(lambda: result.fetchmany(10_000), [])

    def column_types(self, relation: str) -> dict[str, duckdb.sqltypes.DuckDBPyType]:
        found = self._connection.sql(f"FROM {relation}")
        return dict(zip(found.columns, found.types, strict=True))

    def percent_done(self) -> float:
        """Of the running query, or negative. Safe to call from another thread."""
        return self._connection.query_progress()

    def close(self) -> None:
        self._connection.close()

    def _execute(self, sql: str) -> duckdb.DuckDBPyConnection:
        try:
            return self._connection.execute(sql)
        except RuntimeError as error:
            if "interrupted" not in str(error):  # which is how DuckDB passes on Ctrl-C
                raise
            self._connection.interrupt()  # or its other threads would finish the query
            raise KeyboardInterrupt from None


def literal(value: str | float | bool | list[str] | None) -> str:
    """A value as SQL. Bound parameters would make DuckDB import pandas where it is installed."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else repr(value)
