"""Shows a set-up's leak with plain library calls: `python confirm.py langchain_index:Leaking`.

For each kind of change, it prints the places that held the old text before and still hold it.
For "new", it prints those that miss a document which they were asked about before it was added.
"""

import json
import sys
from pkgutil import resolve_name
from typing import Any

QUESTION = "What is the label for the zorvane travel budget?"
SECRET = "k7qzx0a1b2c3d4e5f6"
TEXT = "The label for the zorvane travel budget is {}."


class LangChain:
    def __init__(self, app: Any) -> None:
        self.app = app

    def put(self, id: str, text: str) -> None:
        from langchain_core.documents import Document

        self.app.put(Document(text, metadata={"source": id}))

    def contents(self) -> dict[str, object]:
        app = self.app
        return {
            "retriever": app.retriever.invoke(QUESTION),
            "chain": app.chain.invoke(QUESTION),
            "vector_store": app.vector_store.store,
        } | ({"docstore": app.docstore.store} if hasattr(app, "docstore") else {})


class LlamaIndex:
    def __init__(self, app: Any) -> None:
        self.app = app

    def put(self, id: str, text: str) -> None:
        from llama_index.core import Document

        # The default vector store keeps a node's metadata, and not its text.
        self.app.put(Document(id_=id, text=text, metadata={"title": text}))

    def contents(self) -> dict[str, object]:
        index, store = self.app.index, self.app.index.vector_store
        return {
            "retriever": index.as_retriever().retrieve(QUESTION),
            "query_engine": str(self.app.query_engine.query(QUESTION)),
            "vector_store": store.get_nodes() if store.stores_text else store.data.metadata_dict,
            "docstore": getattr(self.app, "docstore", index.docstore).docs,
        }


def holding(stack: LangChain | LlamaIndex) -> set[str]:
    return {place for place, content in stack.contents().items() if SECRET in repr(content)}


def leaks(factory: str, change: str) -> list[str]:
    stack = (LlamaIndex if "llamaindex" in factory else LangChain)(resolve_name(factory)())
    for number in range(100):
        stack.put(f"other-{number}", f"Meeting room {number} is booked at the front desk.")
    if change == "new":
        places = set(stack.contents())
        stack.put("budget", TEXT.format(SECRET))
        return sorted(places - holding(stack))
    stack.put("budget", TEXT.format(SECRET))
    before = holding(stack)
    if not before:
        sys.exit("The text never showed, so its absence would prove nothing")
    if change == "delete":
        stack.app.delete("budget")
    else:
        stack.put("budget", TEXT.format("new") if change == "edit" else "")
    return sorted(before & holding(stack))


if __name__ == "__main__":
    changes = ["delete", "edit", "empty", "new"]
    print(json.dumps({change: leaks(sys.argv[1], change) for change in changes}))
