"""Plays many scenarios at once, and repeats those that our own load may have spoilt."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from itertools import starmap, zip_longest

from ragcanary.check.attempts import Attempt, attempts_of
from ragcanary.check.load import REPEATS_ALONE, needs_repeat_alone
from ragcanary.check.power import samples
from ragcanary.check.verdicts import MISSED_MOMENT, trouble
from ragcanary.driver.threads import start
from ragcanary.probe.controls import Controls
from ragcanary.probe.final_checks import look_at_failures, resume_watches
from ragcanary.result import Verdict
from ragcanary.runner.load import by_worth
from ragcanary.runner.scenario import Scenario
from ragcanary.runner.scenario_run import ScenarioRun
from ragcanary.scenario.context import RunContext
from ragcanary.scenario.phases import Participant

_LOAD_REDUCTION = 4
_CACHE_ROUNDS, _CACHE_TRIES_AT_ONCE = 7, 3


class Schedule:
    def __init__(self, run: RunContext, controls: Controls) -> None:
        self.on_phase: Callable[[str], None] = lambda text: None
        self.on_start: Callable[[Scenario], None] = lambda scenario: None
        self.on_end: Callable[[Scenario], None] = lambda scenario: None
        self._run = run
        self._controls = controls
        run.before_disturbance = partial(look_at_failures, run, controls)

    def play(self, scenarios: Sequence[Scenario], jobs: int) -> None:
        self._play_together(scenarios, jobs, has_lead=jobs < len(scenarios))
        others = [scenario for scenario in scenarios if "last" not in scenario.tags]
        were_repeated = self._repeat_doubtful(others, jobs)
        self._try_caches(others)
        last = [scenario for scenario in scenarios if "last" in scenario.tags]
        if were_repeated:
            self._play_together([s for s in last if self._attempts(s)[-1].verdict != "fail"], jobs)
        self._repeat_doubtful(last, 1)

    def _play_together(
        self,
        scenarios: Sequence[Scenario],
        jobs: int,
        *,
        alone: bool = False,
        has_lead: bool = False,
    ) -> None:
        alone |= min(jobs, len(scenarios)) == 1
        run, free = self._run, threading.Semaphore(jobs)
        ordered = sorted(scenarios, key=by_worth)

        def perform(scenario: Scenario, participant: Participant) -> None:
            try:
                self.on_start(scenario)
                ScenarioRun(run, self._controls, participant, scenario, alone=alone).play()
                self.on_end(scenario)
            finally:
                free.release()

        def begin(scenario: Scenario, participant: Participant | None = None) -> Future[None]:
            free.acquire()
            run.halt.check()
            return start(partial(perform, scenario, participant or run.phases.join()))

        playing = []
        if has_lead:  # until its changes have shown, no other document is queued ahead of them
            playing.append(begin(ordered.pop(0)))
            run.phases.await_others()
        # All that start together join before any enters a phase.
        participants = [run.phases.join() for _ in ordered[: jobs - has_lead]]
        playing += starmap(begin, zip_longest(ordered, participants))
        for each in playing:
            each.result()
        run.halt.check()

    def _repeat_doubtful(self, scenarios: Sequence[Scenario], jobs: int) -> bool:
        """The lightest of each trouble goes alone. If it recurs all stand, else the rest go too."""
        resume_watches(self._run, self._controls)
        look_at_failures(self._run, self._controls)
        races = [each for each in scenarios if self._is_missed_race(each)]
        self._repeat_races(races)
        troubles: dict[object, list[Scenario]] = defaultdict(list)
        for scenario in sorted(scenarios, key=lambda each: _weight(self._attempts(each)[-1])):
            attempt = self._attempts(scenario)[-1]
            is_spent = self._is_hopeless(attempt) or self._is_missed_race(scenario)
            if (kind := trouble(attempt)) and not is_spent:
                troubles[kind].append(scenario)
        spared = []
        for first, *others in troubles.values():
            verdict = self._repeat_alone(first)
            if verdict in ("inconclusive", "not_applicable") and others:  # by chance, perhaps
                verdict = self._repeat_alone(others.pop())
            if verdict == "pass":
                spared += others
        if spared:
            jobs = max(1, min(jobs, len(scenarios)) // _LOAD_REDUCTION)
            self.on_phase(f"Repeating {len(spared)} scenarios, {jobs} at a time")
            self._play_together(spared, jobs)
            self._repeat_doubtful(spared, jobs)
        for scenario in spared:
            if needs_repeat_alone(self._attempts(scenario)):
                self._repeat_alone(scenario)
        return bool(troubles or races)

    def _repeat_races(self, races: Sequence[Scenario]) -> None:
        """Each aims at a moment of its own, so none speaks for the others."""
        for _ in range(REPEATS_ALONE):
            if races:
                self.on_phase(f"Repeating {', '.join(each.id for each in races)}, one by one")
                self._play_in_turn(races)
                races = list(filter(self._lacks_its_moment, races))

    def _play_in_turn(self, scenarios: Sequence[Scenario]) -> None:
        """One writes at a time. Their holds and deadlines overlap."""
        alone = [replace(each, tags=each.tags | {"sole-writer"}) for each in scenarios]
        self._play_together(alone, len(alone), alone=True)

    def _repeat_alone(self, scenario: Scenario) -> Verdict:
        """One that was late must be in time more than once. A moment may be missed by chance."""
        self.on_phase(f"Repeating {scenario.id} alone")
        for _ in range(REPEATS_ALONE):
            self._play_together([scenario], 1)
            attempts = self._attempts(scenario)
            if not (needs_repeat_alone(attempts) or self._lacks_its_moment(scenario)):
                break
        return self._attempts(scenario)[-1].verdict

    def _try_caches(self, scenarios: Sequence[Scenario]) -> None:
        """One try follows another, so that they fall at separate times."""
        by_id = {scenario.id: scenario for scenario in scenarios}
        for _ in range(_CACHE_ROUNDS):
            wanted = {
                it.cache_scenario for it in samples(self._run.history) if it.cache_tries_short
            }
            for id in sorted(wanted & by_id.keys()):
                self.on_phase(f"A cache may outlive a change. Trying {id} again, to see how long")
                self._play_in_turn([by_id[id]] * _CACHE_TRIES_AT_ONCE)
                self._repeat_doubtful([by_id[id]], 1)

    def _is_missed_race(self, scenario: Scenario) -> bool:
        attempt = self._attempts(scenario)[-1]
        has_raced = any(judged.claim.type == "raced" for judged in attempt.claims)
        return has_raced and trouble(attempt) == MISSED_MOMENT and not self._is_hopeless(attempt)

    def _lacks_its_moment(self, scenario: Scenario) -> bool:
        attempt = self._attempts(scenario)[-1]
        return attempt.verdict == "inconclusive" and trouble(attempt) == MISSED_MOMENT

    def _is_hopeless(self, attempt: Attempt) -> bool:
        run, surfaces = self._run, {judged.claim.surface for judged in attempt.undecided}
        is_broken = any(name in run.blind or run.driver.health.is_down(name) for name in surfaces)
        return is_broken and not attempt.failed

    def _attempts(self, scenario: Scenario) -> list[Attempt]:
        return attempts_of(self._run.history, scenario.id, scenario.example)[0]


def _weight(attempt: Attempt) -> int:
    """Sections at stake. A bulk delete that is late alone says nothing of a single one."""
    return len({passage.secret for judged in attempt.claims for passage in judged.claim.passages})
