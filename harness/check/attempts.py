"""Groups a history into attempts, each one playing of a scenario, with their claims judged."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ragcanary.check.checker import conclude
from ragcanary.check.judgement import Judgement, Why
from ragcanary.history.claims import Claim, Gone
from ragcanary.history.events import Began, Claimed, Closed, Ended
from ragcanary.history.index import History
from ragcanary.result import Verdict


@dataclass(frozen=True, eq=False)
class Judged:
    seq: int
    attempt: int
    step: int
    claim: Claim
    judgement: Judgement
    hint: str


@dataclass(frozen=True, eq=False)
class Attempt:
    history: History
    began: Began
    ended: Ended | None

    @cached_property
    def claims(self) -> list[Judged]:
        """Where a later claim took over from one that could not tell, the later one speaks."""
        claims = judged_claims(self.history, self.began.seq)
        followed = {judged.claim.follows for judged in claims}
        failed = {judged.seq for judged in claims if judged.judgement.verdict == "fail"}
        return [
            judged
            for judged in claims
            if judged.seq not in followed or judged.judgement.verdict != "inconclusive"
            if judged.claim.follows not in failed
        ]

    @property
    def failed(self) -> list[Judged]:
        return self._having("fail")

    @property
    def undecided(self) -> list[Judged]:
        """A surface that never showed a canary troubles only what is claimed of that surface."""
        went_on = self.ended is not None and self.ended.outcome == "complete"
        return [j for j in self._having("inconclusive") if not (j.claim.is_setup and went_on)]

    @property
    def void(self) -> list[Judged]:
        """Claims that don't apply, where that leaves the scenario nothing to prove."""
        passed = self._having("pass")
        has_proved = any(isinstance(judged.claim, Gone) for judged in passed)
        elsewhere = {(judged.step, judged.claim.type) for judged in passed}
        return [
            judged
            for judged in self._having("not_applicable")
            if judged.judgement.why is Why.NO_OVERLAP
            or not (has_proved or (judged.step, judged.claim.type) in elsewhere)
        ]

    @property
    def verdict(self) -> Verdict:
        outcome = self.ended.outcome if self.ended else "inconclusive"
        if self.failed or outcome == "assertion":
            return "fail"
        if outcome == "inconclusive" or (self.undecided and outcome != "abandoned"):
            return "inconclusive"
        return "pass" if outcome == "complete" and not self.void else "not_applicable"

    def _having(self, verdict: Verdict) -> list[Judged]:
        return [judged for judged in self.claims if judged.judgement.verdict == verdict]


def judged_claims(history: History, attempt: int | None = None) -> list[Judged]:
    return judge_all(history, [it for it in history.all(Claimed) if attempt in (None, it.attempt)])


def judge_all(history: History, claims: Sequence[Claimed]) -> list[Judged]:
    memo = history.memo
    if "hints" not in memo:
        memo["hints"] = {each.claim: each.hint for each in history.all(Closed) if each.hint}
    for each in claims:
        if each.seq not in memo:
            judgement = conclude(each.claim, history.view(each.claim.surface))
            hint = memo["hints"].get(each.seq, "")
            memo[each.seq] = Judged(each.seq, each.attempt, each.step, each.claim, judgement, hint)
    return [memo[each.seq] for each in claims]


def all_attempts(history: History) -> list[Attempt]:
    memo = history.memo
    if "attempts" not in memo:
        endings = {ended.attempt: ended for ended in history.all(Ended)}
        memo["attempts"] = [Attempt(history, it, endings.get(it.seq)) for it in history.all(Began)]
    return list(memo["attempts"])


def attempts_of(history: History, scenario: str, example: int | None = None) -> list[list[Attempt]]:
    """For each example of the scenario, its attempts in order."""
    examples: dict[int, list[Attempt]] = defaultdict(list)
    for attempt in all_attempts(history):
        if attempt.began.scenario == scenario and example in (None, attempt.began.example):
            examples[attempt.began.example].append(attempt)
    return list(examples.values())
