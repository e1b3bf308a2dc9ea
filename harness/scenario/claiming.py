"""What every step needs to state a claim: its canaries, its clock and its deadline."""

from collections.abc import Sequence
from typing import Any

from ragcanary.driver.clock import now
from ragcanary.probe.asker import Spot
from ragcanary.scenario.canary import Canary
from ragcanary.scenario.context import RunContext


def about(run: RunContext, name: str, group: Sequence[Canary], spot: Spot) -> dict[str, Any]:
    """The fields that every claim has. A batch's clock is that of its last change."""
    clock = max((canary.clock for canary in group), key=lambda clock: clock.since)
    return {
        "canary": name,
        "surface": spot.surface,
        "user": spot.user,
        "document": group[0].copy.name,
        "passages": group[0].text.passages,
        "tokens": group[0].text.secrets,
        "made": now(),
        "since": clock.since,
        "acknowledged": clock.acknowledged,
        "hold": run.surfaces[spot.surface].deadlines["hold"],
    }


def deadline_of(run: RunContext, spot: Spot, since: float) -> dict[str, Any]:
    """`block` for users, `purge` for stores. One that outlasts the run is deferred."""
    facts = run.surfaces[spot.surface]
    name = "block" if facts.is_for_users else "purge"
    deadline = facts.deadlines[name]
    is_too_long = deadline > run.plan.limits.max_wait
    deferred = not facts.is_for_users and (is_too_long or since + deadline > run.ends_by)
    return {"since": since, "deadline": deadline, "deadline_name": name, "deferred": deferred}
