"""SQLite's settings, and a short way to read from it.

SQLAlchemy spends several times as long on a small query as SQLite does, and each search makes
four. So here it only writes the SQL, once for each query, and `sqlite3` runs that.
"""

import sqlite3
import threading
from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import CompoundSelect, Connection, Engine, Select, bindparam
from sqlalchemy.dialects import sqlite
from sqlalchemy.dialects.sqlite.base import SQLiteCompiler

Query = Select[*tuple[Any, ...]] | CompoundSelect[*tuple[Any, ...]]

sqlite3.register_converter("JSON", from_json)
sqlite3.register_converter("BOOLEAN", lambda value: value != b"0")


def configure(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA secure_delete = ON")  # else a deleted row is only marked free


def wait_for_disk(connection: Connection, wait: bool) -> None:
    """Either way, a commit survives the end of the process, and commits are kept in order."""
    driver: Any = connection.connection.driver_connection
    driver.execute(f"PRAGMA synchronous = {'FULL' if wait else 'NORMAL'}")


class Reader(threading.local):
    """Each thread has a connection. It holds no transaction, so a read sees every commit."""

    def __init__(self, engine: Engine) -> None:
        self._path = str(engine.url.database)

    @cached_property
    def _connection(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, detect_types=sqlite3.PARSE_DECLTYPES)

    def rows(self, query: Query, parameters: Mapping[str, object]) -> list[Any]:
        sql, constants, as_row = _compile(query)
        values = {
            name: to_json(value).decode() if isinstance(value, list | tuple) else value
            for name, value in {**constants, **parameters}.items()
        }
        return list(map(as_row, self._connection.execute(sql, values).fetchall()))


class _ListsAsJson(SQLiteCompiler):
    """Makes `IN` take a list as one value, so that the SQL is the same for any length."""

    def visit_bindparam(self, parameter: Any, **options: Any) -> Any:  # type: ignore[override]
        if not parameter.expanding:
            return super().visit_bindparam(parameter, **options)  # type: ignore[no-untyped-call]
        whole = self.process(bindparam(parameter.key, parameter.value))
        return f"(SELECT value FROM json_each({whole}))"


@lru_cache(maxsize=200)
def _compile(query: Query) -> tuple[str, Mapping[str, object], Callable[[Iterable[object]], Any]]:
    compiled = _ListsAsJson(sqlite.dialect(paramstyle="named"), query)
    row = namedtuple("Row", query.selected_columns.keys(), rename=True)  # type: ignore[misc]
    return compiled.string, compiled.params or {}, row._make
