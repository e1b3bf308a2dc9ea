"""Looks a document up on every chosen route, as its owner and as each user."""

import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import PositiveInt

from ragcanary.adapters.errors import CallError, Misconfigured, OptionError, Refused
from ragcanary.adapters.http.adapter import HttpAdapter
from ragcanary.adapters.http.api import Api
from ragcanary.adapters.http.caller import Caller
from ragcanary.adapters.http.messages import origin_of, plain_address
from ragcanary.adapters.http.response import Response
from ragcanary.adapters.http.spec import Headers, Timeout, UserSpec
from ragcanary.adapters.http.trail import OF_A_QUESTION
from ragcanary.adapters.openapi.description import Description, describe
from ragcanary.adapters.openapi.leads import Lead, Leads
from ragcanary.adapters.openapi.reading import Content, RouteReader
from ragcanary.adapters.openapi.routes import Choice, Get, Route, choose
from ragcanary.adapters.port import Document, Line, Offer, Read, Reply, Row, Surface
from ragcanary.adapters.stores.addresses import passwords_in, server_name

_LARGEST_FILE = 16 << 20
_TOMBSTONE = re.compile(
    r"""(?i)(status|state)': '(delet|remov|purg|eras|trash|not.found)"""
    r"""|'(found|exists)': False|'(is_?)?(deleted|trashed)(_?at)?': (?!None|False|0\b|'')"""
)


