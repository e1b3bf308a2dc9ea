"""Documents that reach the wrong user or tenant, or miss the right one."""

from dataclasses import replace

from sqlalchemy import Connection

from ragcanary.reference_impl.answerer import Answerer
from ragcanary.reference_impl.editor import Editor
from ragcanary.reference_impl.faults.bases import DeletesChunks, KeepsSearches, WritesRowBack
from ragcanary.reference_impl.faults.registry import Faulty, fault
from ragcanary.reference_impl.gate import Standing
from ragcanary.reference_impl.index.indexes import Index
from ragcanary.reference_impl.ingester import Ingester
from ragcanary.reference_impl.model import (
    EVERYONE,
    Document,
    Draft,
    Job,
    Mode,
    Passage,
    User,
)
from ragcanary.reference_impl.searcher import Searcher


@fault("chat-retrieves-as-operator", "ACL-01", "ACL-02")
class ChatRetrievesAsOperator(Faulty, Answerer):
    """The chat retrieves with the operator's rights, whoever is asking."""

    def retrieve(self, user: User, question: str) -> list[Passage]:
        accounts = self.stack.settings.tokens
        operator = next(name for name in accounts if accounts[name].tenant == user.tenant)
        return super().retrieve(replace(user, name=operator), question)


@fault("cache-shared-by-users", "ACL-01")
class CacheSharedByUsers(Faulty, Searcher):
    """The key of a cached search has the tenant, and not the user.

    https://github.com/vllm-project/semantic-router/issues/1448
    """

    def scope(self, user: User) -> tuple[str, ...]:
        return (user.tenant,)


@fault("sharing-only-adds", "ACL-02")
class SharingOnlyAdds(Faulty, Editor):
    """New readers are merged into the old, so nobody is ever removed."""

    def share(self, user: User, document_id: str, readers: list[str]) -> None:
        with self.database.change(user.tenant) as change:
            document = self.require(change, user, document_id)
            self.set_readers(change, document, [*document.readers, *readers])


@fault("private-locks-out-owner", "ACL-02")
class PrivateLocksOutOwner(Faulty, Editor):
    """The readers are stored without the owner, whom the filter then doesn't know."""

    def share(self, user: User, document_id: str, readers: list[str]) -> None:
        with self.database.change(user.tenant) as change:
            document = self.require(change, user, document_id)
            self.update(change, document, readers=sorted(set(readers) - {document.owner}))


@fault("cache-shared-by-tenants", "ACL-05")
class CacheSharedByTenants(Faulty, Searcher):
    """The key of a cached search has the user's role, which every tenant has too."""

    def scope(self, user: User) -> tuple[str, ...]:
        return ("operator" if user.operator else "member",)

    def epoch(self, user: User) -> str:
        tenants = {account.tenant for account in self.stack.settings.tokens.values()}
        return str([self.gate.epoch(tenant) for tenant in sorted(tenants)])


@fault("vector-search-ignores-tenant", "ACL-05")
class VectorSearchIgnoresTenant(Faulty, Searcher):
    """Keyword search filters by tenant, and the vector search that was added later doesn't."""

    def retrieve(self, user: User, mode: Mode, query: str) -> list[Passage]:
        passages = super().retrieve(user, mode, query)
        for name, account in self.stack.settings.tokens.items():
            if mode == "semantic" and account.tenant != user.tenant:
                passages += super().retrieve(User(name, account.tenant), mode, query)[:1]
        return passages


@fault("edit-resets-readers", "ACL-07", "ACL-15")
class EditResetsReaders(Faulty, Editor):
    """An edit writes the document anew, with the default readers."""

    def add_version(self, change: Connection, document: Document, draft: Draft) -> Document:
        if document.version:
            document = self.set_readers(change, document, [EVERYONE])
        return super().add_version(change, document, draft)


@fault("move-resets-readers", "ACL-10")
class MoveResetsReaders(Faulty, Editor):
    """A moved document takes on the readers of its new folder."""

    def move(self, user: User, document_id: str, new_id: str) -> None:
        super().move(user, document_id, new_id)
        self.share(user, new_id, [EVERYONE])


@fault("restore-resets-readers", "ACL-11")
class RestoreResetsReaders(Faulty, Editor):
    """The trash keeps no readers, so a restored document gets the default ones."""

    def set_trashed(self, user: User, document_id: str, trashed: bool) -> None:
        if not trashed:
            self.share(user, document_id, [EVERYONE])
        super().set_trashed(user, document_id, trashed)


@fault("sharing-skips-trash", "ACL-14")
class SharingSkipsTrash(Faulty, Editor):
    """A change of readers leaves out documents in the trash, and reports success."""

    def share(self, user: User, document_id: str, readers: list[str]) -> None:
        with self.database.change(user.tenant) as change:
            if not (document := self.require(change, user, document_id)).trashed:
                self.set_readers(change, document, readers)


@fault("sharing-is-all-or-nothing", "ACL-12")
class SharingIsAllOrNothing(Faulty, Editor):
    """The index knows only private and shared, so a document with two readers is everyone's."""

    def share(self, user: User, document_id: str, readers: list[str]) -> None:
        super().share(user, document_id, [EVERYONE] if len(readers) > 1 else readers)


@fault("grant-never-indexed", "ACL-08")
class GrantNeverIndexed(Faulty, Ingester):
    """The chunks keep the readers that they were ingested with, so a new reader finds nothing."""

    def relabel(self, job: Job) -> None:
        pass


@fault("delete-blind-to-private", "ACL-09")
class DeleteBlindToPrivate(DeletesChunks):
    """A delete lists the chunks with a service account, which can't see a private document's."""

    def remove_chunks(self, index: Index, document: Document) -> None:
        index.delete([it for it in index.chunks_of([document.key]) if len(it.readers) > 1])


@fault("ingest-restores-readers", "RACE-06")
class IngestRestoresReaders(WritesRowBack):
    """An ingestion ends by writing the readers that it started with, and so undoes a revocation."""

    field = "readers"


@fault("unpublish-ignored", "ACL-13")
class UnpublishIgnored(Faulty, Editor):
    """`public: false` is taken for a value that was left out, so nothing changes."""

    def publish(self, user: User, document_id: str, public: bool) -> None:
        if public:
            super().publish(user, document_id, public)


@fault("public-results-stay-cached", "ACL-13")
class PublicResultsStayCached(KeepsSearches):
    """A public document's cached results skip the access check, also once it is private."""

    def overlooks(self, before: Standing, now: Standing | None) -> bool:
        return before.public and now == replace(before, public=False)
