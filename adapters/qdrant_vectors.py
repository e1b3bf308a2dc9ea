"""A bare Qdrant collection. We chunk and embed, and its delete is what is tested."""

import json
import re
import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import PositiveInt
from qdrant_client import QdrantClient, models

from ragcanary.adapters.errors import Absent, CallError, Misconfigured
from ragcanary.adapters.guards import require_ids
from ragcanary.adapters.port import (
    Document,
    Effect,
    Line,
    Offer,
    Read,
    Reply,
    Row,
    Seconds,
    Surface,
    SurfaceSettings,
    T,
    Write,
)
from ragcanary.adapters.stores.addresses import passwords_in, require_url_or_path
from ragcanary.adapters.stores.qdrant_server import QdrantServer
from ragcanary.adapters.stores.source import choose
from ragcanary.adapters.vectors import Vectors

_POINTS = "point_ids"  # a key: a JSON list of every point that any version has had


class QdrantVectors:
    def __init__(
        self,
        *,
        collection: str,
        url: str = "",
        path: Path | None = None,
        api_key: str = "",
        vector_name: str = "",
        vectors: Vectors | None = None,
        id_field: str = "document_id",
        delete_by: Literal["ids", "filter"] = "ids",
        wait: bool = True,
        top_k: PositiveInt = 5,
        timeout: Seconds = 30,
    ) -> None:
        require_url_or_path(url, path)
        self._qdrant = _Local(path) if path else _Remote(url, collection, api_key, timeout)
        self._collection = collection
        self._vector_name = vector_name
        self._vectors = vectors or Vectors()
        self._id_field = id_field
        self._delete_by = delete_by
        self._wait = wait
        self._top_k = top_k
        self._credentials = [*filter(None, [api_key]), *passwords_in(url)]
        self._space: tuple[str, Vectors] | None = None

    def offer(self) -> Offer:
        return Offer(
            calls={"put": self._put, "delete": self._delete, "delete_many": self._delete},
            surfaces={
                "search": Surface("semantic", self._search),
                "points": Surface("store", self._retrieve, SurfaceSettings(stage="index")),
            },
            chunked_by_us=True,
            credentials=lambda: self._credentials + self._vectors.credentials(),
            close=self._qdrant.close,
        )

    def _put(self, write: Write, line: Line) -> None:
        document = write.document
        require_ids(*write.documents)
        name, vectors = self._vector_space(line)
        points = [self._point(chunk, name) for chunk in vectors.chunks(document, line)]
        ids = [str(point.id) for point in points]
        tail = [it for it in _point_ids(document) if it not in ids]
        line.remember(**{_POINTS: json.dumps(ids + tail)})
        changes: list[models.UpdateOperation] = []
        if points:
            changes.append(models.UpsertOperation(upsert=models.PointsList(points=points)))
        if tail:
            changes.append(models.DeleteOperation(delete=models.PointIdsList(points=[*tail])))
        if changes:
            self._send(
                line,
                "upsert",
                lambda it: it.batch_update_points(self._collection, changes, wait=self._wait),
                "repeatable",
            )

    def _delete(self, write: Write, line: Line) -> None:
        require_ids(*write.documents)
        selector: models.Filter | models.PointIdsList
        if self._delete_by == "filter":
            match = models.MatchAny(any=[document.id for document in write.documents])
            selector = models.Filter(must=models.FieldCondition(key=self._id_field, match=match))
        elif ids := [it for document in write.documents for it in _point_ids(document)]:
            selector = models.PointIdsList(points=[*ids])
        else:
            raise Absent("No point of this document was written")
        self._send(
            line,
            "delete",
            lambda it: it.delete(self._collection, selector, wait=self._wait),
            "repeatable",
        )

    def _search(self, read: Read, line: Line) -> Reply:
        name, vectors = self._vector_space(line)
        query = vectors.embed(read.query, line)
        found = self._send(
            line,
            "query",
            lambda it: it.query_points(self._collection, query, name or None, limit=self._top_k),
        )
        return Reply(rows=[self._row(point.payload) for point in found.points])

    def _retrieve(self, read: Read, line: Line) -> Reply:
        if not read.document or not (ids := _point_ids(read.document)):
            raise Absent("No point of this document was written")
        points = self._send(line, "retrieve", lambda it: it.retrieve(self._collection, ids))
        return Reply(rows=[self._row(point.payload) for point in points])

    def _vector_space(self, line: Line) -> tuple[str, Vectors]:
        """The collection's dense vector, and our embeddings at its size."""
        if self._space is None:
            info = self._send(line, "describe", lambda it: it.get_collection(self._collection))
            spaces = info.config.params.vectors or {}
            if not isinstance(spaces, dict):
                spaces = {"": spaces}
            name = choose("vector_name", self._vector_name, list(spaces), self._collection)
            self._space = name, self._vectors.model_copy(update={"dimensions": spaces[name].size})
        return self._space

    def _point(self, chunk: dict[str, Any], name: str) -> models.PointStruct:
        payload = {key: chunk[key] for key in ("index", "text", "title")}
        return models.PointStruct(
            id=chunk["id"],
            vector={name: chunk["vector"]} if name else chunk["vector"],
            payload=payload | {self._id_field: chunk["document_id"]},
        )

    def _row(self, payload: dict[str, Any] | None) -> Row:
        document_id = (payload or {}).get(self._id_field)
        return Row(payload, None if document_id is None else str(document_id))

    def _send(
        self, line: Line, verb: str, job: Callable[[QdrantClient], T], effect: Effect = "read"
    ) -> T:
        def request() -> T:
            try:
                return self._qdrant.run(job)
            except CallError:
                raise
            except Exception as error:
                problem = f"{self._qdrant.name} gave no usable reply ({type(error).__name__})"
                known = self._qdrant.explain(error)
                raise known or CallError(problem, detail=str(error)) from error

        return line.send(request, effect=effect, label=f"{verb} {self._collection}")


class _Remote(QdrantServer):
    def run(self, job: Callable[[QdrantClient], T]) -> T:
        return job(self.client)


class _Local:
    """qdrant-client's local mode, which takes one caller at a time."""

    def __init__(self, path: Path) -> None:
        self.name = f"Qdrant at {path}"
        self._path = path
        self._lock = threading.Lock()

    @cached_property
    def _client(self) -> QdrantClient:
        if not (self._path / "meta.json").is_file():  # or the client would make an empty one
            raise Misconfigured(f"{self._path} isn't a folder of local mode. Check `path`")
        return QdrantClient(path=str(self._path), force_disable_check_same_thread=True)

    def run(self, job: Callable[[QdrantClient], T]) -> T:
        with self._lock:
            return job(self._client)

    def explain(self, error: Exception) -> CallError | None:
        if re.match(r"Collection .* not found", str(error)):
            return Misconfigured(f"{self.name} has no such collection. Check `collection`")
        if "already accessed" in str(error):
            return Misconfigured(f"{self.name} is open in another program. Stop that first")
        return None

    def close(self) -> None:
        with self._lock:
            if "_client" in vars(self):
                self._client.close()


def _point_ids(document: Document) -> list[str]:
    return list(json.loads(document.keys.get(_POINTS, "[]")))