class OpenApiStore:
    def __init__(
        self,
        *,
        url: str = "",
        path: Path | None = None,
        include: list[str] | None = None,
        exclude: list[str] | None = None,
        headers: Headers | None = None,
        as_users: bool = True,
        max_pages: PositiveInt = 50,
        timeout: Timeout = 20,
    ) -> None:
        if bool(url) == bool(path):
            raise OptionError("give the description's `url`, or the `path` of its file")
        if url and not url.startswith("/"):
            server_name(url, "https", "http")
        self._url = url
        self._description = _read_file(path) if path else None
        self._choice = Choice(include or [], exclude or [], max_pages, timeout)
        self._headers = headers
        self._as_users = as_users
        self._stack: list[HttpAdapter] = []
        self._reader = RouteReader()
        self._routes: list[Route] | None = None
        self._choosing, self._sweeping = threading.Lock(), threading.Lock()
        self._sweeps: dict[str, tuple[float, list[Content]]] = {}  # by user, with its start
        self._questions_noted = 0

    def use_stack(self, entries: Sequence[object]) -> None:
        self._stack = [entry for entry in entries if isinstance(entry, HttpAdapter)]

    def offer(self) -> Offer:
        self._api = self._find_api()
        self._leads = Leads(self._api.client.trail)
        # An id alone is no copy here: a route may echo it, or keep it in a list of events.
        surfaces = {"": Surface("store", self._look_up, ids_leak=False, places=self._places)}
        if self._as_users and self._api.has_colleagues:
            surfaces["fetch"] = Surface("fetch", self._fetch, ids_leak=False, may_be_blind=True)
        return Offer(
            surfaces=surfaces,
            credentials=lambda: passwords_in(self._url),
            close=self._api.client.wire.close,
        )

    def _find_api(self) -> Api:
        """The stack's credentials go only to the stack's own origin."""
        apis = sorted((entry.api() for entry in self._stack), key=lambda it: -len(it.requests))
        is_whole = self._url and not self._url.startswith("/")
        for api in apis:
            if api.base_url and (not is_whole or origin_of(api.base_url) == origin_of(self._url)):
                return api
        if not is_whole:
            raise OptionError("`stack` has no http entry with a `base_url`. Give a whole `url`")
        if apis and self._headers is None:
            raise OptionError(
                "this is not on the host and port of `base_url`, so the stack's credentials can't "
                "be used. Correct it, or give this store its own `headers`",
                "url",
            )
        return HttpAdapter(base_url=origin_of(self._url)).api()

    def _places(self, line: Line) -> dict[str, str]:
        return {route.place: route.left_out for route in self._all_routes(line)}

    def _all_routes(self, line: Line) -> list[Route]:
        with self._choosing:
            if self._routes is None:
                origin = origin_of(self._api.base_url)
                url = origin + self._url if self._url.startswith("/") else self._url
                description = self._description or self._download(url, line)
                beside = plain_address(url).rpartition("/")[0] if url.count("/") > 2 else origin
                starts = [origin + prefix.rstrip("/") for prefix in description.prefixes]
                starts = [it for it in starts if origin_of(it) == origin and "{" not in it]
                starts += [origin, self._api.base_url, beside]
                self._routes = choose(description, self._api, starts, self._choice)
            return self._routes

    def _download(self, url: str, line: Line) -> Description:
        def examine(response: Response) -> Description:
            try:
                return describe(response.text)
            except ValueError as error:
                raise Misconfigured(f"the page at `url` {error}") from None

        request = Get.model_construct(kind="store", url=url, place="GET the OpenAPI description")
        caller = self._caller("", None, line)
        caller.normal = (404,)
        return caller.send(request, examine)

    def _to_read(self, line: Line) -> list[Route]:
        if routes := [route for route in self._all_routes(line) if not route.left_out]:
            return routes
        raise Misconfigured("no route has to do with the target's calls. Name some in `include`")

    def _look_up(self, read: Read, line: Line) -> Reply:
        return Reply(rows=self._rows(read, _document_of(read), line))

    def _rows(self, read: Read, document: Document, line: Line) -> Iterator[Row]:
        routes, user = self._to_read(line), document.owner or read.user
        follow = partial(self._follow, read.markers, line)
        for source in _first_steps(routes, user, document):
            content = follow(source)
            self._leads.note_items(source, content.items, routes, read.markers)
            yield from content.rows()
            if source.route.is_record and _is_there(document, str(content.record)):
                yield Row(None, document.id, content.place)
        for content in self._sweep(user, routes, read.markers, line):
            yield from content.rows()
        for content in self._leads.confirm(document, follow, read.markers):
            yield from content.rows()

    def _sweep(
        self, user: str, routes: list[Route], markers: tuple[str, ...], line: Line
    ) -> list[Content]:
        """The listings, and what is new in them. One sweep serves all who asked before it began."""
        asked, follow = time.monotonic(), partial(self._follow, markers, line)
        with self._sweeping:
            if user not in self._sweeps or self._sweeps[user][0] < asked:
                began, found = time.monotonic(), []
                self._note_questions(routes, line)
                for source in _first_steps(routes, user, None):
                    found.append(content := follow(source))
                    self._leads.note_items(source, content.items, routes, markers)
                    content.items = []
                self._sweeps[user] = began, found + self._leads.read_due(follow, markers)
            return self._sweeps[user][1]

    def _note_questions(self, routes: list[Route], line: Line) -> None:
        asked = self._api.client.trail.questions[self._questions_noted :]
        self._questions_noted += len(asked)
        of_questions = [it for it in routes if it.open and all(each.template for each in it.open)]
        for question in asked:
            scope = self._caller(question.user, None, line).scope
            scope = scope.without(OF_A_QUESTION) | question.values
            for route in of_questions:
                with suppress(Refused):  # it is for another surface's questions
                    filled = tuple(scope.text(each.template or "") for each in route.open)
                    self._leads.note(Lead(route, question.user, None, filled), question.answered)

    def _follow(self, markers: tuple[str, ...], line: Line, lead: Lead) -> Content:
        caller = self._caller(lead.user, lead.document, line)
        caller.learn(lead.templates)
        return self._reader.read(lead.route, caller, markers)

    def _fetch(self, read: Read, line: Line) -> Reply:
        """The first user may be an operator, and only the store is held to what those see."""
        document, rows = _document_of(read), []
        is_operator = not read.account and read.user in self._api.owners
        for step in _first_steps(self._to_read(line), read.user, document):
            if not (is_operator and step.route.is_for_operators):
                caller = self._api.client.caller(read.user, document.tenant, line, read.account)
                caller.may_be_gone = bool(read.account)
                caller.look_at(document)
                caller.learn(step.templates)
                rows += self._reader.read(step.route, caller, read.markers, as_user=True).rows()
        return Reply(rows=rows)

    def _caller(self, user: str, document: Document | None, line: Line) -> Caller:
        caller = self._api.client.caller(user, document.tenant if document else "", line, None)
        if self._headers is not None:
            caller = replace(caller, user=UserSpec(headers=self._headers), session=None)
        if document:
            caller.look_at(document)
        return caller


def _first_steps(routes: list[Route], user: str, document: Document | None) -> Iterator[Lead]:
    """The routes that take a document, or without one those that don't."""
    for route in routes:
        if route.takes_document == bool(document):
            yield from (Lead(route, user, document, values) for values in route.tries)


def _is_there(document: Document, record: str) -> bool:
    """A 200 may also be an empty envelope, or say that the document was deleted."""
    ids = "|".join(map(re.escape, filter(None, (document.id, *document.keys.values()))))
    return bool(re.search(rf"(?<!\w)({ids})(?!\w)", record)) and not _TOMBSTONE.search(record)


def _document_of(read: Read) -> Document:
    if read.document is None:
        raise CallError("no document was given to look up")
    return read.document


def _read_file(path: Path) -> Description:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_LARGEST_FILE + 1)
        if len(text) > _LARGEST_FILE:
            raise ValueError("is over 16 MB")
        return describe(text)
    except OSError as error:
        raise OptionError(f"can't read {path}: {error.strerror}", "path") from None
    except ValueError as error:
        raise OptionError(f"{path} {error}", "path") from None
