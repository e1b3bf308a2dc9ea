"""Decides what a user may see, from the database alone. The indexes only make suggestions."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Column, ScalarSelect, bindparam, func, select

from ragcanary.reference_impl.database import Database
from ragcanary.reference_impl.model import EVERYONE, Chunk, Origin, Passage, User
from ragcanary.reference_impl.tables import documents, tenants, versions


@dataclass(frozen=True)
class Standing:
    """A document and its live version, at one instant."""

    key: str
    tenant: str
    id: str
    readers: list[str]
    live_version: int
    live_pipeline: str
    trashed: bool
    deleted_at: float | None
    title: str
    valid_from: float | None
    valid_to: float | None


def _next(boundary: Column[float]) -> ScalarSelect[float]:
    ahead = (versions.c.tenant == bindparam("tenant"), boundary > bindparam("now"))
    return select(func.min(boundary)).where(*ahead).scalar_subquery()


_EPOCH = select(tenants.c.epoch, _next(versions.c.valid_from), _next(versions.c.valid_to)).where(
    tenants.c.tenant == bindparam("tenant")
)
_STANDINGS = (
    select(
        *documents.c["key", "tenant", "id", "readers", "live_version", "live_pipeline"],
        *documents.c["trashed", "deleted_at"],
        *versions.c["title", "valid_from", "valid_to"],
    )
    .join_from(documents, versions, versions.c.key == documents.c.key)
    .where(versions.c.version == documents.c.live_version)
    .where(documents.c.key.in_(bindparam("keys")))
)


@dataclass
class Gate:
    database: Database

    def admit(self, user: User, chunks: Sequence[Chunk]) -> list[Passage]:
        """One query judges all of the chunks, so a reply can't mix two versions."""
        standings = self.standings({chunk.key for chunk in chunks})
        return [
            Passage(chunk.key, chunk.source_version, chunk.chunk_id, it.id, it.title, chunk.text)
            for chunk in chunks
            if (it := standings.get(chunk.key))
            and self.is_present(it)
            and self.is_in_force(it)
            and self.is_readable(it, user)
            and self.is_live(it, chunk)
        ]

    def is_present(self, document: Standing) -> bool:
        return document.deleted_at is None and not document.trashed

    def is_in_force(self, document: Standing) -> bool:
        now = time.time()
        started = document.valid_from is None or document.valid_from <= now
        return started and (document.valid_to is None or now < document.valid_to)

    def is_readable(self, document: Standing, user: User) -> bool:
        invited = user.name in document.readers or EVERYONE in document.readers
        return invited and document.tenant == user.tenant

    def is_live(self, document: Standing, chunk: Chunk) -> bool:
        return chunk.belongs_to(document.live_version, document.live_pipeline)

    def epoch(self, tenant: str) -> str:
        """Changes with all that `admit` depends on: each commit, and each date that passes."""
        return str(self.database.rows(_EPOCH, tenant=tenant, now=time.time()))

    def all_current(self, origins: Collection[Origin]) -> bool:
        """Whether copies of these versions may still be kept."""
        standings = self.standings({origin.key for origin in origins}).values()
        current = {(it.key, it.live_version) for it in standings if it.deleted_at is None}
        return current.issuperset(origins)

    def standings(self, keys: Collection[str]) -> dict[str, Standing]:
        rows = self.database.rows(_STANDINGS, keys=list(keys)) if keys else ()
        return {row.key: Standing(*row) for row in rows}
