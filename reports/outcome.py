"""What a scenario's verdict comes to, once known failures and pending deadlines are told apart."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from ragcanary.result import Finding, Result, ScenarioResult

Outcome = Literal["fail", "stale", "inconclusive", "pending", "known", "pass", "not_applicable"]

# Worst first, which is the order of every list and count.
LABELS: dict[Outcome, str] = {
    "fail": "failed",
    "stale": "no longer failing",
    "inconclusive": "inconclusive",
    "pending": "pending",
    "known": "known to fail",
    "pass": "passed",
    "not_applicable": "not applicable",
}


def outcome(scenario: ScenarioResult) -> Outcome:
    if scenario.known_failure is not None and scenario.verdict in ("pass", "fail"):
        return "known" if scenario.verdict == "fail" else "stale"
    categories = {finding.category for finding in scenario.findings}
    if scenario.verdict == "inconclusive" and categories == {"pending"}:
        was_stopped = scenario.reason != scenario.findings[0].cause
        return "inconclusive" if was_stopped else "pending"
    return scenario.verdict


def having(result: Result, *outcomes: Outcome) -> list[ScenarioResult]:
    return [scenario for scenario in result.scenarios if outcome(scenario) in outcomes]


def tally(scenarios: Iterable[ScenarioResult]) -> dict[Outcome, int]:
    counts = Counter(map(outcome, scenarios))
    return {each: counts[each] for each in LABELS if counts[each]}


def breaches(scenario: ScenarioResult) -> list[Finding]:
    """The findings that fail a scenario, leaks first."""
    order = ("leak", "late", "missing", "defect")
    return [finding for each in order for finding in scenario.findings if finding.category == each]


def exposes(finding: Finding) -> bool:
    """Whether text was there that should not be. A late arrival has no last sighting."""
    return finding.category == "leak" or (finding.category == "late" and finding.lasted is not None)


def category(scenario: ScenarioResult) -> str:
    """A failure's worst kind of finding, or else the outcome."""
    if outcome(scenario) != "fail":
        return outcome(scenario)
    return next((finding.category for finding in breaches(scenario)), "defect")


def as_tests(result: Result) -> list[ScenarioResult]:
    """The scenarios, and the run itself if they alone would look better than its verdict.

    JUnit and Allure have no verdict of their own: they are green unless a test isn't.
    """
    failed = bool(having(result, "fail", "stale"))
    explained = failed or (result.verdict != "fail" and having(result, "inconclusive", "pending"))
    if result.verdict == "pass" or (explained and not result.reason):
        return result.scenarios
    whole = ScenarioResult(
        id=result.kind.upper(),
        title=f"The {result.kind} as a whole",
        verdict="inconclusive" if failed else result.verdict,
        started=result.started,
        reason=result.reason or "Nothing was proved.",
    )
    return [*result.scenarios, whole]
