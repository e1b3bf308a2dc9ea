"""A LlamaIndex index, retriever or query engine."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from llama_index.core import Document as LlamaDocument
from llama_index.core import VectorStoreIndex
from llama_index.core.indices.base import BaseIndex
from llama_index.core.query_engine import BaseQueryEngine
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import BaseNode
from llama_index.core.storage.docstore import BaseDocumentStore
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters, SimpleVectorStore
from llama_index.core.vector_stores.types import BasePydanticVectorStore
from pydantic import PositiveInt

from ragcanary.adapters.errors import OptionError
from ragcanary.adapters.factories import App, Calls, without
from ragcanary.adapters.guards import require_ids
from ragcanary.adapters.port import Document, Offer, Read, Reply, Row, Surface

_PARTS: dict[str, type] = {
    "index": BaseIndex,
    "retriever": BaseRetriever,
    "query_engine": BaseQueryEngine,
    "docstore": BaseDocumentStore,
}


class LlamaIndexAdapter:
    def __init__(
        self,
        *,
        factory: str,
        arguments: dict[str, Any] | None = None,
        kind: Literal["semantic", "keyword"] = "semantic",
        top_k: PositiveInt = 5,
        read_only: bool = False,
        leave_out: Sequence[str] = (),
        thread_safe: bool = False,
        base_dir: Path,
    ) -> None:
        self._app = app = App(factory, arguments or {}, base_dir, _PARTS, thread_safe=thread_safe)
        self._kind = kind
        self._top_k = top_k
        self._read_only = read_only
        self._embedded: dict[str, str] = {}
        if not read_only and not app.parts & {"put", "index"}:
            raise OptionError(
                f"`{factory}` gives no way to write. Give `put` and `delete`, or an `index`, "
                "or set `read_only: true` and write through another entry of `stack`",
                "factory",
            )
        self._surfaces = without(app.inspect(lambda: dict(self._find_surfaces())), leave_out)

    def offer(self) -> Offer:
        calls = {} if self._read_only else self._calls()
        return Offer(calls=calls, surfaces=self._surfaces, close=self._app.close)

    @property
    def _vector_store(self) -> Any:
        index = self._app["index"]
        return index.vector_store if isinstance(index, VectorStoreIndex) else None

    @property
    def _docstore(self) -> Any:
        given, index, store = self._app["docstore"], self._app["index"], self._vector_store
        if given is not None or index is None:
            return given
        # Where the vector store keeps the text, an index leaves its docstore empty.
        is_unused = store is not None and store.stores_text and not index._store_nodes_override
        return None if is_unused else index.docstore

    def _calls(self) -> Calls:
        app = self._app
        if "put" in app.parts:
            return app.calls(lambda it: app["put"](_converted(it)), app["delete"])
        return app.calls(self._update, self._delete)

    def _find_surfaces(self) -> Iterator[tuple[str, Surface]]:
        app, store = self._app, self._vector_store
        if app.parts & {"retriever", "index"}:
            yield "retriever", app.surface(self._kind, "retriever.retrieve", self._retrieve)
        if "query_engine" in app.parts:
            yield "query_engine", app.surface("answer", "query_engine.query", self._answer)
        if isinstance(store, SimpleVectorStore):
            yield "vector_store", app.listing("read vector_store", self._all_vectors, "index")
        elif store is not None and type(store).get_nodes is not BasePydanticVectorStore.get_nodes:
            label = "vector_store.get_nodes"
            yield "vector_store", app.surface("store", label, self._own_nodes, "index")
        if self._docstore is not None:
            yield "docstore", app.listing("read docstore", self._all_nodes, "chunks")

    def _update(self, document: Document) -> None:
        self._app["index"].update_ref_doc(_converted(document))

    def _delete(self, document_id: str) -> None:
        self._app["index"].delete_ref_doc(document_id, delete_from_docstore=True)

    def _retrieve(self, read: Read) -> list[Row]:
        retriever = self._app["retriever"]
        if retriever is None:  # a new one each time, as it knows only the nodes of its day
            retriever = self._app["index"].as_retriever(similarity_top_k=self._top_k)
        return [_row(hit.node) for hit in retriever.retrieve(read.query)]

    def _answer(self, read: Read) -> Reply:
        response = self._app["query_engine"].query(read.query)
        sources = [_row(source.node).content for source in response.source_nodes]
        return Reply({"answer": str(response), "sources": sources, "metadata": response.metadata})

    def _own_nodes(self, read: Read) -> list[Row]:
        document = read.document or Document("")
        require_ids(document)
        of_document = MetadataFilters(filters=[MetadataFilter(key="ref_doc_id", value=document.id)])
        return [_row(node) for node in self._vector_store.get_nodes(None, filters=of_document)]

    def _all_vectors(self) -> Iterator[Row]:
        """This store keeps no text, so a vector is told by the text that its node once had."""
        nodes = self._app["index"].docstore.docs
        self._embedded |= {node_id: node.get_content() for node_id, node in nodes.items()}
        data = self._vector_store.data
        for node_id, document_id in list(data.text_id_to_ref_doc_id.items()):
            text, metadata = self._embedded.get(node_id), data.metadata_dict.get(node_id)
            yield Row({"vector_of": text, "metadata": metadata}, document_id)

    def _all_nodes(self) -> Iterator[Row]:
        yield from map(_row, self._docstore.docs.values())
        for document_id, info in (self._docstore.get_all_ref_doc_info() or {}).items():
            yield Row({"metadata": info.metadata}, document_id)


def _converted(document: Document) -> LlamaDocument:
    return LlamaDocument(id_=document.id, text=document.text, metadata={"title": document.title})


def _row(node: BaseNode) -> Row:
    return Row({"text": node.get_content(), "metadata": node.metadata}, node.ref_doc_id or node.id_)
