"""Mistakes in turning a document into chunks."""

import uuid
from dataclasses import replace

from sqlalchemy import Connection

from ragcanary.reference_impl.chunker import Chunker
from ragcanary.reference_impl.editor import Editor
from ragcanary.reference_impl.faults.registry import Faulty, fault
from ragcanary.reference_impl.ingester import Ingester
from ragcanary.reference_impl.model import Chunk, Document, Draft, Version, digest


@fault("last-chunk-dropped", "NEW-01")
class LastChunkDropped(Faulty, Chunker):
    """The splitter emits a chunk when the next one begins, and so never emits the last."""

    def split(self, text: str) -> list[str]:
        pieces = super().split(text)
        return pieces[:-1] or pieces


@fault("random-chunk-ids", "NEW-02")
class RandomChunkIds(Faulty, Ingester):
    """Chunks get random ids, so ingesting a document again adds a second copy."""

    def chunk_id(self, version: Version, position: int) -> str:
        return str(uuid.uuid4())


@fault("source-path-in-chunks", "STORE-04")
class SourcePathInChunks(Faulty, Ingester):
    """The loader copies the document's path into the metadata of a pseudonymous index."""

    def cut(self, document: Document, version: Version) -> list[Chunk]:
        path = f"documents/{document.id}"
        return [replace(chunk, source_system=path) for chunk in super().cut(document, version)]


@fault("lineage-on-first-chunk", "STORE-06")
class LineageOnFirstChunk(Faulty, Ingester):
    """The splitter hands the document's metadata to its first chunk only."""

    def cut(self, document: Document, version: Version) -> list[Chunk]:
        chunks = super().cut(document, version)
        return chunks[:1] + [replace(it, ingested_at=None, valid_from=None) for it in chunks[1:]]


@fault("hash-outlives-delete", "DEL-14")
class HashOutlivesDelete(Faulty, Editor):
    """A delete keeps the content's hash, so the same file is later skipped as a duplicate."""

    first_seen_in: dict[str, str] = {}

    def differs(self, change: Connection, document: Document, draft: Draft) -> bool:
        content = digest(document.tenant, document.id, draft.text)
        is_duplicate = self.first_seen_in.setdefault(content, document.key) != document.key
        return not is_duplicate and super().differs(change, document, draft)
