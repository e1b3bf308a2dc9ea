"""The tags that say when a scenario may write."""

from collections.abc import Collection

from ragcanary.driver.turns import Period

_EXCLUSIVE = {"alone": Period.ALONE, "sole-writer": Period.SOLE_WRITER}
_RANKS = {"first": -1, "quiet": 1, "quietest": 2}
SCHEDULING_TAGS = (*_EXCLUSIVE, *_RANKS, "race", "last")


def exclusive_period(tags: Collection[str]) -> Period | None:
    return next((period for tag, period in _EXCLUSIVE.items() if tag in tags), None)


def rank_of(tags: Collection[str]) -> int:
    """Within a period, higher ranks write later."""
    return max((_RANKS[tag] for tag in tags if tag in _RANKS), default=0)


def starting_order(tags: Collection[str]) -> Period:
    return Period.LAST if "last" in tags else exclusive_period(tags) or Period.MIXED
