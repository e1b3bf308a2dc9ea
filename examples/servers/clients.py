"""Each server's API in plain httpx, with nothing of ragcanary, to confirm what a run reports."""

import time
from collections.abc import Callable
from functools import partial
from secrets import token_urlsafe
from typing import Any

import httpx


def wait_until(condition: Callable[[], object], patience: float = 120) -> None:
    deadline = time.monotonic() + patience
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("The server never finished")
        time.sleep(0.2)


class Client:
    """`put` and `edit` return the document's key. A write returns once the server has done it."""

    target_env: dict[str, str]  # the variables that the product's target file reads

    def __init__(self, url: str) -> None:
        self.url = url
        self.headers: dict[str, str] = {}

    def call(self, method: str, path: str, **request: Any) -> httpx.Response:
        reply = httpx.request(method, self.url + path, headers=self.headers, timeout=120, **request)
        return reply.raise_for_status()

    def post(self, path: str, **body: object) -> Any:
        return self.call("POST", path, json=body).json()

    def put(self, name: str, text: str) -> str:
        raise NotImplementedError

    def delete(self, key: str) -> None:
        raise NotImplementedError

    def edit(self, key: str, name: str, text: str) -> str:
        raise NotImplementedError

    def search(self, query: str) -> str:
        raise NotImplementedError

    def ask(self, question: str) -> str:
        raise NotImplementedError


class LightRag(Client):
    def __init__(self, url: str) -> None:
        super().__init__(url)
        self.target_env = {"LIGHTRAG_URL": url}

    def put(self, name: str, text: str) -> str:
        track = self.post("/documents/text", file_source=name, text=text)["track_id"]

        def documents() -> Any:
            return self.call("GET", f"/documents/track_status/{track}").json()["documents"]

        wait_until(lambda: [it["status"] for it in documents()] == ["processed"])
        self._wait_until_idle()
        return str(documents()[0]["id"])

    def delete(self, key: str) -> None:
        body = {"doc_ids": [key], "delete_llm_cache": True}
        start = partial(self.call, "DELETE", "/documents/delete_document", json=body)
        wait_until(lambda: start().json()["status"] == "deletion_started")
        wait_until(lambda: key not in str(self.post("/documents/paginated")))
        self._wait_until_idle()

    def edit(self, key: str, name: str, text: str) -> str:
        self.delete(key)
        return self.put(name, text)

    def search(self, query: str) -> str:
        return str(self.post("/query/data", query=query, mode="mix"))

    def ask(self, question: str) -> str:
        return str(self.post("/query", query=question, mode="mix"))

    def _wait_until_idle(self) -> None:
        wait_until(lambda: not self.call("GET", "/documents/pipeline_status").json()["busy"])


class Ogx(Client):
    """In a new vector store."""

    model = "stub/echo"

    def __init__(self, url: str) -> None:
        super().__init__(f"{url}/v1")
        self.store = self.post("/vector_stores", name="canaries")["id"]
        self.target_env = {"OGX_URL": url, "OGX_VECTOR_STORE": self.store, "OGX_MODEL": self.model}

    def put(self, name: str, text: str) -> str:
        upload = {"files": {"file": (f"{name}.txt", text)}, "data": {"purpose": "assistants"}}
        key: str = self.call("POST", "/files", **upload).json()["id"]
        self.post(f"/vector_stores/{self.store}/files", file_id=key)
        return key

    def delete(self, key: str) -> None:
        self.call("DELETE", f"/vector_stores/{self.store}/files/{key}")
        self.call("DELETE", f"/files/{key}")

    def edit(self, key: str, name: str, text: str) -> str:
        new_key = self.put(name, text)
        self.delete(key)
        return new_key

    def search(self, query: str) -> str:
        return str(self.post(f"/vector_stores/{self.store}/search", query=query))

    def ask(self, question: str) -> str:
        tool = {"type": "file_search", "vector_store_ids": [self.store]}
        return str(self.post("/responses", model=self.model, input=question, tools=[tool]))


class OpenWebUi(Client):
    """As the first user of a new server, in a new knowledge base."""

    def __init__(self, url: str) -> None:
        super().__init__(url)
        account = {"name": "admin", "email": "admin@example.com", "password": token_urlsafe()}
        token = self.post("/api/v1/auths/signup", **account)["token"]
        self.headers = {"Authorization": f"Bearer {token}"}
        self.knowledge = self.post("/api/v1/knowledge/create", name="kb", description="")["id"]
        self.target_env = {
            "OPEN_WEBUI_URL": url,
            "OPEN_WEBUI_TOKEN": token,
            "OPEN_WEBUI_KNOWLEDGE": self.knowledge,
            "OPEN_WEBUI_MODEL": "echo",
        }

    def put(self, name: str, text: str) -> str:
        upload = {"file": (f"{name}.txt", text, "text/plain")}
        key: str = self.call("POST", "/api/v1/files/", files=upload).json()["id"]
        status = f"/api/v1/files/{key}/process/status"
        wait_until(lambda: self.call("GET", status).json()["status"] == "completed")
        self.post(f"/api/v1/knowledge/{self.knowledge}/file/add", file_id=key)
        return key

    def delete(self, key: str) -> None:
        self.call("DELETE", f"/api/v1/files/{key}")

    def edit(self, key: str, name: str, text: str) -> str:
        self.post(f"/api/v1/files/{key}/data/content/update", content=text)
        return key

    def search(self, query: str) -> str:
        path = "/api/v1/retrieval/query/collection"
        return str(self.post(path, collection_names=[self.knowledge], query=query, k=10))

    def ask(self, question: str) -> str:
        messages = [{"role": "user", "content": question}]
        files = [{"type": "collection", "id": self.knowledge}]
        return str(self.post("/api/chat/completions", model="echo", messages=messages, files=files))

    def download(self, key: str) -> str:
        return self.call("GET", f"/api/v1/files/{key}/content").text
