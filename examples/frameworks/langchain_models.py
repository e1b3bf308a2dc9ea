"""Stand-ins that need no key: hashed embeddings, and a model that repeats its context."""

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.runnables import Runnable
from langchain_text_splitters import RecursiveCharacterTextSplitter

from ragcanary.adapters.vectors import hashed_embedding

splitter = RecursiveCharacterTextSplitter(chunk_size=1000, chunk_overlap=0)


class HashedEmbeddings(Embeddings):
    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return hashed_embedding(text, 256)


def echo_chain(retriever: Runnable[str, list[Document]]) -> Runnable[str, str]:
    return retriever | (lambda found: "\n\n".join(document.page_content for document in found))
