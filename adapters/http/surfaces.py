"""A probe of one surface."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.http import values
from ragcanary.adapters.http.calls import captures, require
from ragcanary.adapters.http.client import Caller, Client
from ragcanary.adapters.http.expressions import search
from ragcanary.adapters.http.outcome import DeclaredAbsent
from ragcanary.adapters.http.paging import Pager
from ragcanary.adapters.http.response import Response
from ragcanary.adapters.http.spec import Request, SurfaceSpec
from ragcanary.adapters.http.templates import Scope, as_text
from ragcanary.adapters.http.trust import Trust, matchable
from ragcanary.adapters.port import Line, Read, Reply, Row
from ragcanary.adapters.vectors import Vectors


@dataclass(frozen=True)
class _Page:
    body: object
    rows: list[Row] | None
    has_next: bool


@dataclass(frozen=True)
class Reader:
    spec: SurfaceSpec
    client: Client
    own_id: bool
    vectors: Vectors | None
    trust: Trust = field(default_factory=Trust)

    def __call__(self, read: Read, line: Line) -> Reply:
        document = read.document
        tenant = document.tenant if document else ""
        caller = self.client.caller(read.user, tenant, line, read.new_connection)
        caller.lists_rows = not self.spec.is_asked
        caller.learn({"query": read.query})
        if document:
            caller.learn(values.of_document(document, own_id=self.own_id))
        if self.vectors:
            caller.learn({"query_vector": self.vectors.embed(read.query, line)})
        *preparing, last = self.spec.steps
        for request in preparing:
            caller.send(request, partial(_learn, request, caller))
        is_store = not self.spec.is_asked
        pager = Pager(
            self.spec.paging, last, is_store=is_store, is_listing=is_store and not document
        )
        try:
            first = self._page(caller, pager, read)
        except DeclaredAbsent as absent:
            # A store's bare 404 may only mean that the parent row went.
            if self.spec.is_asked or all(c.body or c.contains for c in last.absent_if):
                return Reply(matchable(absent.response), rows=[])  # its sources may still leak
            raise
        rows = self._all_rows(first, caller, pager, read) if first.has_next else first.rows
        return Reply(first.body, rows)

    def _all_rows(self, page: _Page, caller: Caller, pager: Pager, read: Read) -> Iterator[Row]:
        while True:
            yield from [Row(page.body)] if page.rows is None else page.rows
            if not page.has_next:
                return
            page = self._page(caller, pager, read)

    def _page(self, caller: Caller, pager: Pager, read: Read) -> _Page:
        def examine(response: Response) -> _Page:
            body = self.trust.body(pager.request, response, read.markers)
            hits = self._hits(pager.request, response, caller.scope)
            rows = None if hits is None else [self._row(hit, caller.scope) for hit in hits]
            return _Page(body, rows, pager.advance(response, hits, caller.scope))

        caller.learn(pager.values)
        return caller.send(pager.request, examine)

    def _hits(self, request: Request, response: Response, scope: Scope) -> list[Any] | None:
        spec = self.spec
        if spec.results is None:
            if response.shape == "ndjson" and spec.kind != "answer":
                return response.bodies
            if spec.hit_id and not isinstance(response.data, list):
                message = f"the reply to {request.label} is not a list, so `hit_id` needs `results`"
                raise CallError(message)
            return response.data if isinstance(response.data, list) else None
        found = response.find_all(spec.results, scope)
        if found and all(isinstance(part, list) for part in found):
            return [hit for part in found for hit in part]
        if found and spec.kind == "answer":
            return ["".join(found)] if all(isinstance(part, str) for part in found) else found
        if found and not spec.is_asked and all(isinstance(part, dict) for part in found):
            return [part for part in found if part]
        message = f"the reply to {request.label} has no list at `{spec.results}`. Check `results`"
        raise CallError(message)

    def _row(self, hit: Any, scope: Scope) -> Row:
        doc_id = search(self.spec.hit_id, hit, scope) if self.spec.hit_id else None
        return Row(hit, as_text(doc_id) or None)


def _learn(request: Request, caller: Caller, response: Response) -> None:
    found = captures(request, response, caller.scope)
    require(request, response, found)
    caller.learn(found)
