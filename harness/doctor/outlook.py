"""What `doctor` says beside its checks: what will be read, what to add, and what a run costs."""

from collections import Counter
from collections.abc import Sequence

from ragcanary.adapters.errors import CallError
from ragcanary.check.attempts import Judged, judged_claims
from ragcanary.check.judgement import Why
from ragcanary.doctor import STORE_ADVICE
from ragcanary.doctor.advice import estimate, suggested_deadline
from ragcanary.driver.pace import Urgency
from ragcanary.driver.sender import RequestSender
from ragcanary.durations import format_duration
from ragcanary.findings.metrics import measure
from ragcanary.history.events import Probe
from ragcanary.reports.screen import Screen
from ragcanary.reports.wording import count
from ragcanary.runner import selection
from ragcanary.runner.scenario import Scenario
from ragcanary.runner.session import Session
from ragcanary.target.model import Target

_MOST_ADDITIONS = 8


def print_places(session: Session, screen: Screen) -> None:
    """Before anything is written, so that a route which must not be read can be excluded."""
    driver = session.driver
    for name, surface in driver.offer.surfaces.items():
        if surface.places is None:
            continue
        line = RequestSender(driver.exchange, name, driver.offer.users[0].name, Urgency.TURN, 2)
        try:
            places = surface.places(line)
        except CallError:  # the check of the surfaces says why
            continue
        for title, is_read in ((f"{name} reads", True), (f"{name} leaves out", False)):
            if chosen := {place: why for place, why in places.items() if bool(why) != is_read}:
                screen.say(f"{title}:")
                for place, why in chosen.items():
                    screen.say(driver.mask(f"{place} ({why})" if why else place), indent=4, hang=2)


def print_outlook(
    session: Session,
    target: Target,
    scenarios: Sequence[Scenario],
    seconds_per_document: float,
    screen: Screen,
) -> None:
    """`target` has the limits of a full run, which waits longer than `session` did."""
    run = session.run
    claims = judged_claims(run.history)
    metrics = measure(run.history, claims)
    measured = {
        name: max((latency.max for latency in latencies.values()), default=None)
        for name, latencies in (
            ("ingest", metrics.ingest_lag),
            ("block", metrics.block_latency),
            ("purge", metrics.purge_latency),
        )
    }
    screen.heading("Deadlines")
    screen.say("They are your promise to users. These leave room for a busy day:", indent=2)
    for name, seconds in measured.items():
        if seconds is not None:
            suggestion = suggested_deadline(seconds, least=5 if name == "block" else 10)
            now_set = format_duration(getattr(target.plan.deadlines, name))
            took = format_duration(seconds)
            screen.say(f"{name}: {suggestion}s  # took {took}; now {now_set}", indent=4)

    planned = selection.plan(target, scenarios)
    if additions := _additions(session, [each.set_aside for each in planned]):
        screen.heading("To test more")
        for addition in additions:
            screen.say(addition, indent=2, hang=2)

    playable = [scenario for scenario in scenarios if not selection.set_aside(target, scenario)]
    lag = max(
        run.driver.guard.known.control.lag, *(_lasted(claims, n) for n in ("ingest", "block"))
    )
    cost = estimate(run, playable, lag, _lasted(claims, "purge"), seconds_per_document)
    model = f"Its {cost.answers:,} model calls take about {cost.answer_tokens:,} tokens."
    screen.heading("A full run")
    screen.say(
        f"{sum(not each.set_aside for each in planned)} of the {len(planned)} scenarios apply. If "
        f"they pass, expect about {format_duration(round(cost.seconds))} and {cost.requests:,} "
        f"requests. Its documents have about {cost.written_tokens:,} tokens to embed. "
        + model
        * bool(cost.answers),
        indent=2,
    )
    if unmet := _longest_unmet(claims, target.plan.limits.max_wait):
        claim, probe = unmet.claim, unmet.judgement.probe
        seconds = cost.seconds + claim.deadline + run.grace(claim)
        facts = run.surfaces[claim.surface]
        has_title = probe and probe.seen & claim.tokens & run.driver.matcher.titles
        if has_title and facts.kind == "store" and any("titles" in it.needs for it in playable):
            seconds += facts.deadlines["ingest"]  # a store gets both deadlines for a former title
        screen.say(
            f"A change had not reached `{claim.surface}` at the last look. If it never does, the "
            f"run waits out the `{claim.deadline_name}` deadline and fails. Then expect about "
            f"{format_duration(round(seconds))}.",
            indent=2,
        )


def _longest_unmet(claims: Sequence[Judged], max_wait: float) -> Judged | None:
    """Of the changes that never showed, the one that a run would wait longest for."""
    unmet = (
        judged
        for judged in claims
        if judged.judgement.verdict == "fail" or judged.judgement.why is Why.PENDING
        if judged.claim.deadline_name and not judged.judgement.took_effect
        if not judged.claim.deferred or judged.claim.deadline <= max_wait
    )
    return max(unmet, key=lambda judged: judged.claim.deadline, default=None)


def _lasted(claims: Sequence[Judged], deadline: str) -> float:
    """How long the old state was seen to last. We may have looked late, behind a slow model."""
    seconds = (
        judged.judgement.took_effect[0] - judged.claim.since
        for judged in claims
        if judged.claim.deadline_name == deadline and judged.judgement.took_effect
    )
    return max([0, *seconds])


def _additions(session: Session, reasons: Sequence[str]) -> list[str]:
    gains = Counter(reason for reason in reasons if reason.startswith("Add "))
    additions = [
        f"{reason.removesuffix('.')} for {count(number, 'more scenario')}."
        for reason, number in gains.most_common(_MOST_ADDITIONS)
    ]
    if not any(facts.kind == "store" for facts in session.run.surfaces.values()):
        additions.insert(0, STORE_ADVICE)
    unread = {
        f"{probe.surface} can't read {place}: {cause}": probe.surface
        for probe in session.history.all(Probe)
        for place, cause in probe.unread.items()
    }
    additions += [f"{what.removesuffix('.')}." for what in unread]
    if any(session.driver.offer.surfaces[name].places for name in unread.values()):
        additions.append("Add such a route to `exclude`, or give the store `headers` that open it.")
    return additions
