"""Who holds a token: a user that the settings name, or an account that an operator has made."""

import secrets
from collections.abc import Mapping

from sqlalchemy import Connection, bindparam, select

from ragcanary.reference_impl.conversations import Conversations
from ragcanary.reference_impl.database import Database, find_all
from ragcanary.reference_impl.editor import Editor
from ragcanary.reference_impl.errors import Conflict
from ragcanary.reference_impl.model import EVERYONE, PUBLIC, Document, User, digest
from ragcanary.reference_impl.settings import Account
from ragcanary.reference_impl.tables import accounts, documents, folders, members

_HOLDER = select(accounts).filter_by(token_hash=bindparam("hash"))


class Accounts:
    def __init__(
        self,
        database: Database,
        editor: Editor,
        conversations: Conversations,
        configured: Mapping[str, Account],
    ) -> None:
        self.database = database
        self.editor = editor
        self.conversations = conversations
        self._reserved = {EVERYONE, PUBLIC, *configured}
        # Hashes are compared in place of tokens, so that timing gives none of a token away.
        self._by_hash: dict[str, User] = {}
        operators: dict[str, str] = {}
        for name, account in configured.items():
            operator = operators.setdefault(account.tenant, name)
            self._by_hash[digest(account.token)] = User(name, account.tenant, name == operator)

    def configured(self, token: str) -> User | None:
        return self._by_hash.get(digest(token))

    def holder_of(self, token: str) -> User | None:
        """Looked up on each request, so that a delete holds from its commit."""
        rows = self.database.rows(_HOLDER, hash=digest(token))
        return next((User(it.name, it.tenant, account=it.token_hash) for it in rows), None)

    def create(self, tenant: str, name: str) -> str:
        """The account's token, which is never shown again."""
        token = secrets.token_hex(20)
        with self.database.change(tenant) as change:
            taken = change.scalar(select(accounts).filter_by(tenant=tenant, name=name))
            if taken or name in self._reserved:
                raise Conflict("That name is taken.")
            row = {"tenant": tenant, "name": name, "token_hash": digest(token)}
            change.execute(accounts.insert(), row)
        return token

    def delete(self, operator: User, name: str) -> None:
        """Nothing is left under the name, since somebody else may be given it next."""
        if name in self._reserved:
            raise Conflict("Only an account that was made through the API can be deleted.")
        who = {"tenant": operator.tenant, "name": name}
        with self.database.change(operator.tenant) as change:
            if change.execute(accounts.delete().filter_by(**who)).rowcount:
                change.execute(members.delete().filter_by(**who))
                self.conversations.remove(change, tenant=operator.tenant, user=name)
                self.release_documents(change, name, heir=operator)
                self.release_folders(change, name, heir=operator)

    def release_documents(self, change: Connection, name: str, heir: User) -> None:
        """Its private documents are deleted. Those that others read pass to the operator."""
        for document in find_all(change, documents.c.tenant == heir.tenant):
            if document.labels == [name]:
                self.delete_private(change, document)
            elif name in document.readers:
                self.hand_over(change, document, name, heir)

    def hand_over(self, change: Connection, document: Document, name: str, heir: User) -> None:
        access = _without(name, document.owner, document.readers, heir)
        self.editor.relabel(change, document, **access)

    def delete_private(self, change: Connection, document: Document) -> None:
        self.editor.bury(change, document, "privacy")

    def release_folders(self, change: Connection, name: str, heir: User) -> None:
        for folder in change.execute(select(folders).filter_by(tenant=heir.tenant)).all():
            if name in (folder.owner, *folder.readers):
                access = _without(name, folder.owner, folder.readers, heir)
                change.execute(folders.update().filter_by(key=folder.key), access)


def _without(name: str, owner: str, readers: list[str], heir: User) -> dict[str, object]:
    owner = heir.name if owner == name else owner
    return {"owner": owner, "readers": sorted({owner, *readers} - {name})}
