"""Looks again at what was proved: at the end of a run, and in a recheck."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle, islice

from ragcanary.check.attempts import Judged, judge_all, judged_claims
from ragcanary.check.judgement import Missing, Why
from ragcanary.check.power import Sample, samples
from ragcanary.check.sightings import Sightings
from ragcanary.driver.clock import now
from ragcanary.driver.threads import all_at_once, together
from ragcanary.history.claims import Claim, Gone, Shows
from ragcanary.history.events import Claimed
from ragcanary.history.index import History
from ragcanary.probe.asker import Asker, Spot
from ragcanary.probe.controls import Controls
from ragcanary.probe.watches import watches_for

_RETIRED = ("document", "title", "picture", "old text", "old title")
_MANY_SECTIONS = 12
_ROUNDS = 4
_LOOKS_AT_ANSWERS, _LOOKS = 5, 20
_HOPELESS = (Why.NO_REPLY, Why.NO_CONTROL, Why.NOT_WRITTEN)


def final_checks(asker: Asker, controls: Controls) -> None:
    watch_survivors(asker, controls)
    for _ in range(_ROUNDS):
        resume_watches(asker, controls)
        short = [sample for sample in samples(asker.history) if sample.replies_short]
        if not short:
            return
        together(partial(_ask_more, asker), short)
    resume_watches(asker, controls)


def resume_watches(asker: Asker, controls: Controls) -> None:
    """Text that turned up in any reply after its watch had ended needs that watch again."""
    history = asker.history
    reopened = [
        judged
        for judged in judge_all(history, _claims_of(history, Gone))
        if judged.judgement.missing and not judged.claim.deferred
        if judged.judgement.why not in _HOPELESS and _is_untouched(history, judged.claim)
    ]
    watches = watches_for(asker, controls, [judged.claim for judged in reopened])
    all_at_once(*(partial(it.record, j.seq) for it, j in zip(watches, reopened, strict=True)))


def look_at_failures(asker: Asker, controls: Controls) -> None:
    """A backlog has drained by now, so a change that was only late has taken effect."""
    failed = [
        judged
        for judged in judged_claims(asker.history)
        if judged.seq not in asker.looked_again
        if judged.judgement.verdict == "fail" and judged.claim.surface in asker.surfaces
        if not asker.history.disturbances(judged.claim.made)  # that may have healed a leak
    ]
    asker.looked_again.update(judged.seq for judged in failed)
    together(partial(_look_at_failure, asker, controls), failed)


def recheck(asker: Asker, controls: Controls) -> None:
    for owner in asker.owners():
        controls.stock(owner, 6)
    controls.await_arrival()
    gone = [
        (judged, claim.model_copy(update={"deferred": claim.due > now()}))
        for judged, claim in once_gone(asker.history)
        if claim.subject in _RETIRED
        if judged.judgement.verdict != "inconclusive"  # one look can't supply what that lacked
        if _can_sign_in(asker, claim)
    ]
    _follow(asker, controls, [*gone, *_still_open(asker)])


def _can_sign_in(asker: Asker, claim: Gone) -> bool:
    """The ledger doesn't keep the token of an account that the run made."""
    if claim.control_user is None or not asker.surfaces[claim.surface].is_for_users:
        return True
    spot, is_queried = Spot(claim.surface, claim.user), asker.surfaces[claim.surface].is_queried
    question = asker.freshest(spot, claim.topics) if is_queried else (claim.document, "")
    return asker.ask(spot, *question).outcome == "ok"


def once_gone(history: History) -> Iterator[tuple[Judged, Gone]]:
    """Each claim whose text was seen to go, in time or not, with one that asks for it once more."""
    gone = judge_all(history, _claims_of(history, Gone))
    claims = [it for it in gone if it.judgement.took_effect or it.claim.follows is None]
    for judged in _latest(claims):
        claim, is_excepted = judged.claim, judged.judgement.why is Why.EXCEPTED
        if isinstance(claim, Gone) and judged.judgement.took_effect and not is_excepted:
            revived = Sightings(claim, history.view(claim.surface)).allowed_now
            if passages := tuple(p for p in claim.passages if p.secret not in revived):
                yield (
                    judged,
                    claim.as_one_look(
                        made=now(),
                        control_by=now(),
                        follows=judged.seq,
                        passages=passages,
                        tokens=claim.tokens - revived,
                        afresh=True,
                        counts_from=judged.judgement.took_effect[1],
                        # The first watch has shown that they can be seen.
                        seen_instead=claim.seen_instead or claim.tokens,
                        sweep=claim.sweep[:1] if len(passages) > _MANY_SECTIONS else (),
                    ),
                )


def awaiting_recheck(history: History) -> set[str]:
    """Copies to keep: deleting one would do the job that an edit or a revocation is to prove."""
    if not any(each.claim.deferred for each in history.all(Claimed)):
        return set()
    return {
        judged.claim.document
        for judged in _latest(judged_claims(history))
        if judged.judgement.why is Why.PENDING and _needs_its_document(judged.claim)
    }


def _needs_its_document(claim: Claim) -> bool:
    return isinstance(claim, Gone) and claim.spares_document and (claim.timed or claim.deferred)


