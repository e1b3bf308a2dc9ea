"""Qdrant Edge: the real engine, inside this process."""

import shutil
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import qdrant_edge as edge

from ragcanary.reference_impl.index.port import (
    FILTERED_FIELDS,
    PAGE,
    Payload,
    Point,
    Sparse,
    Vector,
    Where,
)


@dataclass
class EdgeEngine:
    folder: Path

    def collection(self, name: str) -> "EdgeCollection":
        return EdgeCollection(self.folder / name)

    def keep_only(self, names: Sequence[str]) -> None:
        for path in self.folder.glob("*"):
            if path.name not in names:
                shutil.rmtree(path)


class EdgeCollection:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._creating = threading.Lock()
        self._shard = edge.EdgeShard.load(str(folder)) if folder.exists() else None

    def upsert(self, points: Sequence[Point]) -> None:
        with self._creating:
            self._shard = self._shard or _create(self._folder, like=points[0].vector)
        converted = [edge.Point(it.id, {"v": _vector(it.vector)}, it.payload) for it in points]
        self._write(edge.UpdateOperation.upsert_points(converted))

    def nearest(self, vector: Vector, where: Where, limit: int) -> list[Payload]:
        if not self._shard:
            return []
        query = edge.Query.Nearest(_vector(vector), using="v")
        request = edge.QueryRequest(limit, query=query, filter=_filter(where), with_payload=True)
        return [point.payload or {} for point in self._shard.query(request)]

    def scan(self, where: Where) -> Iterator[Payload]:
        offset = None
        while self._shard:
            request = edge.ScrollRequest(offset, PAGE, _filter(where), with_payload=True)
            records, offset = self._shard.scroll(request)
            yield from (record.payload or {} for record in records)
            if offset is None:
                return

    def set_payload(self, where: Where, values: Payload) -> None:
        self._write(edge.UpdateOperation.set_payload_by_filter(_filter(where), values))

    def delete(self, ids: Sequence[str]) -> None:
        self._write(edge.UpdateOperation.delete_points(list(ids)))

    def compact(self) -> None:
        if self._shard and self._shard.optimize():
            self._shard.flush()  # which lets go of the segments that were rewritten

    def _write(self, operation: edge.UpdateOperation) -> None:
        if self._shard:
            self._shard.update(operation)
            self._shard.flush()


def _create(folder: Path, like: Vector) -> edge.EdgeShard:
    """Built aside and then renamed, so that a crash can't leave half a shard."""
    sparse = {"v": edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)}
    dense = {"v": edge.EdgeVectorParams(len(like), edge.Distance.Cosine)}
    config = edge.EdgeConfig(
        vectors=None if isinstance(like, Sparse) else dense,
        sparse_vectors=sparse if isinstance(like, Sparse) else None,
        # By default deleted text stays on disk: in the log, and in segments that are mostly alive.
        wal_enabled=False,
        optimizers=edge.EdgeOptimizersConfig(deleted_threshold=1e-9, vacuum_min_vector_number=1),
    )
    aside = folder.with_suffix(".new")
    shutil.rmtree(aside, ignore_errors=True)
    aside.mkdir(parents=True)
    shard = edge.EdgeShard.create(str(aside), config)
    for field in FILTERED_FIELDS:
        shard.update(edge.UpdateOperation.create_field_index(field, edge.PayloadSchemaType.Keyword))
    shard.close()
    return edge.EdgeShard.load(str(aside.rename(folder)))


def _vector(vector: Vector) -> list[float] | edge.SparseVector:
    return edge.SparseVector(*vector) if isinstance(vector, Sparse) else vector


def _filter(where: Where) -> edge.Filter:
    return edge.Filter(
        [edge.FieldCondition(field, edge.MatchAny(list(values))) for field, values in where.items()]
    )
