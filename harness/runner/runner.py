"""One run of the scenarios. They are played in the background, while pytest waits for each."""

import random
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from rich.console import Console

from ragcanary.check.attempts import attempts_of
from ragcanary.driver.clock import Halted
from ragcanary.driver.threads import start
from ragcanary.errors import Exit
from ragcanary.findings.summary import attempt_result, scenario_result, summarise
from ragcanary.folders import RunFolder, new_folder
from ragcanary.probe.final_checks import final_checks
from ragcanary.reports.compare import compare
from ragcanary.reports.progress import Progress
from ragcanary.result import Result, ScenarioResult
from ragcanary.runner import selection
from ragcanary.runner.load import jobs_for
from ragcanary.runner.publish import publish
from ragcanary.runner.scenario import Scenario
from ragcanary.runner.scenario_run import ScenarioRun
from ragcanary.runner.schedule import Schedule
from ragcanary.runner.session import Agenda, Session
from ragcanary.runner.waiting import waiting_for
from ragcanary.scenario.trial_delete import watch_trial_delete
from ragcanary.target.model import Target

_QUIET = 10.0  # seconds without a line, after which the run says what it is waiting for
_STILL_CLEANING = "Waiting to see the deleted canaries go"
_WIND_DOWN = 1.5  # for scenes to record how they ended, once the run is halted


@dataclass
class Options:
    target: Target
    out: Path | None = None
    only: list[str] = field(default_factory=list)
    jobs: int | None = None
    seed: int | None = None
    features: list[Path] = field(default_factory=list)
    earlier: Result | None = None
    key: Ed25519PrivateKey | None = None
    allow_pending: bool = False
    rerun: str = ""
    progress: Console | None = None


class Runner:
    def __init__(
        self, options: Options, scenarios: Sequence[Scenario], catalogue: list[str]
    ) -> None:
        target = options.target
        planned = selection.plan(target, scenarios)
        seed = random.randrange(10**6) if options.seed is None else options.seed
        rerun = options.rerun.replace("{seed}", str(seed))
        agenda = Agenda(seed, planned, selection.partial(planned, catalogue), rerun)
        self._options = options
        agenda.needs = {it for each in scenarios if not self.set_aside(each) for it in each.uses}
        self._folder = RunFolder(options.out or new_folder(target.mask(target.plan.name)))
        self._session = Session.begin(target, self._folder, agenda)
        self._session.replan(planned := selection.plan(target, scenarios))
        self._planned = {each.id: each for each in planned}
        self._run = self._session.run
        self._schedule = Schedule(self._run, self._session.controls)
        self._display = ExitStack()
        self._is_playing = True
        watch_trial_delete(self._run, self._session.controls)
        playable = [scenario for scenario in scenarios if not self.set_aside(scenario)]
        if options.progress:
            self._show_progress(Progress(options.progress, len({s.id for s in playable})))

        # What comes last must wait for the live scenarios, which pytest plays in their turn.
        has_live = any(scenario.is_live for scenario in playable)
        ahead = [scenario for scenario in playable if not scenario.is_live]
        self._held_back = [scenario for scenario in ahead if has_live and "last" in scenario.tags]
        self._jobs = options.jobs
        self._has_more = has_live
        self._played = self._play(
            [scenario for scenario in ahead if scenario not in self._held_back]
        )

    def set_aside(self, scenario: Scenario) -> str:
        return selection.set_aside(self._options.target, scenario)

    def perform_live(self, scenario: Scenario) -> ScenarioRun:
        self._await_played()
        self._schedule.on_start(scenario)
        participant = self._run.phases.join()
        return ScenarioRun(self._run, self._session.controls, participant, scenario, alone=True)

    def end_live(self, scenario_run: ScenarioRun) -> None:
        scenario_run.end()
        self._schedule.on_end(scenario_run.scenario)

    def result_of(self, scenario: Scenario) -> ScenarioResult:
        """Waits for repeats too, so that the verdict is final."""
        self._await_played()
        if scenario in self._held_back:
            self._play_the_rest()
        history, planned = self._session.history, self._planned[scenario.id]
        for attempts in attempts_of(history, scenario.id, scenario.example):
            return attempt_result(history, planned, attempts)
        return scenario_result(history, planned)

    def finish(self, console: Console, *, was_cut_short: bool) -> Exit:
        options = self._options
        with self._display:
            if was_cut_short:
                self._run.halt.set("The run was interrupted.")
            self._await_played()
            if self._has_more:
                self._play_the_rest()
            self._is_playing = False
            self._schedule.on_phase("Deleting the canaries")
            result = summarise(self._session.end())
        if options.earlier:
            result.comparison = compare(options.earlier, result)
        return publish(result, self._session, console, options.key, options.allow_pending)

    def _play_the_rest(self) -> None:
        self._has_more = False
        self._played, self._held_back = self._play(self._held_back), []
        self._await_played()

    def _play(self, scenarios: Sequence[Scenario]) -> threading.Event:
        played = threading.Event()

        def play() -> None:
            try:
                self._jobs = self._jobs or jobs_for(
                    self._run, self._session.controls, len(scenarios)
                )
                self._schedule.play(scenarios, self._jobs)
                if not self._has_more:
                    final_checks(self._run, self._session.controls)
            except BaseException as error:  # if it is `Halted`, the reason has been given
                self._run.halt.set(f"The run broke off: {self._session.driver.describe(error)}.")
            finally:
                played.set()

        start(play)
        return played

    def _await_played(self) -> None:
        try:
            self._run.halt.wait(self._played)
        except Halted:
            self._played.wait(_WIND_DOWN)
            self._played.set()

    def _show_progress(self, progress: Progress) -> None:
        self._display.enter_context(progress)
        history = self._session.history

        def announce(scenario: Scenario) -> None:
            """An outline's verdict waits for its last example."""
            planned = self._planned[scenario.id]
            ended = [
                attempts for attempts in attempts_of(history, scenario.id) if attempts[-1].ended
            ]
            if len(ended) >= planned.examples and not self._run.halt.reason:
                progress.finished(scenario_result(history, planned))

        def announce_failure(id: str) -> None:
            if id not in history.start.known_failures:
                progress.failing(id, self._planned[id].title)

        def keep_talking() -> None:
            while not is_over.wait(_QUIET / 4):
                if progress.silent_for > _QUIET:
                    progress.phase(waiting_for(history) if self._is_playing else _STILL_CLEANING)

        is_over = threading.Event()
        self._display.callback(is_over.set)
        start(keep_talking)
        self._run.on_failure = announce_failure
        self._schedule.on_phase = progress.phase
        self._schedule.on_start = lambda scenario: progress.started(scenario.id)
        self._schedule.on_end = announce
        progress.phase(f"Testing {history.start.target}")
