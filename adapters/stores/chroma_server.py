"""The collections on a Chroma server, through version 2 of its HTTP API.

Chroma's own client has no time-out, and builds each collection's embedding model.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

import httpx
from pydantic_core import from_json

from ragcanary.adapters.errors import CallError, Misconfigured
from ragcanary.adapters.pages import batches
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
_TRIES = 3
_COLUMNS = ("documents", "metadatas", "embeddings")


class ChromaServer(Source):
    paged = True

    def __init__(
        self, url: str, collection: str, tenant: str, database: str, api_key: str, timeout: float
    ) -> None:
        self.name = f"Chroma at {server_name(url, 'http', 'https')}"
        self.chosen = collection
        root = url.rstrip("/").removesuffix("/api/v2")
        self._url = f"{root}/api/v2/tenants/{quote(tenant)}/databases/{quote(database)}/collections"
        # Servers take a key in one header or the other.
        keys = {"X-Chroma-Token": api_key, "Authorization": f"Bearer {api_key}"}
        self._http = httpx.Client(headers=keys if api_key else None, timeout=timeout)
        self._cap = _PAGE  # Chroma Cloud cuts a reply at 300 rows, and doesn't say so

    def parts(self, send: Send) -> list[str]:
        def names(offset: int) -> list[str]:
            return [it["name"] for it in self._call(f"?offset={offset}")]

        return self._all(lambda offset: send(partial(names, offset)))

    def scan(self, wanted: Wanted, send: Send) -> Iterator[Record]:
        collection = self._find(self.part(wanted, send), send)
        if wanted.ids:
            field = wanted.id_field.removeprefix("metadata.")
            by_field = self._keys(collection, send, where={field: {"$in": [*wanted.ids]}})
            keys = [*{*by_field, *wanted.keys, *(wanted.ids if field == "id" else ())}]
        else:
            keys = [*wanted.keys] or self._every_key(collection, wanted, send)
        include = ["metadatas"] + ["documents"] * (wanted.fields is None)
        include += ["embeddings"] * wanted.vectors
        size, nested = min(self._cap, _PAGE), is_nested(wanted)
        requests = (
            partial(self._rows, collection, batch, include, send) for batch in batches(keys, size)
        )
        pages = (it() for it in requests) if wanted.fields is None else _two_at_a_time(requests)
        for page in pages:
            for key, document, metadata, vector in page:
                yield Record(key, chroma_values(key, document, metadata, nested), as_bytes(vector))

    def explain(self, error: Exception) -> CallError | None:
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
            return unreachable(self.name)
        return None

    def close(self) -> None:
        self._http.close()

    def _call(self, path: str, body: object = None) -> Any:
        response = self._http.request("POST" if body else "GET", self._url + path, json=body)
        if not response.is_success:
            missing = "Check `url`, `tenant` and `database`"
            raise status_error(self.name, response.status_code, response.headers, missing=missing)
        return from_json(response.content)

    def _find(self, name: str, send: Send) -> str:
        """The collection's id."""
        find = partial(self._call, f"/{quote(name, safe='')}")
        with suppress(Misconfigured):  # the list below tells what there is instead
            return send(lambda: str(find()["id"]))
        choose(self.kind, name, self.parts(send), self.name)
        return send(lambda: str(find()["id"]))

    def _rows(self, collection: str, keys: list[str], include: list[str], send: Send) -> list[Any]:
        """By key, since pages by offset would skip a row whenever an earlier one is deleted."""

        def get() -> list[Any]:
            page = self._call(f"/{collection}/get", {"ids": keys, "include": include})
            blank = [None] * len(page["ids"])
            columns = (page[it] if it in include else blank for it in _COLUMNS)
            return list(zip(page["ids"], *columns, strict=True))

        rows = send(get)
        if 0 < len(rows) < len(keys):  # the others have gone, or the reply was cut
            missing = [*{*keys}.difference(row[0] for row in rows)]
            rows += self._rows(collection, missing, include, send)
        return rows

    def _every_key(self, collection: str, wanted: Wanted, send: Send) -> list[str]:
        def count() -> int:
            return send(lambda: int(self._call(f"/{collection}/count")))

        expected = count()
        check_size(self.name, expected, wanted)
        keys: dict[str, None] = {}
        for _ in range(_TRIES):  # a busy collection can dip between two counts
            keys |= dict.fromkeys(self._keys(collection, send, expected))
            if len(keys) >= expected or len(keys) >= (expected := count()):
                return [*keys]
        raise CallError(f"{self.name} listed only {len(keys):,} of {expected:,} rows")

    def _keys(self, collection: str, send: Send, expected: int = -1, **body: object) -> list[str]:
        sizes = []

        def page(offset: int) -> list[str]:
            asked = {"include": [], "offset": offset or None, **body}
            keys = send(lambda: list(self._call(f"/{collection}/get", asked)["ids"]))
            sizes.append(len(keys))
            return keys

        keys = self._all(page, expected)
        if max(sizes) < expected <= len(keys):
            self._cap = max(sizes)
        return keys

    def _all(self, page: Callable[[int], Sequence[str]], expected: int = -1) -> list[str]:
        """Each page must start with a name that we have. If not, deletes have moved it up."""
        names = dict.fromkeys(last := page(0))
        if not names or len(names) == expected:
            return [*names]
        longest, offset, step = len(last), len(last) - 1, 1
        while True:
            found = page(offset)
            if offset and not (found and found[0] in names):
                offset, step = max(offset - step, 0), 2 * step
                continue
            names |= dict.fromkeys(found)
            if len(found) < max(longest, 2) or (offset and found == last):
                return [*names]
            last, offset, step = found, offset + len(found) - 1, 1


def _two_at_a_time(requests: Iterable[Callable[[], Any]]) -> Iterator[Any]:
    """The server works on the next pages while this one is used."""
    with ThreadPoolExecutor(2) as pool:
        waiting: deque[Future[Any]] = deque()
        for request in requests:
            waiting.append(pool.submit(request))
            if len(waiting) > 2:
                yield waiting.popleft().result()
        yield from (reply.result() for reply in waiting)
