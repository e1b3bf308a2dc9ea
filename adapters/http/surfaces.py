"""A probe of one surface."""

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.http import values
from ragcanary.adapters.http.caller import Caller
from ragcanary.adapters.http.calls import captures, require
from ragcanary.adapters.http.client import Client
from ragcanary.adapters.http.expressions import search
from ragcanary.adapters.http.outcome import DeclaredAbsent, require_present
from ragcanary.adapters.http.paging import Pager
from ragcanary.adapters.http.response import Response
from ragcanary.adapters.http.spec import Request, SurfaceSpec
from ragcanary.adapters.http.templates import LEFT_OUT, Scope, as_text
from ragcanary.adapters.http.trail import OF_A_QUESTION, Question
from ragcanary.adapters.http.trust import Trust, is_empty_file, matchable
from ragcanary.adapters.pages import ending_in
from ragcanary.adapters.port import SEARCHES, Line, Read, Reply, Row
from ragcanary.adapters.statuses import NOT_FOR_YOU
from ragcanary.adapters.vectors import Vectors


@dataclass(frozen=True)
class _Page:
    body: object
    rows: list[Row] | None
    has_next: bool

    @property
    def rows_or_whole(self) -> list[Row]:
        return [Row(self.body)] if self.rows is None else self.rows


def _streamed(pages: Iterable[_Page]) -> Iterator[Row]:
    for page in pages:
        yield Row(page.body, is_body=True)  # a canary may stand beside the rows
        yield from page.rows_or_whole


