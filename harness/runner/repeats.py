"""Which takes our own load or mere chance may have spoilt. Only those are played again."""

from ragcanary.evidence.absence import PROBES_AFTER_WAVERING, PROBES_TO_CLEAR
from ragcanary.evidence.checker import judge
from ragcanary.evidence.claims import Accepted, Gone, Shows
from ragcanary.evidence.events import Change
from ragcanary.evidence.judgement import Why
from ragcanary.evidence.takes import Judged, Take
from ragcanary.findings.describe import describe
from ragcanary.findings.leaks import Leak
from ragcanary.scenes.stage import Stage
from ragcanary.scenes.watches import watches_for
from ragcanary.scenes.witnesses import Witnesses


def look_again(stage: Stage, witnesses: Witnesses, judged: Judged) -> None:
    """A backlog has drained by now, so a change that was only late has taken effect."""
    claim = judged.claim
    if claim.surface not in stage.surfaces:
        return
    changes = stage.history.all(Change)
    if any(each.call in ("reindex", "restart") and each.started > claim.made for each in changes):
        return  # that may have healed a leak which would have stayed
    view = stage.history.view(claim.surface)
    if isinstance(claim, Gone) and (Leak(claim, view).is_cached or view.facts.stage == "cache"):
        return  # any later write may have flushed it
    (watch,) = watches_for(stage, witnesses, [claim])
    # A few clean probes are no proof that it cleared: they may have missed a stale replica.
    probes = PROBES_TO_CLEAR if view.facts.kind == "answer" else PROBES_AFTER_WAVERING
    if not isinstance(claim, Gone):
        probes = len(claim.needs) if isinstance(claim, Shows) else 1
    for _ in range(probes):
        before = judge(claim, stage.history.view(claim.surface))
        watch.ask(before)
        after = judge(claim, stage.history.view(claim.surface))
        if not isinstance(claim, Shows) and after.probe is not before.probe:
            return  # it is still wrong


def weight(take: Take) -> int:
    """Sections at stake. A bulk delete that is late alone says nothing of a single one."""
    return len({passage for judged in take.claims for passage in judged.claim.passages})


def trouble(stage: Stage, take: Take) -> object:
    """Takes with the same trouble are repeated, or stand, together."""
    if take.verdict == "fail":
        id = take.began.scenario
        kinds = {describe(stage.history, judged, id).category for judged in take.failed}
        if take.began.alone or id in stage.plan.known_failures:
            return None
        if take.failed and all(_is_server_error(stage, judged) for judged in take.failed):
            return "server errors"
        return ("late", take.failed[0].claim.deadline_name) if kinds == {"late"} else None
    whys = frozenset(judged.judgement.why for judged in take.undecided) - {Why.PENDING}
    surfaces = {judged.claim.surface for judged in take.undecided}
    is_hopeless = any(s in stage.blind or stage.driver.health.is_down(s) for s in surfaces)
    was_stopped = take.ended is not None and take.ended.outcome == "inconclusive"
    if take.verdict == "inconclusive" and (whys or was_stopped) and not is_hopeless:
        return "inconclusive", whys
    return None


def _is_server_error(stage: Stage, judged: Judged) -> bool:
    """As against a refusal. Many deletes at once may be enough to cause one."""
    unknown = [change.seq for change in stage.history.all(Change) if change.outcome == "unknown"]
    return isinstance(judged.claim, Accepted) and judged.claim.change in unknown
