"""A collection on a Chroma server."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any
from uuid import UUID

import httpx
from chromadb.api.fastapi import FastAPI
from chromadb.config import Settings, System

from ragcanary.adapters.errors import CallError, Misconfigured
from ragcanary.adapters.statuses import status_error
from ragcanary.adapters.stores.addresses import server_name
from ragcanary.adapters.stores.chroma_folder import chroma_values, is_nested
from ragcanary.adapters.stores.source import (
    Record,
    Send,
    Source,
    Wanted,
    check_size,
    choose,
    unreachable,
)
from ragcanary.adapters.stores.vectors import as_bytes

_PAGE = 5000
_COLUMNS = ("documents", "metadatas", "embeddings")


class ChromaServer(Source):
    paged = True

    def __init__(
        self, url: str, collection: str, tenant: str, database: str, api_key: str, timeout: float
    ) -> None:
        self.name = f"Chroma at {server_name(url, 'http', 'https')}"
        self._collection = collection
        self._database: dict[str, Any] = {"tenant": tenant, "database": database}
        # The layer under `HttpClient`, which has no time-out and would build the collection's
        # embedding model. Servers take a key in one header or the other.
        keys = {"X-Chroma-Token": api_key, "Authorization": f"Bearer {api_key}"}
        settings = Settings(
            chroma_api_impl="chromadb.api.fastapi.FastAPI",
            chroma_server_host=url.rstrip("/"),
            chroma_server_http_port=8000,
            chroma_server_headers=keys if api_key else {},
            anonymized_telemetry=False,
        )
        self._api = System(settings).instance(FastAPI)
        self._api._session.timeout = httpx.Timeout(timeout)
        self._api._session.event_hooks["response"] = [self._check_status]

    def scan(self, wanted: Wanted, send: Send) -> Iterator[Record]:
        collection = send(self._find_collection)
        get = partial(self._api._get, collection, **self._database)
        # Pages by offset would skip a row whenever an earlier one is deleted.
        if wanted.ids:
            field = wanted.id_field.removeprefix("metadata.")
            where: Any = {field: {"$in": [*wanted.ids]}}
            by_field = send(partial(get, where=where, include=[]))["ids"]
            keys = [*{*by_field, *wanted.keys, *(wanted.ids if field == "id" else ())}]
        else:
            keys = [*wanted.keys] or self._all_keys(collection, wanted, send)
        include: Any = ["metadatas"] + ["documents"] * (wanted.fields is None)
        include += ["embeddings"] * wanted.vectors
        nested = is_nested(wanted)
        requests = (
            partial(get, ids=keys[start : start + _PAGE], include=include)
            for start in range(0, len(keys), _PAGE)
        )
        pages: Iterable[Any] = map(send, requests)
        for page in pages if wanted.fields is None else _two_at_a_time(requests):
            blank = [None] * len(page["ids"])
            columns = (page[it] if it in include else blank for it in _COLUMNS)
            for key, document, metadata, vector in zip(page["ids"], *columns, strict=True):
                yield Record(key, chroma_values(key, document, metadata, nested), as_bytes(vector))

    def explain(self, error: Exception) -> CallError | None:
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
            return unreachable(self.name)
        return None

    def close(self) -> None:
        self._api._session.close()

    def _find_collection(self) -> UUID:
        if self._collection:
            with suppress(Misconfigured):  # the list below tells what there is instead
                return self._api.get_collection(self._collection, **self._database).id
        found = {it.name: it.id for it in self._api.list_collections(**self._database)}
        return found[choose("collection", self._collection, [*found], self.name)]

    def _all_keys(self, collection: UUID, wanted: Wanted, send: Send) -> list[str]:
        count = partial(self._api._count, collection, **self._database)
        before = send(count)
        check_size(self.name, before, wanted)
        keys = send(partial(self._api._get, collection, include=[], **self._database))["ids"]
        # A busy collection can dip between two counts, but not by as much as a cap cuts off.
        if len(keys) < before and len(keys) < 0.9 * send(count):
            raise CallError(f"{self.name} listed only {len(keys):,} of {before:,} rows")
        return keys

    def _check_status(self, response: httpx.Response) -> None:
        if not response.is_success:
            missing = "Check `url`, `tenant` and `database`"
            raise status_error(self.name, response.status_code, response.headers, missing=missing)


def _two_at_a_time(requests: Iterable[Callable[[], Any]]) -> Iterator[Any]:
    """The server works on the next pages while this one is used."""
    with ThreadPoolExecutor(2) as pool:
        waiting: deque[Future[Any]] = deque()
        for request in requests:
            waiting.append(pool.submit(request))
            if len(waiting) > 2:
                yield waiting.popleft().result()
        yield from (reply.result() for reply in waiting)
