"""From what the checks found to the result that reports render."""

from collections.abc import Iterator

from ragcanary.audit.checks import CHECKS, Check
from ragcanary.audit.compare import Found, Outcome
from ragcanary.audit.database import Database
from ragcanary.audit.settings import Thresholds
from ragcanary.reports.wording import count
from ragcanary.result import Finding, ScenarioResult, Verdict

_SAMPLE = 10  # documents of a finding that reports show
_LOWER_THE_RATE = ("stale_version", "missing")


def judge(db: Database, outcome: Outcome, thresholds: Thresholds) -> Iterator[ScenarioResult]:
    rate, least = outcome.metrics.version_match_rate, thresholds.min_version_match_rate
    rate_is_met = rate is not None and least is not None and rate >= least
    for name, check in CHECKS.items():
        if name in outcome.not_run:
            yield _result(check, "not_applicable", outcome.not_run[name])
        elif name in outcome.doubts:
            yield _result(check, "inconclusive", outcome.doubts[name])
        elif found := outcome.found.get(name):
            excused = found.documents if rate_is_met and name in _LOWER_THE_RATE else 0
            result = _judged(db, check, found, thresholds.allow.get(name, excused))
            result.notes += filter(None, [outcome.searched.get(name)])
            yield result
    if least is not None and outcome.found:
        yield _rate(rate, least)


def _result(check: Check, verdict: Verdict, reason: str = "") -> ScenarioResult:
    return ScenarioResult(id=check.name, title=check.title, verdict=verdict, reason=reason)


def _judged(db: Database, check: Check, found: Found, allowed: int) -> ScenarioResult:
    result = _result(check, "fail" if found.documents > allowed else "pass")
    total = count(found.documents, "document")
    total += f", {count(found.chunks, 'chunk')}" if found.chunks else ""
    if result.verdict == "fail":
        lines = [f"{total}{f', over the {allowed:,} allowed' if allowed else ''}."]
        sample = f"FROM findings WHERE finding = '{check.name}' ORDER BY id LIMIT {_SAMPLE}"
        lines += [f"{id or '(no id)'}: {detail}" for _, id, _, detail in db.rows(sample)]
        result.findings = [Finding(surface="", summary=s, category=check.category) for s in lines]
        result.findings[0].cause = check.cause
    elif found.documents:
        result.notes.append(f"{total}, within the threshold.")
    if found.settling:
        result.notes.append(f"{count(found.settling, 'document')} changed too recently to judge.")
    return result


def _rate(rate: float | None, least: float) -> ScenarioResult:
    title = f"At least {least * 100:g}% of live documents are indexed at their latest version"
    result = ScenarioResult(id="version_match_rate", title=title, verdict="pass")
    if rate is None:
        result.verdict = "inconclusive"
        result.reason = "The rate needs live documents, and `source_version` in source and index."
    elif rate < least:
        result.verdict = "fail"
        summary = "The rate is lower. `stale_version` and `missing` list the documents."
        result.findings = [Finding(surface="", summary=summary, category="defect")]
    return result
