"""What differs between SQL databases: how to only read, their column types, and their errors."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import sqlalchemy as sa

from ragcanary.adapters.address import safe_name
from ragcanary.adapters.errors import Busy, CallError, Denied, Misconfigured, OptionError
from ragcanary.adapters.stores import sqlite
from ragcanary.adapters.stores.markers import ESCAPE
from ragcanary.adapters.stores.source import unreachable
from ragcanary.shell import with_home

Kind = Literal["text", "binary", "vector", "number", "other", "any"]
_COMMONEST_FIRST = "etaoinsrhldcumfpgwyb0123456789vkxjqz"  # in text with some ids in it


class Database:
    """Any database. Its transactions are never committed."""

    def __init__(self, url: sa.URL, typed: str = "", **options: Any) -> None:
        self.engine = sa.create_engine(url, **options)
        host = (url.host or "").rpartition("@")[2]  # it may start with the end of a password
        place = f"{url.database} at {host}" if host else f"{url.database}"
        self.name = f"Database {safe_name(place, typed)}"
        self.credentials = [url.password, *url.normalized_query.get("password", ())]

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self.engine.connect() as connection:
            self._prepare(connection)
            yield connection

    def columns(self, connection: sa.Connection, relation: sa.FromClause) -> dict[str, Kind]:
        with connection.execute(sa.select("*").select_from(relation).limit(0)) as result:
            described = [column[:2] for column in result.cursor.description]
        names = [name for name, _ in described]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise Misconfigured(f"`query` has two columns named `{repeated[0]}`. Rename one")
        kinds = self._kinds(connection, [code for _, code in described])
        return dict(zip(names, kinds, strict=True))

    def may_hold(
        self, kinds: Mapping[str, str], markers: Sequence[str]
    ) -> list[sa.ColumnElement[bool]]:
        """Conditions of which each row with a marker meets one. None: all rows are fetched."""
        return []

    def explain(self, error: Exception) -> CallError | None:
        if isinstance(error, sa.exc.ProgrammingError):
            return Misconfigured(f"{self.name} can't run the query", detail=str(error.orig))
        return None

    def _prepare(self, connection: sa.Connection) -> None:
        pass

    def _kinds(self, connection: sa.Connection, codes: list[Any]) -> list[Kind]:
        return ["any" for _ in codes]


class Sqlite(Database):
    def __init__(self, path: Path, timeout: float) -> None:
        self.path = path
        # No pool: a connection would go on reading a file that has been replaced.
        url = sa.URL.create("sqlite", database=str(path))
        super().__init__(url, creator=lambda: sqlite.connect(path, timeout), poolclass=sa.NullPool)

    def explain(self, error: Exception) -> CallError | None:
        return sqlite.explain(getattr(error, "orig", error), self.name)


class Postgres(Database):
    _KINDS: dict[str, Kind] = {
        **dict.fromkeys(["text", "varchar"], "text"),
        **dict.fromkeys(["bool", "int2", "int4", "int8", "float4", "float8", "numeric"], "number"),
        **dict.fromkeys(["date", "timestamp", "timestamptz", "uuid"], "number"),
        **dict.fromkeys(["bytea", "_bytea"], "binary"),
        **dict.fromkeys(["vector", "halfvec", "sparsevec", "_float4", "_float8"], "vector"),
    }

    def __init__(self, url: sa.URL, typed: str, timeout: float) -> None:
        self._timeout = timeout
        super().__init__(
            url.set(drivername="postgresql+psycopg"),
            typed,
            connect_args={"connect_timeout": min(math.ceil(timeout), 10)},
            execution_options={"postgresql_readonly": True},
            pool_pre_ping=True,
        )

    def may_hold(
        self, kinds: Mapping[str, str], markers: Sequence[str]
    ) -> list[sa.ColumnElement[bool]]:
        def has_text(name: str) -> sa.ColumnElement[bool]:
            text = sa.func.lower(as_text(name).collate("C"))

            def has_any(words: list[str]) -> sa.ColumnElement[bool]:
                # As bytes, which is twice as quick as a regular expression.
                patterns = sa.literal(
                    [f"%{it}%".encode() for it in words], sa.ARRAY(sa.LargeBinary)
                )
                return sa.func.textsend(text).like(sa.any_(patterns))

            # Most rows stop at the first test. The second leaves out escapes of other signs.
            return has_any([*ends, r"\\u00"]) & (has_any(ends) | text.regexp_match(rf"\\{ESCAPE}"))

        ends = [_from_rarest(it) for it in markers]
        return [
            column_named(name).is_not(None)  # it may be compressed
            if kind == "binary"
            else has_text(name)
            for name, kind in kinds.items()
            if kind not in ("vector", "number")
        ] or [sa.false()]

    def explain(self, error: Exception) -> CallError | None:
        if not isinstance(error, sa.exc.DBAPIError):
            return None
        code = getattr(error.orig, "sqlstate", None) or ""
        said = str(error.orig).partition("\n")[0].rpartition("failed: ")[2]
        connecting = not code and error.statement is None
        if code == "42501" or (connecting and re.search("authentication|password|role ", said)):
            return Denied(f"{self.name} refused: {said}. Give a role that may read every row")
        if code.startswith(("42", "3F", "25006", "0A")) or (connecting and "not exist" in said):
            return Misconfigured(f"{self.name} says: {said}. Check the target file")
        if code.startswith(("40", "53", "57P")):
            return Busy(f"{self.name} is busy (SQLSTATE {code})")
        if code == "55P03":
            return CallError(f"{self.name} has a table locked by another session")
        if code == "57014":
            return CallError(f"{self.name} took too long. Raise `timeout`, or set `id_field`")
        if connecting:
            return unreachable(self.name)
        return CallError(f"{self.name} failed (SQLSTATE {code or 'unknown'})", detail=said)

    def _prepare(self, connection: sa.Connection) -> None:
        # With row security off, a policy that would hide rows from us is an error instead.
        milliseconds = math.ceil(self._timeout * 1000)
        settings = {
            "row_security": "off",
            "statement_timeout": str(milliseconds),
            "lock_timeout": str(min(milliseconds, 2000)),
        }
        connection.execute(sa.select(*(sa.func.set_config(*it, True) for it in settings.items())))

    def _kinds(self, connection: sa.Connection, codes: list[Any]) -> list[Kind]:
        query = sa.text("SELECT oid, typname FROM pg_catalog.pg_type WHERE oid = ANY(:codes)")
        names: dict[int, str] = dict(connection.execute(query, {"codes": codes}).all())
        return [self._KINDS.get(names[code], "other") for code in codes]


def _from_rarest(marker: str) -> str:
    """An end that is still no common word. LIKE stops at each copy of its first character."""
    ends = (marker[start:] for start in range(1, len(marker) - 3))
    telling = [marker, *(end for end in ends if len(end) > 4 or not end.isalpha())]
    return max(telling, key=lambda end: _COMMONEST_FIRST.find(end[0]))


def column_named(name: str) -> sa.ColumnElement[Any]:
    return sa.column(sa.quoted_name(name, quote=True))


def as_text(name: str) -> sa.ColumnElement[str]:
    return sa.cast(column_named(name), sa.Text)


def database_at(url: str, path: Path | None, base_dir: Path, timeout: float) -> Database:
    if path:
        return Sqlite(path, timeout)
    try:
        parsed = sa.make_url(url)
        match parsed.get_backend_name():
            case "sqlite":
                file = with_home((parsed.database or "").removeprefix("file:"))
                return Sqlite(base_dir / file, timeout)
            case "postgres" | "postgresql":
                return Postgres(parsed, url, timeout)
        return Database(parsed, url, pool_pre_ping=True)
    except (sa.exc.ArgumentError, ValueError):
        example = "postgresql://user:password@host/database or sqlite:///file.db"
        raise OptionError(f"`url` must be SQLAlchemy's, such as {example}", "url") from None
