"""Watches something leave a surface."""

import math

from ragcanary.driver.clock import now
from ragcanary.evidence.claims import Gone
from ragcanary.evidence.judgement import Judgement
from ragcanary.scenes.watches.watch import WAITING, Watch


class GoneWatch(Watch):
    claim: Gone
    _has_asked_afresh = False

    def is_measured(self) -> bool:
        """Old text goes as the new arrives, which says nothing of how long a delete takes."""
        return self.claim.timed and not self.claim.deferred and self.claim.subject != "old text"

    def gives_up_at(self, judgement: Judgement) -> float:
        if self.claim.excepted and self.claim.deferred:
            return 0
        if judgement.why in WAITING and not self.claim.deferred:
            return math.inf  # a probe after the deadline decides it either way
        return super().gives_up_at(judgement)

    def find_witness(self, judgement: Judgement, put_by: float = math.inf) -> bool:
        goes_on = super().find_witness(judgement, self.claim.witness_by)
        if not goes_on:
            self.witnesses.give_up(self.spot, self.claim.witness_by)
        return goes_on

    def see_if_it_clears(self, judgement: Judgement) -> bool:
        """Late is not never, and a cache is not an index. The report says which it was."""
        last = judgement.probe
        assert last is not None
        if not self.claim.deadline_name:
            return False
        asked = self.stage.history.view(self.claim.surface).asking([last.cue])
        clean = [p for p in asked if p.sent > last.sent and p.outcome == "ok"]
        if judgement.turned:
            return False
        if now() >= self.grace_ends() and (not clean or self.silent_since):
            if self._has_asked_afresh or not self.facts.is_for_users:
                return False
            self._has_asked_afresh = True
            self.ask(Judgement("fail", judgement.why, cues=judgement.cues))
        elif not clean or self.silent_since:
            pause = max(self.claim.deadline / 4, (now() - self.claim.due) / 2)
            self.stage.halt.sleep_until(min(now() + pause, self.grace_ends()))
        self.ask(judgement)
        return True
