"""One run of the scenarios. They are played in the background, while pytest waits for each."""

import random
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from rich.console import Console

from ragcanary.driver.clock import Halted
from ragcanary.driver.threads import start
from ragcanary.errors import Exit
from ragcanary.evidence.takes import takes_of
from ragcanary.findings.summary import scenario_result, summarise, take_result
from ragcanary.folders import RunFolder, new_folder
from ragcanary.reports.compare import compare
from ragcanary.reports.progress import Progress
from ragcanary.result import Result, ScenarioResult
from ragcanary.runner import selection
from ragcanary.runner.performance import Performance
from ragcanary.runner.publish import publish
from ragcanary.runner.schedule import Schedule, default_jobs
from ragcanary.runner.scripts import Script
from ragcanary.runner.session import Agenda, Session
from ragcanary.scenes.follow_ups import watch_returns, watch_survivors
from ragcanary.target.model import Target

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


class Run:
    def __init__(self, options: Options, scripts: Sequence[Script], catalogue: list[str]) -> None:
        target = options.target
        planned = selection.plan(target, scripts)
        seed = random.randrange(10**6) if options.seed is None else options.seed
        rerun = options.rerun.replace("{seed}", str(seed))
        agenda = Agenda(seed, planned, selection.partial(planned, catalogue), rerun)
        self._options = options
        self._planned = {each.id: each for each in planned}
        self._folder = RunFolder(options.out or new_folder(target.mask(target.plan.name)))
        self._session = Session.begin(target, self._folder, agenda)
        self._stage = self._session.stage
        self._schedule = Schedule(self._stage, self._session.witnesses)
        self._display = ExitStack()
        playable = [script for script in scripts if not self.set_aside(script)]
        if options.progress:
            self._show_progress(Progress(options.progress, len({s.id for s in playable})))

        # What comes last must wait for the live scenarios, which pytest plays in their turn.
        has_live = any(script.is_live for script in playable)
        ahead = [script for script in playable if not script.is_live]
        self._held_back = [script for script in ahead if has_live and "last" in script.tags]
        self._jobs = options.jobs or default_jobs(self._stage, len(ahead))
        self._has_more = has_live
        self._played = self._play([script for script in ahead if script not in self._held_back])

    def set_aside(self, script: Script) -> str:
        return selection.set_aside(self._options.target, script)

    def perform_live(self, script: Script) -> Performance:
        self._await_played()
        self._schedule.on_start(script)
        seat = self._stage.turns.join()
        return Performance(self._stage, self._session.witnesses, seat, script, alone=True)

    def end_live(self, performance: Performance) -> None:
        performance.end()
        self._schedule.on_end(performance.script)

    def result_of(self, script: Script) -> ScenarioResult:
        """Waits for repeats too, so that the verdict is final."""
        self._await_played()
        if script in self._held_back:
            self._play_the_rest()
        history, planned = self._session.history, self._planned[script.id]
        for takes in takes_of(history, script.id, script.example):
            return take_result(history, planned, takes)
        return scenario_result(history, planned)

    def finish(self, console: Console, *, was_cut_short: bool) -> Exit:
        options = self._options
        with self._display:
            if was_cut_short:
                self._stage.halt.set("The run was interrupted.")
            self._await_played()
            if self._has_more:
                self._play_the_rest()
            self._schedule.on_phase("Deleting the canaries")
            result = summarise(self._session.end())
        if options.earlier:
            result.comparison = compare(options.earlier, result)
        return publish(result, self._folder, console, options.key, options.allow_pending)

    def _play_the_rest(self) -> None:
        self._has_more = False
        self._played, self._held_back = self._play(self._held_back), []
        self._await_played()

    def _play(self, scripts: Sequence[Script]) -> threading.Event:
        played = threading.Event()

        def play() -> None:
            try:
                self._schedule.play(scripts, self._jobs)
                if not self._has_more:
                    watch_survivors(self._stage, self._session.witnesses)
                    watch_returns(self._stage, self._session.witnesses)
            except BaseException as error:  # if it is `Halted`, the reason has been given
                self._stage.halt.set(f"The run broke off: {self._session.driver.describe(error)}.")
            finally:
                played.set()

        start(play)
        return played

    def _await_played(self) -> None:
        try:
            self._stage.halt.wait(self._played)
        except Halted:
            self._played.wait(_WIND_DOWN)
            self._played.set()

    def _show_progress(self, progress: Progress) -> None:
        self._display.enter_context(progress)
        history = self._session.history

        def announce(script: Script) -> None:
            """An outline's verdict waits for its last example."""
            planned = self._planned[script.id]
            ended = [takes for takes in takes_of(history, script.id) if takes[-1].ended]
            if len(ended) >= planned.examples and not self._stage.halt.reason:
                progress.finished(scenario_result(history, planned))

        self._schedule.on_phase = progress.phase
        self._schedule.on_start = lambda script: progress.started(script.id)
        self._schedule.on_end = announce
        progress.phase(f"Testing {history.start.target}")
