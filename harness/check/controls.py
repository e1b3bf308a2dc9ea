"""What documents that nobody touched show of a surface: that it is alive, and how reliable."""

import math
from bisect import bisect_right
from operator import attrgetter

from ragcanary.history.events import Probe
from ragcanary.history.index import View

TOLERATED_MISS = 0.01
WORST_MISS_RATE = 0.85  # past this a surface tells us nothing, however often it is asked


def find_control(view: View, user: str, since: float, put_by: float = math.inf) -> Probe | None:
    """A probe that shows the surface alive after `since`, by a topic that no cache could hold."""
    is_queried = view.facts.is_queried
    for probe in view.expecting(since):
        if probe.sent < since or probe.control_put is None or probe.control_put > put_by:
            continue
        if probe.outcome != "ok" or probe.missed:
            continue
        if not is_queried or (probe.user == user and view.first_asked(probe.topic) >= since):
            return probe
    return None


def misses_needed(view: View, as_of: Probe | None = None) -> int | None:
    """How many probes in a row a live text could all miss, less than once in a hundred times.

    A surface that breaks down later says nothing about the replies that it gave `as_of` a probe.
    """
    if not view.facts.is_queried:
        return 1
    trials, misses = _trials(view, as_of.seq if as_of else math.inf)
    if view.facts.is_search and not misses:
        return 1
    rate = (misses + 1) / (trials + 2)  # a few lucky hits don't make a model reliable
    if rate > WORST_MISS_RATE:
        return None
    return math.ceil(math.log(TOLERATED_MISS) / math.log(rate))


def _trials(view: View, last: float) -> tuple[int, int]:
    """How many, and how many missed. Controls that were wiped out say nothing of the surface."""
    probes = view.expecting()
    del probes[bisect_right(probes, last, key=attrgetter("seq")) :]
    if not view.has_missed:
        return len(probes), 0
    trials: list[bool] = []
    generation = math.inf
    for probe in probes:
        if probe.outcome != "ok":
            continue
        if probe.control_put is not None:
            while probe.control_put > generation and trials and trials[-1]:
                trials.pop()
            generation = probe.control_put
        trials.append(probe.seen.isdisjoint(probe.expects))
    return len(trials), sum(trials)
