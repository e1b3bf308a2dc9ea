"""A bare Milvus collection. Its chunks are found by a filter, since it may pick their keys."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from ragcanary.adapters.bare import BareStore, Chunk, Values
from ragcanary.adapters.errors import Misconfigured
from ragcanary.adapters.milvus.database import Database, Json, Schema, one_of
from ragcanary.adapters.port import Document, Effect, Line, Offer, Seconds, T, Write
from ragcanary.adapters.stores.source import at_once, choose, explained
from ragcanary.adapters.vectors import Vectors

FieldName = Annotated[str, Field(pattern=r"^\w+$")]


class MilvusWriter(BareStore):
    def __init__(
        self,
        *,
        collection: Annotated[str, Field(min_length=1)],
        url: str = "",
        path: Path | None = None,
        database: str = "",
        token: str = "",
        vector_name: str = "",
        id_field: FieldName = "document_id",
        text_field: FieldName = "text",
        other_fields: Mapping[str, Any] | None = None,
        vectors: Vectors | None = None,
        delete_by: Literal["ids", "filter"] = "filter",
        top_k: PositiveInt = 5,
        timeout: Seconds = 30,
    ) -> None:
        super().__init__(vectors, id_field)
        self._milvus = Database(url, path, collection, database, token, timeout)
        self._address = "/".join(filter(None, [self._milvus.place, database, collection]))
        self._vector_name, self._text_field = vector_name, text_field
        self._other_fields, self._delete_by, self._top_k = other_fields or {}, delete_by, top_k

    def offer(self) -> Offer:
        return replace(
            self.base_offer("search", "entities", *self._milvus.credentials),
            address=self._address,
            build=lambda line: self._send(line, "version", self._milvus.version),
            close=self._milvus.close,
        )

    def fit(self, line: Line) -> Vectors:
        schema = self._send(line, "describe", self._milvus.schema)
        self._vector_name = choose("vector_name", self._vector_name, schema.dense, "The collection")
        for key, name in (("id_field", self.id_field), ("text_field", self._text_field)):
            if name == schema.key["name"]:
                raise Misconfigured(f"`{key}` names the collection's key. Name another field")
            if not schema.is_dynamic:
                choose(key, name, list(schema.fields), "The collection")
        ours = {self._vector_name, self.id_field, self._text_field, "title", *self._other_fields}
        for name, field in schema.fields.items():
            is_filled = any(map(field.get, ("is_primary", "nullable", "is_function_output")))
            if name not in ours and not is_filled and "default_value" not in field:
                raise Misconfigured(f"The collection needs `{name}`. Give it under `other_fields`")
        return self.vectors.sized(schema.fields[self._vector_name]["params"]["dim"])

    def put(self, document: Document, chunks: list[Chunk], line: Line) -> None:
        def write() -> None:
            """As one request: a second try then removes what the first one inserted."""
            schema = self._milvus.schema()
            key, entities = schema.key, [self._entity(schema, chunk) for chunk in chunks]
            old = set(self._keys([document])) - {entity.get(key["name"]) for entity in entities}
            if entities:
                self._milvus.call("insert" if key.get("auto_id") else "upsert", data=entities)
            self._remove(sorted(old))

        self._send(line, "upsert", write, "repeatable")

    def delete(self, write: Write, line: Line) -> None:
        def delete() -> None:
            if self._delete_by == "ids":
                self._remove(self._keys(write.documents))
            else:
                self._milvus.call("delete", filter=self._filter(write.documents))

        self._send(line, "delete", delete, "repeatable")

    def nearest(self, vector: list[float], line: Line) -> list[Values]:
        """At the collection's own consistency level, as an application searches."""
        search = partial(
            self._milvus.call,
            "search",
            data=[vector],
            anns_field=self._vector_name,
            limit=self._top_k,
            output_fields=self._milvus.schema().readable,
        )
        return [dict(hit["entity"]) for hit in self._send(line, "search", search)[0]]

    def chunks_of(self, document: Document, line: Line) -> list[Values]:
        return self._send(
            line, "query", lambda: list(self._entities([document], self._milvus.schema().readable))
        )

    def _entities(self, documents: Sequence[Document], fields: Sequence[str]) -> Iterator[Json]:
        return self._milvus.rows(self._filter(documents), fields, at_once)

    def _keys(self, documents: Sequence[Document]) -> list[Any]:
        key = self._milvus.schema().key["name"]
        return [entity[key] for entity in self._entities(documents, [key])]

    def _filter(self, documents: Sequence[Document]) -> str:
        return one_of(self._milvus.schema(), self.id_field, [it.id for it in documents])

    def _remove(self, keys: list[Any]) -> None:
        if keys:
            self._milvus.call("delete", ids=keys)

    def _entity(self, schema: Schema, chunk: Chunk) -> Json:
        entity = {
            **self._other_fields,
            self._vector_name: chunk["vector"],
            self.id_field: chunk["document_id"],
            self._text_field: chunk["text"],
        }
        if schema.is_dynamic or "title" in schema.fields:
            entity["title"] = chunk["title"]
        if not schema.key.get("auto_id"):
            is_text = schema.key["type"].name == "VARCHAR"
            entity[schema.key["name"]] = (
                chunk["id"] if is_text else uuid.UUID(chunk["id"]).int >> 65
            )
        return entity

    def _send(self, line: Line, verb: str, job: Callable[[], T], effect: Effect = "read") -> T:
        request = explained(self._milvus)(job)
        return line.send(request, effect=effect, label=verb)
