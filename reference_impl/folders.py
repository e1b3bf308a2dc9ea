"""Folders. The gate reads a folder's readers on each request, so its documents inherit them."""

import uuid
from dataclasses import dataclass

from sqlalchemy import Connection, select

from ragcanary.reference_impl.database import Database, find_all, require_account
from ragcanary.reference_impl.editor import Editor
from ragcanary.reference_impl.errors import Forbidden, NotFound
from ragcanary.reference_impl.model import EVERYONE, Document, Folder, User
from ragcanary.reference_impl.tables import documents, folders


@dataclass
class Folders:
    database: Database
    editor: Editor

    def create(self, user: User, name: str) -> None:
        """A reused name gets a new key, and so nothing of the old folder."""
        with self.database.change(user.tenant) as change:
            require_account(change, user)
            if not self.find(change, user, name):
                folder = Folder(user.tenant, name, uuid.uuid4().hex, user.name, [EVERYONE])
                change.execute(folders.insert(), vars(folder))

    def share(self, user: User, name: str, readers: list[str]) -> None:
        with self.database.change(user.tenant) as change:
            if not (folder := self.find(change, user, name)):
                raise NotFound("No folder has that name.")
            self.set_readers(change, folder, sorted({folder.owner, *readers}))

    def set_readers(self, change: Connection, folder: Folder, readers: list[str]) -> None:
        change.execute(folders.update().filter_by(key=folder.key), {"readers": readers})

    def delete(self, user: User, name: str, reason_class: str) -> list[str]:
        """The ids of the deletion events. Each document is deleted as if it had been named."""
        with self.database.change(user.tenant) as change:
            if not (folder := self.find(change, user, name)):
                return []
            change.execute(folders.delete().filter_by(key=folder.key))
            return [self.bury(change, it, reason_class) for it in self.contents(change, folder)]

    def bury(self, change: Connection, document: Document, reason_class: str) -> str:
        return self.editor.bury(change, document, reason_class)

    def contents(self, change: Connection, folder: Folder) -> list[Document]:
        """With those in the trash, those not yet indexed, and those of other owners."""
        return find_all(change, documents.c.folder == folder.key)

    def find(self, change: Connection, user: User, name: str) -> Folder | None:
        row = change.execute(select(folders).filter_by(tenant=user.tenant, name=name)).first()
        if row and row.owner != user.name and not user.operator:
            raise Forbidden("Only a folder's owner or an operator may change it.")
        return Folder(**row._mapping) if row else None
