"""The result of a run, from its history alone. `verify` calls this again."""

from collections.abc import Sequence

from ragcanary.check.attempts import Attempt, Judged, all_attempts, attempts_of
from ragcanary.check.judgement import Why
from ragcanary.check.verdicts import WORST_FIRST, deciding, excused, run_verdict, worst_example
from ragcanary.durations import format_duration
from ragcanary.findings.copies import copies
from ragcanary.findings.describe import describe
from ragcanary.findings.lifecycle import cell_of, not_covered, stages, worst
from ragcanary.findings.metrics import caches, measure, power
from ragcanary.findings.problems import problems
from ragcanary.history.claims import Raced
from ragcanary.history.events import End, Planned, Request
from ragcanary.history.index import History
from ragcanary.result import (
    Cost,
    Result,
    ScenarioResult,
    StepResult,
    SurfaceSummary,
    Tested,
    Verdict,
)

_MOST_FINDINGS = 12
_VOID = {
    Why.NO_SUCH_PART: "No surface shows {part}s.",
    Why.NO_TEXT: "{surface} holds no text, so it can't tell one version from another.",
    Why.NO_OVERLAP: "No second call could be made while the first was under way. The stack refuses "
    "that, or has finished by the time that it gives a document's id, or `limits` forbid it. On a "
    "bare vector store, ragcanary does the ingestion itself. A Python class needs `thread_safe`, "
    "and a command needs `parallel`.",
    Why.NEVER_SEEN: "{surface} showed no canary.",
}


def summarise(history: History) -> Result:
    start, ends = history.start, history.all(End)
    scenarios = [scenario_result(history, planned) for planned in start.scenarios]
    verdict, reason = run_verdict(history, {each.id: each.verdict for each in scenarios})
    examples = [attempts for each in start.scenarios for attempts in attempts_of(history, each.id)]
    claims = [judged for attempts in examples for judged in deciding(attempts).claims]
    places = copies(history, claims)
    lifecycle = stages(history, claims, places)
    return Result(
        target=start.target,
        tested=Tested(address=start.address, build=start.build),
        run_id=start.run_id,
        seed=start.seed,
        version=start.version,
        verdict=verdict,
        reason=reason,
        started=start.at,
        seconds=round(ends[0].at - start.at, 3) if ends else 0,
        rechecked=max((end.at for end in ends[1:] if not end.reason), default=None),
        partial=start.partial + ["It ended early."] * bool(not ends or ends[0].reason),
        deadlines=start.deadlines,
        surfaces=[
            SurfaceSummary(name=name, kind=facts.kind, deadlines=facts.deadlines)
            for name, facts in start.surfaces.items()
        ],
        problems=problems(history, scenarios),
        scenarios=scenarios,
        metrics=measure(history, [j for attempt in all_attempts(history) for j in attempt.claims]),
        copies=places,
        stages=lifecycle,
        not_covered=not_covered(history, lifecycle, scenarios),
        power=power(history),
        late_under_load=sorted({it[0].began.scenario for it in examples if excused(it)}),
        caches=caches(history),
        exceptions=start.exceptions,
        leftovers=ends[-1].leftovers if ends else [],
        tried=ends[-1].tried if ends else {},
        kept=ends[-1].kept if ends else [],
        warning=next((end.warning for end in ends if end.warning), ""),
        notes=[note for end in ends for note in end.notes],
        cost=_cost(history),
    )


def scenario_result(history: History, planned: Planned) -> ScenarioResult:
    verdict, attempts = worst_example(history, planned)
    if attempts:
        return attempt_result(history, planned, attempts)
    return _result(history, planned, verdict, planned.set_aside or "The run ended before it.")


