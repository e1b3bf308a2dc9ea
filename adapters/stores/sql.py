"""A table, or the user's own query, in any database that SQLAlchemy reaches."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from ragcanary.adapters.errors import CallError, Misconfigured, OptionError
from ragcanary.adapters.port import Document, Seconds
from ragcanary.adapters.stores.addresses import require_url_or_path
from ragcanary.adapters.stores.databases import Database, database_at
from ragcanary.adapters.stores.rows import RowStore
from ragcanary.adapters.stores.source import Record, Send, Source, Wanted, choose
from ragcanary.adapters.stores.values import picker, roots
from ragcanary.adapters.stores.vectors import as_bytes

_TEMPLATE = r"\{\{\s*(\w+)\s*\}\}"
_TOKEN = re.compile(rf"""'(?:[^']|'')*'|"[^"]*"|--.*|::|:id\b|{_TEMPLATE}|:""")


class SqlStore(RowStore):
    def __init__(
        self,
        *,
        url: str = "",
        path: Path | None = None,
        table: str = "",
        query: str = "",
        id_field: str = "",
        timeout: Seconds = 30,
        base_dir: Path = Path(),
    ) -> None:
        require_url_or_path(url, path)
        if table and query:
            raise OptionError("give either `table` or `query`", "query")
        if query and not re.match(r"(\s|\(|--.*|/\*.*?\*/)*(select|with)\b", query, re.I):
            raise OptionError("`query` must be a SELECT: a store is only read", "query")
        database = database_at(url, path, base_dir, timeout)
        source = _Relation(database, table, query)
        super().__init__(
            source,
            "chunks",
            id_field=id_field,
            by_document=bool(source.parameters),
            credentials=database.credentials,
        )


class _Relation(Source):
    def __init__(self, database: Database, table: str, query: str) -> None:
        self.name = database.name
        self._database = database
        self._table = table
        self._query, self.parameters = _with_parameters(query.strip().rstrip("; \n"))

    def scan(self, wanted: Wanted, send: Send) -> Iterator[Record]:
        with self._database.reading() as connection:
            relation, key = self._relation(connection, wanted.document)
            kinds = self._database.columns(connection, relation)
            names = [name for name, kind in kinds.items() if wanted.vectors or kind != "vector"]
            select = _select(names, relation)
            if conditions := self._conditions(kinds, key, wanted):
                select = select.where(sa.or_(*conditions))
            for values in _stream(connection, select, names):
                vectors = list(_take_vectors(values, kinds)) if wanted.vectors else ()
                yield Record(tuple(values[name] for name in key) or None, values, vectors)

    def list_rows(self, fields: Sequence[str]) -> Iterator[Mapping[str, object]]:
        with self._database.reading() as connection:
            relation, _ = self._relation(connection, None)
            columns = _columns_for(fields, self._database.columns(connection, relation))
            rows = _stream(connection, _select(columns.values(), relation), [*columns])
            yield from map(picker(fields), rows) if "." in "".join(fields) else rows

    def explain(self, error: Exception) -> CallError | None:
        return self._database.explain(error)

    def close(self) -> None:
        self._database.engine.dispose()

    def _relation(
        self, connection: sa.Connection, document: Document | None
    ) -> tuple[sa.FromClause, list[str]]:
        """What to select from, and the columns of its primary key."""
        return (self._own_query(document), []) if self._query else self._find_table(connection)

    def _own_query(self, document: Document | None) -> sa.FromClause:
        if self.parameters and not document:
            raise Misconfigured("This `query` is for one document. The audit needs all the rows")
        known = {**document.keys, "id": document.id} if document else {}
        if unset := [name for name in self.parameters if not known.get(name)]:
            raise CallError(f"`query` uses {{{{{unset[0]}}}}}, which this document hasn't got")
        # With no type, so that the database reads each as its column's.
        values = [sa.bindparam(it, known[it], sa.types.NullType()) for it in self.parameters]
        return sa.text(f"{self._query}\n").bindparams(*values).columns().subquery("listed")

    def _find_table(self, connection: sa.Connection) -> tuple[sa.FromClause, list[str]]:
        inspector = sa.inspect(connection)
        name, schema = self._table, None
        if "." in name and not inspector.has_table(name):
            schema, _, name = name.partition(".")
        tables = inspector.get_table_names(schema) + inspector.get_view_names(schema)
        alike = [table for table in tables if table.casefold() == name.casefold()]
        if len(alike) == 1:
            name = alike[0]
        elif not name or not inspector.has_table(name, schema):  # it may be further along the path
            name = choose("table", name, tables, self.name)
        key = inspector.get_pk_constraint(name, schema)["constrained_columns"]
        return sa.table(sa.quoted_name(name, quote=True), schema=schema), key

    def _conditions(
        self, kinds: Mapping[str, str], key: Sequence[str], wanted: Wanted
    ) -> list[sa.ColumnElement[bool]]:
        conditions: list[sa.ColumnElement[bool]] = []
        if wanted.ids and wanted.id_field and not self.parameters:
            conditions.append(self._id_column(kinds, wanted.id_field).in_(wanted.ids))
        if wanted.keys:
            conditions.append(sa.tuple_(*map(_column, key)).in_(wanted.keys))
        elif wanted.markers and not {"binary", "any"} & {*kinds.values()}:
            texts = [_text(name) for name, kind in kinds.items() if kind != "vector"]
            conditions += [sa.func.lower(it).contains(m) for it in texts for m in wanted.markers]
        return conditions

    def _id_column(self, kinds: Mapping[str, str], field: str) -> sa.ColumnElement[str]:
        name, *path = [field] if field in kinds else field.split(".")
        name = choose("column", name, [*kinds], self.name)
        if path:
            value: sa.ColumnElement[str] = sa.type_coerce(_column(name), sa.JSON)[path].as_string()
            return sa.cast(value, sa.Text)
        return _text(name) if kinds[name] == "other" else _column(name)