@dataclass(frozen=True)
class Reader:
    spec: SurfaceSpec
    client: Client
    vectors: Vectors | None
    used: set[str]  # its templates
    trust: Trust = field(default_factory=Trust)

    @property
    def converses(self) -> bool:
        return self.spec.kind == "answer" and "conversation" in self.used

    def __call__(self, read: Read, line: Line) -> Reply:
        caller = self._caller(read, line)
        return self._list(caller, read) if self.spec.lists_rows else self._ask(caller, read)

    def _list(self, caller: Caller, read: Read) -> Reply:
        """A store may be too large to hold, so each further page is read when it is wanted."""
        first = next(pages := self._pages(caller, read))
        if not first.has_next:
            return Reply(first.body, first.rows)
        return Reply(rows=_streamed(chain([first], pages)))

    def _ask(self, caller: Caller, read: Read) -> Reply:
        """Reads every page at once, since the guard on keys can't overhear lazy rows."""
        pages: list[_Page] = []
        problem = None
        try:
            for page in self._pages(caller, read):
                pages.append(page)
        except CallError as error:
            if not pages:
                raise
            problem = error
        finally:
            if self.spec.is_asked and not read.account:
                sent = {name: caller.scope.values.get(name) for name in self.used & OF_A_QUESTION}
                sent = {name: value for name, value in sent.items() if as_text(value)}
                self.client.trail.values.update([read.query, *map(as_text, sent.values())])
                if sent:
                    self.client.trail.questions.append(Question(read.user, sent))
        if not pages[0].has_next:
            return Reply(pages[0].body, pages[0].rows)
        rows = [row for page in pages for row in page.rows_or_whole]
        return Reply([page.body for page in pages], ending_in(rows, problem))

    def rows_by_page(self, read: Read, line: Line) -> Iterator[list[Row] | None]:
        """For a listing that may be too large to hold."""
        return (page.rows for page in self._pages(self._caller(read, line), read))

    def _pages(self, caller: Caller, read: Read) -> Iterator[_Page]:
        *preparing, last = self.spec.steps
        pager = Pager(self.spec.last, lists_all=read.document is None)
        try:
            for request in preparing:
                if not ("conversation" in request.capture and self._continues(read)):
                    caller.send(request, partial(self._prepare, request, caller, read))
            page = self._page(caller, pager, read)
        except DeclaredAbsent as absent:
            # A store's bare 404 may only mean that the parent row went.
            declared = [condition for step in self.spec.steps for condition in step.absent_if]
            if self.spec.lists_rows and not all(c.body or c.contains for c in declared):
                raise
            self._keep_conversation(last, absent.response, caller, read)
            page = _Page(matchable(absent.response), [], has_next=False)  # its sources may leak
        yield page
        while page.has_next:
            yield (page := self._page(caller, pager, read))

    def _caller(self, read: Read, line: Line) -> Caller:
        document = read.document
        caller = self.client.caller(
            read.user, document.tenant if document else "", line, read.account
        )
        caller.new_connection = read.new_connection
        if read.account:  # a deleted one is meant to be turned away
            caller.normal, caller.may_be_gone = (401, *NOT_FOR_YOU), True
        elif self.spec.kind == "fetch":
            caller.normal = NOT_FOR_YOU
        caller.learn({"query": read.query})
        caller.scope = caller.scope.defaults(
            {"prefix": read.query, "conversation": self._new_conversation(read)}
        )
        if self._continues(read) and read.conversation:
            caller.learn(values.from_keys(read.conversation.keys))
        if document:
            caller.look_at(document)
        if self.vectors:
            caller.learn({"query_vector": self.vectors.embed(read.query, line)})
        return caller

    def _new_conversation(self, read: Read) -> object:
        if "conversation" in self.spec.captured:
            return LEFT_OUT
        name = read.conversation.name.strip() if read.conversation else ""
        return name or str(uuid.uuid4())

    def _continues(self, read: Read) -> bool:
        """A conversation whose id the stack has picked."""
        picks = self.converses and "conversation" in self.spec.captured
        return bool(picks and read.conversation and read.conversation.keys.get("conversation"))

    def _prepare(self, request: Request, caller: Caller, read: Read, response: Response) -> None:
        found = captures(request, require_present(response), caller.scope)
        self._keep_conversation(request, response, caller, read)
        require(request, response, found)
        caller.learn(found)

    def _keep_conversation(
        self, request: Request, response: Response, caller: Caller, read: Read
    ) -> None:
        if not (self.converses and "conversation" in request.capture):
            return
        caller.learn(found := captures(request, response, caller.scope))
        if found and read.conversation:
            caller.line.remember(**values.to_keys(found))
        if read.conversation and response.status < 300 and not self._continues(read):
            require(request, response, found)  # else each follow-up would start afresh, and pass

    def _page(self, caller: Caller, pager: Pager, read: Read) -> _Page:
        def examine(response: Response) -> _Page:
            if response.status in caller.normal:
                return _Page(matchable(response), [], has_next=False)
            self._keep_conversation(pager.request, response, caller, read)
            if self.spec.kind == "fetch" and is_empty_file(response):
                return _Page("", [], has_next=False)
            body = self.trust.body(pager.request, response, read.markers)
            hits = self._hits(pager.request, response, caller.scope)
            rows = None if hits is None else [self._row(hit, caller.scope) for hit in hits]
            return _Page(body, rows, pager.advance(response, hits, caller.scope))

        caller.learn(pager.values)
        return caller.send(pager.request, examine)

    def _hits(self, request: Request, response: Response, scope: Scope) -> list[Any] | None:
        spec = self.spec
        if response.shape == "file":
            return None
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
        if found and spec.kind in ("answer", "fetch"):
            return ["".join(found)] if all(isinstance(part, str) for part in found) else found
        if found and spec.lists_rows and all(isinstance(part, dict) for part in found):
            return [part for part in found if part]
        message = f"the reply to {request.label} has no list at `{spec.results}`. Check `results`"
        raise CallError(message)

    def _row(self, hit: Any, scope: Scope) -> Row:
        doc_id = search(self.spec.hit_id, hit, scope) if self.spec.hit_id else None
        if self.spec.kind in SEARCHES and isinstance(hit, int | str) and " " not in str(hit):
            doc_id = hit  # a search that returns only ids
        return Row(hit, as_text(doc_id) or None)
