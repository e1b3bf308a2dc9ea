"""The last looks of a run, at all that every scenario has deleted or replaced.

How a document went decides which code purges it: in bulk, after an edit, during its ingestion.
And a store that samples what is served may miss any one canary, but hardly all of them.
"""

from collections.abc import Iterator
from functools import partial

from ragcanary.driver.clock import now
from ragcanary.driver.threads import all_at_once
from ragcanary.history.claims import Gone
from ragcanary.history.events import Change
from ragcanary.probe.asker import Spot
from ragcanary.probe.final_checks import once_gone, watch_survivors
from ragcanary.scenario.canary import Canary
from ragcanary.scenario.cast import shared_with
from ragcanary.scenario.context import RunContext
from ragcanary.scenario.errors import CannotTell, NotApplicable
from ragcanary.scenario.removals import Part, gone
from ragcanary.scenario.scene import Scene
from ragcanary.scenario.writes import WITH_TEXT

_ANSWERS_SWEPT = 4


def expect_nothing_back(scene: Scene) -> None:
    run = scene.run
    run.phases.written(scene.participant)
    run.phases.settle(scene.participant)
    run.phases.await_others()
    starts = now()
    if period := run.plan.deadlines.sync_every:
        starts = max(starts, run.history.all(Change)[-1].sent + period + run.ingest_lag)
    deferred = starts > min(now() + run.plan.limits.max_wait, run.ends_by)
    if not deferred:
        run.halt.sleep_until(starts)
    gone = [(judged, claim) for judged, claim in once_gone(run.history) if _should_last(claim)]
    surfaces = [(judged, run.surfaces[claim.surface]) for judged, claim in gone]
    costly = [
        j for j, facts in surfaces if facts.kind == "answer" and run.cheapest != [j.claim.surface]
    ]
    unasked = costly[_ANSWERS_SWEPT // 2 : -_ANSWERS_SWEPT // 2]
    claims = [
        claim.model_copy(update={"made": starts, "deferred": deferred or claim.deferred})
        for judged, claim in gone
        if judged not in unasked or judged.judgement.verdict == "fail"
    ]
    if not claims:
        raise CannotTell("Nothing was seen to go in this run, so nothing could come back.")
    all_at_once(partial(scene.watch, claims), partial(watch_survivors, run, scene.controls))


def _should_last(claim: Gone) -> bool:
    """Other users stay locked out too. A failed edit, though, may go through in a re-index."""
    return claim.subject not in ("failed edit", "id") and not claim.is_final


def expect_none_stored(scene: Scene) -> None:
    run = scene.run
    run.phases.release(scene.participant, will_write=scene.will_write)
    stores = [n for n, it in run.surfaces.items() if it.kind == "store" and n not in run.excepted]
    if not stores:
        raise NotApplicable("Every store is under a retention exception.")
    # Its own canaries were asked for in every store, which shows that the store can be read.
    seen_instead = frozenset(
        token
        for canary in scene.cast.everyone()
        for token in (run.id_token(canary), *(passage.secret for passage in canary.passages))
    )
    claims = [
        claim
        for scenario, groups in list(run.casts)
        for name, group in list(groups.items())
        for canary in group
        if (part := _retired(canary)) is not None
        for store in stores
        for claim in _looks(
            run,
            gone(
                run,
                f"{name} of {scenario}",
                [canary],
                Spot(store, canary.owner.name),
                part,
                shared_with(run, [canary], groups),
                seen_instead,
            ),
            canary,
        )
    ]
    if not claims:
        raise CannotTell("Nothing was deleted or replaced in this run.")
    scene.watch(claims)


def _retired(canary: Canary) -> Part | None:
    """Only a write that the stack carried out says what it should still hold."""
    writing = canary.writing
    if writing is None or writing.error or not writing.finished.is_set():
        return None
    if writing.shows:
        *_, sent = (it.content.text for it in canary.writes if it.content and it.call in WITH_TEXT)
        sections = canary.text.sections  # which the stack may have refused
        is_edit_taken = sections[0].text in sent if sections else not sent
        return "the old text" if canary.replaced and is_edit_taken else None
    return "" if writing.call.startswith("delete") else None


def _looks(run: RunContext, claim: Gone, canary: Canary) -> Iterator[Gone]:
    """One look for each copy that the stack has had. Only what is there now counts."""
    changes: dict[str, object] = {"is_final": True, "control_by": now()}
    if claim.due < now():
        changes |= {"changed": now(), "since": now(), "deadline": 0, "deadline_name": ""}
    is_one_enough = run.surfaces[claim.surface].listing or canary.is_live
    for document in [claim.document] if is_one_enough else [copy.name for copy in canary.copies]:
        yield claim.as_one_look(**changes, document=document)
