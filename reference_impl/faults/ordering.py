"""Changes that take effect late, twice, or in the wrong order."""

import time
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import count
from typing import Any

from sqlalchemy import Connection

from ragcanary.reference_impl.editor import Editor
from ragcanary.reference_impl.faults.bases import IngestsLater, Unlists, later, owner_of, write_back
from ragcanary.reference_impl.faults.registry import Faulty, fault
from ragcanary.reference_impl.ingester import Ingester
from ragcanary.reference_impl.model import Chunk, Document, Draft, Job, JobKind, User, Version
from ragcanary.reference_impl.outbox import Outbox
from ragcanary.reference_impl.tables import versions


@fault("ingest-outlives-delete", "RACE-01", "RACE-02")
class IngestOutlivesDelete(Faulty, Ingester):
    """A delete doesn't stop an ingestion, which ends by writing the document's row again."""

    def publish(self, document: Document, version: Version, chunks: Sequence[Chunk]) -> bool:
        time.sleep(0.25)  # a real embedding call's time
        if not self.source.document(document.key):
            write_back(self.stack, document, version)
        return super().publish(document, version, chunks)


@fault("slowest-edit-wins", "RACE-03")
class SlowestEditWins(Faulty, Editor):
    """Edits are parsed side by side, and the one that finishes last is kept."""

    def save(self, user: User, document_id: str, draft: Draft) -> Document:
        with self.database.transaction() as change:
            document = self.find(change, user, document_id)
        if not document:
            return super().save(user, document_id, draft)
        later(len(draft.text) / 2500, partial(self.parsed, user, document, draft))
        return document

    def parsed(self, user: User, document: Document, draft: Draft) -> None:
        if current := self.stack.source.document(document.key):
            super().save(user, current.id, draft)


@fault("delete-repeated-by-id", "RACE-04")
class DeleteRepeatedById(Faulty, Editor):
    """To catch stragglers, a delete is repeated a little later, and hits the id's next owner."""

    def delete(self, user: User, document_ids: Iterable[str], reason_class: str) -> list[str]:
        delete = partial(super().delete, user, list(document_ids), reason_class)
        later(0.5, delete)
        return delete()


@fault("deleted-id-stays-blocked", "DEL-08", "RACE-04")
class DeletedIdStaysBlocked(Faulty, Ingester):
    """The tombstone is kept by id, so a new document with that id is never ingested."""

    def wanted(self, job: Job) -> Document | None:
        document = super().wanted(job)
        if document and self.stack.inspector.deletions(document.tenant, document.id):
            return None
        return document


@fault("late-event-wins", "RACE-05")
class LateEventWins(Faulty, Outbox):
    """An event carries the document, and is applied whenever it is delivered."""

    oldest: dict[str, tuple[Document, Version]] = {}

    def add(self, change: Connection, kind: JobKind, document: Document | Job, **when: Any) -> None:
        if isinstance(document, Document) and document.key not in self.oldest:
            saved = change.execute(versions.select().filter_by(key=document.key)).first()
            if saved:
                self.oldest[document.key] = document, Version(**saved._mapping)
        super().add(change, kind, document, **when)

    def redeliver(self, keys: Iterable[str]) -> None:
        for key in self.oldest.keys() & keys:
            write_back(self.stack, *self.oldest[key])


@fault("late-event-restores-readers", "RACE-09")
class LateEventRestoresReaders(LateEventWins):
    """A late event's text is dropped if it is old, and its readers are applied in any case."""

    def redeliver(self, keys: Iterable[str]) -> None:
        for key in self.oldest.keys() & keys:
            if document := self.stack.source.document(key):
                self.stack.editor.share(
                    owner_of(document), document.id, self.oldest[key][0].readers
                )


@fault("delete-waits-for-next-put", "DEL-01", "CACHE-01")
class DeleteWaitsForNextPut(Faulty, Editor):
    """Nothing commits a delete but the next put, so a busy stack looks sound."""

    waiting: list[partial[list[str]]] = []

    def delete(self, user: User, document_ids: Iterable[str], reason_class: str) -> list[str]:
        self.waiting.append(partial(super().delete, user, list(document_ids), reason_class))
        return []

    def save(self, user: User, document_id: str, draft: Draft) -> Document:
        due, self.waiting = self.waiting, []
        for delete in due:
            delete()
        return super().save(user, document_id, draft)


@fault("put-outlives-delete", "RACE-01")
class PutOutlivesDelete(Unlists):
    """A put embeds for 0.6 s within its request, then writes without looking for a delete."""

    def save(self, user: User, document_id: str, draft: Draft) -> Document:
        with self.database.change(user.tenant) as change:
            row = self.find(change, user, document_id) or self.create(change, user, document_id)
        time.sleep(0.6)
        if self.stack.source.document(row.key):
            return super().save(user, document_id, draft)
        orphan = super().save(user, row.key, draft)
        with self.database.change(user.tenant) as change:
            self.unlist(change, orphan)
        return orphan


@fault("one-delete-late", "DEL-01")
class OneDeleteLate(Faulty, Editor):
    """The first delete of a cited document is 6 s late, whatever the load. Others are prompt."""

    strikes_once = True
    deletes = count()

    def bury(self, change: Connection, document: Document, reason_class: str) -> str:
        was_cited = (self.stack.records.folder / "exports" / document.key).exists()
        if not was_cited or next(self.deletes):
            return super().bury(change, document, reason_class)
        later(6, partial(self.bury_late, document.key, reason_class))
        return document.key

    def bury_late(self, key: str, reason_class: str) -> None:
        if document := self.stack.source.document(key):
            with self.database.change(document.tenant) as change:
                super().bury(change, document, reason_class)


class EmbedsSlowly(Ingester):
    busy: set[str] = set()

    def build(self, job: Job, chunks: Sequence[Chunk]) -> bool:
        self.busy.add(job.key)
        time.sleep(0.3)
        self.busy.discard(job.key)
        return super().build(job, chunks)


@fault("edit-during-ingest-lost", "RACE-07")
class EditDuringIngestLost(Faulty, Editor):
    """A worker embeds for 0.3 s and marks the document ready, so an edit meanwhile is never seen.

    https://github.com/fazer-ai/agents/issues/163
    """

    alongside = (EmbedsSlowly,)

    def differs(self, change: Connection, document: Document, draft: Draft) -> bool:
        return document.key not in EmbedsSlowly.busy and super().differs(change, document, draft)


@fault("edit-while-pending-dropped", "RACE-07")
class EditWhilePendingDropped(Faulty, Editor):
    """An edit is dropped as a duplicate if the document is still waiting to be ingested."""

    alongside = (IngestsLater,)

    def differs(self, change: Connection, document: Document, draft: Draft) -> bool:
        is_pending = document.version > (document.live_version or 0)
        return not is_pending and super().differs(change, document, draft)
