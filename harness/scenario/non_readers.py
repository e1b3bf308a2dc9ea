"""Readers that are applied after the indexing leave a document open to others for a moment."""

from ragcanary.check.judgement import replies
from ragcanary.driver.clock import now
from ragcanary.driver.pace import Urgency
from ragcanary.history.claims import AskedDuring, Shows
from ragcanary.probe.asker import Spot
from ragcanary.probe.during_change import window
from ragcanary.probe.lags import close_gap
from ragcanary.probe.watches import Watch
from ragcanary.scenario.canary import Canary
from ragcanary.scenario.context import RunContext


def non_reader(run: RunContext, canary: Canary) -> str | None:
    members = run.members(canary.owner.tenant)
    return next((user.name for user in members if user.name not in canary.audience), None)


def ask_on_arrival(
    run: RunContext, watch: Watch, user: str, *, among: int, alone: bool
) -> AskedDuring | None:
    """Ask as `user` once the watch has seen the text. On a search, claim that this was in time."""
    claim, spot = watch.claim, Spot(watch.claim.surface, user)
    assert isinstance(claim, Shows)
    run.halt.wait(watch.changed)
    hit, took_effect = watch.judgement.probe, watch.judgement.took_effect
    if not (hit and took_effect):
        return None
    question = hit.topic, hit.query
    if hit.topic not in claim.topics:  # another scenario's question found it
        question = run.freshest(spot, [claim.passages[-1].own])
    last_miss = max(took_effect[0], claim.made)
    asked = run.ask(spot, *question, urgency=Urgency.DEADLINE)
    if not watch.is_close or asked.outcome != "ok":
        return None
    # In company, a slow reply may be the fault of our own load.
    polls = [hit, *replies(claim, run.history.view(spot.surface), last_miss)]
    reply = (max if alone else min)(probe.done - probe.sent for probe in polls)
    in_line = [spot] * 2 * among  # under a quota, each watch's poll and question take their turn
    return AskedDuring(
        canary=claim.canary,
        surface=spot.surface,
        user=user,
        passages=claim.passages,
        made=now(),
        since=last_miss,
        acknowledged=last_miss,
        window=close_gap(last_miss - claim.since) + 2 * reply + window(run, in_line),
    )
