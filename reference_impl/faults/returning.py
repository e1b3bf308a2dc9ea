"""Deleted text that comes back."""

import pickle
import threading
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from ragcanary.reference_impl.faults.bases import Unlists, later, write_back
from ragcanary.reference_impl.faults.registry import Faulty, fault
from ragcanary.reference_impl.ingester import Ingester
from ragcanary.reference_impl.model import Chunk, Document, Job, Version
from ragcanary.reference_impl.outbox import BULK
from ragcanary.reference_impl.tables import jobs, tombstones
from ragcanary.reference_impl.worker import Worker


class KeepsUploads(Faulty, Worker):
    """Each upload is also kept as a file, which a delete forgets."""

    crawling = threading.Lock()

    @property
    def uploads(self) -> Path:
        return self.stack.settings.data / "uploads"

    def run(self, job: Job) -> None:
        if job.kind == "ingest" and (document := self.stack.ingester.wanted(job)):
            upload = document, self.stack.source.version(job.key, job.version)
            with self.crawling:
                self.uploads.mkdir(exist_ok=True)
                (self.uploads / job.key).write_bytes(pickle.dumps(upload))
        super().run(job)

    def crawl(self, tombstones_last: float = 0) -> None:
        """Ingest each file whose document is missing, unless a tombstone still says why."""
        with self.crawling:
            for path in self.uploads.glob("*"):
                if not self.stack.source.document(path.name):
                    document, version = pickle.loads(path.read_bytes())
                    if time.time() > self.deleted_at(document.key) + tombstones_last:
                        path.unlink()
                        write_back(self.stack, document, version)

    def deleted_at(self, key: str) -> float:
        [tombstone] = self.stack.database.rows(tombstones.select().filter_by(key=key))
        return float(tombstone.deleted_at)


@fault("reindex-reads-old-uploads", "BACK-01")
class ReindexReadsOldUploads(KeepsUploads):
    """A re-index reads the upload folder, from which a delete removes nothing."""

    def run(self, job: Job) -> None:
        if self.stack.inspector.jobs(jobs.c.id == job.id, jobs.c.priority == BULK):
            self.crawl()
        super().run(job)


@fault("restart-reads-old-uploads", "BACK-02")
class RestartReadsOldUploads(KeepsUploads):
    """At start-up the stack ingests the upload folder, from which a delete removes nothing."""

    def start(self, name: str, threads: int) -> None:
        self.crawl()
        super().start(name, threads)


@fault("tombstones-expire", "BACK-04")
class TombstonesExpire(KeepsUploads):
    """Each put syncs the upload folder, and a tombstone only holds a file back for a while."""

    def run(self, job: Job) -> None:
        if job.kind == "ingest":
            self.crawl(tombstones_last=1)
        super().run(job)


@fault("delete-queued-in-memory", "BACK-02")
class DeleteQueuedInMemory(Unlists):
    """A delete is acknowledged and left to a background task, which a crash loses."""

    def bury(self, change: Connection, document: Document, reason_class: str) -> str:
        later(0.7, partial(self.bury_now, document, reason_class))
        return self.unlist(change, document)

    def bury_now(self, document: Document, reason_class: str) -> None:
        with self.database.change(document.tenant) as change:
            super().bury(change, document, reason_class)


@fault("row-numbers-reused", "BACK-03")
class RowNumbersReused(Faulty, Ingester):
    """Once the newest document is deleted, the next gets its row numbers, and so its text."""

    newest: Version | None = None

    def cut(self, document: Document, version: Version) -> list[Chunk]:
        before, self.newest = self.newest, version
        if before and not self.source.document(before.key):
            version = replace(version, text=f"{before.text}\n\n{version.text}")
        return super().cut(document, version)
