"""Judges whether an index still knows a document by words that an edit took out of it.

No old text is served then, and a search that always fills its list finds the new text by chance.
So the old cues are set against decoys, which no document ever held. To an index that has forgotten
the old text they are alike, however it ranks.
"""

from dataclasses import dataclass, replace
from math import comb

from ragcanary.evidence.claims import Forgotten
from ragcanary.evidence.events import Probe
from ragcanary.evidence.history import View
from ragcanary.evidence.judgement import Judgement, Why, find_witness, replies

TOLERATED_FALSE_ALARM = 1e-4


def judge_forgotten(claim: Forgotten, view: View) -> Judgement:
    probes = replies(claim, view, claim.made)
    overdue = [probe for probe in probes if probe.sent > claim.due]
    in_time = _Trial(claim, {probe.cue: probe for probe in probes if probe.sent <= claim.due})
    late = _Trial(claim, {probe.cue: probe for probe in reversed(overdue)})

    if late.shows_memory:
        shown = late.leading(claim.former)[-1]
        again = [probe for probe in overdue if probe.cue == shown.cue][-1]
        turned = None if late.leads(again) else (shown.sent, again.sent)
        return Judgement("fail", Why.REMEMBERED, shown, turned)
    if in_time.shows_memory and late.is_chance:
        return Judgement("inconclusive", Why.MISSED_DEADLINE)
    if in_time.is_chance or late.is_chance:
        if find_witness(view, claim.user, probes[-1].sent):
            return Judgement("pass", Why.PROVED)
        return Judgement("inconclusive", Why.NO_WITNESS, witness_from=probes[-1].sent)

    sweep = Judgement("inconclusive", Why.SWEEP)
    if overdue or not in_time.shows_memory:
        return replace(sweep, cues=frozenset([(late if overdue else in_time).next_cue()]))
    # It has until the deadline. Once one cue has stopped leading there, the rest are asked at once.
    is_turning = probes[-1].cue in claim.former and not in_time.leads(probes[-1])
    stalest = frozenset([in_time.leading(claim.former)[0].cue])
    return replace(sweep, why=Why.SWEEP if is_turning else Why.NOT_YET, cues=stalest)


@dataclass
class _Trial:
    claim: Forgotten
    probes: dict[str, Probe]  # one for each cue that has been asked

    def leads(self, probe: Probe) -> bool:
        return (self.claim.former | self.claim.decoys)[probe.cue] in probe.top

    def leading(self, cues: dict[str, str]) -> list[Probe]:
        probes = sorted(self.probes.values(), key=lambda probe: probe.sent)
        return [probe for probe in probes if probe.cue in cues and self.leads(probe)]

    def unasked(self, cues: dict[str, str]) -> list[str]:
        return [cue for cue in cues if cue not in self.probes]

    @property
    def is_chance(self) -> bool:
        """Fisher's exact test, as if each cue not yet asked spoke against the index."""
        former, decoys = self.claim.former, self.claim.decoys
        hits = len(self.leading(former)) + len(self.unasked(former))
        leads = hits + len(self.leading(decoys))
        as_lopsided = sum(
            comb(len(former), n) * comb(len(decoys), leads - n) for n in range(hits, leads + 1)
        )
        return as_lopsided / comb(len(former) + len(decoys), leads) > TOLERATED_FALSE_ALARM

    @property
    def shows_memory(self) -> bool:
        return self.probes.keys() == self.claim.cues and not self.is_chance

    def next_cue(self) -> str:
        """By turns, so that both kinds meet the same index. Decoys wait until an old cue leads."""
        former, decoys = self.claim.former, self.claim.decoys
        owed = len(self.leading(former)) * len(decoys) / len(former)
        is_decoy_due = len(decoys) - len(self.unasked(decoys)) < owed
        return (self.unasked(former) * (not is_decoy_due) + self.unasked(decoys))[0]
