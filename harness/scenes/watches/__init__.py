"""Probing a surface until the checker can decide a claim."""

from collections.abc import Callable, Sequence

from ragcanary.evidence.claims import Claim, Gone, Shows
from ragcanary.scenes.stage import Stage
from ragcanary.scenes.watches.gone import GoneWatch
from ragcanary.scenes.watches.shows import ShowsWatch
from ragcanary.scenes.watches.watch import Watch
from ragcanary.scenes.witnesses import Witnesses

__all__ = ["Watch", "watches_for"]


def watches_for(
    stage: Stage,
    witnesses: Witnesses,
    claims: Sequence[Claim],
    abandon: Callable[[Claim], bool] = lambda claim: False,
) -> list[Watch]:
    """The model is asked only when the searches for the same canary have changed."""
    kinds = {Gone: GoneWatch, Shows: ShowsWatch}
    watches = [kinds.get(type(claim), Watch)(stage, witnesses, claim, abandon) for claim in claims]
    probing = [watch for watch in watches if watch.claim.surface in stage.surfaces]
    searches = [watch for watch in probing if watch.facts.is_search]
    for watch in probing:
        if watch.facts.kind == "answer":
            watch.leaders = [each for each in searches if each.claim.canary == watch.claim.canary]
    return watches
