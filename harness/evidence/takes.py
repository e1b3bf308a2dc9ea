"""Groups a history into takes, each one playing of a scenario, with their claims judged."""

from collections import defaultdict
from dataclasses import dataclass

from ragcanary.evidence.checker import conclude
from ragcanary.evidence.claims import Claim, Gone
from ragcanary.evidence.events import Began, Claimed, Closed, Ended
from ragcanary.evidence.history import History
from ragcanary.evidence.judgement import Judgement, Why
from ragcanary.result import Verdict


@dataclass(frozen=True, eq=False)
class Judged:
    seq: int
    take: int
    step: int
    claim: Claim
    upto: int
    judgement: Judgement
    hint: str


@dataclass(frozen=True)
class Take:
    began: Began
    ended: Ended | None
    claims: list[Judged]

    @property
    def failed(self) -> list[Judged]:
        return [judged for judged in self.claims if judged.judgement.verdict == "fail"]

    @property
    def undecided(self) -> list[Judged]:
        return [judged for judged in self.claims if judged.judgement.verdict == "inconclusive"]

    @property
    def spoilt(self) -> list[Judged]:
        return [judged for judged in self.claims if judged.judgement.why is Why.SPOILT]

    @property
    def unspoilt(self) -> list[Judged]:
        return [judged for judged in self.claims if judged.judgement.why is not Why.SPOILT]

    @property
    def verdict(self) -> Verdict:
        outcome = self.ended.outcome if self.ended else "inconclusive"
        if self.failed or outcome == "assertion":
            return "fail"
        if outcome == "inconclusive" or (self.undecided and outcome != "abandoned"):
            return "inconclusive"
        subjects = {each.claim.subject for each in self.claims if isinstance(each.claim, Gone)}
        is_void = self.spoilt and "document" not in subjects
        return "pass" if outcome == "complete" and not is_void else "not_applicable"


def judged_claims(history: History, take: int | None = None) -> list[Judged]:
    closings = {closed.claim: closed for closed in history.all(Closed)}
    return [
        _judged(history, claimed, closings.get(claimed.seq))
        for claimed in history.all(Claimed)
        if take in (None, claimed.take)
    ]


def takes_of(history: History, scenario: str, example: int | None = None) -> list[list[Take]]:
    """For each example of the scenario, its takes in order."""
    endings = {ended.take: ended for ended in history.all(Ended)}
    examples: dict[int, list[Take]] = defaultdict(list)
    for began in history.all(Began):
        if began.scenario == scenario and example in (None, began.example):
            claims = judged_claims(history, began.seq)
            followed = {judged.claim.follows for judged in claims}
            current = [
                j for j in claims if j.seq not in followed or j.judgement.verdict != "inconclusive"
            ]
            examples[began.example].append(Take(began, endings.get(began.seq), current))
    return list(examples.values())


def deciding(takes: list[Take]) -> Take:
    """The last, except that a repeat which could not tell leaves a failure standing.

    So does an earlier take whose text came back, or was lost, after the repeat had begun.
    """
    for take in takes[:-1]:
        if any(judged.seq > takes[-1].began.seq for judged in take.failed):
            return take
    told = [take for take in takes if take.verdict != "inconclusive"]
    return told[-1] if told and told[-1].verdict == "fail" else takes[-1]


def _judged(history: History, claimed: Claimed, closed: Closed | None) -> Judged:
    if known := history.concluded.get(claimed.seq):
        assert isinstance(known, Judged)
        return known
    view = history.view(claimed.claim.surface, closed.upto if closed else None)
    judgement = conclude(claimed.claim, view)
    hint = closed.hint if closed else ""
    judged = Judged(
        claimed.seq, claimed.take, claimed.step, claimed.claim, view.upto, judgement, hint
    )
    if closed:
        history.concluded[claimed.seq] = judged
    return judged
