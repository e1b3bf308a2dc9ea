"""Stored conversations. Each answer records its origins, and is erased with any of them."""

import time
import uuid
from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Delete, bindparam, select

from ragcanary.reference_impl.database import Database, require_account
from ragcanary.reference_impl.gate import CURRENT
from ragcanary.reference_impl.model import Origin, Turn, User
from ragcanary.reference_impl.tables import turn_sources, turns

_own = turns.c.tenant == bindparam("tenant"), turns.c.user == bindparam("user")
_named = (*_own, turns.c.conversation == bindparam("name"))
_LATEST = select(turns).where(*_named).order_by(turns.c.asked_at.desc()).limit(bindparam("most"))
_SOURCES = select(turn_sources).where(turn_sources.c.turn.in_(bindparam("turns")))
_ADD_TURN, _ADD_SOURCES = turns.insert(), turn_sources.insert()
_citing = select(turn_sources.c.turn).where(
    turn_sources.c.key == bindparam("key"),
    turn_sources.c.version.is_distinct_from(bindparam("keep")),
)
_ERASE_ANSWERS = turns.update().where(turns.c.id.in_(_citing)).values(answer=None)


def _removal(*which: ColumnElement[bool]) -> list[Delete]:
    sources = turn_sources.c.turn.in_(select(turns.c.id).where(*which))
    return [turn_sources.delete().where(sources), turns.delete().where(*which)]


_REMOVE_ONE, _REMOVE_ALL = _removal(*_named), _removal(*_own)


@dataclass
class Conversations:
    database: Database

    def latest(self, user: User, name: str, most: int) -> list[Turn]:
        """The oldest first."""
        rows = self.database.rows(_LATEST, tenant=user.tenant, user=user.name, name=name, most=most)
        origins = defaultdict(set)
        for source in self.database.rows(_SOURCES, turns=[it.id for it in rows]) if rows else ():
            origins[source.turn].add(Origin(source.key, source.version))
        return [Turn(it.question, it.answer, frozenset(origins[it.id])) for it in reversed(rows)]

    def keep(self, user: User, name: str, turn: Turn) -> None:
        id = uuid.uuid4().hex
        where = {"id": id, "tenant": user.tenant, "user": user.name, "conversation": name}
        # Either a delete came first and we see it, or it comes after and its sweep sees the turn.
        with self.database.steady(user.tenant) as connection:
            require_account(connection, user)
            current = connection.execute(CURRENT, {"keys": [it.key for it in turn.origins]})
            answer = turn.answer if turn.origins <= {Origin(*row) for row in current} else None
            said = {"asked_at": time.time(), "question": turn.question, "answer": answer}
            connection.execute(_ADD_TURN, where | said)
            if sources := [{"turn": id, **origin._asdict()} for origin in turn.origins]:
                connection.execute(_ADD_SOURCES, sources)

    def forget(self, key: str, keep_version: int | None = None) -> None:
        """Erase the answers that were made from a document. The user's questions stay."""
        self.database.execute(_ERASE_ANSWERS, key=key, keep=keep_version)

    def delete(self, user: User, name: str) -> None:
        with self.database.transaction() as connection:
            for removal in _REMOVE_ONE:
                connection.execute(
                    removal, {"tenant": user.tenant, "user": user.name, "name": name}
                )

    def remove(self, change: Connection, tenant: str, user: str) -> None:
        for removal in _REMOVE_ALL:
            change.execute(removal, {"tenant": tenant, "user": user})
