"""Finds the next page of a listing."""

from typing import Any

from ragcanary.adapters.errors import CallError, Misconfigured
from ragcanary.adapters.http.extent import Extent, next_link
from ragcanary.adapters.http.messages import link
from ragcanary.adapters.http.response import Response
from ragcanary.adapters.http.spec import SurfaceSpec
from ragcanary.adapters.http.templates import Scope

TEMPLATES = {"cursor", "offset", "page"}


class Pager:
    def __init__(self, request: SurfaceSpec, *, lists_all: bool) -> None:
        """Unless it `lists_all`, a `total` in the reply may count other documents' rows too."""
        self.request = request
        self.values: dict[str, Any] = {
            "cursor": None,
            "offset": 0,
            "page": request.paging.first_page,
        }
        self._lists_all = lists_all
        self._counts = any(name in ("offset", "page") for name, _ in request.used)
        self._seen: set[int] = set()
        self._rows = 0
        self._extents: list[Extent] = []  # of each page so far

    def advance(self, response: Response, rows: list[Any] | None, scope: Scope) -> bool:
        """Moves `request` and `values` to the next page. False at the end."""
        paging = self.request.paging
        self._rows += len(rows or ())
        self._extents.append(extent := Extent.of(response.data, response.incoming.headers))
        if paging.more and not any(more := response.find_all(paging.more, scope)):
            return self._end(says_more=extent.names_next and not more)
        position: object
        if paging.cursor:
            position = self.values["cursor"] = _found(response, paging.cursor, scope)
        elif (position := self._link(response, scope)) is not None:
            self._follow(link(response.incoming.url, str(position)))
        elif self._counts and not paging.next:
            if rows is None:
                raise Misconfigured("paging needs `results`, to count the rows of each page")
            position = rows or None
            self.values["offset"] += len(rows)
            self.values["page"] += 1
        if position is None:
            is_past_end = self._counts and not paging.next
            return self._end(says_more=extent.flags_next if is_past_end else extent.names_next)
        if (mark := hash(repr(position))) in self._seen:
            raise CallError("the listing gave the same page twice. Check its `paging`")
        self._seen.add(mark)
        if len(self._seen) >= paging.max_pages:
            raise CallError(f"the listing has over {paging.max_pages} pages. Raise `max_pages`")
        return True

    def _link(self, response: Response, scope: Scope) -> object:
        if (expression := self.request.paging.next) and (
            url := _found(response, expression, scope)
        ):
            return url
        follows_header = self.request.lists_rows and not self._counts
        return next_link(response.incoming.headers) if follows_header else None

    def _follow(self, url: str) -> None:
        self.values["next_page"] = url
        self.request = self.request.model_copy(
            update={"path": None, "url": "{{next_page}}", "params": {}}
        )

    def _end(self, *, says_more: bool) -> bool:
        if self.request.lists_rows and (says_more or self._falls_short()):
            message = "the store's reply says that there is another page. Add `paging`, or check it"
            raise CallError(message)
        return False

    def _falls_short(self) -> bool:
        """Of the lowest totals that were told, since rows may come and go between the pages."""
        rows = min((it.rows for it in self._extents if it.rows), default=0)
        pages = min((it.pages for it in self._extents if it.pages), default=0)
        is_short = self._rows < rows or len(self._extents) < pages
        return self._lists_all and self._rows > 0 and is_short


def _found(response: Response, expression: str, scope: Scope) -> Any:
    return next((v for v in response.find_all(expression, scope) if v not in ("", False)), None)
