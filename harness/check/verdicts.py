"""The verdict on a scenario from all its attempts, and on a run from all its scenarios."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from ragcanary.check.attempts import Attempt, attempts_of, judged_claims
from ragcanary.check.judgement import Why
from ragcanary.check.load import may_be_our_load, was_our_load
from ragcanary.check.power import samples
from ragcanary.check.windows import has_raced_a_background_job, was_held_up
from ragcanary.history.claims import Raced
from ragcanary.history.events import End, Planned
from ragcanary.history.index import History
from ragcanary.result import Verdict

WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "pass", "not_applicable")
MISSED_MOMENT = "inconclusive", frozenset([Why.MISSED_WINDOW])  # a trouble that chance may clear


def deciding(attempts: Sequence[Attempt]) -> Attempt:
    """The first failure that our own load doesn't explain, or else the last attempt."""
    return next(
        (each for each in attempts if each.verdict == "fail" and each not in excused(attempts)),
        attempts[-1],
    )


def excused(attempts: Sequence[Attempt]) -> list[Attempt]:
    return [each for n, each in enumerate(attempts) if was_our_load(each, attempts[n + 1 :])]


def worst_example(history: History, planned: Planned) -> tuple[Verdict, list[Attempt]]:
    """A scenario's verdict, with the attempts that give it. Of equals, the shortest speaks."""

    def rank(attempts: list[Attempt]) -> tuple[int, int]:
        attempt = deciding(attempts)
        return WORST_FIRST.index(attempt.verdict), len(attempt.ended.steps) if attempt.ended else 0

    examples = sorted(attempts_of(history, planned.id), key=rank)
    choices = [(deciding(attempts).verdict, attempts) for attempts in examples[:1]]
    if len(examples) < max(planned.examples, 1):
        choices.append(("not_applicable" if planned.set_aside else "inconclusive", []))
    return min(choices, key=lambda choice: WORST_FIRST.index(choice[0]))


def run_verdict(
    history: History, verdicts: Mapping[str, Verdict]
) -> tuple[Literal["pass", "fail", "inconclusive"], str]:
    """With the reason, where it is not that of a scenario. A known failure must still fail."""
    known = history.start.known_failures
    is_broken = any(it == ("pass" if id in known else "fail") for id, it in verdicts.items())
    if is_broken or any(end.has_lost for end in history.all(End)):  # a write took a control
        return "fail", _why_it_ended(history)
    reason = _why_it_ended(history)
    if not reason and set(verdicts.values()) <= {"not_applicable"}:
        reason = "No scenario applies to this target, so nothing was tested."
    if reason or not history.is_whole:
        return "inconclusive", reason
    doubts = [*_too_little_evidence(history), *_unexplained_survivors(history, verdicts)]
    reason = " ".join(doubts)  # `--allow-pending` must not excuse these
    return "inconclusive" if reason or "inconclusive" in verdicts.values() else "pass", reason


def trouble(attempt: Attempt) -> object:
    """What a repeat might clear up, or None. Attempts with the same trouble go together."""
    if attempt.verdict == "fail":
        is_known = attempt.began.scenario in attempt.history.start.known_failures
        if is_known or not may_be_our_load(attempt):
            return None
        return "late", attempt.failed[0].claim.deadline_name
    whys = frozenset(judged.judgement.why for judged in attempt.undecided)
    whys -= {Why.PENDING, Why.UNREAD}
    if _may_have_missed_its_race(attempt):
        whys |= {Why.MISSED_WINDOW}
    was_stopped = attempt.ended is not None and attempt.ended.outcome == "inconclusive"
    return ("inconclusive", whys) if whys or was_stopped else None


def _may_have_missed_its_race(attempt: Attempt) -> bool:
    history = attempt.history
    return any(
        was_held_up(history, it.claim) or (it in attempt.void and _ingests_in_background(history))
        for it in attempt.claims
        if isinstance(it.claim, Raced)
    )


def _ingests_in_background(history: History) -> bool:
    """Under load every race may miss, so a text that showed only after its put counts too."""
    return has_raced_a_background_job(history) or any(
        it.judgement.took_effect[0] > max(it.claim.since, it.claim.acknowledged)
        for it in judged_claims(history)
        if it.claim.type == "shows" and it.claim.deadline_name and it.judgement.took_effect
    )


def _why_it_ended(history: History) -> str:
    ends = history.all(End)
    return ends[0].reason or ends[-1].reason if ends else "The run was killed."


def _unexplained_survivors(history: History, verdicts: Mapping[str, Verdict]) -> Iterator[str]:
    """The clean-up sends all its deletes at once, so a late one may be our fault."""
    if (served := history.all(End)[-1].served) and "fail" not in verdicts.values():
        yield (
            f"The stack still serves {served[0]}, although it accepted the delete at the end of "
            "the run. Run `ragcanary clean`. If the document stays, the stack has a leak."
        )


def _too_little_evidence(history: History) -> Iterator[str]:
    for sample in samples(history):
        if sample.replies_short:
            yield f"{sample.surface} gave too few replies to show a rare stale one."
        if sample.cache_tries_short:
            yield (
                f"A cache on {sample.surface} may outlive a change, and was not tried often enough "
                "to show how long it can last."
            )
