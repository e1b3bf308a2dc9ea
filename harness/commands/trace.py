"""`ragcanary trace`: where does the stack copy a document, and does each copy go?"""

import random
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path

from ragcanary.driver.clock import Halted
from ragcanary.driver.driver import stack_of
from ragcanary.driver.threads import start
from ragcanary.durations import parse_duration
from ragcanary.errors import Exit, UsageError
from ragcanary.findings.summary import summarise
from ragcanary.folders import RunFolder, new_folder
from ragcanary.probe.final_checks import final_checks
from ragcanary.reports.keys import load_signing_key
from ragcanary.reports.screen import Screen, bold, terminal
from ragcanary.runner import selection
from ragcanary.runner.publish import publish
from ragcanary.runner.scenario import Scenario
from ragcanary.runner.schedule import Schedule
from ragcanary.runner.session import Agenda, Session
from ragcanary.scripts.recording import recording
from ragcanary.shell import command_line
from ragcanary.target.load import load_target
from ragcanary.target.model import Target
from ragcanary.trace.narrator import Narrator
from ragcanary.trace.scenarios import scenarios

_USUAL_WAIT = 60.0
_TONES = {"left": "pass", "still in": "pending", "unread": "inconclusive"}


def main(
    target: Path,
    out: Path | None = None,
    longest_wait: str | None = None,
    sign: Path | None = None,
    allow_pending: bool = False,
) -> Exit:
    loaded, screen = _waiting(load_target(target), longest_wait), Screen(terminal())
    key = load_signing_key(sign) if sign else None
    every = scenarios(stack_of(loaded))
    agenda = Agenda(
        seed=random.randrange(10**6),
        scenarios=selection.plan(loaded, every),
        partial=["A trace tries an edit, a delete and one race. `ragcanary run` does the rest."],
        rerun=command_line("ragcanary", "trace", target),
        needs={"edit"},
    )
    folder = RunFolder(out or new_folder(f"{loaded.mask(loaded.plan.name)}-trace"))
    session = Session.begin(recording(loaded), folder, agenda)
    session.run.longest_grace = 2  # whether a copy goes later still is for `run` to say
    playable = [each for each in every if not selection.set_aside(loaded, each)]
    screen.say(f"Tracing {session.history.start.target}")
    narrator = Narrator(session.history)
    try:
        playing = start(lambda: _play(session, playable))
        while not playing.done():
            wait([playing], 0.25)
            for word, where, rest in narrator.news():
                screen.say(bold(f"{word:9}", _TONES.get(word, "plain")), where, rest, hang=9)
        with suppress(Halted):
            playing.result()
    finally:
        history = session.end()
    return publish(summarise(history), session, screen.console, key, allow_pending)


def _play(session: Session, playable: list[Scenario]) -> None:
    Schedule(session.run, session.controls).play(playable, len(playable))
    final_checks(session.run, session.controls)


def _waiting(target: Target, longest: str | None) -> Target:
    """A purge deadline of minutes is left pending, unless the user chose to wait for it."""
    limits = target.plan.limits
    try:
        usual = limits.max_wait if "max_wait" in limits.model_fields_set else _USUAL_WAIT
        seconds = usual if longest is None else parse_duration(longest)
    except ValueError as error:
        raise UsageError(f"--wait: {error}") from None
    return target.with_limits(max_wait=seconds)
