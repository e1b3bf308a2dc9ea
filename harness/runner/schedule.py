"""Plays many scenarios at once, and repeats those that our own load may have spoilt."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from ragcanary.driver.threads import start, together
from ragcanary.driver.turns import Seat
from ragcanary.evidence.takes import Judged, Take, judged_claims, takes_of
from ragcanary.runner.performance import Performance
from ragcanary.runner.repeats import look_again, trouble, weight
from ragcanary.runner.scripts import Script
from ragcanary.scenes.stage import Stage
from ragcanary.scenes.tags import starting_order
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
        stage.before_disturbance = lambda: self._look_again(judged_claims(stage.history))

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
        ordered = sorted(scripts, key=lambda script: starting_order(script.tags))
        seats = [stage.turns.join() for _ in ordered[:jobs]]  # all, before any takes a turn
        playing = []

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
            playing.append(
                start(partial(perform, script, seats.pop() if seats else stage.turns.join()))
            )
        for each in playing:
            each.result()
        stage.halt.check()

    def _repeat_doubtful(self, scripts: Sequence[Script], jobs: int) -> bool:
        """The lightest of each trouble goes alone. If it recurs all stand, else the rest go too."""
        takes = {script: self._take(script) for script in scripts}
        self._look_again([judged for take in takes.values() for judged in take.claims])
        troubles: dict[object, list[Script]] = defaultdict(list)
        for script, take in sorted(takes.items(), key=lambda each: weight(each[1])):
            if kind := trouble(self._stage, take):
                troubles[kind].append(script)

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

    def _look_again(self, claims: Sequence[Judged]) -> None:
        failed = [judged for judged in claims if judged.judgement.verdict == "fail"]
        together(partial(look_again, self._stage, self._witnesses), failed)

    def _take(self, script: Script) -> Take:
        return takes_of(self._stage.history, script.id, script.example)[0][-1]
