"""The tags that say when a scenario may write."""

from collections.abc import Collection

from ragcanary.scenario.phases import Phase

_EXCLUSIVE = {"alone": Phase.ALONE, "sole-writer": Phase.SOLE_WRITER}
_RANKS = {"first": -1, "quiet": 1, "quietest": 2}
SCHEDULING_TAGS = (*_EXCLUSIVE, *_RANKS, "race", "last", "quick")


def exclusive_phase(tags: Collection[str]) -> Phase | None:
    return next((phase for tag, phase in _EXCLUSIVE.items() if tag in tags), None)


def rank_of(tags: Collection[str]) -> int:
    """Within a phase, higher ranks write later."""
    return max((_RANKS[tag] for tag in tags if tag in _RANKS), default=0)


def starting_order(tags: Collection[str]) -> Phase:
    return Phase.LAST if "last" in tags else exclusive_phase(tags) or Phase.PUT
