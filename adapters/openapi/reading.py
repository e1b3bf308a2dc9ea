"""Reads one route to its last page."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ragcanary.adapters.errors import CallError, Unreachable
from ragcanary.adapters.http.caller import Caller
from ragcanary.adapters.http.extent import Extent
from ragcanary.adapters.http.failures import reports_failure
from ragcanary.adapters.http.outcome import DeclaredAbsent
from ragcanary.adapters.http.paging import Pager
from ragcanary.adapters.http.response import Response
from ragcanary.adapters.http.trust import matchable
from ragcanary.adapters.openapi.routes import Route
from ragcanary.adapters.port import Row
from ragcanary.adapters.stores.markers import windows
from ragcanary.adapters.stores.values import marked

_JUDGED_HERE = frozenset(range(200, 600)) - {429}
_NOT_THERE = (204, 404, 405, 410, 501)
_REST = 4  # a listing that failed, as a huge one does, rests this many times as long as that took


@dataclass
class Content:
    """What one route gave."""

    place: str
    bodies: list[object] = field(default_factory=list)  # the pages that hold a marker
    items: list[dict[str, Any]] = field(default_factory=list)
    record: object = None  # the first page
    unread: str = ""
    has_more: bool = False  # as the latest page says

    def rows(self) -> list[Row]:
        rows = [Row(body, place=self.place) for body in self.bodies]
        return rows + [Row(None, place=self.place, unread=self.unread)] * bool(self.unread)


class RouteReader:
    def __init__(self) -> None:
        self._worked: set[Route] = set()
        self._resting: dict[Route, tuple[float, str]] = {}

    def read(
        self, route: Route, caller: Caller, markers: tuple[str, ...], *, as_user: bool = False
    ) -> Content:
        """A user may be turned away in any manner. A store that is has not been read."""
        content, began = Content(route.place), time.monotonic()
        until, cause = self._resting.get(route, (0.0, ""))
        if began < until:
            return Content(route.place, unread=cause)
        caller.normal = _JUDGED_HERE
        pager = Pager(route.request, lists_all=True)
        page = partial(self._page, route, pager, caller, content, markers, as_user)
        try:
            caller.learn(pager.values)
            while caller.send(pager.request, page):
                caller.learn(pager.values)
        except Unreachable:
            raise
        except DeclaredAbsent:  # the login of a deleted account
            pass
        except CallError as error:
            content.unread = str(error).removeprefix(f"{route.place} ")
            if route.is_listing:
                self._resting[route] = began + _REST * (time.monotonic() - began), content.unread
        return content

    def _page(
        self,
        route: Route,
        pager: Pager,
        caller: Caller,
        content: Content,
        markers: tuple[str, ...],
        as_user: bool,
        response: Response,
    ) -> bool:
        """Whether there is another."""
        body = matchable(response)
        if response.flaw:  # such as a picture
            body = list(windows(response.incoming.content, markers))
        if is_marked := marked(body, markers):
            content.bodies.append(body)
        if trouble := _trouble(route, response, is_marked):
            has_a_subject = route.takes_document or not route.tries or content.record is not None
            is_guess = any(not each.template for each in route.open) and response.status != 403
            # Once a route has worked, such a reply is its way of saying "no such thing".
            may_mean_gone = as_user or (has_a_subject and (is_guess or route in self._worked))
            is_refusal = response.status < 500 and not response.flaw
            is_refusal &= as_user or response.status != 401
            is_gone = response.status in _NOT_THERE or (may_mean_gone and is_refusal)
            if content.has_more or not is_gone:
                content.unread = trouble
            return False
        self._worked.add(route)
        items = list(_items(response.bodies if response.events else response.data))
        content.record = body if content.record is None else content.record
        is_repeated = bool(items) and items == content.items[-len(items) :]
        content.items += [] if is_repeated else items
        extent = Extent.of(response.data, response.incoming.headers)
        content.has_more = bool(items) and (extent.names_next or extent.rows > len(content.items))
        may_be_cut = (
            len(items) == len(content.items) == route.request.page_size and not extent.is_told
        )
        with suppress(CallError):
            if is_repeated:
                if not content.has_more:  # it gave its last page again
                    return False
            elif pager.advance(response, items, caller.scope):
                return True
            elif not may_be_cut:
                return False
        content.unread = f"has more than the {len(content.items)} items that could be read"
        return False


def _trouble(route: Route, response: Response, is_marked: bool) -> str:
    media_type = response.incoming.headers.get("content-type", "")
    if response.status >= 300 or response.status in _NOT_THERE:
        return f"answered {response.status}"
    if response.flaw and not media_type.startswith(("image/", "audio/", "video/")):
        return f"answered, but {response.flaw}"
    if response.shape == "html" and not is_marked:
        return "answered with an HTML page"
    # A record may tell of its own failed job. In a listing, any canary's row may be the mark.
    if reports_failure(response, data_expected=True) and (route.is_listing or not is_marked):
        return "answered with an error"
    return ""


def _items(body: object, depth: int = 3) -> Iterator[dict[str, Any]]:
    """Those of its longest list, which may lie under a key such as `data`."""
    if isinstance(body, list):
        yield from (item if isinstance(item, dict) else {"id": item} for item in body)
    elif isinstance(body, dict) and depth:
        yield from max((list(_items(it, depth - 1)) for it in body.values()), key=len, default=[])
