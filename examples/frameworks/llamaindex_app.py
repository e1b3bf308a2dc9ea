"""An empty index with stand-ins that need no key: hashed embeddings, and a model that echoes."""

from llama_index.core import Document, VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.llms import MockLLM
from llama_index.core.node_parser import TokenTextSplitter
from llama_index.core.query_engine import BaseQueryEngine

from ragcanary.adapters.vectors import hashed_embedding


class HashedEmbedding(BaseEmbedding):
    def _get_text_embedding(self, text: str) -> list[float]:
        return hashed_embedding(text, 256)

    def _get_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)


class App:
    def __init__(self) -> None:
        self.corpus: dict[str, Document] = {}
        self.embedding = HashedEmbedding()
        self.splitter = TokenTextSplitter(chunk_size=256, chunk_overlap=0)
        self.index = VectorStoreIndex(
            [], embed_model=self.embedding, transformations=[self.splitter]
        )

    @property
    def query_engine(self) -> BaseQueryEngine:
        # Made for each question: an engine searches only the nodes that were there at the time.
        return self.index.as_query_engine(llm=MockLLM(), similarity_top_k=4)
