"""Things of ours that have a route of their own, such as a conversation or a chunk.

A run makes hundreds. So each is read when it is new or has changed, and after that only to
confirm that it still holds the document that is asked about.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ragcanary.adapters.http.templates import as_text, texts
from ragcanary.adapters.http.trail import Trail
from ragcanary.adapters.openapi import naming
from ragcanary.adapters.openapi.reading import Content
from ragcanary.adapters.openapi.routes import Open, Route
from ragcanary.adapters.port import DISTINCTIVE_KEY, Document
from ragcanary.adapters.stores.markers import labels, windows
from ragcanary.adapters.stores.values import marked

_SETTLES_IN = 5.0  # seconds. A stack may store a turn after it has answered.


@dataclass
class Lead:
    route: Route
    user: str
    document: Document | None
    values: tuple[str, ...]  # of the route's open parameters
    listed_as: int = 0  # a digest of the item that led here
    due: tuple[float, ...] = ()  # when to read it next
    holds: str = ""  # its secrets, names and ids

    @property
    def templates(self) -> dict[str, str]:
        return {f"open.{index}": value for index, value in enumerate(self.values)}


class Leads:
    def __init__(self, trail: Trail) -> None:
        self._trail = trail
        self._leads: dict[object, Lead] = {}

    def note(self, lead: Lead, changed: float) -> None:
        keys = lead.document and lead.route.takes_document and repr(lead.document)
        known = self._leads.setdefault((lead.route, lead.user, lead.values, keys or ""), lead)
        if known is lead or not lead.listed_as or lead.listed_as != known.listed_as:
            known.due = (changed, changed + _SETTLES_IN)
            known.listed_as = lead.listed_as or known.listed_as

    def note_items(
        self,
        source: Lead,
        items: Iterable[dict[str, Any]],
        routes: Sequence[Route],
        markers: tuple[str, ...],
    ) -> None:
        """`source` is the reading that listed them."""
        onward = [it for it in routes if it.open and (source.document or not it.takes_document)]
        for item in items if onward else ():
            is_ours = self._is_ours(item, markers)
            for route in onward:
                values = [_value(each, item, source.route.lists) for each in route.open]
                if all(values) and (is_ours or route.takes_document) and _are_ids(values):
                    lead = Lead(route, source.user, source.document, (*values,), hash(repr(item)))
                    self.note(lead, time.monotonic())

    def read_due(self, read: Callable[[Lead], Content], markers: tuple[str, ...]) -> list[Content]:
        failing: set[Route] = set()
        found = []
        for lead in list(self._leads.values()):
            now, due = time.monotonic(), lead.due
            if min(due, default=math.inf) <= now and lead.route not in failing:
                found.append(content := _reread(lead, read, markers))
                if content.unread:
                    failing.add(lead.route)
                elif lead.due is due:
                    lead.due = tuple(moment for moment in due if moment > now)
        return found

    def confirm(
        self, document: Document, read: Callable[[Lead], Content], markers: tuple[str, ...]
    ) -> Iterator[Content]:
        """On each route, it reads only until each of the document's secrets is seen again."""
        leads = list(self._leads.values())
        # The text of an earlier process's document is not known, so any secret may be its own.
        words = self._trail.texts.get(document.id) or [lead.holds for lead in leads]
        wanted = labels(words, markers)
        missing = {lead.route: set(wanted) for lead in leads}
        for lead in leads:
            if any(label in lead.holds for label in missing[lead.route]):
                yield (content := _reread(lead, read, markers))
                left = {label for label in missing[lead.route] if label not in lead.holds}
                missing[lead.route] = set() if content.unread else left

    def _is_ours(self, item: dict[str, Any], markers: tuple[str, ...]) -> bool:
        return marked(item, markers) or any(
            len(text) >= DISTINCTIVE_KEY and text in self._trail.values for text, _ in texts(item)
        )


def _reread(lead: Lead, read: Callable[[Lead], Content], markers: tuple[str, ...]) -> Content:
    content = read(lead)
    holds = " ".join(labels(set(windows(repr(content.bodies).encode(), markers)), markers))
    lead.holds = (lead.holds or holds) if content.unread else holds
    return content


def _are_ids(values: list[str]) -> bool:
    """An item named `reset` must not lead to that route."""
    return not any(it.isalpha() and naming.looks_like_a_change(["{}", it], ()) for it in values)


def _value(parameter: Open, item: dict[str, Any], listed: str) -> str:
    """The item's own id, if the parameter stands for what is listed, or a field of its name."""
    noun = naming.noun(parameter.name)
    is_listed = listed in (noun, parameter.follows)
    own = (parameter.name, f"{listed}_id", f"{listed}Id", "id", "uuid", "_id", "key", listed)
    names = own if is_listed else (parameter.name,) if noun else ()
    found = (item[name] for name in names if isinstance(item.get(name), str | int))
    return as_text(next(found, ""))
