"""PostgreSQL's tables in every schema, and its large objects."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import sqlalchemy as sa

from ragcanary.adapters.errors import Denied
from ragcanary.adapters.stores.archives import LARGEST_UNPACKED, OVERLAP
from ragcanary.adapters.stores.source import Record, Send, Wanted
from ragcanary.adapters.stores.sql.databases import Postgres
from ragcanary.adapters.stores.sql.relation import Relation, rows_of, table_named
from ragcanary.adapters.stores.values import NOT_UNPACKED, PACKED, marked

_LARGE_OBJECTS = "large objects"
_LARGE = 1 << 20  # bytes. A smaller table is simply read again.
_NOT_OURS = "This role may not read every large object. Give the role that owns them"
_POSITION = "ragcanary position"
# Tables and filled materialised views. A partition is read as a part of its parent.
_TABLES = sa.text("""
    SELECT nspname, relname FROM pg_catalog.pg_class AS class
    JOIN pg_catalog.pg_namespace AS schema ON schema.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'm') AND relispopulated AND NOT relispartition
    AND nspname !~ '^pg_' AND nspname <> 'information_schema' ORDER BY 1, 2
""")
_OBJECTS = sa.text("SELECT oid FROM pg_catalog.pg_largeobject_metadata")
_SOME_OBJECT = sa.text(f"{_OBJECTS} LIMIT 1")
_PIECE = sa.text("""
    SELECT lo_get(CAST(:oid AS bigint)::oid, CAST(:start AS bigint), CAST(:size AS int))
""")
# Every transaction before this one has ended.
_HORIZON = "(txid_snapshot_xmin(txid_current_snapshot()) % 4294967296)::text"
_IS_NEWER = "age(xmin) <= age(CAST(CAST(:horizon AS text) AS xid))"
# Only of a large table whose rows are all in one local file, where they keep their positions.
_STORAGE = sa.text(f"""
    SELECT {_HORIZON}, pg_relation_filenode(class.oid), pg_postmaster_start_time()
    FROM pg_catalog.pg_class AS class JOIN pg_catalog.pg_am AS method ON method.oid = relam
    WHERE class.oid = to_regclass(:name) AND amname = 'heap' AND relkind = 'r'
    AND NOT relhassubclass AND pg_table_size(class.oid) >= :large
    AND NOT EXISTS (SELECT FROM pg_catalog.pg_extension WHERE extname = 'citus')
""")
_OBJECTS_STORAGE = sa.text(f"""
    SELECT {_HORIZON}, 0, pg_postmaster_start_time()
    WHERE has_table_privilege('pg_catalog.pg_largeobject', 'SELECT')
""")
_NEWER_OBJECTS = sa.text(f"SELECT DISTINCT loid FROM pg_catalog.pg_largeobject WHERE {_IS_NEWER}")


class _Sweep(NamedTuple):
    """After it, only newer rows and those that it found need a look."""

    of: Hashable  # what was read, and for which markers
    horizon: str
    found: list[Any]


class PostgresTables(Relation):
    def __init__(self, database: Postgres, table: str) -> None:
        super().__init__(database, table)
        self._sweeps: dict[str, _Sweep] = {}

    def parts(self, send: Send) -> list[str]:
        with self._database.reading() as connection:
            self._tables = {
                name if schema == "public" else f"{schema}.{name}": table_named(name, schema)
                for schema, name in connection.execute(_TABLES)
            }
            has_objects = connection.execute(_SOME_OBJECT).first() is not None
        return [*self._tables, *[_LARGE_OBJECTS] * has_objects]

    def place_of(self, part: str, markers: Sequence[str]) -> str:
        return part if part == _LARGE_OBJECTS else super().place_of(part, markers)

    def scan(self, wanted: Wanted, send: Send) -> Iterator[Record]:
        if wanted.part == _LARGE_OBJECTS:
            return self._large_objects(wanted.markers)
        return super().scan(wanted, send)

    def _rows(
        self,
        connection: sa.Connection,
        relation: sa.FromClause,
        select: sa.Select[Any],
        kinds: Mapping[str, str],
        wanted: Wanted,
    ) -> Iterator[dict[str, Any]]:
        name = connection.dialect.identifier_preparer.format_table(relation).replace("%%", "%")
        storage = None
        if wanted.markers and select.whereclause is not None:
            storage = connection.execute(_STORAGE, {"name": name, "large": _LARGE}).first()
        if not storage or select.whereclause is None:
            yield from rows_of(connection, select, wanted.markers)
            return
        horizon, *file = storage
        sweep = _Sweep((*file, *kinds.items(), wanted.markers), horizon, [])
        matches = select.whereclause
        if (last := self._sweeps.get(name)) and last.of == sweep.of:
            worth_a_look = sa.text(f"({_IS_NEWER} OR ctid = ANY(CAST(:found AS tid[])))")
            worth_a_look = worth_a_look.bindparams(
                sa.bindparam("horizon", last.horizon, sa.types.NullType()),
                sa.bindparam("found", last.found, sa.types.NullType()),
            )
            matches = sa.case((worth_a_look, matches), else_=sa.false())
        position = sa.literal_column("ctid::text", sa.Text).label(_POSITION)
        narrowed = sa.select(*select.selected_columns, position).select_from(relation)
        for values in rows_of(connection, narrowed.where(matches), wanted.markers):
            sweep.found.append(values.pop(_POSITION))
            yield values
        self._sweeps[name] = sweep

    def _large_objects(self, markers: Sequence[str]) -> Iterator[Record]:
        with self._database.reading() as connection:
            horizon, *file = connection.execute(_OBJECTS_STORAGE).first() or [""]
            sweep = _Sweep((*file, markers), horizon, [])
            oids = set(connection.scalars(_OBJECTS))
            if (last := self._sweeps.get(_LARGE_OBJECTS)) and last.of == sweep.of:
                newer = connection.scalars(_NEWER_OBJECTS, {"horizon": last.horizon})
                oids &= {*newer, *last.found}
            failure = None
            for oid in oids:
                try:
                    for number, piece in enumerate(_pieces(connection, oid)):
                        is_cut = not number and len(piece) == LARGEST_UNPACKED
                        if is_cut and piece.startswith(PACKED):
                            sweep.found.append(oid)
                            yield Record(None, {}, unread=NOT_UNPACKED)
                        if marked(piece, markers):
                            sweep.found.append(oid)
                            yield Record(None, {"data": piece}, has_vector=False, incidental=True)
                except sa.exc.DBAPIError as error:
                    connection.rollback()
                    if getattr(error.orig, "sqlstate", "") != "42704":  # it has just been deleted
                        failure = error
            if failure:  # last, so that it hides no leak in the others
                explained = self.explain(failure)
                raise Denied(_NOT_OURS) if isinstance(explained, Denied) else failure
            if horizon and markers:
                self._sweeps[_LARGE_OBJECTS] = sweep


def _pieces(connection: sa.Connection, oid: int) -> Iterator[bytes]:
    """All but the largest come in one piece, which can be unpacked."""
    for start in count(0, LARGEST_UNPACKED - OVERLAP):
        asked = {"oid": oid, "start": start, "size": LARGEST_UNPACKED}
        yield (piece := connection.execute(_PIECE, asked).scalar_one())
        if len(piece) < LARGEST_UNPACKED:
            return
