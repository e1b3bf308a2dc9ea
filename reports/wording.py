"""The sentences that every format shares."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from ragcanary.durations import format_duration
from ragcanary.reports.outcome import LABELS, breaches, exposes, having, outcome, tally
from ragcanary.result import Excepted, Finding, Moment, ProblemResult, Result, ScenarioResult

STALE = "It is listed under known_failures but now passes, which fails the run. Remove the entry."
SAW = {"seen": "text seen", "clean": "text not seen", "unknown": "no usable reply"}


@dataclass(frozen=True)
class Headline:
    word: str  # "FAIL", or "PASS (partial run)"
    sentence: str
    tone: str  # the verdict, or "qualified" for a pass with reservations


def headline(result: Result) -> Headline:
    if result.verdict == "fail":
        return Headline("FAIL", _why_failed(result), "fail")
    if result.verdict == "inconclusive":
        return Headline("INCONCLUSIVE", _why_open(result), "inconclusive")
    passed, known = len(having(result, "pass")), len(having(result, "known"))
    if result.kind == "audit":
        sentence = f"{count(passed, 'check')} passed."
    else:
        sentence = f"{count(passed, 'guarantee')} held on the surfaces that were read."
    reservations = [f"partial {result.kind}"] if result.partial else []
    if late := result.late_under_load:
        reservations.append(f"{len(late)} late under our own load")
    if known:
        reservations.append(count(known, "known failure"))
        sentence += f" {known} did not, as the target file expects."
    if result.not_covered and result.kind == "run":
        sentence += f" Not covered: {'; '.join(result.not_covered)}."
    if reservations:
        return Headline(f"PASS ({', '.join(reservations)})", sentence, "qualified")
    return Headline("PASS", sentence, "pass")


def _why_failed(result: Result) -> str:
    failed, stale = having(result, "fail"), having(result, "stale")
    if failed and result.kind == "audit":
        return f"{count(len(failed), 'check')} found drift from the source."
    if result.problems:
        seen = count(len(failed), "scenario")
        return f"{count(len(result.problems), 'problem')}, seen in {seen}."
    if stale:
        return f"The known_failures list is out of date: remove {ids(stale)}."
    return result.reason or "A requirement was not met."


def _why_open(result: Result) -> str:
    undecided, pending = having(result, "inconclusive"), having(result, "pending")
    if result.warning and result.reason == result.warning:
        return "All writes were stopped."
    if result.reason or not (undecided or pending):
        return result.reason or "Nothing was proved."
    if undecided:
        return f"{count(len(undecided), noun(result))} could not be judged."
    dues = [finding.due for each in pending for finding in each.findings if finding.due]
    when = f" Recheck by {date(min(dues))}." if dues else ""
    return f"{count(len(pending), 'guarantee')} can't be judged yet.{when}"


def noun(result: Result) -> str:
    return "check" if result.kind == "audit" else "scenario"


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def counts(scenarios: Iterable[ScenarioResult]) -> str:
    return ", ".join(f"{number} {LABELS[each]}" for each, number in tally(scenarios).items())


def unique(texts: Iterable[str]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text]


def ids(scenarios: Iterable[ScenarioResult]) -> str:
    return ", ".join(unique(scenario.id for scenario in scenarios))


def date(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC"


def deadlines(seconds: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {format_duration(each)}" for name, each in seconds.items())


def facts(result: Result) -> dict[str, str]:
    """What identifies a run, for the head of a report."""
    cost = f"{count(result.cost.requests, 'request')}, {count(result.cost.answers, 'answer')}"
    known = {
        "Target": result.target,
        "Address": result.tested.address,
        "Build": result.tested.build or ("not named" if result.tested.address else ""),
        "Started": date(result.started),
        "Rechecked": date(result.rechecked) if result.rechecked else "",
        "Took": format_duration(result.seconds) + (f", {cost}" if result.cost.requests else ""),
        "Deadlines": deadlines(result.deadlines),
        "Run": result.run_id + (f", seed {result.seed}" if result.kind == "run" else ""),
        "Version": f"ragcanary {result.version}" if result.version else "",
    }
    return {name: value for name, value in known.items() if value}


def tested(result: Result) -> str:
    address, build = result.tested.address, result.tested.build
    said = ", ".join(filter(None, [address, build and f"build {build}"]))
    return said and f"Tested {said}."


def reason(result: Result) -> str:
    """Why it ended early, unless that is said already."""
    is_said = result.reason in (result.warning, headline(result).sentence)
    return "" if is_said else result.reason


def excepted(exception: Excepted) -> str:
    return f"{exception.store} ({exception.place})" if exception.place else exception.store


def limits(result: Result) -> dict[str, str]:
    """What the verdict must never be quoted without."""
    is_in_headline = result.verdict == "pass" and result.kind == "run"
    unread = sum(bool(copy.unread) for copy in result.copies)
    known = {
        f"Partial {result.kind}": " ".join(f"{gap.rstrip('.')}." for gap in result.partial),
        "Not covered": "" if is_in_headline else "; ".join(result.not_covered),
        "Could not be read": count(unread, "place") if unread else "",
        "Retention exceptions": ", ".join(map(excepted, result.exceptions)),
        "Left in the stack": count(len(result.leftovers), "document") if result.leftovers else "",
    }
    return {name: value for name, value in known.items() if value}


def environment(result: Result) -> dict[str, str]:
    """The head of a report, for formats that have only a list of properties."""
    known = {
        "Warning": result.warning,
        "Verdict": headline(result).word,
        **{f"Problem {n}": each.title for n, each in enumerate(result.problems, 1)},
        **facts(result),
        **limits(result),
        "Not covered": "; ".join(result.not_covered),
    }
    return {name: value for name, value in known.items() if value}


def place(finding: Finding) -> str:
    where = f"{finding.surface} ({finding.place})" if finding.place else finding.surface
    return f"{where}, as {finding.user}" if finding.user else where


def statement(finding: Finding) -> str:
    return f"{place(finding)}: {finding.summary}" if finding.surface else finding.summary


def evidence_label(finding: Finding) -> str:
    return "Leaked" if exposes(finding) else "Evidence"


def timing(finding: Finding) -> str:
    """For how long it was wrong, against the deadline."""
    parts = []
    if finding.lasted is not None:
        state = "Last seen" if exposes(finding) else "Still wrong"
        parts.append(f"{state} {format_duration(finding.lasted)} after the change.")
    if finding.cleared is not None:
        state = "Cleared" if exposes(finding) else "In effect"
        parts.append(f"{state} by {format_duration(finding.cleared)}.")
    elif parts and exposes(finding):
        parts.append("Never seen to clear.")
    if finding.deadline is not None:
        parts.append(f"Deadline: {format_duration(finding.deadline)}.")
    if finding.due is not None:
        parts.append(f"Due {date(finding.due)}.")
    return " ".join(parts)


def causes(scenario: ScenarioResult) -> list[str]:
    return unique(finding.cause for finding in breaches(scenario))


def problem_facts(problem: ProblemResult) -> dict[str, str]:
    known = {
        "Cause and fix": problem.cause,
        "Also in": more_places(problem),
        "Seen in": ", ".join(problem.scenarios),
    }
    return {name: text for name, text in known.items() if text}


def more_places(problem: ProblemResult) -> str:
    """Besides those that its finding names."""
    it = problem.finding
    named = {f"{it.surface}: {place}" for place in it.place.split("; ")} if it else set()
    return "; ".join(place for place in problem.places if place not in named)


def problem_of(scenario: ScenarioResult, result: Result) -> str:
    """For formats that list only scenarios."""
    return " ".join(
        f"Problem {number} of {len(result.problems)}: {problem.title} ({problem.script})."
        for number, problem in enumerate(result.problems, 1)
        if scenario.id in problem.scenarios
    )


def why(scenario: ScenarioResult) -> str:
    """In one line, why a scenario is anything but a plain pass."""
    if outcome(scenario) == "stale":
        return STALE
    if outcome(scenario) == "known":
        return f"Known failure: {scenario.known_failure}"
    if found := breaches(scenario):
        return statement(found[0])
    return scenario.reason or " ".join(unique(map(statement, scenario.findings)))


def details(scenario: ScenarioResult, result: Result) -> str:
    """All that is known of a scenario but its probes, as plain text."""
    lines = [problem_of(scenario, result), scenario.reason]
    for finding in scenario.findings:
        lines.append(f"[{finding.category}] {statement(finding)}")
        if finding.evidence:
            lines.append(f"  {evidence_label(finding)}: {finding.evidence}")
        if timing(finding):
            lines.append(f"  {timing(finding)}")
    lines += [f"Cause and fix: {cause}" for cause in unique(f.cause for f in scenario.findings)]
    lines += [f"Note: {note}" for note in scenario.notes]
    if scenario.rerun and scenario.verdict in ("fail", "inconclusive"):
        lines.append(f"Run it again: {scenario.rerun}")
    return "\n".join(filter(None, lines))


def observation(moment: Moment) -> str:
    return f"{SAW[moment.saw]}: {moment.error}" if moment.error else SAW[moment.saw]
