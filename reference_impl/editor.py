"""The changes that users make. Each is one SQL transaction, which also saves its job."""

import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, bindparam, select

from ragcanary.reference_impl.database import Database, require_account
from ragcanary.reference_impl.errors import Conflict, Forbidden, NotFound
from ragcanary.reference_impl.model import EVERYONE, PUBLIC, Document, Draft, User, Version, digest
from ragcanary.reference_impl.outbox import URGENT, Outbox
from ragcanary.reference_impl.tables import (
    documents,
    folders,
    not_deleted,
    tenants,
    tombstones,
    versions,
)

_BY_ID = (
    select(documents).filter_by(tenant=bindparam("tenant"), id=bindparam("id")).where(not_deleted)
)
_SAVED = select(*versions.c["content_hash", "valid_from", "valid_to"]).filter_by(
    key=bindparam("key"), version=bindparam("version")
)
_UPDATE = documents.update().filter_by(key=bindparam("of"))


@dataclass
class Editor:
    database: Database
    outbox: Outbox

    def save(self, user: User, document_id: str, draft: Draft) -> Document:
        with self.database.change(user.tenant) as change:
            document = self.find(change, user, document_id) or self.create(
                change, user, document_id
            )
            if draft.readers is not None:
                document = self.set_readers(change, document, draft.readers)
            if draft.folder is not None:
                document = self.set_folder(change, user, document, draft.folder)
            if self.differs(change, document, draft):
                document = self.add_version(change, document, draft)
            self.outbox.add(change, "ingest", document)
            return document

    def share(self, user: User, document_id: str, readers: list[str]) -> None:
        with self.database.change(user.tenant) as change:
            self.set_readers(change, self.require(change, user, document_id), readers)

    def grant(self, user: User, document_id: str, reader: str) -> None:
        with self.database.change(user.tenant) as change:
            document = self.require(change, user, document_id)
            self.set_readers(change, document, [*document.readers, reader])

    def revoke(self, user: User, document_id: str, reader: str) -> None:
        with self.database.change(user.tenant) as change:
            document = self.require(change, user, document_id)
            others = [name for name in document.readers if name != reader]
            if EVERYONE in others or reader == document.owner:
                raise Conflict("That user would still read it, as its owner or as one of everyone.")
            self.set_readers(change, document, others)

    def publish(self, user: User, document_id: str, public: bool) -> None:
        if public and not user.operator:
            raise Forbidden("Only an operator may show a document to other tenants.")
        with self.database.change(user.tenant) as change:
            self.relabel(change, self.require(change, user, document_id), public=public)
            if public:
                change.execute(tenants.update().filter_by(tenant=user.tenant), {"publishes": True})

    def rename(self, user: User, document_id: str, title: str) -> None:
        """A new version, so that the old title goes the way of old text."""
        with self.database.change(user.tenant) as change:
            document = self.require(change, user, document_id)
            latest = select(versions).filter_by(key=document.key, version=document.version)
            saved = change.execute(latest).one()
            draft = Draft(title, saved.text, None, saved.valid_from, saved.valid_to)
            if self.differs(change, document, draft):
                self.outbox.add(change, "ingest", self.add_version(change, document, draft))

    def move_to_folder(self, user: User, document_id: str, folder: str | None) -> None:
        with self.database.change(user.tenant) as change:
            self.set_folder(change, user, self.require(change, user, document_id), folder)

    def set_trashed(self, user: User, document_id: str, trashed: bool) -> None:
        with self.database.change(user.tenant) as change:
            self.update(change, self.require(change, user, document_id), trashed=trashed)

    def move(self, user: User, document_id: str, new_id: str) -> None:
        """Only the id changes. Every copy is filed under the key, so none is left behind."""
        with self.database.change(user.tenant) as change:
            document = self.require(change, user, document_id)
            if self.find(change, user, new_id) not in (None, document):
                raise Conflict("Another document has the new id.")
            self.relabel(change, document, id=new_id)

    def delete(self, user: User, document_ids: Iterable[str], reason_class: str) -> list[str]:
        """The ids of the deletion events. Deleting what isn't there changes nothing."""
        with self.database.change(user.tenant) as change:
            found = (self.find(change, user, document_id) for document_id in document_ids)
            return [self.bury(change, document, reason_class) for document in found if document]

    def bury(self, change: Connection, document: Document, reason_class: str) -> str:
        """Once this commits, the gate serves nothing of the document, and its id is free."""
        event_id, now = str(uuid.uuid4()), time.time()
        tombstone = {
            "key": document.key,
            "event_id": event_id,
            "tenant": document.tenant,
            "id_hash": digest(document.tenant, document.id),
            "version": document.version,
            "reason_class": reason_class,
            "deleted_at": now,
        }
        change.execute(tombstones.insert(), tombstone)
        self.update(change, document, deleted_at=now)
        self.outbox.add(change, "erase", document, priority=URGENT)
        return event_id

    def find(self, change: Connection, user: User, document_id: str) -> Document | None:
        """The document that has this id in the user's tenant, for the user to change."""
        row = change.execute(_BY_ID, {"tenant": user.tenant, "id": document_id}).first()
        if row and row.owner != user.name and not user.operator:
            raise Forbidden("Only a document's owner or an operator may change it.")
        return Document(**row._mapping) if row else None

    def require(self, change: Connection, user: User, document_id: str) -> Document:
        if document := self.find(change, user, document_id):
            return document
        raise NotFound("No document has that id.")

    def create(self, change: Connection, user: User, document_id: str) -> Document:
        """A reused id gets a new key, so no job or copy of the old document can touch this one."""
        require_account(change, user)
        document = Document(
            key=uuid.uuid4().hex,
            tenant=user.tenant,
            id=document_id,
            owner=user.name,
            readers=sorted([EVERYONE, user.name]),
            version=0,
            updated_at=time.time(),
        )
        change.execute(documents.insert(), vars(document))
        return document

    def differs(self, change: Connection, document: Document, draft: Draft) -> bool:
        """By content, since lengths and times can't tell two quick edits apart."""
        saved = change.execute(_SAVED, {"key": document.key, "version": document.version}).first()
        return saved != (digest(draft.title, draft.text), draft.valid_from, draft.valid_to)

    def add_version(self, change: Connection, document: Document, draft: Draft) -> Document:
        version = Version(
            key=document.key,
            tenant=document.tenant,
            version=document.version + 1,
            title=draft.title,
            text=draft.text,
            content_hash=digest(draft.title, draft.text),
            saved_at=time.time(),
            valid_from=draft.valid_from,
            valid_to=draft.valid_to,
        )
        change.execute(versions.insert(), vars(version))
        return self.update(change, document, version=version.version)

    def set_readers(self, change: Connection, document: Document, readers: list[str]) -> Document:
        return self.relabel(change, document, readers=sorted({document.owner, *readers} - {PUBLIC}))

    def set_folder(
        self, change: Connection, user: User, document: Document, name: str | None
    ) -> Document:
        if name is None:
            return self.update(change, document, folder=None)
        folder = change.execute(select(folders).filter_by(tenant=user.tenant, name=name)).first()
        if not folder or not (user.operator or {user.name, EVERYONE} & set(folder.readers)):
            raise NotFound("No folder has that name.")
        return self.update(change, document, folder=folder.key)

    def relabel(self, change: Connection, document: Document, **values: Any) -> Document:
        """A revocation holds from this commit. A grant shows once the indexes are relabelled."""
        if replace(document, **values) == document:
            return document
        if document.version:
            self.outbox.add(change, "relabel", document)
        return self.update(change, document, **values)

    def update(self, change: Connection, document: Document, **values: Any) -> Document:
        values["updated_at"] = time.time()
        change.execute(_UPDATE, {"of": document.key, **values})
        return replace(document, **values)
