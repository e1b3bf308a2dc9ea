"""The problems of a run: one for each thing to fix."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ragcanary.check.attempts import attempts_of
from ragcanary.check.leaks import Leak
from ragcanary.check.verdicts import deciding
from ragcanary.findings.describe import describe
from ragcanary.findings.grouping import Group, groups
from ragcanary.findings.places import name_of
from ragcanary.findings.symptoms import Symptom, symptoms
from ragcanary.history.claims import Gone
from ragcanary.history.index import History
from ragcanary.prose import listed
from ragcanary.result import Finding, ProblemResult, ScenarioResult

_TEXTS = {
    "delete": "deleted",
    "edit": "replaced",
    "trash": "trashed",
    "access": "restricted",
    "hidden": "withdrawn",
}
_TITLES = {
    "missing": "Text that should be served is missing from {}",
    "id": "The source's own ids are stored in {}",
    "one_copy": "A document has several copies in {}",
    "audited": "Deletes are recorded wrongly in {}",
    "traced": "Chunks lack their lineage in {}",
    "accepted": "A valid call is refused",
}
_CONDITIONS = {
    "long": "the document is long",
    "odd id": "its id has unusual signs",
    "RACE": "two changes overlap",
    "CHAT": "a conversation has quoted it",
    "DIR": "the change is to its folder",
    "USER": "the change is to a group or an account",
    "DER": "the stack has derived text from it",
}
_CALLS = {"update": "an edit", "delete": "a delete", "delete_many": "a bulk delete"}
_NAMED = 3  # places, in a title
_CANDIDATES = 12  # symptoms of one problem that are described, to choose its example


def problems(history: History, scenarios: Sequence[ScenarioResult]) -> list[ProblemResult]:
    return [problem for problem, _ in problems_and_examples(history, scenarios)]


def problems_and_examples(
    history: History, scenarios: Sequence[ScenarioResult]
) -> list[tuple[ProblemResult, Symptom | None]]:
    """Known failures have been accepted, and are listed apart."""
    broken = {s.id: s for s in scenarios if s.verdict == "fail" and s.known_failure is None}
    memo, key = history.memo, ("problems", *broken)  # the scripts need them again
    if key not in memo:
        memo[key] = _find(history, broken) if broken else []
    return list(memo[key])


def _find(
    history: History, broken: dict[str, ScenarioResult]
) -> list[tuple[ProblemResult, Symptom | None]]:
    failed = [
        (id, judged)
        for id in broken
        for attempts in attempts_of(history, id)
        for judged in deciding(attempts).failed
    ]
    found: list[tuple[ProblemResult, Symptom | None]] = [
        _problem(history, group, broken) for group in groups(symptoms(history, failed))
    ]
    for id, scenario in broken.items():
        if not any(id in problem.scenarios for problem, _ in found):  # a user's own step failed
            own = ProblemResult(title=scenario.reason or scenario.title, scenarios=[id], seen_in=id)
            found.append((own, None))
    for number, (problem, _) in enumerate(found, 1):
        problem.script, problem.rerun = f"problems/{number}.py", broken[problem.seen_in].rerun
    return found


def _problem(
    history: History, group: Group, broken: Iterable[str]
) -> tuple[ProblemResult, Symptom]:
    example, finding = _example(history, group)
    scenarios = {symptom.scenario for symptom in group.symptoms}
    surfaces = {symptom.surface for symptom in group.symptoms}
    places = {(s.surface, name_of(place)) for s in group.symptoms for place in s.places if place[0]}
    problem = ProblemResult(
        title=_title(group, finding, _is_cached(history, example)),
        surfaces=[name for name in history.start.surfaces if name in surfaces],
        places=[f"{surface}: {place}" for surface, place in sorted(places)],
        scenarios=[id for id in broken if id in scenarios],
        cause=finding.cause,
        seen_in=example.scenario,
        finding=finding,
    )
    return problem, example


def _example(history: History, group: Group) -> tuple[Symptom, Finding]:
    """The plainest of those that give the commonest diagnosis."""

    def intricacy(symptom: Symptom) -> tuple[int, ...]:
        claim, probe = symptom.judged.claim, symptom.judged.judgement.probe
        return (
            not symptom.documents,  # the guard's trial document, whose calls no script has
            bool(
                probe and probe.topic not in {"", claim.document, *claim.topics}
            ),  # seen in passing
            # Neither of those can be shown again. Of the rest, the diagnosis counts most.
            symptom.shape == "unclear",
            symptom.is_later,
            len(symptom.conditions),
            symptom.promise != "delete",
            claim.type not in ("gone", "shows"),
            symptom.scenario not in ("DEL-01", "UPD-01"),
            len(claim.passages),
        )

    candidates = group.own if any(each.documents for each in group.own) else group.symptoms
    plainest = sorted(candidates, key=intricacy)[:_CANDIDATES]
    plainest = [it for it in plainest if intricacy(it)[:2] == intricacy(plainest[0])[:2]]
    described = [(s, describe(history, s.judged, s.places)) for s in plainest]
    causes = Counter(finding.cause for _, finding in described)
    return max(described, key=lambda each: causes[each[1].cause])


def _is_cached(history: History, example: Symptom) -> bool:
    claim = example.judged.claim
    if isinstance(claim, Gone):
        return Leak(claim, history.view(claim.surface)).is_cached
    return example.shape == "cached"


def _title(group: Group, finding: Finding, is_cached: bool) -> str:
    own, conditions = group.own, group.conditions
    places = sorted({_where(symptom) for symptom in own})
    if len(places) > _NAMED + 1:
        places[_NAMED:] = [f"{len(places) - _NAMED} more places"]
    where = listed(places)
    texts = [text for promise, text in _TEXTS.items() if any(s.promise == promise for s in own)]
    texts = ["old"] if len(texts) > 2 else texts
    if not texts:
        title = _TITLES.get(own[0].promise, "A guarantee is broken in {}").format(where)
        if own[0].promise == "missing" and finding.category == "late":
            title = f"New text reaches {where} too late"
    elif "returned" in conditions:
        title = f"{listed(texts).capitalize()} text comes back to {where}"
    elif all(symptom.has_cleared for symptom in own):
        title = f"{listed(texts).capitalize()} text leaves {where} too late"
    else:
        title = f"{listed(texts).capitalize()} text stays in {where}"
    cases = ["the question was asked before"] * is_cached
    cases += [_CONDITIONS[each] for each in _CONDITIONS if each in conditions]
    calls = sorted(conditions - _CONDITIONS.keys() - {"returned", "lost"})
    if calls:
        title += f" after {listed([_CALLS.get(call, f'`{call}`') for call in calls])}"
    return f"{title}, when {listed(cases)}" if cases else title


def _where(symptom: Symptom) -> str:
    return f"{symptom.surface} ({symptom.container})" if symptom.container else symptom.surface
