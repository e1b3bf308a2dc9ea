"""One finding from one claim that was not proved."""

from collections.abc import Sequence

from ragcanary.canaries import words
from ragcanary.canaries.text import quote
from ragcanary.check.attempts import Judged
from ragcanary.check.judgement import Judgement, Why, own_probes
from ragcanary.check.leaks import Leak
from ragcanary.findings import causes
from ragcanary.findings.places import Place, name_of, places_at_fault, routes
from ragcanary.history.claims import Claim, Gone, Shows
from ragcanary.history.events import Probe
from ragcanary.history.index import History, View
from ragcanary.result import Category, Finding, Moment

_LEAKED = {
    "document": 'The removed document "{}" is still there.',
    "old text": 'The replaced text of "{}" is still there.',
    "title": 'The title of the deleted document "{}" is still there.',
    "old title": 'The former title of "{}" is still there.',
    "picture": 'A picture from the deleted document "{}" is still there.',
    "access": '"{}" is still served to a user who lost access to it.',
    "forbidden": '"{}" is served where it never should be.',
    "failed edit": 'An edit of "{}" is served, though its ingestion failed.',
    "id": 'The source\'s own id of "{}" is stored.',
}
_FAULTY = {
    Why.MIXED: 'One reply holds two versions of "{name}".',
    Why.REMEMBERED: 'Words that an edit removed from "{name}" still lead straight to it.',
    Why.DUPLICATED: 'There is more than one copy of "{name}".',
    Why.WRONG_EVENT_COUNT: 'Deleting "{name}" left {detail} audit events, not one.',
    Why.TEXT_IN_EVENT: 'An audit event holds text of "{name}".',
    Why.NO_LINEAGE: 'Chunks of "{name}" have {detail}.',
    Why.QUOTED: 'An earlier conversation still quotes "{name}".',
    Why.REFUSED: 'A call for "{name}" was refused ({detail}).',
}


def describe(history: History, judged: Judged, places: Sequence[Place] = ()) -> Finding:
    """`places` narrows it to a part of the store."""
    claim, judgement = judged.claim, judged.judgement
    view = history.view(claim.surface)
    places = places or places_at_fault(judged, view, routes(history).get(claim.surface, ""))
    if judgement.verdict != "fail":
        finding = _doubt(claim, judgement, view)
    elif isinstance(claim, Gone):
        finding = _leak(Leak(claim, view), places)
    elif isinstance(claim, Shows):
        finding = _absence(claim, judgement)
    else:
        summary = _FAULTY[judgement.why].format(name=claim.canary, detail=judgement.detail)
        category: Category = "late" if judgement.took_effect else "defect"
        category = "leak" if judgement.why is Why.QUOTED else category
        finding = Finding(surface=claim.surface, summary=summary, category=category)
        if judgement.probe:
            finding.evidence = _evidence(claim, judgement.probe, history.start.run_id)
    if judgement.verdict == "fail":
        finding.cause = judged.hint or finding.cause or causes.of_failure(claim, judgement)
    finding.user = (
        judgement.probe.user if judgement.why is Why.SERVED_LATE and judgement.probe else claim.user
    )
    finding.place = "; ".join(map(name_of, places))
    finding.deadline = claim.deadline if claim.deadline_name else None
    finding.timeline = _timeline(claim, view) if claim.surface in history.start.surfaces else []
    return finding


def _leak(leak: Leak, places: Sequence[Place]) -> Finding:
    claim, last = leak.claim, leak.sightings[-1]
    summary = _LEAKED[claim.subject].format(claim.canary)
    if leak.came_back and claim.subject in ("document", "old text"):
        summary = summary.replace("is still there", "came back")
    elif leak.cleared:
        summary = summary.replace("is still there", "outlasted its deadline")
    return Finding(
        surface=claim.surface,
        summary=summary,
        evidence=_evidence(claim, last, leak.view.history.start.run_id),
        category="late" if leak.is_only_late else "leak",
        cause=causes.of_leak(leak, places),
        lasted=round(last.sent - claim.since, 3) if claim.deadline_name else None,
        cleared=round(leak.cleared - claim.since, 3) if leak.cleared else None,
    )


def _absence(claim: Shows, judgement: Judgement) -> Finding:
    what = f'The new text of "{claim.canary}"' if claim.is_edit else f'"{claim.canary}"'
    if judgement.took_effect:
        summary = f"{what} showed only after {judgement.took_effect[1] - claim.since:.1f} s."
    else:
        summary = f"{what} {'never showed' if claim.deadline_name else 'is no longer served'}."
    lost = [quote(p) for p in claim.passages if not judgement.topics.isdisjoint(p.topics)]
    return Finding(
        surface=claim.surface,
        summary=summary,
        evidence=lost[-1] if lost else "",
        category="late" if judgement.took_effect else "missing",
    )


def _doubt(claim: Claim, judgement: Judgement, view: View) -> Finding:
    is_pending = judgement.why is Why.PENDING
    cause = causes.of_doubt(claim, judgement, view)
    return Finding(
        surface=claim.surface,
        summary=f'No verdict on "{claim.canary}": {cause.partition(". ")[0].removesuffix(".")}.',
        category="pending" if is_pending else "inconclusive",
        cause=cause,
        due=max(claim.due, claim.made) if is_pending else None,
    )


def _evidence(claim: Claim, probe: Probe, run_id: str) -> str:
    """Only what matched, which is our own text. Nothing else of the reply is ever stored."""
    seen = probe.seen & claim.tokens
    sections = [passage.secret for passage in claim.passages if passage.secret in seen]
    for secret in sections or sorted(token for token in seen if ":" not in token):
        return words.name_of(secret) if secret in probe.by_name else secret
    return next((f"{run_id}-{token.partition(':')[2]}" for token in sorted(seen)), "")


def _timeline(claim: Claim, view: View) -> list[Moment]:
    own = own_probes(claim, view)
    sightings = [p for p in view.seeing(claim.tokens) if p.user == claim.user or not p.query]
    probes = {probe.seq: probe for probe in [*own, *sightings]}
    before = [probe for probe in own if probe.sent < claim.since][-1:]
    after = [probe for probe in probes.values() if probe.sent >= claim.since]
    ends = max((probe.sent for probe in after), default=claim.made) + claim.hold
    controls = [
        probe
        for probe in view.expecting()
        if probe.control_put and claim.made <= probe.sent <= ends and probe.seq not in probes
    ]
    moments = [_moment(claim, probe, claim.tokens, False) for probe in [*before, *after]]
    moments += [_moment(claim, probe, frozenset(probe.expects), True) for probe in controls]
    return sorted(moments, key=lambda moment: moment.sent)


def _moment(claim: Claim, probe: Probe, tokens: frozenset[str], is_control: bool) -> Moment:
    return Moment(
        sent=round(probe.sent - claim.since, 3),
        answered=round(probe.done - claim.since, 3),
        saw="seen" if probe.seen & tokens else "clean" if probe.outcome == "ok" else "unknown",
        role="control" if is_control else "probe",
        query=probe.query,
        error=probe.error,
    )
