"""What a scenario may need of a stack, and what to say when the target file doesn't give it."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import get_args

from ragcanary.adapters.port import SEARCHES, CallName, LifecycleStage, Offer, Surface
from ragcanary.prose import listed

_STAGE_WORDS: dict[LifecycleStage, str] = {
    "backups": "backup|snapshot",
    "cache": "cache",
    "logs": r"\blogs?\b|export|sample|trace",
    "queue": "queue|job",
    "source": "source|file|blob|bucket",
    "index": "index|vector",
}


def stage_of(name: str, surface: Surface) -> LifecycleStage | None:
    """Which copy a store holds: as the target file says, or else as its name suggests."""
    if surface.kind != "store":
        return None
    if surface.settings.stage:
        return surface.settings.stage
    words = name.lower().replace("_", " ")
    guesses = (stage for stage, pattern in _STAGE_WORDS.items() if re.search(pattern, words))
    return next(guesses, "logs" if surface.log else "chunks")


def _surface(test: Callable[[Surface], object]) -> Callable[[Offer], bool]:
    return lambda offer: any(test(surface) for surface in offer.surfaces.values())


def _call(name: CallName) -> Callable[[Offer], bool]:
    return lambda offer: name in offer.calls


def _members(least: int) -> Callable[[Offer], bool]:
    return lambda offer: sum(user.tenant == offer.users[0].tenant for user in offer.users) >= least


CAPABILITIES: dict[str, tuple[Callable[[Offer], bool], str]] = {
    **{name: (_call(name), f"`{name}`") for name in get_args(CallName)},
    "edit": (lambda offer: bool(offer.edit), "`update` (if the stack picks its ids)"),
    "one-call-edit": (lambda offer: len(offer.edit or ()) == 1, "an edit that is a single call"),
    "own-ids": (lambda offer: not offer.picks_ids, "a stack that takes our ids"),
    "chunker": (lambda offer: not offer.chunked_by_us, "a stack that does its own chunking"),
    "validity": (
        lambda offer: offer.put_sets_validity,
        "`{{valid_from}}` and `{{valid_to}}` in `put`",
    ),
    "readers": (
        lambda offer: offer.put_sets_readers or "share" in offer.calls,
        "`{{readers}}` in `put` (or `share`)",
    ),
    "colleague": (_members(2), "two `users` in the first tenant"),
    "colleagues": (_members(3), "three `users` in the first tenant"),
    "tenants": (
        lambda offer: len({user.tenant for user in offer.users}) > 1,
        "`users` in two tenants",
    ),
    "others": (
        lambda offer: (
            not (missing(offer, ["tenants"]) and missing(offer, ["colleague", "readers"]))
        ),
        "`users` in two tenants (or two `users` and `{{readers}}` in `put`)",
    ),
    "folders": (
        lambda offer: offer.put_sets_folder or "move_to_folder" in offer.calls,
        "`{{folder}}` in `put`",
    ),
    "titles": (
        lambda offer: "rename" in offer.calls or bool(offer.edit and offer.edit_sets_title),
        "`rename`",
    ),
    "conversations": (
        _surface(lambda surface: surface.converses),
        "`{{conversation}}` in an answer surface",
    ),
    "users-surface": (
        _surface(lambda surface: surface.kind in (*SEARCHES, "answer")),
        "a keyword, semantic or answer surface",
    ),
    "search": (
        _surface(lambda surface: surface.kind in SEARCHES),
        "a keyword or semantic surface",
    ),
    "answer": (_surface(lambda surface: surface.kind == "answer"), "an answer surface"),
    "store": (_surface(lambda surface: surface.kind == "store"), "a store"),
    "audit": (_surface(lambda surface: surface.kind == "audit"), "an audit surface"),
    "logs": (
        lambda offer: any(stage_of(*named) == "logs" for named in offer.surfaces.items()),
        "a store of logs, such as `files`",
    ),
    "pseudonymous": (
        _surface(lambda surface: surface.settings.pseudonymous),
        "a store with `pseudonymous: true`",
    ),
    "lineage": (
        _surface(lambda surface: surface.settings.lineage),
        "a store with `lineage` fields",
    ),
}


_TRAITS = {"one-call-edit", "own-ids", "chunker"}  # of the stack: no key of the target adds them
_INCLUDED_IN = {"colleague": "colleagues", "readers": "share"}


def in_words(needs: Collection[str]) -> str:
    """A need is left out where another one includes it."""
    named = [need for need in CAPABILITIES if need in needs and _INCLUDED_IN.get(need) not in needs]
    return listed(CAPABILITIES[need][1] for need in named)


def missing(offer: Offer, needs: Iterable[str]) -> str:
    """Why a scenario with these needs doesn't apply, or nothing if it does."""
    wanted = {"users-surface", *needs}
    lacks = {need for need, (has, _) in CAPABILITIES.items() if need in wanted and not has(offer)}
    return f"{'Needs' if lacks & _TRAITS else 'Add'} {in_words(lacks)}." if lacks else ""