def _with_parameters(query: str) -> tuple[str, list[str]]:
    """The query as `sqlalchemy.text` takes it, with `:id` and each `{{name}}` as a parameter."""
    names: dict[str, None] = {}

    def parameter(name: str) -> str:
        names[name] = None
        return f"(:{name})"

    def rewrite(token: re.Match[str]) -> str:
        text = token[0]
        if text == ":id" or token[1]:
            return parameter(token[1] or "id")
        text = text.replace(":", r"\:")
        if not text.startswith("'") or not re.search(_TEMPLATE, text):
            return text
        joined = re.sub(_TEMPLATE, lambda it: f"' || {parameter(it[1])} || '", text)
        return "({})".format(joined.removeprefix("'' || ").removesuffix(" || ''"))

    return _TOKEN.sub(rewrite, query), [*names]


def _columns_for(fields: Sequence[str], names: Iterable[str]) -> dict[str, str]:
    """The column that holds each field, or its start, in any letter case."""
    columns = {name.casefold(): name for name in names} | {name: name for name in names}
    found = {it: columns.get(it) or columns.get(it.casefold()) for it in roots(fields)}
    return {field: column for field, column in found.items() if column}


def _select(names: Iterable[str], relation: sa.FromClause) -> sa.Select[Any]:
    return sa.select(*([*map(_column, names)] or [sa.null()])).select_from(relation)


def _stream(
    connection: sa.Connection, select: sa.Select[Any], names: Sequence[str]
) -> Iterator[dict[str, Any]]:
    result = connection.execution_options(yield_per=5000).execute(select)
    return map(dict, map(zip, repeat(names), chain.from_iterable(result.partitions())))


def _take_vectors(values: dict[str, Any], kinds: Mapping[str, str]) -> Iterator[bytes]:
    for name, value in list(values.items()):
        if kinds[name] == "vector":
            del values[name]
            if isinstance(value, str) and value.startswith("["):
                value = [float(number) for number in json.loads(value)]
            yield from as_bytes(value)
        elif isinstance(value, bytes) and _looks_like_floats(value):
            yield value


def _looks_like_floats(data: bytes) -> bool:
    return len(data) % 4 == 0 and math.hypot(*memoryview(data).cast("f")) < 1000


def _column(name: str) -> sa.ColumnElement[Any]:
    return sa.column(sa.quoted_name(name, quote=True))


def _text(name: str) -> sa.ColumnElement[str]:
    return sa.cast(_column(name), sa.Text)
