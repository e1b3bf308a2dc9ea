"""A delete, after its tombstone: remove each copy, prove it, and only then say that it is done.

The steps can all be repeated, so a crash between any two only means that the job runs again.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import bindparam, select

from ragcanary.reference_impl.backups import Backups
from ragcanary.reference_impl.cache.cache import Cache
from ragcanary.reference_impl.conversations import Conversations
from ragcanary.reference_impl.database import Database
from ragcanary.reference_impl.extractor import Extractor
from ragcanary.reference_impl.index.indexes import Index, KeywordIndex
from ragcanary.reference_impl.model import Job, iso
from ragcanary.reference_impl.outbox import Outbox
from ragcanary.reference_impl.records import Records
from ragcanary.reference_impl.source import Source
from ragcanary.reference_impl.tables import tombstones

_DELETED_AT = select(tombstones.c.deleted_at).filter_by(key=bindparam("key"))
_REPORT = tombstones.update().filter_by(key=bindparam("of"), completed_at=None)


class StillThere(Exception):
    pass


@dataclass
class Eraser:
    database: Database
    source: Source
    outbox: Outbox
    indexes: Sequence[Index]
    keyword: KeywordIndex
    extractor: Extractor
    backups: Backups
    cache: Cache
    conversations: Conversations
    records: Records
    source_retention: float

    def steps(self) -> dict[str, Callable[[Job], None]]:
        return {
            "jobs_cancelled": self.cancel_jobs,
            "chunks_removed": self.remove_chunks,
            "extracts_removed": self.remove_extracts,
            "caches_invalidated": self.invalidate_caches,
            "conversations_scrubbed": self.scrub_conversations,
            "records_scrubbed": self.scrub_records,
            "backup_removed": self.remove_backup,
            "verified": self.verify,
            "source_released": self.release_source,
        }

    def erase(self, job: Job) -> None:
        done: dict[str, float] = {}
        try:
            for name, step in self.steps().items():
                step(job)
                done[name] = time.time()
        finally:
            self.report(job, done)

    def cancel_jobs(self, job: Job) -> None:
        """None is running: it saw the tombstone and stopped, or this job would not have begun."""
        self.outbox.cancel(job.key)

    def remove_chunks(self, job: Job) -> None:
        for index in self.indexes:
            index.remove(job.key)

    def remove_extracts(self, job: Job) -> None:
        self.extractor.forget(job.key)

    def invalidate_caches(self, job: Job) -> None:
        self.cache.forget(job.key)

    def scrub_conversations(self, job: Job) -> None:
        self.conversations.forget(job.key)

    def scrub_records(self, job: Job) -> None:
        self.records.scrub(job.key)

    def remove_backup(self, job: Job) -> None:
        self.backups.remove(job.key)

    def verify(self, job: Job) -> None:
        """Search for the document's own words, behind the gate, and list what is left of it."""
        vector = self.keyword.query_vector(self.source.opening(job.key))
        found = self.keyword.collection.nearest(vector, [{"source_document_id": [job.key]}], 1)
        if found or any(any(index.chunks_of([job.key])) for index in self.indexes):
            raise StillThere

    def release_source(self, job: Job) -> None:
        """Drop the text now or, under a retention rule, when that ends."""
        if (wait := self.retained_until(job) - time.time()) > 0:
            with self.database.transaction() as change:
                self.outbox.add(change, "expire", job, delay=wait)
        else:
            self.source.drop(job.key)

    def retained_until(self, job: Job) -> float:
        [row] = self.database.rows(_DELETED_AT, key=job.key)
        return float(row.deleted_at + self.source_retention)

    def report(self, job: Job, done: dict[str, float]) -> None:
        """The tombstone becomes the audit event, so a repeated job can't make a second one."""
        progress: dict[str, object] = {"steps": done}
        if len(done) == len(self.steps()):
            progress |= {"completed_at": time.time(), "exceptions": self.exceptions(job)}
        self.database.execute(_REPORT, of=job.key, **progress)

    def exceptions(self, job: Job) -> list[dict[str, str | None]]:
        if not self.source_retention:
            return []
        return [{"store": "source", "until": iso(self.retained_until(job))}]