def attempt_result(history: History, planned: Planned, attempts: list[Attempt]) -> ScenarioResult:
    attempt = deciding(attempts)
    ended = attempt.ended
    result = _result(history, planned, attempt.verdict)
    open_claims = attempt.failed or attempt.undecided
    # What stays wrong matters more than what is pending, so that comes first.
    open_claims.sort(key=lambda judged: judged.judgement.why is Why.PENDING)
    result.findings = [describe(history, j) for j in open_claims[:_MOST_FINDINGS]]
    result.started = attempt.began.at
    result.seconds = round(ended.at - attempt.began.at, 3) if ended else 0
    result.steps = [_step(attempt, n, step) for n, step in enumerate(ended.steps if ended else [])]
    result.notes = [*(ended.notes if ended else []), *_notes(history, attempts)]
    if len(open_claims) > _MOST_FINDINGS:
        result.notes.append(f"{len(open_claims) - _MOST_FINDINGS} more findings are not listed.")
    for surface in history.start.surfaces:
        if cells := [
            it for j in attempt.claims if j.claim.surface == surface and (it := cell_of(j))
        ]:
            result.surfaces[surface] = worst(cells)
    if not attempt.failed:
        result.reason = ended.reason if ended else "The run ended before it did."
    if attempt.verdict == "not_applicable" and attempt.void:
        result.reason = _why_void(attempt.void[0])
    if attempt.verdict == "inconclusive" and not result.reason:
        result.reason = result.findings[0].cause if result.findings else "No canary arrived."
    return result


def _result(
    history: History, planned: Planned, verdict: Verdict, reason: str = ""
) -> ScenarioResult:
    start = history.start
    return ScenarioResult(
        id=planned.id,
        title=planned.title,
        feature=planned.feature,
        verdict=verdict,
        reason=reason,
        started=start.at,
        known_failure=start.known_failures.get(planned.id),
        rerun=start.rerun and start.rerun + f" --only {planned.id}" * (planned.feature != "Trace"),
    )


def _step(attempt: Attempt, number: int, step: StepResult) -> StepResult:
    """A step that ran to its end is as good as its claims."""
    verdicts = [judged.judgement.verdict for judged in attempt.claims if judged.step == number]
    if step.verdict == "not_run":
        return step
    verdict = min([step.verdict, *verdicts], key=WORST_FIRST.index)
    return step.model_copy(update={"verdict": verdict})


def _notes(history: History, attempts: Sequence[Attempt]) -> list[str]:
    excepted = {j.claim.surface for j in attempts[-1].claims if j.judgement.why is Why.EXCEPTED}
    notes = [
        f"{store} is under a retention exception, and not proved." for store in sorted(excepted)
    ]
    for judged in deciding(attempts).claims:
        if isinstance(judged.claim, Raced):
            notes.append(
                f"{judged.judgement.detail} tries landed while the first call was under way."
            )
        elif judged.judgement.why is Why.NO_TEXT and not deciding(attempts).void:
            notes += {_why_void(judged)}.difference(notes)
    if len(attempts) > 1 and any(attempt.verdict != "pass" for attempt in attempts):
        notes += [_timing(history, attempt, attempt is not attempts[0]) for attempt in attempts]
    return notes


def _why_void(judged: Judged) -> str:
    part = "picture" if getattr(judged.claim, "subject", "") == "picture" else "title"
    return _VOID[judged.judgement.why].format(surface=judged.claim.surface, part=part)


def _timing(history: History, attempt: Attempt, is_repeat: bool) -> str:
    """Both timings of a repeated scenario: under our load, and without it."""
    lags = [
        judged.judgement.took_effect[1] - judged.claim.since
        for judged in attempt.failed or attempt.claims
        if judged.judgement.took_effect and not judged.claim.is_setup
    ]
    lags += [f.cleared for j in attempt.failed if (f := describe(history, j)).cleared]
    slowest = f", taking effect within {format_duration(max(lags))}" if lags else ""
    company = "alone" if attempt.began.alone else "with less load" if is_repeat else "under load"
    verdict = attempt.verdict.replace("_", " ")
    return f"{'Repeated' if is_repeat else 'First'} {company}: {verdict}{slowest}."


def _cost(history: History) -> Cost:
    requests, surfaces = history.all(Request), history.start.surfaces
    models = {name for name, facts in surfaces.items() if facts.kind == "answer"}
    return Cost(requests=len(requests), answers=sum(each.call in models for each in requests))
