"""What operators can look up about one document: each store's copies, its jobs, its deletes.

These read the stores themselves, behind the gate, since they are there to show what it hides.
"""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import BindParameter, ColumnElement, Select, bindparam, select

from ragcanary.reference_impl.cache.port import Shelf
from ragcanary.reference_impl.database import Database
from ragcanary.reference_impl.errors import NotFound
from ragcanary.reference_impl.index.indexes import Index
from ragcanary.reference_impl.model import digest, iso
from ragcanary.reference_impl.tables import (
    documents,
    jobs,
    mentions,
    not_deleted,
    pictures,
    previews,
    tombstones,
    turn_sources,
    turns,
    versions,
    vocabulary,
)

Row = dict[str, Any]

_by_id = (documents.c.tenant == bindparam("tenant"), documents.c.id == bindparam("id"), not_deleted)
_by_hash = tombstones.c.id_hash == bindparam("id_hash")
_DOCUMENT = select(documents).where(*_by_id)
_DELETIONS = select(tombstones).where(_by_hash).order_by(tombstones.c.deleted_at)
_KEYS = select(documents.c.key).where(*_by_id).union_all(select(tombstones.c.key).where(_by_hash))
_keys: BindParameter[Sequence[str]] = bindparam("keys")
_VERSIONS = select(versions).where(versions.c.key.in_(_keys))
_EXTRACTS = [
    select(table).where(table.c.key.in_(_keys)) for table in (previews, mentions, pictures)
]
_WORDS = select(vocabulary.c.word).where(vocabulary.c.key.in_(_keys))
_ANSWERS = (
    select(turns.c.answer)
    .where(turns.c.id.in_(select(turn_sources.c.turn).where(turn_sources.c.key.in_(_keys))))
    .where(turns.c.answer.is_not(None))
    .distinct()
)


@dataclass
class Inspector:
    database: Database
    shelf: Shelf

    def keys(self, tenant: str, document_id: str) -> list[str]:
        """Every key that the id has had. Tombstones give those of the deleted, and so orphans."""
        id_hash = digest(tenant, document_id)
        rows = self.database.rows(_KEYS, tenant=tenant, id=document_id, id_hash=id_hash)
        return [row.key for row in rows]

    def chunks(self, index: Index, keys: Sequence[str]) -> list[Row]:
        return [vars(chunk) for chunk in index.chunks_of(keys)] if keys else []

    def versions(self, keys: Sequence[str]) -> list[Row]:
        return self._rows(_VERSIONS, keys=keys)

    def extracts(self, keys: Sequence[str]) -> list[Row]:
        rows = [row for query in _EXTRACTS for row in self._rows(query, keys=keys)]
        words = " ".join(word for (word,) in self.database.rows(_WORDS, keys=keys))
        return [*rows, {"words": words}] if words else rows

    def answers(self, keys: Sequence[str]) -> list[Row]:
        """What conversations keep of these documents, each answer once."""
        return self._rows(_ANSWERS, keys=keys)

    def cached(self, keys: Sequence[str]) -> list[Row]:
        """Each value once, though it may be filed under many epochs and users."""
        values = {entry.value for key in keys for entry in self.shelf.citing(key)}
        return [{"value": value} for value in values]

    def deletions(self, tenant: str, document_id: str) -> list[Row]:
        events = self._rows(_DELETIONS, id_hash=digest(tenant, document_id))
        for event in events:
            event["steps"] = {step: iso(time) for step, time in event["steps"].items()}
        return events

    def audit_events(self, tenant: str, document_id: str) -> list[Row]:
        return [event for event in self.deletions(tenant, document_id) if event["completed_at"]]

    def jobs(self, *where: ColumnElement[bool]) -> list[Row]:
        return self._rows(select(jobs).where(*where).order_by(jobs.c.id))

    def failed_jobs(self, tenant: str) -> list[Row]:
        return self.jobs(jobs.c.tenant == tenant, jobs.c.status == "failed")

    def status(self, tenant: str, document_id: str) -> Row:
        if not (keys := self.keys(tenant, document_id)):
            raise NotFound("No document has had that id.")
        return {
            "document": next(iter(self._rows(_DOCUMENT, tenant=tenant, id=document_id)), None),
            "jobs": self.jobs(jobs.c.key.in_(keys)),
            "deletions": self.deletions(tenant, document_id),
        }

    def _rows(self, query: Select[Any], **parameters: object) -> list[Row]:
        return [readable(row._asdict()) for row in self.database.rows(query, **parameters)]


def readable(row: Row) -> Row:
    return {name: _for_json(value) for name, value in row.items()}


def _for_json(value: object) -> object:
    if isinstance(value, float):  # times are the only floats that we store
        return iso(value)
    return b64encode(value).decode() if isinstance(value, bytes) else value
