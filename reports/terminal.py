"""The summary at the end of a run: what matters most comes last, where the eye is."""

from pathlib import Path

from rich.cells import cell_len
from rich.console import Console

from ragcanary.reports import copies, wording
from ragcanary.reports.metrics import CAVEAT, COLUMNS, index_health, latencies
from ragcanary.reports.notices import notices
from ragcanary.reports.outcome import breaches, having
from ragcanary.reports.screen import COLOURS, Screen, bold
from ragcanary.result import ProblemResult, Result, ScenarioResult
from ragcanary.shell import command_line

AUDIT_LINES = 4  # of a failed check: its totals, then a few documents


def print_summary(result: Result, folder: Path | None, console: Console) -> None:
    screen = Screen(console)
    _metrics(screen, result)
    _copies(screen, result)
    for notice in reversed(notices(result)):
        screen.heading(notice.title, notice.tone)
        for subject, text in notice.items:
            screen.say(bold(f"{subject}: " if subject else ""), text, indent=2, hang=2)
        if notice.advice:
            screen.say(notice.advice, indent=2)
    if result.partial:
        screen.heading(f"Partial {result.kind}", "inconclusive")
        for gap in result.partial:
            screen.say(gap, indent=2, hang=2)
    for check in having(result, "fail") if result.kind == "audit" else ():
        _drift(screen, check)
    for number, problem in enumerate(result.problems, 1):
        _problem(screen, number, problem, folder)
    if folder is not None:
        screen.heading("Reports")
        screen.verbatim(screen.text(str(folder / "report.html")), indent=2)
        if result.kind == "audit":
            screen.verbatim(screen.text(str(folder / "findings.csv")), indent=2)
    _verdict(screen, result)


def _problem(screen: Screen, number: int, problem: ProblemResult, folder: Path | None) -> None:
    screen.console.line()
    screen.say(bold(f"PROBLEM {number}", "fail"), bold(f" {problem.title}"), hang=2)
    if finding := problem.finding:
        place = wording.place(finding)
        screen.say(bold(f"{place}: " if place else ""), finding.summary, indent=2, hang=2)
        if finding.evidence:
            screen.say(f"{wording.evidence_label(finding)}: ", (finding.evidence, "red"), indent=4)
        if timing := wording.timing(finding):
            screen.say(timing, indent=4)
    for name, text in wording.problem_facts(problem).items():
        screen.say(bold(f"{name}: "), text, indent=2, hang=2)
    script = command_line("python", folder / problem.script) if folder and problem.script else ""
    if commands := wording.unique([script, problem.rerun]):
        screen.say(bold("Show it again:"), indent=2)
        for command in commands:
            screen.verbatim(screen.text((command, "cyan")), indent=4)


def _drift(screen: Screen, check: ScenarioResult) -> None:
    screen.console.line()
    screen.say(bold(f"FAILED {check.id}", "fail"), bold(f" {check.title}"), hang=2)
    found = breaches(check)
    for finding in found[:AUDIT_LINES]:
        screen.say(wording.statement(finding), indent=2, hang=2)
    if found[AUDIT_LINES:]:
        screen.say(("findings.csv has them all.", "dim"), indent=2)
    for remark in wording.unique(["" if found else check.reason, *check.notes]):
        screen.say(remark, indent=2, hang=2)
    for cause in wording.causes(check):
        screen.say(bold("Cause and fix: "), cause, indent=2, hang=2)


def _copies(screen: Screen, result: Result) -> None:
    rows = [(copy, copies.fates(copy)) for copy in copies.seen(result)]
    if not rows:
        return
    screen.heading("Copies")
    width = (
        max(len(text) for text in ("After a delete", *(f.text for _, it in rows for f in it))) + 2
    )
    hang = 2 * width if screen.console.width > 4 * width else 2
    screen.say((f"{'After an edit':{width}}{'After a delete':{width}}Place", "dim"), indent=2)
    for copy, fates in rows:
        cells = ((f"{fate.text:{width}}", COLOURS.get(fate.status, "")) for fate in fates)
        name = f"{copy.store}: {copies.place(copy)}" if copy.place else copy.store
        screen.say(*cells, name, indent=2, hang=hang)


def _metrics(screen: Screen, result: Result) -> None:
    measured, health = latencies(result), index_health(result)
    if not measured and not health:
        return
    screen.heading("Metrics")
    names = [row.surface for rows in measured.values() for row in rows]
    width = max(map(cell_len, [*names, "Block latency"])) + 2
    fits = 2 + width + 10 * len(COLUMNS) <= screen.console.width

    def line(name: str, cells: list[str]) -> str:
        return name + " " * (width - cell_len(name)) + "".join(f"{cell:>10}" for cell in cells)

    for metric, rows in measured.items():
        screen.say((line(metric.title, list(COLUMNS)) if fits else metric.title, "dim"), indent=2)
        for row in rows:
            style = "yellow" if row.over else ""
            if fits:
                screen.say((line(f"  {row.surface}", row.cells), style), indent=2)
            else:
                pairs = (f"{c.lower()} {v}" for c, v in zip(COLUMNS, row.cells, strict=True))
                screen.say((f"{row.surface}: {', '.join(pairs)}", style), indent=4, hang=2)
    if measured and result.verdict != "pass":
        screen.say((CAVEAT, "dim"), indent=2)
    for name, value in health.items():
        screen.say(f"{name}: {value}", indent=2)


def _verdict(screen: Screen, result: Result) -> None:
    headline, facts = wording.headline(result), wording.facts(result)
    screen.console.line()
    if tested := wording.tested(result):
        screen.say((tested, "dim"))
    screen.say((f"Run {facts['Run']}. Took {facts['Took']}.", "dim"))
    if result.scenarios:
        total = wording.count(len(result.scenarios), wording.noun(result))
        screen.say(f"{total}: {wording.counts(result.scenarios)}.")
    if reason := wording.reason(result):
        screen.say(reason)
    if result.warning:
        screen.say(bold(f"WARNING {result.warning}", "fail"))
    screen.say(bold(headline.word, headline.tone), bold(f" {result.target}: {headline.sentence}"))
