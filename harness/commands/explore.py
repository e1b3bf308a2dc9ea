"""`ragcanary explore`: look for an order of changes that breaks the stack."""

import random
import threading
from contextlib import suppress
from pathlib import Path

from ragcanary.driver.clock import Halted
from ragcanary.durations import format_duration, parse_duration
from ragcanary.errors import Exit, UsageError
from ragcanary.explore.search import CHECK, ID, TAGS, TITLE, Failure, Search
from ragcanary.findings.summary import summarise
from ragcanary.folders import RunFolder, new_folder
from ragcanary.history.events import Planned
from ragcanary.reports.screen import Screen, terminal
from ragcanary.runner.publish import publish
from ragcanary.runner.session import Agenda, Session
from ragcanary.shell import command_line
from ragcanary.target.load import load_target


def main(
    target: Path, out: Path | None = None, duration: str = "2m", seed: int | None = None
) -> Exit:
    try:
        seconds = parse_duration(duration)
    except ValueError as error:
        raise UsageError(f"--for: {error}") from None
    loaded, screen = load_target(target), Screen(terminal())
    folder = RunFolder(out or new_folder(f"{loaded.mask(loaded.plan.name)}-explore"))
    feature = folder.path / "explored.feature"
    agenda = Agenda(
        seed=random.randrange(10**6) if seed is None else seed,
        scenarios=[Planned(id=ID, title=TITLE, feature="Explored", examples=0)],
        partial=["Random sequences, not the catalogue."],
        rerun=command_line("ragcanary", "run", target, "--features", feature),
    )
    session = Session.begin(loaded, folder, agenda)
    feature.unlink(missing_ok=True)
    session.run.longest_grace = 0  # whether a leak clears later is for `run` to say
    search = Search(session)
    time_up = threading.Timer(seconds, session.run.halt.stop)
    time_up.daemon = True
    time_up.start()
    screen.say(f"Exploring {session.history.start.target} for up to {format_duration(seconds)}")
    try:
        with suppress(Halted):
            search.find()
            if search.failure:
                screen.say(f"Sequence {search.played} failed. Shrinking it.")
                search.shrink()
    finally:
        history = session.end()

    screen.say(f"Played {search.played} sequences.")
    if search.failure:
        text = _as_feature(search.failure)
        feature.write_text(text, encoding="utf-8")
        screen.heading(str(feature))
        for line in text.splitlines():
            screen.verbatim(screen.text(line))
    return publish(summarise(history), session, screen.console)


def _as_feature(failure: Failure) -> str:
    first, *rest = failure.program
    lines = ["Feature: Found by exploring", ""]
    if failure.replays:
        lines.append(f"  # It failed again in {failure.repeated} of {failure.replays} replays.")
    else:
        lines.append("  # Time ran out before it was replayed. Try a longer --for.")
    if failure.repeated < failure.replays:
        lines.append("  # Timing may matter. The failure as it happened is in history.jsonl.")
    lines += ["  " + " ".join(f"@{tag}" for tag in (ID, *TAGS)), f"  Scenario: {TITLE}"]
    lines += [f"    When {first}", *(f"    And {line}" for line in rest), f"    Then {CHECK}"]
    return "\n".join(lines) + "\n"
