"""An index of Elasticsearch or OpenSearch, which have these calls in common."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ragcanary.adapters.errors import CallError, Misconfigured, OptionError
from ragcanary.adapters.port import Seconds
from ragcanary.adapters.statuses import status_error
from ragcanary.adapters.stores.addresses import passwords_in, server_name
from ragcanary.adapters.stores.rows import RowStore
from ragcanary.adapters.stores.source import Record, Send, Source, Wanted, check_size, unreachable
from ragcanary.adapters.stores.values import picker, roots
from ragcanary.adapters.stores.vectors import as_bytes

_PAGE = 2000
_KEEP = "2m"
_VECTOR_TYPES = ("dense_vector", "knn_vector", "rank_vectors")


@dataclass(frozen=True, repr=False)
class Access:
    url: str
    api_key: str | None
    login: tuple[str, str] | None
    ca_file: str | None
    timeout: float


class SearchIndex(Source):
    """Reads `_source`. A query for the markers would miss every field that isn't indexed."""

    paged = True
    product: str

    def __init__(self, access: Access, index: str) -> None:
        self.name = f"{self.product} at {server_name(access.url, 'http', 'https')}"
        self._index = index
        try:
            self._client = self.connect(access)
        except Exception as error:  # each client has its own ways to refuse an option
            raise OptionError(str(error)) from None

    @abstractmethod
    def connect(self, access: Access) -> Any:
        """The maker's client, which sends nothing yet."""

    def refusal(self, status: int, headers: Mapping[str, str], error: Exception) -> CallError:
        missing = f"Check `url`, and that it has an index `{self._index}`"
        return status_error(self.name, status, headers, detail=str(error), missing=missing)

    def unreachable(self) -> CallError:
        return unreachable(self.name, "`url` and `ca_file`")

    def scan(self, wanted: Wanted, send: Send) -> Iterator[Record]:
        vector_fields = send(self._vector_fields)
        source = {
            "includes": roots(wanted.fields or ()),
            "excludes": [] if wanted.vectors else vector_fields,
        }
        body = {"query": _query(wanted), "_source": source, "size": _PAGE, "sort": ["_doc"]}
        search = partial(self._client.search, index=self._index, body=body, scroll=_KEEP)
        page = send(search)
        cursor, listed = page.get("_scroll_id"), 0
        try:
            total = page["hits"]["total"]["value"]
            check_size(self.name, total, wanted)
            while True:
                hits = self._hits(page)
                yield from (_record(hit, wanted, vector_fields) for hit in hits)
                listed += len(hits)
                if listed >= total:
                    return
                if not hits:  # a page that was sent again, or a shard that left, loses rows
                    raise CallError(f"{self.name} listed only {listed:,} of {total:,} rows")
                onward = {"scroll_id": cursor, "scroll": _KEEP}
                page = send(partial(self._client.scroll, body=onward))
                cursor = page.get("_scroll_id", cursor)
        finally:
            with suppress(Exception):  # it also expires
                send(partial(self._client.clear_scroll, body={"scroll_id": [cursor]}))

    def close(self) -> None:
        self._client.close()

    def _vector_fields(self) -> list[str]:
        indexes = self._client.indices.get_mapping(index=self._index)
        if not list(indexes):
            raise Misconfigured(f"No index of {self.name} matches `{self._index}`. Check `index`")
        return sorted({it for name in indexes for it in _vectors_in(indexes[name]["mappings"])})

    def _hits(self, page: Any) -> list[Any]:
        shards = page["_shards"]
        if page["timed_out"] or shards["failed"] or shards["successful"] < shards["total"]:
            raise CallError(f"{self.name} gave partial results. Check the health of its shards")
        return list(page["hits"]["hits"])


class SearchStore(RowStore):
    index_type: type[SearchIndex]

    def __init__(
        self,
        *,
        url: str,
        index: str,
        id_field: str = "",
        api_key: str = "",
        username: str = "",
        password: str = "",
        ca_file: Path | None = None,
        timeout: Seconds = 30,
    ) -> None:
        if not index:
            raise OptionError("name an index, an alias or a pattern", "index")
        login = (username, password) if username else None
        access = Access(url, api_key or None, login, str(ca_file) if ca_file else None, timeout)
        source = self.index_type(access, index)
        credentials = [api_key, password, *passwords_in(url)]
        super().__init__(source, "index", id_field=id_field, credentials=credentials)


def _vectors_in(mapping: Mapping[str, Any]) -> Iterator[str]:
    for name, field in mapping.get("properties", {}).items():
        if field.get("type") in _VECTOR_TYPES:
            yield name
        yield from (f"{name}.{inner}" for inner in _vectors_in(field))


def _query(wanted: Wanted) -> dict[str, Any]:
    field, any_of = wanted.id_field, list[dict[str, Any]]()
    if wanted.keys:
        any_of.append({"ids": {"values": list(wanted.keys)}})
    for value in wanted.ids:  # a phrase finds the id whether or not the field is analysed
        phrase = {"query": value, "fields": [field], "type": "phrase", "lenient": True}
        any_of.append({"ids": {"values": [value]}} if field == "_id" else {"multi_match": phrase})
    return {"bool": {"should": any_of}} if any_of else {"match_all": {}}


def _record(hit: Mapping[str, Any], wanted: Wanted, vector_fields: list[str]) -> Record:
    if "_source" not in hit:
        raise Misconfigured(f"{hit['_index']} keeps no `_source`, so its rows can't be read")
    values = {"_id": hit["_id"], **hit["_source"]}
    vectors = as_bytes(picker(vector_fields)(values)) if wanted.vectors else ()
    return Record(hit["_id"], values, vectors)
