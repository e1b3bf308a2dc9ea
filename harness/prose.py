"""Puts lists into sentences."""

from collections.abc import Iterable


def listed(names: Iterable[str]) -> str:
    """As in "a, b and c"."""
    every = list(names)
    return " and ".join(filter(None, [", ".join(every[:-1]), *every[-1:]]))
