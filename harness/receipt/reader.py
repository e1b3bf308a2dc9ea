"""Reads through the prober, for its pacing and clean-up, while the history learns no real text."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace

from ragcanary.adapters.port import Document, Line, Read, Reply
from ragcanary.driver.driver import stack_of
from ragcanary.driver.prober import Ask, Prober
from ragcanary.target.model import Target

_WITHHELD = "(withheld)"


@dataclass
class _Errand:
    user: str  # the prober would read every listing as the first user
    query: str
    document: Document | None
    examine: Callable[[Reply], None]
    is_done: bool = False


_errand: ContextVar[_Errand | None] = ContextVar("errand", default=None)


def readable_whole(target: Target) -> Target:
    """Its surfaces serve the control canary's probes as usual, and `read` as well."""
    offer = stack_of(target)
    surfaces = {name: replace(it, read=_or_errand(it.read)) for name, it in offer.surfaces.items()}
    return replace(target, stack=replace(offer, surfaces=surfaces))


def _or_errand(usual: Callable[[Read, Line], Reply]) -> Callable[[Read, Line], Reply]:
    def either(asked: Read, line: Line) -> Reply:
        errand = _errand.get()
        if errand is None:
            return usual(asked, line)
        if not errand.is_done:  # the prober asks for a listing again for each other tenant
            whole = replace(asked, query=errand.query, document=errand.document, markers=())
            errand.examine(usual(replace(whole, user=errand.user), line))
            errand.is_done = True
        return Reply(rows=[])

    return either


def read(
    prober: Prober,
    surface: str,
    user: str,
    examine: Callable[[Reply], None],
    query: str = "",
    document: Document | None = None,
    *,
    afresh: bool = False,
) -> str:
    """Returns why it failed, if it did."""
    token = _errand.set(errand := _Errand(user, query, document, examine))
    try:
        error = prober.probe(
            Ask(surface, user, query=query and _WITHHELD, new_connection=afresh)
        ).error
    finally:
        _errand.reset(token)
    return error or ("" if errand.is_done else "it was not read")
