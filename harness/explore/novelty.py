"""Picks what to play. Hypothesis often varies its last sequence, and each takes us seconds."""

import itertools
from collections.abc import Iterator

from ragcanary.explore.machine import NAMES, SETTLE, Program

_CANDIDATES = 30


class Novelty:
    def __init__(self) -> None:
        self._candidates: list[Program] = []
        self._played: set[Program] = set()  # stretches of one document's story

    def offer(self, program: Program) -> Program | None:
        """Once there are enough to choose from: the one with most that has not been played."""
        self._candidates.append(program)
        if len(self._candidates) < _CANDIDATES:
            return None
        best = max(self._candidates, key=lambda each: len({*_stretches(each)} - self._played))
        self._candidates.clear()
        self._played.update(_stretches(best))
        return best


def _stretches(program: Program) -> Iterator[Program]:
    """Two changes in a row, and those that come last, since a later one can hide a fault."""
    for name in NAMES:
        story = _story(program, f'"{name}"')
        yield from itertools.pairwise(story)
        for length in (1, 2, 3):
            yield (*story[-length:], "the end")


def _story(program: Program, name: str) -> list[str]:
    """What happens to one document, and whether each step had to follow the last at once."""
    story: list[str] = []
    pace = ""
    for line in program:
        if line == SETTLE:
            pace = "later"
        elif name in line or (story and '"' not in line):
            story.append(line.replace(name, pace if story else ""))
            pace = "at once"
    return story
