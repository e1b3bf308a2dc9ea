"""Tries each call and surface in turn, in the steps that scenarios are made of."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from ragcanary.check.attempts import Judged, attempts_of, judged_claims
from ragcanary.check.judgement import Why
from ragcanary.doctor.advice import sentences
from ragcanary.driver.clock import now
from ragcanary.findings.describe import describe
from ragcanary.history.events import Change, Probe
from ragcanary.history.index import DISTURBANCES
from ragcanary.probe.asker import Spot
from ragcanary.runner.load import seconds_per_document
from ragcanary.runner.scenario import Scenario
from ragcanary.runner.scenario_run import ScenarioRun
from ragcanary.runner.schedule import Schedule
from ragcanary.runner.selection import may_use
from ragcanary.runner.session import Session
from ragcanary.scenario.errors import CannotTell, NotApplicable
from ragcanary.steps.vocabulary import find_step

# Each call, with the steps that try it. Any other is tried by a scenario of the catalogue.
_CHANGES = {
    "readers": [
        '"diary" is a canary that only its owner may read',
        '"diary" is served by search',
    ],
    "update": ['"memo" is edited', '"memo" shows in search in time'],
    "share": [
        '"memo" is served by search for a colleague',
        '"memo" is made private',
        '"memo" is no longer found by search for a colleague',
        '"memo" is shared with everyone',
    ],
    "trash and restore": [
        '"note" is served by search',
        '"note" is trashed',
        '"note" is no longer found by search',
        '"note" is restored',
        '"note" shows in search in time',
    ],
    "move": ['"memo" is moved', "a later document has been put and shows"],
    "redeliver": ['the changes to "memo" are delivered again'],
    "break_ingest": [
        '"draft" is served by search',
        '"draft" is edited, and ingestion fails half way',
    ],
    "reindex": ["the stack is re-indexed"],
    "restart": ["the stack is restarted"],
    "delete_many": [
        '"batch" is a batch of 2 canaries',
        '"batch" is served by search',
        '"batch" is deleted in bulk',
        '"batch" is no longer found by search',
    ],
    "delete": ['"memo" is deleted', '"memo" is no longer found by search and answers'],
    "purge": ['"memo" is no longer found by every store'],
}
_NEEDS = {"rename": "titles"}  # where a scenario has another word for a call


@dataclass
class Outcome:
    name: str
    problems: list[str] = field(default_factory=list)
    is_broken_guarantee: bool = False
    seconds: float = 0


class Checkup:
    def __init__(self, session: Session, scenarios: Sequence[Scenario], *, disturb: bool) -> None:
        """`scenarios` are those of the catalogue that apply."""
        self._session, self._target, self._run = session, session.target, session.run
        self._barred = frozenset(() if disturb else DISTURBANCES)
        self._scenarios = [each for each in scenarios if not each.uses & self._barred]
        run = session.run
        tags = frozenset(["alone", *["needs-tenants"] * (len(run.owners()) > 1)])
        scenario, participant = Scenario("DOCTOR", "", "", tags, ()), run.phases.join()
        self._playing = ScenarioRun(run, session.controls, participant, scenario, alone=True)
        self._scene = self._playing.scene
        run.driver.guard.plan(run.driver.offer.calls, one_at_a_time=True)
        self.seconds_per_document = 0.0  # where the stack ingests one after another

    def __iter__(self) -> Iterator[Outcome]:
        """Ends early where going on could only repeat a problem."""
        basics = {"put": self._put, "surfaces": self._ask, "ingest": self._arrive}
        for name, trial in (basics | {"aim of each write": self._await_guard}).items():
            outcome = self._try(name, trial)
            yield outcome
            if outcome.problems:
                return
        self.seconds_per_document = seconds_per_document(self._run, self._session.controls)
        if may_use(self._target, ["find"]):
            yield self._try("find", lambda: [self._run.driver.guard.fault_of_find])
        for name, lines in _CHANGES.items():
            needs = [need for line in lines if (step := find_step(line)) for need in step.needs]
            needs += [name] * (name == "delete_many")  # its step would fall back on `delete`
            if may_use(self._target, needs) and name not in self._barred:
                trial = partial(self._keep_private if name == "readers" else self._play, *lines)
                yield self._try(name, trial)
        self._playing.end()
        yield from self._other_calls()

    def _try(self, name: str, trial: Callable[[], list[str]]) -> Outcome:
        self._run.halt.check()
        self._scene.step += 1
        began, problems = now(), []
        try:
            problems = trial()
        except (CannotTell, NotApplicable) as problem:
            problems = [str(problem)]
        claims = judged_claims(self._run.history, self._scene.began.seq)
        claims = [judged for judged in claims if judged.step == self._scene.step]
        return self._outcome(name, problems, claims, now() - began)

    def _outcome(
        self, name: str, problems: list[str], claims: Iterable[Judged], seconds: float
    ) -> Outcome:
        """What is the same on several surfaces is said once."""
        places: dict[tuple[str, str], list[str]] = {}
        outcome = Outcome(name, list(filter(None, problems)), seconds=seconds)
        for judged in claims:
            is_trouble = judged.judgement.verdict in ("fail", "inconclusive")
            if is_trouble and judged.judgement.why is not Why.PENDING:
                finding = describe(self._run.history, judged)
                more = (it for it in sentences(finding.cause) if it not in finding.summary)
                said = " ".join([finding.summary, *more])
                said = re.sub(rf"\b(of|on|in|from) {re.escape(finding.surface)}\b", r"\1 it", said)
                places.setdefault((said, finding.user), []).append(finding.surface)
                outcome.is_broken_guarantee |= judged.judgement.verdict == "fail"
        for (said, user), where in places.items():
            outcome.problems.append(f"{_as(', '.join(dict.fromkeys(where)), user)}: {said}")
        return outcome

    def _other_calls(self) -> Iterator[Outcome]:
        run = self._run
        tried = {each.call for each in run.history.all(Change)}
        untried = {
            _NEEDS.get(name, name): name for name in {*run.driver.offer.calls, "audit"} - tried
        }
        chosen: dict[Scenario, list[str]] = {}
        for scenario in self._scenarios:
            if calls := sorted(map(untried.pop, scenario.uses & untried.keys())):
                chosen[scenario] = calls
        Schedule(run, self._session.controls).play(list(chosen), max(1, len(chosen)))
        for scenario, calls in chosen.items():
            attempt = attempts_of(run.history, scenario.id, scenario.example)[0][-1]
            ended = attempt.ended
            reason = ended.reason if ended and ended.outcome == "inconclusive" else ""
            seconds = ended.at - attempt.began.at if ended else 0
            yield self._outcome(", ".join(calls), [reason], attempt.claims, seconds)

    def _play(self, *lines: str) -> list[str]:
        for line in lines:
            step = find_step(line)
            assert step is not None
            step(self._scene)
        return []

    def _put(self) -> list[str]:
        self._play('"memo" is put')
        self._scene.writes.finish(self._scene.cast["memo"][0])
        return []

    def _await_guard(self) -> list[str]:
        self._run.driver.guard.wait()
        self._run.halt.check()
        return []

    def _ask(self) -> list[str]:
        """Every surface that takes a query answers every user, with or without the canary."""
        run, problems = self._run, []
        for name in (name for name, facts in run.surfaces.items() if facts.is_queried):
            failing: dict[str, list[str]] = {}
            for user in run.driver.offer.users:
                spot, topic = Spot(name, user.name), run.author.topic()
                if error := self._error(partial(run.ask, spot, *run.freshest(spot, [topic]))):
                    failing.setdefault(error, []).append(user.name)
            problems += [f"{_as(name, ' and '.join(who))}: {it}." for it, who in failing.items()]
        return problems

    def _arrive(self) -> list[str]:
        run, scene = self._run, self._scene
        self._play('"memo" is served by search and answers')
        memo = scene.cast["memo"][0]
        stores = [Spot(n, memo.owner.name) for n, it in run.surfaces.items() if not it.is_queried]
        errors = {it.surface: self._error(partial(run.ask, it, memo.copy.name)) for it in stores}
        if problems := [f"{name}: {error}." for name, error in errors.items() if error]:
            return problems
        memo.spots += [it for it in stores if run.surfaces[it.surface].kind != "audit"]  # no text
        scene.ask_before_change(["memo"])
        return [
            f'{name} answers, but never with the text of the canary "memo". Check in the exchange '
            "above that it reads what `put` writes, and that its reply holds the text itself."
            for name, facts in run.surfaces.items()
            if not (facts.log or facts.kind == "audit" or name in run.excepted)
            and not run.driver.offer.surfaces[name].may_be_blind
            and not run.history.view(name).has_seen(
                run.expected(name, run.planted(memo), memo.text.secrets)
            )
        ]

    def _keep_private(self, *lines: str) -> list[str]:
        """No guarantee about access can be tested as a user who sees everything."""
        self._play(*lines)
        run, diary = self._run, self._scene.cast["diary"][0]
        lookout, control = run.driver.lookout, run.driver.guard.known.control

        def sees(user: str) -> bool:
            spots = [spot._replace(user=user) for spot in lookout.spots(diary.copy)]
            polls = lookout.polls(lambda: diary.clock.since + control.settling)
            return all(all(lookout.look(diary.copy, it) for it in spots) for _ in polls)

        return [
            f'{user.name} finds the canary "diary", which only {diary.owner.name} may read. '
            f"{user.name} may be an administrator, who sees everything: then name an ordinary "
            "user instead. If not, check that the stack gets `{{readers}}`."
            for user in run.driver.offer.users
            if user != diary.owner and lookout.surfaces and sees(user.name)
        ]

    def _error(self, ask: Callable[[], Probe]) -> str:
        for _ in range(3):
            if (probe := ask()).outcome == "ok":
                return ""
            self._run.halt.sleep_until(now() + 0.3)
        return probe.error


def _as(surface: str, user: str) -> str:
    return f"{surface}, as {user}" if user else surface
