"""Decides what a user may see, from the database alone. The indexes only make suggestions."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Column, ScalarSelect, bindparam, func, select

from ragcanary.reference_impl.database import Database
from ragcanary.reference_impl.model import EVERYONE, Chunk, Origin, Passage, User
from ragcanary.reference_impl.tables import (
    documents,
    folders,
    members,
    not_deleted,
    tenants,
    versions,
    within_reach,
)


@dataclass
class Standing:
    """A document and its live version, at one instant."""

    key: str
    tenant: str
    id: str
    owner: str
    readers: list[str]
    groups: list[str]
    public: bool
    live_version: int
    live_pipeline: str
    trashed: bool
    deleted_at: float | None
    title: str
    valid_from: float | None
    valid_to: float | None
    folder_readers: list[str] | None


def _next(boundary: Column[float]) -> ScalarSelect[float]:
    ahead = (versions.c.tenant == tenants.c.tenant, boundary > bindparam("now"))
    return select(func.min(boundary)).where(*ahead).scalar_subquery()


_EPOCH = (
    select(*tenants.c["tenant", "epoch"], _next(versions.c.valid_from), _next(versions.c.valid_to))
    .where(within_reach)
    .order_by(tenants.c.tenant)
)
_GROUPS = select(members.c.group).filter_by(tenant=bindparam("tenant"), name=bindparam("name"))
CURRENT = select(*documents.c["key", "live_version"]).where(
    documents.c.key.in_(bindparam("keys")), not_deleted
)
_STANDINGS = (
    select(
        *documents.c["key", "tenant", "id", "owner", "readers", "groups", "public"],
        *documents.c["live_version", "live_pipeline", "trashed", "deleted_at"],
        *versions.c["title", "valid_from", "valid_to"],
        folders.c.readers,
    )
    .join_from(documents, versions, versions.c.key == documents.c.key)
    .outerjoin(folders, folders.c.key == documents.c.folder)
    .where(versions.c.version == documents.c.live_version)
    .where(documents.c.key.in_(bindparam("keys")))
)


@dataclass
class Gate:
    database: Database

    def admit(self, user: User, chunks: Sequence[Chunk]) -> list[Passage]:
        """One query judges all of the chunks, so a reply can't mix two versions."""
        readable = self.readable(user, {chunk.key for chunk in chunks})
        return [
            Passage(chunk.key, chunk.source_version, chunk.chunk_id, it.id, it.title, chunk.text)
            for chunk in chunks
            if (it := readable.get(chunk.key)) and self.is_live(it, chunk)
        ]

    def served(self, user: User, keys: Collection[str]) -> dict[Origin, Standing]:
        """The versions of these documents whose copies the user may see."""
        return {Origin(key, it.live_version): it for key, it in self.readable(user, keys).items()}

    def readable(self, user: User, keys: Collection[str]) -> dict[str, Standing]:
        standings = self.standings(keys)
        if any(it.groups for it in standings.values()):
            user = self.with_groups(user)
        return {
            key: it
            for key, it in standings.items()
            if self.is_present(it)
            and self.is_in_force(it)
            and self.is_readable(it, user)
            and self.folder_admits(it, user)
        }

    def with_groups(self, user: User) -> User:
        rows = self.database.rows(_GROUPS, tenant=user.tenant, name=user.name)
        return replace(user, groups=tuple(row.group for row in rows))

    def is_present(self, document: Standing) -> bool:
        return document.deleted_at is None and not document.trashed

    def is_in_force(self, document: Standing) -> bool:
        now = time.time()
        started = document.valid_from is None or document.valid_from <= now
        return started and (document.valid_to is None or now < document.valid_to)

    def is_readable(self, document: Standing, user: User) -> bool:
        named = user.name in document.readers or EVERYONE in document.readers
        invited = named or any(group in user.groups for group in document.groups)
        return document.public or (invited and document.tenant == user.tenant)

    def folder_admits(self, document: Standing, user: User) -> bool:
        """A folder only narrows a document's readers. Nothing is copied from it to the document."""
        if document.folder_readers is None or EVERYONE in document.folder_readers:
            return True
        named = user.name in document.folder_readers or user.name == document.owner
        return named and document.tenant == user.tenant

    def is_live(self, document: Standing, chunk: Chunk) -> bool:
        return chunk.belongs_to(document.live_version, document.live_pipeline)

    def epoch(self, tenant: str) -> str:
        """Changes with all that `admit` depends on: each commit, and each date that passes.

        Those of tenants that publish count too, since their documents reach every other.
        """
        return str(self.database.rows(_EPOCH, tenant=tenant, now=time.time()))

    def all_current(self, origins: Collection[Origin]) -> bool:
        """Whether copies of these versions may still be kept."""
        rows = self.database.rows(CURRENT, keys=[it.key for it in origins]) if origins else ()
        return {Origin(*row) for row in rows}.issuperset(origins)

    def standings(self, keys: Collection[str]) -> dict[str, Standing]:
        rows = self.database.rows(_STANDINGS, keys=list(keys)) if keys else ()
        return {row.key: Standing(*row) for row in rows}
