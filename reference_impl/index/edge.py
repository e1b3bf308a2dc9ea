"""Qdrant Edge: the real engine, inside this process."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import qdrant_edge as edge
from qdrant_edge import UpdateOperation

from ragcanary.reference_impl.index.port import (
    FILTERED_FIELDS,
    PAGE,
    Payload,
    Point,
    Sparse,
    Vector,
    Where,
)
from ragcanary.reference_impl.index.shard import Shard

EXACT_UP_TO_KB = 25_000  # of vectors. Beyond that, a rewrite builds a graph to search by
THOROUGH = edge.SearchParams(hnsw_ef=256)  # costs about as much as an exact search of that size
NEW_POINTS_PER_REWRITE = 2000  # which also bounds the journal


@dataclass
class EdgeEngine:
    folder: Path

    def collection(self, name: str) -> "EdgeCollection":
        return EdgeCollection(self.folder / name)

    def keep_only(self, names: Sequence[str]) -> None:
        for path in self.folder.glob("*"):
            if path.name not in names:
                (path / "current").unlink(missing_ok=True)  # first, so that none is half there
                shutil.rmtree(path)


class EdgeCollection:
    def __init__(self, folder: Path) -> None:
        self._shard = Shard(folder, _operation)
        self._holds_deleted = self._shard.exists  # it may, after a crash
        self._new_points = 0

    def upsert(self, points: Sequence[Point]) -> None:
        if not self._shard.exists:
            keyword = edge.PayloadSchemaType.Keyword
            fields = [UpdateOperation.create_field_index(it, keyword) for it in FILTERED_FIELDS]
            self._shard.create(_config(like=points[0].vector), fields)
        self._shard.write(("upsert", list(points)))
        self._new_points += len(points)

    def nearest(self, vector: Vector, any_of: Sequence[Where], limit: int) -> list[Payload]:
        if not self._shard.exists:
            return []
        query = edge.Query.Nearest(_vector(vector), using="v")
        either = edge.Filter(should=[_filter(where) for where in any_of])
        request = edge.SearchRequest(
            query, limit, filter=either, with_payload=True, params=THOROUGH
        )
        with self._shard.reading() as shard:
            return [point.payload or {} for point in shard.search(request)]

    def scan(self, where: Where) -> Iterator[Payload]:
        offset = None
        while self._shard.exists:
            request = edge.ScrollRequest(offset, PAGE, _filter(where), with_payload=True)
            with self._shard.reading() as shard:
                records, offset = shard.scroll(request)
            yield from (record.payload or {} for record in records)
            if offset is None:
                return

    def set_payload(self, where: Where, values: Payload) -> None:
        self._shard.write(("set_payload", where, values))

    def delete(self, ids: Sequence[str]) -> None:
        self._shard.write(("delete", list(ids)))
        self._holds_deleted = self._shard.exists

    def compact(self) -> None:
        if self._holds_deleted or self._new_points >= NEW_POINTS_PER_REWRITE:
            self._holds_deleted, self._new_points = False, 0
            try:
                self._shard.rewrite()
            except Exception:
                self._holds_deleted = True
                raise


def _operation(change: tuple[Any, ...]) -> UpdateOperation:
    match change:
        case "upsert", points:
            converted = [edge.Point(it.id, {"v": _vector(it.vector)}, it.payload) for it in points]
            return UpdateOperation.upsert_points(converted)
        case "set_payload", where, values:
            return UpdateOperation.set_payload_by_filter(_filter(where), values)
        case "delete", ids:
            return UpdateOperation.delete_points(ids)
    raise ValueError("The journal holds a change of an unknown kind.")


def _config(like: Vector) -> edge.EdgeConfig:
    sparse = {"v": edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)}
    dense = {"v": edge.EdgeVectorParams(len(like), edge.Distance.Cosine)}
    return edge.EdgeConfig(
        vectors=None if isinstance(like, Sparse) else dense,
        sparse_vectors=sparse if isinstance(like, Sparse) else None,
        max_search_threads=1,  # the caller's own: the process would stand still waiting for a pool
        wal_enabled=False,  # `Shard` keeps a journal instead
        optimizers=edge.EdgeOptimizersConfig(
            # By default a segment keeps its deleted points until a fifth of it is deleted.
            deleted_threshold=1e-9,
            vacuum_min_vector_number=1,
            indexing_threshold=EXACT_UP_TO_KB,
        ),
    )


def _vector(vector: Vector) -> list[float] | edge.SparseVector:
    return edge.SparseVector(*vector) if isinstance(vector, Sparse) else vector


def _filter(where: Where) -> edge.Filter:
    return edge.Filter([_condition(field, *values) for field, values in where.items()])


@lru_cache(maxsize=1000)  # Edge is slow to make one
def _condition(field: str, *values: str) -> edge.FieldCondition:
    return edge.FieldCondition(field, edge.MatchAny(list(values)))
