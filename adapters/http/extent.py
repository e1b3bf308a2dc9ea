"""What one reply, in its body or its headers, says of the whole listing."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

_NEXT = re.compile(
    r"has_?(more|next)(_?page)?|(next_?)?continuation(_?token)?|is_?truncated"
    r"|(@odata\.)?next(_?page)?(_?(cursor|token|offset|url|link))?|last_?evaluated_?key",
    re.IGNORECASE,
)
_ROWS = re.compile(
    r"total(_?(count|items|results|rows|records|elements|hits))?|num_?found|@odata\.count",
    re.IGNORECASE,
)
_PAGES = re.compile(r"total_?pages|page_?count|last_?page", re.IGNORECASE)
_PAGE = re.compile(r"(current_?|per_?)?page(_?(number|size))?", re.IGNORECASE)
_HEADER_PREFIX = re.compile(r"^(x-)?(ms-|wp-)?(pagination-|paging-)?")
_RANGE = re.compile(r"(?!bytes).*/(\d{1,18})")
_LINK = re.compile(r'<([^>]*)>((?:"[^"]*"|[^"<])*)')
_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*("[^"]*"|[^;,]*)')


@dataclass(frozen=True)
class Extent:
    names_next: bool  # by a flag, a cursor or a link. Some give the last two on every page.
    flags_next: bool
    rows: int  # 0 where it isn't told
    pages: int
    is_told: bool  # whether it speaks of any of these

    @classmethod
    def of(cls, body: object, headers: Mapping[str, str]) -> "Extent":
        fields = [*_fields(body), *_header_fields(headers)]

        def told(name: re.Pattern[str]) -> list[Any]:
            return [value for key, value in fields if name.fullmatch(key)]

        def most(name: re.Pattern[str]) -> int:
            return max((value for value in told(name) if type(value) is int), default=0)

        nexts, rows, pages = told(_NEXT), most(_ROWS), most(_PAGES)
        is_told = bool(nexts or rows or pages)
        return cls(any(nexts), any(it is True for it in nexts), rows, pages, is_told)


def next_link(headers: Mapping[str, str]) -> str | None:
    for url, parameters in _LINK.findall(headers.get("link", "")):
        for name, value in _PARAMETER.findall(parameters.lower()):
            if name == "rel" and "next" in value.strip("\"' ").split():
                return str(url)
    return None


def _fields(body: object) -> Iterator[tuple[str, Any]]:
    """Also under a key such as `links` or `meta`, but not within the rows."""
    if isinstance(body, dict):
        is_of_paging = any(map(_PAGE.fullmatch, body))  # else its pages may be a PDF's
        for key, value in body.items():
            if key == "total" and isinstance(value, dict):  # as Elasticsearch has it
                yield key, value.get("value")
            elif is_of_paging or not _PAGES.fullmatch(key):
                yield key, value
            yield from _fields(value)


def _header_fields(headers: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    """As a body would have them: `X-Total-Count: 3` is `total_count`, with a number."""
    if "link" in headers:
        yield "next", next_link(headers)
    if counted := _RANGE.fullmatch(headers.get("content-range", "")):
        yield "total", int(counted[1])
    for name, text in headers.items():
        try:
            value = json.loads(text.lower())
        except (ValueError, RecursionError):
            value = text
        yield _HEADER_PREFIX.sub("", name).replace("-", "_"), value
        if "pagin" in name:  # one header may hold it all, as JSON
            yield from _fields(value)
