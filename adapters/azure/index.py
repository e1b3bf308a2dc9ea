"""Reading and writing one search index."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from azure.core.credentials import AzureKeyCredential
from azure.search.documents import SearchClient
from azure.search.documents.models import VectorQuery

from ragcanary.adapters.azure.sdk import client_options, translated
from ragcanary.adapters.errors import Busy, CallError, Denied, Misconfigured, Refused
from ragcanary.adapters.port import Line, Read, Reply, Row

Json = dict[str, Any]

_CHECK = "Check `endpoint` and `index`"
_BATCH = 1000
_ALL = 100_000  # the most that paging reaches
_RETRYABLE = {409, 422, 429, 503}


class Index:
    def __init__(
        self,
        endpoint: str,
        name: str,
        api_key: str,
        timeout: float,
        top: int,
        document_id: Callable[[Json], str | None],
    ) -> None:
        key = AzureKeyCredential(api_key)
        self._client = SearchClient(endpoint, name, key, **client_options(timeout))
        self._top, self._document_id = top, document_id
        self.close = self._client.close

    def keyword(self, read: Read, line: Line) -> Reply:
        return Reply(rows=list(self._search(line, search_text=read.query, top=self._top)))

    def nearest(self, query: VectorQuery, line: Line) -> Reply:
        query.k_nearest_neighbors = self._top
        return Reply(rows=list(self._search(line, vector_queries=[query], top=self._top)))

    def where(self, field: str, value: str, line: Line) -> Reply:
        literal = value.replace("'", "''")
        return Reply(rows=self._search(line, filter=f"{field} eq '{literal}'", top=_ALL))

    def apply(self, actions: list[Json], line: Line) -> None:
        for start in range(0, len(actions), _BATCH):
            request = translated(partial(self._index, actions[start : start + _BATCH]), _CHECK)
            line.send(request, effect="repeatable", label="POST /docs/search.index")

    def _index(self, actions: list[Json]) -> None:
        results = self._client.index_documents({"value": actions})
        if len(results) != len(actions):
            raise CallError("Azure's reply doesn't account for every chunk")
        failed = [result for result in results if not result.succeeded]  # in a 207
        codes = {result.status_code for result in failed}
        problem = f"Azure turned down {len(failed)} of {len(actions)} chunks, with {sorted(codes)}"
        if codes - _RETRYABLE:
            error = Refused if len(failed) == len(actions) else CallError
            raise error(problem, detail=str(failed[0].error_message))
        if failed:
            raise Busy(problem, maybe_applied=True)

    def _search(self, line: Line, **query: Any) -> Iterator[Row]:
        pages: Any = self._client.search(**query).by_page()  # nothing is sent until it is read
        fetch = translated(lambda: list(next(pages)), _CHECK)
        while True:
            try:
                hits = line.send(fetch, label="POST /docs/search.post.search")
            except Denied:
                raise
            except Refused as error:
                advice = "Check that the index has the `fields`, and that the id's is filterable"
                raise Misconfigured(f"{error}. {advice}", detail=error.detail) from error
            yield from (Row(hit, self._document_id(hit)) for hit in hits)
            if not pages.continuation_token:
                return
