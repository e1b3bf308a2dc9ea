"""A delete that takes other documents with it."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, select

from ragcanary.reference_impl.database import find_all
from ragcanary.reference_impl.editor import Editor
from ragcanary.reference_impl.eraser import Eraser
from ragcanary.reference_impl.faults.registry import Faulty, fault
from ragcanary.reference_impl.model import Job, User
from ragcanary.reference_impl.tables import documents, versions


class DeletesByFilter(Faulty, Editor):
    def matching(self, user: User, document_id: str) -> ColumnElement[bool]:
        raise NotImplementedError

    def delete(self, user: User, document_ids: Iterable[str], reason_class: str) -> list[str]:
        events = []
        for document_id in document_ids:
            with self.database.change(user.tenant) as change:
                found = find_all(change, self.matching(user, document_id))
                events += [self.bury(change, document, reason_class) for document in found]
        return events


@fault("unknown-id-deletes-all", "DEL-04")
class UnknownIdDeletesAll(DeletesByFilter):
    """An id that was never seen leaves the filter empty, and an empty filter matches everything."""

    strikes_once = True  # a race's delete may overtake its put, and the guard then stops all writes

    def matching(self, user: User, document_id: str) -> ColumnElement[bool]:
        condition = documents.c.tenant == user.tenant
        if self.stack.inspector.keys(user.tenant, document_id):
            condition &= documents.c.id == document_id
        return condition


@fault("delete-by-prefix", "DEL-06")
class DeleteByPrefix(DeletesByFilter):
    """A delete matches the start of the id, so that `doc-1` takes `doc-12` with it."""

    def matching(self, user: User, document_id: str) -> ColumnElement[bool]:
        return (documents.c.tenant == user.tenant) & documents.c.id.startswith(document_id)


@fault("delete-by-title", "DEL-06")
class DeleteByTitle(DeletesByFilter):
    """A delete goes by file name, which another document has too."""

    def matching(self, user: User, document_id: str) -> ColumnElement[bool]:
        keys = self.stack.inspector.keys(user.tenant, document_id)
        titles = [version["title"] for version in self.stack.inspector.versions(keys)]
        namesakes = select(versions.c.key).where(versions.c.title.in_(titles))
        return (documents.c.tenant == user.tenant) & documents.c.key.in_(namesakes)


@fault("delete-ignores-tenant", "ACL-06")
class DeleteIgnoresTenant(DeletesByFilter):
    """A delete filters by id, and not by tenant."""

    def matching(self, user: User, document_id: str) -> ColumnElement[bool]:
        return documents.c.id == document_id


@fault("shared-chunk-deleted", "DEL-06")
class SharedChunkDeleted(Faulty, Eraser):
    """Chunks are deleted by their content, which takes a shared paragraph from its other owner."""

    def remove_chunks(self, job: Job) -> None:
        texts = [chunk.text for chunk in self.keyword.chunks_of([job.key])]
        for index in self.indexes if texts else ():
            index.delete(list(index.chunks({"tenant": [job.tenant], "text": texts})))