def _still_open(asker: Asker) -> Iterator[tuple[Judged, Claim]]:
    """Each claim whose deadline was still to come, with one that takes over its watch."""
    ledger = asker.driver.writer.ledger
    live = {copy.id for copy in ledger.live}
    for judged in _latest(judged_claims(asker.history)):
        claim = judged.claim
        was_cut_short = claim.follows is not None and judged.judgement.verdict == "inconclusive"
        if isinstance(claim, Shows):
            continue  # its canary has been cleaned up
        is_pending = judged.judgement.why is Why.PENDING
        if (
            is_pending
            and _needs_its_document(claim)
            and ledger.copies[claim.document].id not in live
        ):
            continue  # `clean` has deleted it, so it stays pending
        if is_pending or judged.judgement.why is Why.EXCEPTED or was_cut_short:
            update = {"made": max(now(), claim.made), "control_by": now(), "follows": judged.seq}
            update["deferred"] = max(claim.due, claim.made) > now()
            is_timed = isinstance(claim, Gone) and claim.timed and not claim.excepted
            update["timed"] = is_timed and judged.judgement.why is not Why.EXCEPTED
            fields = type(claim).model_fields
            yield judged, claim.model_copy(update={k: v for k, v in update.items() if k in fields})


def watch_survivors(asker: Asker, controls: Controls) -> None:
    """A delete may hide at once and purge later, and only the purge hit its neighbours."""
    history = asker.history
    untimed = [it for it in _claims_of(history, Shows) if not it.claim.deadline_name]
    survivors = [
        (judged, claim)
        for judged in _latest(judge_all(history, untimed))
        if isinstance(claim := judged.claim, Shows)
        if judged.judgement.verdict == "pass" and claim.surface in asker.cheapest
        if claim.follows is None and _is_untouched(history, claim)
    ]
    for _, claim in survivors:
        asker.halt.sleep_until(
            claim.acknowledged + asker.surfaces[claim.surface].deadlines["block"]
        )
    times = {"since": now(), "made": now()}
    again = [
        (judged, claim.model_copy(update={**times, "needs": needs, "follows": judged.seq}))
        for judged, claim in survivors
        if (needs := _askable(asker, claim))
    ]
    _follow(asker, controls, again)


def _askable(asker: Asker, claim: Shows) -> tuple[frozenset[str], ...]:
    """Once a section has been asked for in every wording, any reply may be a cache's."""
    askable = {
        passage.secret
        for passage in claim.passages
        if any(asker.has_new_wording(claim.surface, topic) for topic in passage.topics)
    }
    return tuple(need for need in claim.needs if need & askable)


def _ask_more(asker: Asker, sample: Sample) -> None:
    """A stale reply that comes only now and then needs many replies to show."""
    askable = [seen for _, _, seen in sample.removals if _is_untouched(asker.history, seen.claim)]
    if askable and sample.has_wavered:
        asker.halt.sleep_until(min(seen.claim.due for seen in askable) + 0.01)
        askable = [seen for seen in askable if seen.claim.due < now()]
    by_claim = [
        [
            (Spot(sample.surface, seen.claim.user), topic, query)
            for topic in sorted(seen.telling)[:4]
            for query in asker.queries(sample.surface, topic)[::-1]  # the last are least asked
        ]
        for seen in askable
    ]
    questions = islice(map(next, cycle(map(cycle, by_claim))), sample.replies_short)
    together(lambda question: asker.ask(*question, new_connection=True), questions)


def _look_at_failure(asker: Asker, controls: Controls, judged: Judged) -> None:
    claim = judged.claim
    (watch,) = watches_for(asker, controls, [claim])
    # A few clean probes are no proof that it cleared: they may have missed a stale replica.
    looks = _LOOKS_AT_ANSWERS if watch.facts.kind == "answer" else _LOOKS
    if not isinstance(claim, Gone):
        looks = len(claim.needs) if isinstance(claim, Shows) else 1
    for _ in range(looks):
        before = watch.judge()
        if isinstance(claim, Shows):
            watch.ask(Missing(Why.NOT_YET, topics=before.topics or claim.topics))
            continue
        watch.ask(Missing(Why.ASK_AGAIN, before.probe))
        if watch.judge().probe is not before.probe:
            return  # it is still wrong


def _follow(asker: Asker, controls: Controls, claims: Sequence[tuple[Judged, Claim]]) -> None:
    """Each new claim belongs to the step of the one that it follows."""
    watches = watches_for(asker, controls, [claim for _, claim in claims])
    stated = [
        asker.history.append(Claimed(attempt=judged.attempt, step=judged.step, claim=claim))
        for judged, claim in claims
    ]
    all_at_once(*(partial(it.record, each.seq) for it, each in zip(watches, stated, strict=True)))


def _claims_of(history: History, kind: type[Claim]) -> list[Claimed]:
    """Judging all of a run's claims would hold up its last looks."""
    return [each for each in history.all(Claimed) if isinstance(each.claim, kind)]


def _is_untouched(history: History, claim: Claim) -> bool:
    return not history.changes_to(claim.tokens, claim.made)


def _latest(claims: Sequence[Judged]) -> list[Judged]:
    followed = {judged.claim.follows for judged in claims}
    return [judged for judged in claims if judged.seq not in followed]
