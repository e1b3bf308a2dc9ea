"""Small LangChain applications, as their users would write them."""

import sqlite3

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.stores import InMemoryStore
from langchain_core.vectorstores import InMemoryVectorStore, VectorStore

from ragcanary.adapters.vectors import hashed_embedding


class Hashed(Embeddings):
    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        return hashed_embedding(text, 64)


def vector_store():
    return InMemoryVectorStore(Hashed())


def retriever():
    return vector_store().as_retriever(search_kwargs={"k": 10})


class Strict(VectorStore):
    """It picks its own ids, works on one thread only, and takes no ids to mean all of them."""

    from_texts = None

    def __init__(self, down=False, deletes=True):
        self.deletes = deletes
        self.db = sqlite3.connect(":memory:")
        if not down:
            self.db.execute("CREATE TABLE chunks (id INTEGER PRIMARY KEY AUTOINCREMENT, text)")

    def add_texts(self, texts, metadatas=None, **kwargs):
        insert = "INSERT INTO chunks (text) VALUES (?)"
        return [str(self.db.execute(insert, [text]).lastrowid) for text in texts]

    def delete(self, ids=None, **kwargs):
        if not ids:
            self.db.execute("DELETE FROM chunks")
        for id in ids if self.deletes else ():
            if not self.db.execute("DELETE FROM chunks WHERE id = ?", [id]).rowcount:
                raise ValueError("no such id")

    def get_by_ids(self, ids):
        return [chunk for chunk in self.similarity_search("") if chunk.id in ids]

    def similarity_search(self, query, k=4, **kwargs):
        rows = self.db.execute("SELECT id, text FROM chunks WHERE instr(text, ?)", [query])
        return [Document(text, id=str(id)) for id, text in rows]


class Wiki:
    """Its parts are replaced after each change, and its writes are coroutines."""

    def __init__(self, forgets=None):
        self.forgets = forgets
        self.pages = {}
        self.docstore = InMemoryStore()
        self.chain = RunnableLambda(self.answer)
        self.rebuild()

    async def put(self, document):
        self.pages[document.id] = document
        self.docstore.mset([(document.id, document)])
        self.rebuild()

    async def delete(self, document_id):
        self.pages.pop(document_id, None)
        if self.forgets != "docstore":
            self.docstore.mdelete([document_id])
        if self.forgets != "index":
            self.rebuild()

    def rebuild(self):
        store = InMemoryVectorStore.from_documents(list(self.pages.values()), Hashed())
        self.retriever = store.as_retriever(search_kwargs={"k": 10})

    def answer(self, inputs):
        return {
            "answer": AIMessage("See the sources"),
            "context": self.retriever.invoke(inputs["q"]),
        }


def parts(names):
    known = {
        "vector_store": vector_store(),
        "chain": RunnableLambda(str),
        "docstore": InMemoryStore(),
    }
    return {name: known.get(name, print) for name in names}
