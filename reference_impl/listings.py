"""A tenant's source, index, cache and jobs as rows for the weekly audit, without any text.

A row names its document by id where the source still knows one, and otherwise by key.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import select

from ragcanary.reference_impl.cache.port import Shelf
from ragcanary.reference_impl.database import Database
from ragcanary.reference_impl.index.indexes import Index
from ragcanary.reference_impl.inspector import Row, readable
from ragcanary.reference_impl.model import Document
from ragcanary.reference_impl.tables import documents, jobs, not_deleted, tombstones, versions

SOURCE_COLUMNS = ("content_hash", "readers", "chunk_count", "updated_at", "valid_to", "deleted_at")


@dataclass
class Listings:
    database: Database
    indexes: Sequence[Index]
    shelf: Shelf
    pipeline_version: str

    def source(self, tenant: str) -> Iterator[Row]:
        latest = (versions.c.key == documents.c.key) & (versions.c.version == documents.c.version)
        saved = select(
            *documents.c["key", "id", "version", "chunk_count", "updated_at"],
            *versions.c["content_hash", "valid_to"],
        ).where(latest, documents.c.tenant == tenant)
        present = self.present(tenant)
        for row in self.database.rows(saved):
            if row.key in present:
                yield self.source_row(row.id, row._asdict() | {"readers": present[row.key].labels})
        for row in self.database.rows(select(tombstones).filter_by(tenant=tenant)):
            yield self.source_row(row.key, row._asdict())

    def source_row(self, name: str, known: Row) -> Row:
        return readable({column: known.get(column) for column in SOURCE_COLUMNS}) | {
            "source_document_id": name,
            "source_version": known["version"],
            "pipeline_version": self.pipeline_version,
        }

    def index(self, tenant: str) -> Iterator[Row]:
        """The chunks that either index holds, each once, less those still being built aside."""
        present, listed = self.present(tenant), set()
        for chunk in (it for index in self.indexes for it in index.chunks({"tenant": [tenant]})):
            document = present.get(chunk.key)
            aside = document and chunk.source_version > (document.live_version or 0)
            if not aside and chunk.chunk_id not in listed:
                listed.add(chunk.chunk_id)
                row = vars(chunk) | {"source_document_id": document.id if document else chunk.key}
                del row["text"]
                yield row

    def cache(self, tenant: str) -> Iterator[Row]:
        ids = self.ids(tenant)
        deleted = self.database.rows(select(tombstones.c.key).filter_by(tenant=tenant))
        for key in (*ids, *(row.key for row in deleted)):
            origins = {origin for entry in self.shelf.citing(key) for origin in entry.origins}
            for version in {origin.version for origin in origins if origin.key == key}:
                yield {"source_document_id": ids.get(key, key), "source_version": version}

    def jobs(self, tenant: str) -> Iterator[Row]:
        ids = self.ids(tenant)
        for job in self.database.rows(select(jobs).filter_by(tenant=tenant)):
            yield {
                "source_document_id": ids.get(job.key, job.key),
                "kind": job.kind,
                "status": job.status,
            }

    def ids(self, tenant: str) -> dict[str, str]:
        return {key: document.id for key, document in self.present(tenant).items()}

    def present(self, tenant: str) -> dict[str, Document]:
        rows = self.database.rows(select(documents).filter_by(tenant=tenant).where(not_deleted))
        return {row.key: Document(**row._asdict()) for row in rows}
