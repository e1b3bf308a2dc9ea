"""Rebuilds the indexes from the database, which is why no deleted document can come back."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection

from ragcanary.reference_impl.database import Database, find_all
from ragcanary.reference_impl.outbox import BULK, Outbox
from ragcanary.reference_impl.tables import documents


@dataclass
class Reindexer:
    database: Database
    outbox: Outbox

    def reindex(self, tenant: str) -> None:
        with self.database.transaction() as change:
            self.queue(change, documents.c.tenant == tenant)

    def adopt(self, pipeline_version: str) -> None:
        """Re-index everything if the chunker or the embedding model has changed."""
        with self.database.transaction() as change:
            if self.database.fact(change, "pipeline_version") != pipeline_version:
                self.database.record(change, "pipeline_version", pipeline_version)
                self.queue(change)

    def queue(self, change: Connection, *only: ColumnElement[bool]) -> None:
        for document in find_all(change, *only):
            self.outbox.add(change, "ingest", document, priority=BULK)
