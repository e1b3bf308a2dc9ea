"""A LangChain vector store, retriever or chain."""

import json
import uuid
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from langchain_core.documents import Document as LangChainDocument
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import Runnable
from langchain_core.stores import BaseStore
from langchain_core.vectorstores import InMemoryVectorStore, VectorStore, VectorStoreRetriever
from pydantic import PositiveInt

from ragcanary.adapters.errors import Absent, CallError, OptionError
from ragcanary.adapters.factories import App, Calls, without
from ragcanary.adapters.port import Document, Line, Offer, Read, Row, Surface, Write
from ragcanary.adapters.vectors import split

_PARTS: dict[str, type] = {
    "vector_store": VectorStore,
    "retriever": BaseRetriever,
    "chain": Runnable,
    "docstore": BaseStore,
}
_CHUNK_CHARS = 1000
_LIVE, _PAST = "chunk_ids", "past_chunk_ids"  # keys, each a JSON list


class LangChainAdapter:
    def __init__(
        self,
        *,
        factory: str,
        arguments: dict[str, Any] | None = None,
        kind: Literal["semantic", "keyword"] = "semantic",
        top_k: PositiveInt = 5,
        input_key: str = "",
        read_only: bool = False,
        leave_out: Sequence[str] = (),
        thread_safe: bool = False,
        base_dir: Path,
    ) -> None:
        self._app = app = App(factory, arguments or {}, base_dir, _PARTS, thread_safe=thread_safe)
        self._kind = kind
        self._top_k = top_k
        self._input_key = input_key
        self._read_only = read_only
        self._we_write = not read_only and "put" not in app.parts
        if self._we_write and not app.inspect(self._is_plain_vector_store):
            raise OptionError(
                f"`{factory}` gives no way to write. Give `put` and `delete`, or a `vector_store`, "
                "or set `read_only: true` and write through another entry of `stack`",
                "factory",
            )
        self._surfaces = without(app.inspect(lambda: dict(self._find_surfaces())), leave_out)

    def offer(self) -> Offer:
        return Offer(
            calls={} if self._read_only else self._calls(),
            surfaces=self._surfaces,
            chunked_by_us=self._we_write,
            close=self._app.close,
        )

    @property
    def _vector_store(self) -> Any:
        given = self._app["vector_store"]
        return getattr(self._app["retriever"], "vectorstore", None) if given is None else given

    @property
    def _docstore(self) -> Any:
        given = self._app["docstore"]
        return getattr(self._app["retriever"], "docstore", None) if given is None else given

    def _is_plain_vector_store(self) -> bool:
        """Whether adding chunks to a vector store is all that it takes to add a document."""
        app = self._app
        reachable = "vector_store" in app.parts or isinstance(
            app["retriever"], VectorStoreRetriever
        )
        return reachable and self._docstore is None

    def _calls(self) -> Calls:
        app = self._app
        if self._we_write:
            return {"put": self._add_chunks, "delete": self._delete_chunks}
        return app.calls(lambda it: app["put"](_converted(it, it.text, it.id)), app["delete"])

    def _find_surfaces(self) -> Iterator[tuple[str, Surface]]:
        app, store = self._app, self._vector_store
        if app.parts & {"retriever", "vector_store"}:
            yield "retriever", app.surface(self._kind, "retriever.invoke", self._retrieve)
        if "chain" in app.parts:
            yield "chain", app.surface("answer", "chain.invoke", self._answer)
        if isinstance(store, InMemoryVectorStore):
            yield "vector_store", app.listing("read vector_store", self._all_chunks, "index")
        elif self._we_write and type(store).get_by_ids is not VectorStore.get_by_ids:
            label = "vector_store.get_by_ids"
            yield "vector_store", app.surface("store", label, self._own_chunks, "index")
        if isinstance(self._docstore, BaseStore):
            yield "docstore", app.listing("read docstore", self._all_documents, "chunks")

    def _add_chunks(self, write: Write, line: Line) -> None:
        document = write.document
        texts = split(document.text, _CHUNK_CHARS)
        old, new = _ids(document, _LIVE), [str(uuid.uuid4()) for _ in texts]
        chunks = [_converted(document, text, id) for text, id in zip(texts, new, strict=True)]

        def replace_chunks() -> list[str]:  # one job, so that no read sees both versions
            added = self._vector_store.add_documents(chunks, ids=new) if chunks else []
            self._delete(old)
            return list(added)

        line.remember(**{_LIVE: json.dumps(old + new)})
        added = self._app.send(line, "vector_store.add_documents", replace_chunks, "once")
        _retire(document, line, live=added)

    def _delete_chunks(self, write: Write, line: Line) -> None:
        ids = _ids(write.document, _LIVE)
        if _LIVE not in write.document.keys:
            raise Absent("No chunk of this document was added")
        self._app.send(line, "vector_store.delete", lambda: self._delete(ids), "repeatable")
        _retire(write.document, line, live=[])

    def _delete(self, ids: list[str]) -> None:
        # Given no ids, some vector stores delete everything.
        if ids and self._vector_store.delete(ids) is False:
            raise CallError("vector_store.delete returned False")

    def _retrieve(self, read: Read) -> list[Row]:
        if "retriever" in self._app.parts:
            return [_row(hit) for hit in self._app["retriever"].invoke(read.query)]
        return [
            _row(hit) for hit in self._vector_store.similarity_search(read.query, k=self._top_k)
        ]

    def _answer(self, read: Read) -> Any:
        question = {self._input_key: read.query} if self._input_key else read.query
        return self._app["chain"].invoke(question)

    def _own_chunks(self, read: Read) -> list[Row]:
        if not read.document or _LIVE not in read.document.keys:
            raise Absent("No chunk of this document was added")
        ids = _ids(read.document, _LIVE) + _ids(read.document, _PAST)
        return [_row(chunk) for chunk in self._vector_store.get_by_ids(ids)] if ids else []

    def _all_chunks(self) -> Iterator[Row]:
        store = self._vector_store
        return map(_row, store.get_by_ids(list(store.store)))

    def _all_documents(self) -> Iterator[Row]:
        keys = iter(list(self._docstore.yield_keys()))
        while page := list(islice(keys, 500)):
            yield from (_row(value) for value in self._docstore.mget(page) if value is not None)


def _converted(document: Document, text: str, id: str) -> LangChainDocument:
    return LangChainDocument(text, id=id, metadata={"source": document.id, "title": document.title})


def _row(found: object) -> Row:
    if not isinstance(found, LangChainDocument):  # a docstore may hold anything
        return Row(found)
    content = {"text": found.page_content, "metadata": found.metadata}
    return Row(content, found.metadata.get("source"))


def _ids(document: Document, key: str) -> list[str]:
    return list(json.loads(document.keys.get(key, "[]")))


def _retire(document: Document, line: Line, *, live: list[str]) -> None:
    """Chunks that should be gone are still looked for, but never deleted twice: FAISS raises."""
    past = _ids(document, _PAST) + _ids(document, _LIVE)
    line.remember(**{_LIVE: json.dumps(live), _PAST: json.dumps(past)})
