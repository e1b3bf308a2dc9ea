"""Says what a run is waiting for, so that it is never silent for long."""

from ragcanary.check.checker import judge
from ragcanary.check.judgement import Why
from ragcanary.driver.clock import now
from ragcanary.durations import format_duration
from ragcanary.history.claims import Gone, Shows
from ragcanary.history.events import Began, Claimed, Closed, Ended
from ragcanary.history.index import History


def waiting_for(history: History) -> str:
    closed = {each.claim for each in history.all(Closed)}
    scenarios = {each.seq: each.scenario for each in history.all(Began)}
    watched = [
        each
        for each in history.all(Claimed)
        if each.seq not in closed and isinstance(each.claim, Gone | Shows)
        if judge(each.claim, history.view(each.claim.surface)).why in (Why.NOT_YET, Why.SERVED_LATE)
    ]
    if not watched:
        running = len(scenarios) - len(history.all(Ended))
        return f"Scenarios still running: {running}" if running else "Waiting for the stack"
    first = min(watched, key=lambda each: (isinstance(each.claim, Shows), each.claim.due))
    claim, left = first.claim, first.claim.due - now()
    state = "is still in" if isinstance(claim, Gone) else "is not yet in"
    due = f"due in {format_duration(round(left))}" if left >= 1 else "which is past its deadline"
    others = f". Other checks that are waiting: {len(watched) - 1}" * (len(watched) > 1)
    return f'{scenarios[first.attempt]}: "{claim.canary}" {state} {claim.surface}, {due}{others}'
