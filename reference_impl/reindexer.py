"""Rebuilds the indexes from the database, which is why no deleted document can come back."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from ragcanary.reference_impl.database import Database
from ragcanary.reference_impl.model import Document
from ragcanary.reference_impl.outbox import BULK, Outbox
from ragcanary.reference_impl.tables import documents, not_deleted


@dataclass
class Reindexer:
    database: Database
    outbox: Outbox

    def reindex(self, tenant: str) -> None:
        with self.database.transaction() as change:
            self.queue(change, tenant=tenant)

    def adopt(self, pipeline_version: str) -> None:
        """Re-index everything if the chunker or the embedding model has changed."""
        with self.database.transaction() as change:
            if self.database.fact(change, "pipeline_version") != pipeline_version:
                self.database.record(change, "pipeline_version", pipeline_version)
                self.queue(change)

    def queue(self, change: Connection, **only: str) -> None:
        for row in change.execute(select(documents).filter_by(**only).where(not_deleted)).all():
            self.outbox.add(change, "ingest", Document(**row._mapping), priority=BULK)
