"""Chooses the routes to read, and makes a request of each."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice, product
from typing import Any

from ragcanary.adapters.errors import Misconfigured
from ragcanary.adapters.http.api import Api
from ragcanary.adapters.http.messages import plain_address
from ragcanary.adapters.http.spec import Paging, SurfaceSpec
from ragcanary.adapters.http.templates import as_text, uses
from ragcanary.adapters.http.trail import OF_A_QUESTION
from ragcanary.adapters.openapi import naming
from ragcanary.adapters.openapi.bindings import Bindings, Known, match, shape
from ragcanary.adapters.openapi.description import PARAMETER, Description, Operation, Parameter
from ragcanary.adapters.port import QUERIED

_CHANGING = ("repeatable", "once")
_PAGE_SIZE = 100
_MOST_TRIES = 8
_FIRST_NUMBERS = ("0", "1", "2")  # of a document's pages, pictures or versions
_PAGING = {
    "{{page}}": r"page(_?(num|number|no|index))?|current_?page",
    "{{offset}}": r"\$?(offset|skip)",
    "{{cursor}}": r"(next_?|start_?)?cursor|(next_?)?(page|pagination|continuation)_?token",
    str(_PAGE_SIZE): r"limit|size|page_?size|(items_?)?per_?page|max_?results",
}
_SIZE = re.compile(_PAGING[str(_PAGE_SIZE)], re.I)
_NEXT_CURSOR = " || ".join(
    f"{parent}{key}"
    for parent in ("", "meta.", "pagination.")
    for key in ("next_cursor", "nextCursor", "next_page_token", "nextPageToken", "cursor", "next")
)


class Get(SurfaceSpec):
    place: str = ""
    page_size: int | None = None  # that it asks for

    @property
    def label(self) -> str:
        return self.place


@dataclass(frozen=True)
class Open:
    """A parameter whose value comes from a question that we asked, or from an item of a reply."""

    name: str
    follows: str  # the noun before it in the path
    template: str | None
    choices: tuple[str, ...]  # values to try, if there are few


@dataclass(frozen=True, eq=False)
class Route:
    operation: Operation
    request: Get  # its open parameters are `{{open.0}}` and so on
    open: list[Open]
    takes_document: bool
    is_record: bool  # the document's own address, where it is deleted
    is_for_operators: bool
    left_out: str = ""  # why it isn't read

    @property
    def place(self) -> str:
        return self.request.place

    @cached_property
    def tries(self) -> list[tuple[str, ...]]:
        """The values of its open parameters that need nothing to lead to them."""
        return list(islice(product(*(each.choices for each in self.open)), _MOST_TRIES))

    @property
    def is_listing(self) -> bool:
        return not self.takes_document and not self.open

    @cached_property
    def lists(self) -> str:
        """The noun of its items."""
        said = [it for it in naming.nouns(self.operation.segments) if it not in ("list", "all")]
        return said[-1] if said else ""


@dataclass(frozen=True)
class Choice:
    include: Sequence[str]
    exclude: Sequence[str]
    max_pages: int
    timeout: float


def choose(description: Description, api: Api, folders: list[str], choice: Choice) -> list[Route]:
    """The routes that have to do with the target, also those left out.

    `folders` are the addresses at which the description's paths may start.
    """
    gets = [operation for operation in description.operations if operation.method == "GET"]
    for pattern in (*choice.include, *choice.exclude):
        if not any(_matches(operation, [pattern]) for operation in gets):
            raise Misconfigured(f"no GET route matches `{pattern}`. Check `include` and `exclude`")
    starts = {start: _known(description, api, start) for start in folders}
    start = max(starts, key=lambda it: sum(bool(each.operation) for each in starts[it]))
    chooser = _Chooser(api, start, starts[start], choice)
    routes = [route for operation in gets if (route := chooser.route(operation))]
    listed = {route.lists for route in routes if not route.open and not route.left_out}
    return [_unless_unfilled(route, listed) for route in routes]


def _known(description: Description, api: Api, start: str) -> list[Known]:
    known = []
    for call, address, request in api.requests:
        if (address := plain_address(address)).startswith(f"{start}/"):
            segments = [it for it in address.removeprefix(start).split("/") if it]
            operation = match(request.verb, segments, description.operations)
            known.append(Known(call, request, segments, operation))
    return known


class _Chooser:
    def __init__(self, api: Api, start: str, known: list[Known], choice: Choice) -> None:
        self._api, self._start, self._known, self._choice = api, start, known, choice
        self._bindings = Bindings(known, api.ids | api.settings | OF_A_QUESTION, api.ids)
        self._tags = {tag for each in known if each.operation for tag in each.operation.tags}
        self._roots = {noun for each in known for noun in naming.nouns(each.segments)[:1]}
        self._converses = any(each.call == "answer" for each in known)

    def route(self, operation: Operation) -> Route | None:
        route = self._filled(operation)
        is_included = _matches(operation, self._choice.include)
        if not is_included and not self._is_related(route):
            return None
        return replace(route, left_out=self._why_not(route, is_included))

    def _is_related(self, route: Route) -> bool:
        nouns = naming.nouns(route.operation.segments)
        lists_chats = len(set(nouns) - {"list"}) == 1 or bool(route.open)
        return bool(
            route.takes_document
            or any(each.template for each in route.open)
            or route.operation.tags & self._tags
            or self._roots.intersection(nouns[:1])
            or (self._converses and lists_chats and naming.CONVERSATIONS.intersection(nouns[:1]))
        )

    def _why_not(self, route: Route, is_included: bool) -> str:
        operation = route.operation
        filled = route.request.address.removeprefix(self._start).strip("/").split("/")
        uses_of_it = [each for each in self._known if each.operation is operation]
        if any(each.call in QUERIED or each.request.effect in _CHANGING for each in uses_of_it):
            return "the target file uses it to ask, or to change something"
        if operation.path in map(_path_of, self._choice.include):
            return ""
        if _matches(operation, self._choice.exclude):
            return "it is under `exclude`"
        if naming.looks_like_a_change(filled, operation.titles):
            return "it looks as if it changes something"
        if operation.is_stream:
            return "it is a stream"
        last = naming.nouns(operation.segments)[-1:]
        return (
            "it holds no text" if naming.NO_CONTENT.intersection(last) and not is_included else ""
        )

    def _filled(self, operation: Operation) -> Route:
        values: dict[str, str] = {}
        params: dict[str, Any] = {}
        opens: list[Open] = []
        for parameter in operation.parameters:
            template = self._bindings.value(operation, parameter)
            names = self._api.names_in(template)
            if not parameter.is_required and not names & self._api.ids:
                template = _optional(parameter, taken=params.values())
            elif template is None and not parameter.in_path:
                template = _optional(parameter, taken=params.values()) or _default(parameter)
            if parameter.is_required and (template is None or names & OF_A_QUESTION):
                before = operation.path.partition(f"{{{parameter.name}}}")[0].split("/")[-2:-1]
                is_within = bool(self._api.names_in(values) & self._api.ids)
                choices = _choices(parameter, is_within)
                follows = naming.nouns(before) if parameter.in_path else []
                opens.append(Open(parameter.name, "".join(follows), template, choices))
                template = f"{{{{open.{len(opens) - 1}}}}}"
            if template is not None:
                (values if parameter.in_path else params)[parameter.name] = template
        url = self._start + PARAMETER.sub(lambda found: values[found[1]], operation.path)
        here = [it for it in self._known if shape(it.described) == shape(operation.segments)]
        return Route(
            operation,
            self._request(operation, url, params),
            opens,
            takes_document=bool(self._api.names_in([url, params]) & self._api.ids),
            is_record=any(each.call == "delete" for each in here) and not opens,
            is_for_operators=any(each.call in ("store", "audit") for each in here)
            or bool(naming.OPERATORS.intersection(naming.nouns(operation.segments))),
        )

    def _request(self, operation: Operation, url: str, params: dict[str, Any]) -> Get:
        used = {name for name, _ in uses(params)}
        pages = [it for it in operation.parameters if params.get(it.name) == "{{page}}"]
        sizes = (
            str(params.get(it.name)) for it in operation.parameters if _SIZE.fullmatch(it.name)
        )
        paging = Paging.model_construct(
            cursor=_NEXT_CURSOR if "cursor" in used else None,
            next=None if used & {"page", "offset", "cursor"} else "next || links.next",
            first_page=0 if "0" in map(_default, pages) else 1,
            max_pages=self._choice.max_pages,
        )
        return Get.model_construct(
            kind="store",
            method="GET",
            url=url,
            params=params,
            paging=paging,
            page_size=next((int(it) for it in sizes if it.isdecimal()), None),
            timeout=self._choice.timeout,
            place=f"GET {operation.path}",
        )


def _optional(parameter: Parameter, taken: Iterable[str]) -> str | None:
    """What gets the most out of a route: its pages, and whatever it includes only if asked."""
    schema = parameter.schema
    if schema.get("type") == "boolean":
        return "true" if naming.words(parameter.name)[:1] in (["include"], ["with"]) else None
    found = (it for it, form in _PAGING.items() if re.fullmatch(form, parameter.name, re.I))
    template = next(found, None)
    if template and template.isdigit():
        limit = schema.get("maximum")
        return str(min(int(limit), _PAGE_SIZE)) if isinstance(limit, int | float) else template
    return None if _PAGING.keys() & {it for it in taken if "{{" in it} else template


def _default(parameter: Parameter) -> str | None:
    value = parameter.schema.get("default")
    return None if value is None or "{{" in as_text(value) else as_text(value)


def _choices(parameter: Parameter, is_within_a_document: bool) -> tuple[str, ...]:
    if isinstance(listed := parameter.schema.get("enum"), list):
        texts = filter(None, map(as_text, listed))
        return tuple(it for it in texts if not naming.looks_like_a_change(["{}", it], ()))
    is_number = parameter.schema.get("type") == "integer"
    return _FIRST_NUMBERS if is_number and is_within_a_document else ()


def _unless_unfilled(route: Route, listed: set[str]) -> Route:
    unfilled = [
        each.name
        for each in route.open
        if not (each.template or each.choices)
        and listed.isdisjoint([each.follows, naming.noun(each.name)])
    ]
    if unfilled and not route.left_out:
        return replace(route, left_out=f"nothing tells its `{unfilled[0]}`")
    return route


def _path_of(pattern: str) -> str:
    return re.sub(r"(?i)^get +", "", pattern.strip())


def _matches(operation: Operation, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(operation.path, _path_of(pattern)) for pattern in patterns)
