"""Connections and transactions, on SQLite or PostgreSQL."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Executable,
    create_engine,
    event,
    func,
    inspect,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.schema import CreateColumn

from ragcanary.reference_impl.errors import CannotStart, Forbidden
from ragcanary.reference_impl.model import Document, User
from ragcanary.reference_impl.sqlite import Query, Reader, configure, wait_for_disk
from ragcanary.reference_impl.tables import (
    FORMAT,
    accounts,
    documents,
    facts,
    metadata,
    not_deleted,
    tenants,
    within_reach,
)

_STARTING = 1  # names a PostgreSQL lock
_HOLD_OFF_CHANGES = (
    select(tenants).where(within_reach).order_by("tenant").with_for_update(read=True)
)


class Database:
    def __init__(self, url: str | URL) -> None:
        # Parameters are users' text, so they stay out of error messages and with that out of logs.
        self.engine = create_engine(url, hide_parameters=True, pool_size=8, max_overflow=8)
        self._writer_lock: AbstractContextManager[object] = nullcontext()
        self._insert: Any = postgresql.insert
        self.embedded = self.engine.dialect.name == "sqlite"
        if self.embedded:
            event.listen(self.engine, "connect", configure)
            self._reader = Reader(self.engine)
            self._writer_lock = threading.Lock()  # SQLite's own lock makes waiters sleep and poll
            self._insert = sqlite.insert
        self._advance_epoch = self._insert(tenants).on_conflict_do_update(
            index_elements=["tenant"], set_={"epoch": tenants.c.epoch + 1}
        )

    def rows(self, query: Query, **parameters: object) -> Sequence[Any]:
        """Named tuples. Make a frequent query once, since making it costs more than running it."""
        if self.embedded:
            return self._reader.rows(query, parameters)
        with self.engine.connect() as connection:
            return connection.execute(query, parameters).all()

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[Connection]:
        """Unless it is `durable`, a power cut may undo it. That spares a wait for the disk."""
        with self._writer_lock, self.engine.begin() as connection:
            if self.embedded:
                wait_for_disk(connection, durable)
            yield connection

    def execute(self, statement: Executable, **parameters: object) -> None:
        with self.transaction() as connection:
            connection.execute(statement, parameters)

    @contextmanager
    def change(self, tenant: str) -> Iterator[Connection]:
        """A transaction that may change what a tenant's users see.

        It advances the tenant's epoch, which ends every cached search in the same commit. The
        lock on that row also puts the tenant's changes in one order.
        """
        with self.transaction() as connection:
            connection.execute(self._advance_epoch, {"tenant": tenant, "epoch": 1})
            yield connection

    @contextmanager
    def steady(self, tenant: str) -> Iterator[Connection]:
        """A transaction during which nothing changes that the tenant's users see."""
        with self.transaction() as connection:
            connection.execute(_HOLD_OFF_CHANGES, {"tenant": tenant})
            yield connection

    def prepare(self) -> None:
        """Create the tables, or bring those of an earlier format up to ours."""
        with self.transaction() as connection:
            if not self.embedded:  # several processes may be starting at once
                connection.execute(select(func.pg_advisory_xact_lock(_STARTING)))
            facts.create(connection, checkfirst=True)
            if (found := self.fact(connection, "format")) not in (None, "1", str(FORMAT)):
                raise CannotStart(
                    f"the data is in format {found}, and this version reads format {FORMAT}. "
                    "Use the version that wrote it, or a new data folder."
                )
            metadata.create_all(connection)
            if found == "1":
                _add_new_columns(connection)
            self.record(connection, "format", str(FORMAT))

    def fact(self, connection: Connection, name: str) -> str | None:
        value: str | None = connection.scalar(select(facts.c.value).where(facts.c.name == name))
        return value

    def record(self, connection: Connection, name: str, value: str) -> None:
        insert = self._insert(facts).values(name=name, value=value)
        connection.execute(
            insert.on_conflict_do_update(index_elements=["name"], set_={"value": value})
        )

    def compact(self) -> None:
        """Empty SQLite's write-ahead log, which still holds the pages of deleted rows."""
        if self.embedded:
            with self.transaction() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def require_account(change: Connection, user: User) -> None:
    """A request that began before its account's delete must leave nothing for a namesake."""
    if user.account and not change.scalar(select(accounts).filter_by(token_hash=user.account)):
        raise Forbidden("This account has been deleted.")


def find_all(change: Connection, *conditions: ColumnElement[bool]) -> list[Document]:
    """The documents that meet the conditions and are not deleted."""
    rows = change.execute(select(documents).where(*conditions, not_deleted))
    return [Document(**row._mapping) for row in rows]


def _add_new_columns(connection: Connection) -> None:
    """Only what is missing, so that a crash half way does no harm."""
    for table in metadata.sorted_tables:
        present = {column["name"] for column in inspect(connection).get_columns(table.name)}
        for column in table.columns:
            if column.name not in present:
                definition = CreateColumn(column).compile(connection)
                connection.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {definition}")
        for index in table.indexes:
            index.create(connection, checkfirst=True)
