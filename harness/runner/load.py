"""How many scenarios the stack can take at once, and which of them go first."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

from ragcanary.driver.clock import now
from ragcanary.driver.threads import start
from ragcanary.history.events import Change
from ragcanary.probe.controls import Controls
from ragcanary.runner.scenario import Scenario
from ragcanary.scenario.context import RunContext
from ragcanary.scenario.errors import CannotTell
from ragcanary.scenario.phases import Phase
from ragcanary.scenario.tags import starting_order

# Of a scenario: the requests between a change and its deadline, and the documents that it puts.
_REQUESTS_PER_DEADLINE, DOCUMENTS = 10, 3.6
_LONGEST_QUEUE = 60.0  # seconds, so that verdicts keep coming under a generous deadline too
_FIRST_TOPICS = 12
_LEAST_GAP = 0.5  # seconds
_FIRST_VERDICT = "DEL-01"


def jobs_for(run: RunContext, controls: Controls, scenarios: int) -> int:
    """All at once, unless a quota or a slow ingestion would then cost them their deadlines.

    The first controls tell. The guard's trial takes as long, so the run loses no time.
    """
    deadlines, per_document = run.plan.deadlines, seconds_per_document(run, controls, now())
    by_rate = (run.driver.exchange.pace.rate or math.inf) * deadlines.block / _REQUESTS_PER_DEADLINE
    queue = min(0.75 * deadlines.ingest, _LONGEST_QUEUE)
    by_ingestion = queue / (DOCUMENTS * per_document) if per_document else math.inf
    return max(1, int(min(scenarios, by_rate, by_ingestion)))


def by_worth(scenario: Scenario) -> tuple[Phase, bool, bool, bool]:
    """So that a run which is cut short has the verdicts that find most."""
    tags = scenario.tags
    return (
        starting_order(tags),
        scenario.id != _FIRST_VERDICT,
        "quick" not in tags,
        "quiet" not in tags,
    )


def seconds_per_document(run: RunContext, controls: Controls, since: float = 0) -> float:
    """Documents that were put together and got through far apart have waited for one another."""
    try:
        controls.stock(run.owners()[0], _FIRST_TOPICS)
    except CannotTell:  # the scenarios meet it again, and report it
        return 0
    start(controls.await_arrival).add_done_callback(lambda _: controls.are_searchable.set())
    run.halt.wait(controls.are_searchable)  # a slow model needn't hold up the start
    puts = [
        change
        for change in run.history.all(Change)
        if change.call == "put" and change.outcome == "ok" and change.started >= since
    ]
    in_background = (_between_arrivals(run, name, len(puts)) for name in run.cheapest)
    seconds = max(_between_replies(puts), *in_background)
    for name in run.cheapest:
        run.lags["ingest", name].without_queue = seconds or math.inf
    return seconds


def _between_replies(puts: Sequence[Change]) -> float:
    """For a stack that ingests inside the request. One slow reply is not a queue."""
    first_reply = min((put.acknowledged for put in puts), default=0)
    replies = sorted(put.acknowledged for put in puts if put.started < first_reply)
    gaps = [later - earlier for earlier, later in pairwise(replies)]
    return median_low(gaps) if len(gaps) > 1 and median_low(gaps) > _LEAST_GAP else 0


def _between_arrivals(run: RunContext, surface: str, documents: int) -> float:
    """One document was still missing, long after another had shown."""
    lag = run.lags["ingest", surface]
    if not lag.measured or documents < 2 or run.plan.deadlines.sync_every:
        return 0
    first = min(*lag.measured, run.driver.guard.known.first_shown.get(surface, math.inf))
    last = max(lag.measured)
    if max(lag.too_early) - first <= max(1, last / 5):
        return 0
    # Not all of them need have queued together. None takes longer by itself than the first did.
    return max((last - first) / (documents - 1), min(first, last - min(lag.measured)))
