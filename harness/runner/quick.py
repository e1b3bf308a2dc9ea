"""`run --quick`: the scenarios that find most for least."""

from ragcanary.driver.driver import stack_of
from ragcanary.runner.bdd import catalogue_scenarios
from ragcanary.scenario.capabilities import missing
from ragcanary.target.model import Target

MOST_ANSWERS = 30


def quick_run(target: Target) -> tuple[Target, str]:
    """The target within the budget, and the ids to play."""
    offer, limits = stack_of(target), target.plan.limits
    scenarios = [each for each in catalogue_scenarios() if "quick" in each.tags]
    if missing(offer, ["search"]):  # every probe is then an answer
        scenarios = scenarios[:1]
    elif offer.picks_ids:  # every edit is then one more document
        scenarios = [each for each in scenarios if "race" not in each.tags]
    answers = min(limits.max_answers or MOST_ANSWERS, MOST_ANSWERS)
    return target.with_limits(max_answers=answers), ",".join(each.id for each in scenarios)
