"""One audit, from its listings to its output folder."""

import secrets
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import duckdb
from rich.console import Console

from ragcanary.audit.checks import CHECKS
from ragcanary.audit.compare import Outcome, compare, prepare
from ragcanary.audit.database import Database
from ragcanary.audit.output import clear, finding_rows, write_findings, write_reports
from ragcanary.audit.reader import Reader
from ragcanary.audit.settings import Section
from ragcanary.audit.ticker import Ticker
from ragcanary.audit.verdicts import judge
from ragcanary.errors import Inconclusive
from ragcanary.reports.html import page_template
from ragcanary.result import Result, ScenarioResult
from ragcanary.target.model import Target

_OUT_OF_MEMORY = (
    "The audit ran out of memory or of temporary disk space. "
    "Raise `memory` in the audit section, or point TMPDIR at a larger disk."
)


def run_audit(target: Target, section: Section, folder: Path, console: Console) -> Result:
    started = time.time()
    clear(folder)
    threading.Thread(target=page_template).start()  # compiled while we wait for the listings
    with (
        tempfile.TemporaryDirectory(prefix="ragcanary-audit-") as scratch,
        closing(Database(Path(scratch), section.settings.memory)) as db,
        Ticker(console, db.percent_done) as ticker,
    ):
        outcome = _outcome(db, target, section, ticker, started)
        ticker.begin("Writing the findings")
        write_findings(finding_rows(db, outcome), folder, target.mask)
        checks = list(judge(db, outcome, section.settings.thresholds))
    result = _result(target, checks, outcome, started)
    _mask(result, target.mask)
    write_reports(result, outcome, folder)
    return result


def _outcome(db: Database, target: Target, section: Section, ticker: Ticker, now: float) -> Outcome:
    try:
        prepare(db, section.settings, target.plan.deadlines, now)
        listed = Reader(db, target.file, ticker).read_all(section.entries)
        ticker.begin("Comparing")
        outcome = compare(db, listed, section.settings)
        if target.stack and section.settings.confirm:
            from ragcanary.audit.confirm import confirm  # brings in the driver

            ticker.begin("Searching for a sample")
            outcome.searched.update(confirm(db, target, target.stack, section.settings.confirm))
        return outcome
    except Inconclusive as problem:
        return Outcome(reason=str(problem))
    except KeyboardInterrupt:
        return Outcome(reason="The audit was interrupted.")
    except duckdb.OutOfMemoryException:
        return Outcome(reason=_OUT_OF_MEMORY)


def _result(
    target: Target, checks: list[ScenarioResult], outcome: Outcome, started: float
) -> Result:
    verdicts = {check.verdict for check in checks}
    is_open = outcome.reason or "inconclusive" in verdicts
    not_run = len(outcome.not_run)
    return Result(
        kind="audit",
        target=target.plan.name,
        run_id=secrets.token_hex(4),
        verdict="fail" if "fail" in verdicts else "inconclusive" if is_open else "pass",
        reason=outcome.reason,
        version=version("ragcanary"),
        started=started,
        seconds=time.time() - started,
        partial=[f"{not_run} of {len(CHECKS)} checks could not run."] if not_run else [],
        deadlines=target.plan.deadlines.model_dump(include={"ingest", "block", "purge"}),
        scenarios=[check.model_copy(update={"started": started}) for check in checks],
        metrics=outcome.metrics,
    )


def _mask(result: Result, mask: Callable[[str], str]) -> None:
    result.target, result.reason = mask(result.target), mask(result.reason)
    for check in result.scenarios:
        check.reason, check.notes = mask(check.reason), list(map(mask, check.notes))
        for finding in check.findings:
            finding.summary = mask(finding.summary)
