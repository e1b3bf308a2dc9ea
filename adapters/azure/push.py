"""An index that the application writes to. We chunk, and Azure's delete is what is tested."""

import base64
from typing import Annotated

from azure.search.documents.models import VectorizedQuery
from pydantic import Field

from ragcanary.adapters.azure.index import Index, Json
from ragcanary.adapters.guards import require_ids
from ragcanary.adapters.port import (
    Document,
    Line,
    Offer,
    Read,
    Reply,
    Seconds,
    Settings,
    Surface,
    SurfaceSettings,
    Write,
)
from ragcanary.adapters.vectors import Vectors


class Fields(Settings):
    key: str = "id"
    document_id: str = "parent_id"
    text: str = "content"
    title: str | None = None
    vector: str | None = None


class AzurePushIndex:
    def __init__(
        self,
        *,
        endpoint: Annotated[str, Field(pattern=r"^https?://")],
        index: Annotated[str, Field(min_length=1)],
        api_key: Annotated[str, Field(min_length=1)],
        fields: Fields | None = None,
        vectors: Vectors | None = None,
        top: Annotated[int, Field(ge=1, le=1000)] = 20,
        timeout: Seconds = 30,
    ) -> None:
        self._fields, self._vectors = fields or Fields(), vectors or Vectors()
        self._api_key = api_key
        self._index = Index(
            endpoint, index, api_key, timeout, top, lambda hit: hit.get(self._fields.document_id)
        )

    def offer(self) -> Offer:
        surfaces = {
            "keyword": Surface("keyword", self._index.keyword),
            "chunks": Surface("store", self._chunks, SurfaceSettings(stage="index")),
        }
        if self._fields.vector:
            surfaces["vector"] = Surface("semantic", self._nearest)
        return Offer(
            calls={"put": self._put, "delete": self._delete, "delete_many": self._delete},
            surfaces=surfaces,
            chunked_by_us=True,
            credentials=lambda: [self._api_key, *self._vectors.credentials()],
            close=self._index.close,
        )

    def _put(self, write: Write, line: Line) -> None:
        document = write.document
        chunks = self._vectors.chunks(document, line)
        keys = _keys(document, at_least=len(chunks))
        line.remember(last_chunk=keys[-1])
        uploads = [self._upload(key, chunk) for key, chunk in zip(keys, chunks, strict=False)]
        self._index.apply([*uploads, *map(self._removal, keys[len(chunks) :])], line)

    def _delete(self, write: Write, line: Line) -> None:
        keys = [key for document in write.documents for key in _keys(document)]
        self._index.apply(list(map(self._removal, keys)), line)

    def _upload(self, key: str, chunk: Json) -> Json:
        names = self._fields.model_dump(exclude_none=True)
        values = {**chunk, "key": key}
        return {"@search.action": "upload", **{names[part]: values[part] for part in names}}

    def _removal(self, key: str) -> Json:
        return {"@search.action": "delete", self._fields.key: key}

    def _nearest(self, read: Read, line: Line) -> Reply:
        vector = self._vectors.embed(read.query, line)
        return self._index.nearest(VectorizedQuery(vector=vector, fields=self._fields.vector), line)

    def _chunks(self, read: Read, line: Line) -> Reply:
        assert read.document
        return self._index.where(self._fields.document_id, read.document.id, line)


def _keys(document: Document, at_least: int = 1) -> list[str]:
    """Every key that the document has had. A search would miss those that don't show yet."""
    require_ids(document)
    stem = base64.urlsafe_b64encode(document.id.encode()).decode()
    last = int(document.keys.get("last_chunk", "0").rpartition("_")[2])
    return [f"{stem}_{number}" for number in range(max(last + 1, at_least))]
