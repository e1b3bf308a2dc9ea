"""A job summary for GitHub: short, since the HTML report has the rest."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ragcanary.reports import copies, wording
from ragcanary.reports.files import replace_file
from ragcanary.reports.metrics import CAVEAT, COLUMNS, index_health, latencies
from ragcanary.reports.notices import notices
from ragcanary.reports.outcome import breaches, having
from ragcanary.reports.text import escape_markdown as md
from ragcanary.reports.text import printable_result
from ragcanary.result import Finding, Result

FINDINGS_SHOWN = 5  # for each check: GitHub drops a summary of over 1 MiB
_ICONS = {"pass": "✅", "fail": "❌", "inconclusive": "❓", "qualified": "⚠️"}


def write_markdown(result: Result, path: Path) -> None:
    result = printable_result(result)
    blocks = [*_verdict(result), *_problems(result), *_drift(result), *_copies(result)]
    blocks += [*_notices(result), *_metrics(result)]
    replace_file(path, ("\n\n".join(filter(None, blocks)) + "\n").encode())


def _verdict(result: Result) -> Iterator[str]:
    headline = wording.headline(result)
    if result.warning:
        yield f"> **Warning:** {md(result.warning)}"
    yield f"## {_ICONS[headline.tone]} {headline.word}: {md(result.target)}"
    yield from map(md, wording.unique([headline.sentence, wording.reason(result)]))
    if result.partial:
        yield f"**Partial {result.kind}**"
        yield _bullets(("", gap) for gap in result.partial)
    totals = {f"{wording.noun(result).capitalize()}s": wording.counts(result.scenarios) or "none"}
    yield _bullets((totals | wording.facts(result)).items())


def _problems(result: Result) -> Iterator[str]:
    for number, problem in enumerate(result.problems, 1):
        yield f"### Problem {number}: {md(problem.title)}"
        yield _findings([problem.finding] if problem.finding else [])
        known = wording.problem_facts(problem) | {"Script": problem.script}
        yield _bullets((name, text) for name, text in known.items() if text)
        if problem.rerun:
            yield from ("To play its scenario again:", f"    {problem.rerun}")


def _drift(result: Result) -> Iterator[str]:
    for check in having(result, "fail") if result.kind == "audit" else ():
        found = breaches(check)
        yield f"### {md(check.id)} {md(check.title)}"
        yield _findings(found[:FINDINGS_SHOWN]) or md(check.reason)
        if hidden := len(found[FINDINGS_SHOWN:]):
            yield f"report.html has {wording.count(hidden, 'more finding')}."
        yield _bullets(("Cause and fix", cause) for cause in wording.causes(check))


def _findings(found: list[Finding]) -> str:
    rows = [[wording.place(it), it.summary, it.evidence, wording.timing(it)] for it in found]
    return _table(["Where", "What", "Evidence", "When"], rows)


def _copies(result: Result) -> Iterator[str]:
    rows = [
        [it.store, copies.place(it), copies.appeared(it), *(f.text for f in copies.fates(it))]
        for it in copies.seen(result)
    ]
    if rows:
        yield from ("### Copies", _table(list(copies.COLUMNS), rows))


def _notices(result: Result) -> Iterator[str]:
    for notice in notices(result):
        yield from (f"### {md(notice.title)}", _bullets(notice.items), notice.advice)


def _metrics(result: Result) -> Iterator[str]:
    rows = [
        [metric.title, row.surface, *row.cells]
        for metric, measured in latencies(result).items()
        for row in measured
    ]
    health = index_health(result)
    if rows or health:
        yield from ("### Metrics", _bullets(health.items()))
    if rows:
        yield from (_table(["Metric", "Surface", *COLUMNS], rows), CAVEAT)


def _bullets(items: Iterable[tuple[str, str]]) -> str:
    return "\n".join(
        f"- **{md(subject)}:** {md(text)}" if subject else f"- {md(text)}"
        for subject, text in items
    )


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *([md(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) if rows else ""
