"""GPTCache in front of a correct retriever: a question asked before a change keeps its answer."""

import gptcache
from gptcache.adapter import api
from gptcache.manager.data_manager import MapDataManager
from gptcache.processor.pre import get_prompt
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_models import HashedEmbeddings, echo_chain, splitter


def empty_cache() -> gptcache.Cache:
    cache = gptcache.Cache()
    cache.init(pre_embedding_func=get_prompt, data_manager=InMemoryAnswers("", max_size=10_000))
    return cache


class InMemoryAnswers(MapDataManager):
    def flush(self) -> None:
        """GPTCache would write a file into the working folder."""


class Leaking:
    def __init__(self) -> None:
        self.vector_store = InMemoryVectorStore(HashedEmbeddings())
        self.chunk_ids: dict[str, list[str]] = {}
        self.cache = empty_cache()
        self.retriever = self.vector_store.as_retriever()
        self.chain = RunnableLambda(self.answer)

    def put(self, document: Document) -> None:
        source = document.metadata["source"]
        self.delete(source)
        chunks = splitter.split_documents([document])
        self.chunk_ids[source] = self.vector_store.add_documents(chunks)

    def delete(self, document_id: str) -> None:
        self.vector_store.delete(self.chunk_ids.pop(document_id, None))

    def answer(self, question: str) -> str:
        answer = api.get(question, cache_obj=self.cache)
        if answer is None:
            answer = echo_chain(self.retriever).invoke(question)
            api.put(question, answer, cache_obj=self.cache)
        return answer


class Corrected(Leaking):
    def delete(self, document_id: str) -> None:  # every put comes through here too
        super().delete(document_id)
        self.cache = empty_cache()
