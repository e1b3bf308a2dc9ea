"""`ragcanary doctor`: try every call, say what to fix, and size up a full run."""

import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from ragcanary.adapters.errors import Absent, CallError
from ragcanary.adapters.http.watch import Exchange, watching
from ragcanary.doctor.advice import fix_for, sentences
from ragcanary.doctor.checkup import Checkup, Outcome
from ragcanary.doctor.exchanges import Redactor
from ragcanary.doctor.outlook import print_outlook, print_places
from ragcanary.driver.clock import Halted
from ragcanary.driver.driver import stack_of
from ragcanary.durations import format_duration
from ragcanary.errors import Exit
from ragcanary.folders import RunFolder, new_folder
from ragcanary.history.events import End
from ragcanary.history.index import DISTURBANCES
from ragcanary.reports.screen import Screen, bold, terminal
from ragcanary.runner import bdd, selection
from ragcanary.runner.session import Agenda, Session
from ragcanary.shell import command_line
from ragcanary.target.load import load_target

_LONGEST_PURGE_WAIT = 30
_SELF = "ragcanary doctor"


def main(target: Path, disturb: bool = False) -> Exit:
    loaded = load_target(target)
    offer = stack_of(loaded)
    folder, screen = RunFolder(new_folder("doctor")), Screen(terminal())
    catalogue = bdd.catalogue_scenarios()
    session = Session.begin(
        loaded.with_limits(max_wait=_LONGEST_PURGE_WAIT), folder, Agenda(seed=0)
    )
    outcomes: list[Outcome] = []
    exchanges, speaker = _Exchanges(session, screen), _Speaker(screen)
    session.driver.exchange.on_error = exchanges.show_detail
    try:
        with suppress(Halted):
            print_places(session, screen)
            scenarios = [each for each in catalogue if not selection.set_aside(loaded, each)]
            checkup = Checkup(session, scenarios, disturb=disturb)
            with watching(exchanges.show):
                for outcome in checkup:
                    outcomes.append(outcome)
                    speaker.report(outcome)
    finally:
        end = session.end(keeps_pending=False).all(End)[-1]

    if end.warning:
        screen.heading(speaker.new(end.warning), "fail")
    _account_for_leftovers(end, folder, screen)
    troubled = [outcome for outcome in outcomes if outcome.problems]
    is_misdirected = any("no such document" in tried for tried in end.tried.values())
    is_broken = not is_misdirected and any(outcome.is_broken_guarantee for outcome in troubled)
    calls_work = not end.reason and all(outcome.is_broken_guarantee for outcome in troubled)
    if calls_work and not is_misdirected:
        if not disturb and (spared := " and ".join(sorted(offer.calls.keys() & DISTURBANCES))):
            screen.say(f"A run also calls {spared}. To try that now, add --disturb.")
        print_outlook(session, loaded, catalogue, checkup.seconds_per_document, screen)
    run = command_line("ragcanary", "run", target)
    if calls_work and is_broken:
        screen.heading(f"A guarantee broke. For the full report: {run}", "fail")
        return Exit.FAIL
    if end.reason or end.leftovers or troubled:
        screen.heading(f"Not ready. {speaker.new(end.reason) or 'Fix the above.'}", "fail")
        return Exit.FAIL if is_broken else Exit.INCONCLUSIVE
    screen.heading(f"Every call works. Next: {run}")
    return Exit.PASS


def _account_for_leftovers(end: End, folder: RunFolder, screen: Screen) -> None:
    for note in end.notes:
        screen.say(note)
    for tried in dict.fromkeys(end.tried.values()):
        ids = [id for id, each in end.tried.items() if each == tried]
        screen.say(f"Left in the stack: {', '.join(ids)}. {tried}", hang=4)
    if end.leftovers:
        screen.say("To remove them:")
        screen.verbatim(screen.text(command_line("ragcanary", "clean", folder.path)), indent=4)
    else:
        shutil.rmtree(folder.path)
        with suppress(OSError):
            folder.path.parent.rmdir()


class _Speaker:
    """Says each piece of advice once, and none that is to run `doctor`."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._said: set[str] = set()

    def new(self, text: str) -> str:
        fresh = [it for it in sentences(text) if it not in self._said and _SELF not in it]
        self._said.update(fresh)
        return " ".join(dict.fromkeys(fresh))

    def report(self, outcome: Outcome) -> None:
        mark = bold("FIX", "fail") if outcome.problems else bold("ok ", "pass")
        self._screen.say(mark, f" {outcome.name} ({format_duration(outcome.seconds)})")
        for problem in outcome.problems:
            if advice := self.new(f"{problem.strip()} {fix_for(problem)}".strip()):
                self._screen.say(advice, indent=4)


class _Exchanges:
    """The first of each kind, and for a surface also the first that holds a canary."""

    def __init__(self, session: Session, screen: Screen) -> None:
        self._markers = session.driver.matcher.markers
        self._redactor = Redactor(
            session.target.mask, self._markers[:2], session.target.masked_text
        )
        self._screen = screen
        self._shown: set[object] = set()
        self._printing = threading.Lock()

    def show(self, exchange: Exchange) -> None:
        segments = urlsplit(exchange.url).path.split("/")
        route = tuple(
            "*" if sum(map(str.isdigit, each)) > 1 or each.isdigit() else each for each in segments
        )
        kind = exchange.method, route, exchange.status, self._markers[0] in exchange.reply_body
        self._print_once(kind, lambda: self._redactor.lines(exchange))

    def show_detail(self, error: CallError) -> None:
        """What an SDK, a class or a program said, which reports never hold."""
        if error.detail.strip() and not isinstance(error, Absent):
            said = self._redactor.complaint(error.detail)
            self._print_once(str(error), lambda: [f"< {said}"])

    def _print_once(self, kind: object, lines: Callable[[], list[str]]) -> None:
        with self._printing:
            if kind not in self._shown:
                self._shown.add(kind)
                for line in lines():
                    self._screen.verbatim(self._screen.text((line, "dim")), indent=4)
