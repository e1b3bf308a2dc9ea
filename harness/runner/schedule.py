"""Plays many scenarios at once, and repeats those that our own load may have spoilt."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from ragcanary.driver.clock import Halted, start, together
from ragcanary.driver.turns import Seat
from ragcanary.evidence.absence import PROBES_TO_CLEAR
from ragcanary.evidence.claims import Gone
from ragcanary.evidence.judgement import Why
from ragcanary.evidence.takes import Judged, Take, takes_of
from ragcanary.findings.describe import describe
from ragcanary.findings.leaks import Leak
from ragcanary.runner.performance import Performance
from ragcanary.runner.scripts import Script
from ragcanary.scenes.canary import Spot
from ragcanary.scenes.stage import Stage
from ragcanary.scenes.witnesses import Witnesses

# A scenario sends about this many requests between a change and its deadline.
_REQUESTS_PER_DEADLINE = 10
_LOAD_REDUCTION = 4


def default_jobs(stage: Stage, scripts: int) -> int:
    """All at once, unless the rate limit would then make probes miss their deadlines."""
    rate = stage.plan.limits.requests_per_second
    if rate is None:
        return max(1, scripts)
    return max(1, int(rate * stage.plan.deadlines.block / _REQUESTS_PER_DEADLINE))


class Schedule:
    def __init__(self, stage: Stage, witnesses: Witnesses) -> None:
        self.on_phase: Callable[[str], None] = lambda text: None
        self.on_start: Callable[[Script], None] = lambda script: None
        self.on_end: Callable[[Script], None] = lambda script: None
        self._stage = stage
        self._witnesses = witnesses

    def play(self, scripts: Sequence[Script], jobs: int) -> None:
        self._play_together(scripts, jobs)
        others = [script for script in scripts if "last" not in script.tags]
        were_repeated = self._repeat_doubtful(others, jobs)
        last = [script for script in scripts if "last" in script.tags]
        if were_repeated:
            self._play_together([s for s in last if self._take(s).verdict != "fail"], 1)
        self._repeat_doubtful(last, 1)

    def _play_together(self, scripts: Sequence[Script], jobs: int) -> None:
        stage, free = self._stage, threading.Semaphore(jobs)
        ordered = sorted(scripts, key=lambda script: script.order)
        seats = [stage.turns.join() for _ in ordered[:jobs]]  # all, before any takes a turn
        threads = []

        def perform(script: Script, seat: Seat) -> None:
            try:
                self.on_start(script)
                alone = min(jobs, len(scripts)) == 1
                Performance(stage, self._witnesses, seat, script, alone=alone).play()
                self.on_end(script)
            finally:
                free.release()

        for script in ordered:
            free.acquire()
            stage.halt.check()
            threads.append(
                start(partial(perform, script, seats.pop() if seats else stage.turns.join()))
            )
        for thread in threads:
            thread.join()
        stage.halt.check()

    def _repeat_doubtful(self, scripts: Sequence[Script], jobs: int) -> bool:
        """One of each trouble goes alone. If it recurs they all stand, else the rest go again."""
        takes = {script: self._take(script) for script in scripts}
        together(self._look_again, [j for take in takes.values() for j in take.failed])
        troubles: dict[object, list[Script]] = defaultdict(list)
        for script, take in takes.items():
            if trouble := self._trouble(script, take):
                troubles[trouble].append(script)

        spared = []
        for first, *others in troubles.values():
            self.on_phase(f"Repeating {first.id} alone")
            self._play_together([first], 1)
            if self._take(first).verdict == "inconclusive" and others:  # by chance, perhaps
                first = others.pop()
                self._play_together([first], 1)
            if self._take(first).verdict == "pass":
                spared += others
        if spared:
            jobs = max(1, min(jobs, len(scripts)) // _LOAD_REDUCTION)
            self.on_phase(f"Repeating {len(spared)} scenarios, {jobs} at a time")
            self._play_together(spared, jobs)
            self._repeat_doubtful(spared, jobs)
        return bool(troubles)

    def _trouble(self, script: Script, take: Take) -> object:
        """What went wrong, where load or chance could be to blame."""
        stage = self._stage
        if take.verdict == "fail":
            kinds = {describe(stage.history, judged, script.id).category for judged in take.failed}
            is_timed = all(j.claim.deadline_name or j.claim.type == "shows" for j in take.failed)
            is_known = script.id in stage.plan.known_failures
            if take.began.alone or is_known or not (kinds and is_timed) or "leak" in kinds:
                return None
            return min(kinds), take.failed[0].claim.deadline_name
        whys = frozenset(judged.judgement.why for judged in take.undecided) - {Why.PENDING}
        surfaces = {judged.claim.surface for judged in take.undecided}
        is_hopeless = any(s in stage.blind or stage.driver.health.is_down(s) for s in surfaces)
        was_stopped = take.ended is not None and take.ended.outcome == "inconclusive"
        if take.verdict == "inconclusive" and (whys or was_stopped) and not is_hopeless:
            return "inconclusive", whys
        return None

    def _look_again(self, judged: Judged) -> None:
        """A backlog has drained by now. A cache isn't asked: any write may have flushed it."""
        stage, claim = self._stage, judged.claim
        if not isinstance(claim, Gone) or not claim.deadline_name:
            return
        leak = Leak(claim, stage.history.view(claim.surface))
        if leak.cleared or leak.is_cached or leak.view.facts.stage == "cache":
            return
        last = leak.sightings[-1]
        cue = last.cue if last.query else claim.document
        with suppress(Halted):
            for _ in range(PROBES_TO_CLEAR):
                if stage.ask(Spot(claim.surface, claim.user), cue, last.query).seen & claim.tokens:
                    return

    def _take(self, script: Script) -> Take:
        return takes_of(self._stage.history, script.id, script.example)[0][-1]
