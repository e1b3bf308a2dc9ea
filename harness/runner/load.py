"""How many scenarios the stack can take at once, and which of them go first."""

import math

from ragcanary.driver.threads import start
from ragcanary.probe.controls import Controls
from ragcanary.runner.scenario import Scenario
from ragcanary.scenario.context import RunContext
from ragcanary.scenario.errors import CannotTell
from ragcanary.scenario.phases import Phase
from ragcanary.scenario.tags import starting_order

# Of a scenario: the requests between a change and its deadline, and the documents that it puts.
_REQUESTS_PER_DEADLINE, _DOCUMENTS = 10, 2.5
_FIRST_TOPICS = 12
_FIRST_VERDICT = "DEL-01"


def jobs_for(run: RunContext, controls: Controls, scenarios: int) -> int:
    """All at once, unless a quota or a slow ingestion would then cost them their deadlines.

    The first controls tell. The guard's trial takes as long, so the run loses no time.
    """
    deadlines, per_document = run.plan.deadlines, seconds_per_document(run, controls)
    by_rate = (run.driver.exchange.pace.rate or math.inf) * deadlines.block / _REQUESTS_PER_DEADLINE
    by_ingestion = deadlines.ingest / 2 / (_DOCUMENTS * per_document) if per_document else math.inf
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


def seconds_per_document(run: RunContext, controls: Controls) -> float:
    """Documents that were put together and showed far apart have waited for one another."""
    try:
        controls.stock(run.owners()[0], _FIRST_TOPICS)
    except CannotTell:  # the scenarios meet it again, and report it
        return 0
    start(controls.await_arrival).add_done_callback(lambda _: controls.are_searchable.set())
    run.halt.wait(controls.are_searchable)  # a slow model needn't hold up the start
    lags = max((run.lags["ingest", name].measured for name in run.cheapest), key=len)
    if not lags or run.plan.deadlines.sync_every or max(lags) - min(lags) < max(1, max(lags) / 7):
        return 0
    return max(lags) / sum(copy.kind == "document" for copy in run.driver.writer.ledger.out)
