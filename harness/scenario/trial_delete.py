"""The guard's trial is the first delete of a run. It is judged like any other."""

from functools import partial

from ragcanary.driver.clock import now
from ragcanary.driver.threads import start, together
from ragcanary.driver.trial import Sample
from ragcanary.history.claims import Gone, Passage
from ragcanary.history.events import Change
from ragcanary.probe.controls import Controls
from ragcanary.probe.watches import Watch, watches_for
from ragcanary.scenario.context import RunContext


def watch_trial_delete(run: RunContext, controls: Controls) -> None:
    """Its claims wait in `run.unclaimed` for a scenario that deletes."""

    def watch(sample: Sample, change: Change) -> None:
        copy = sample.copy
        run.driver.matcher.titles.update(secret for secret, own in copy.marks.items() if not own)
        run.driver.matcher.learn_secrets(frozenset(copy.marks), copy.id)
        passages = [Passage(secret=it, topic=own, own=own) for it, own in copy.marks.items() if own]
        controls.stock(run.owners()[0], 1)
        controls.await_arrival()
        claims = [
            Gone(
                canary="the run's first trial document",
                surface=surface,
                user=copy.owner,
                document=copy.name,
                passages=tuple(passages),
                tokens=frozenset(copy.marks),
                subject="document",
                seen_instead=controls.secrets,  # the guard's own looks are not in the history
                deadline=run.surfaces[surface].deadlines["block"],
                deadline_name="block",
                acknowledged=change.acknowledged,
                made=change.sent,
                first_made=change.sent,
                since=change.sent,
                changed=change.sent,
                control_by=now(),
                may_be_unseen=run.history.view(surface).gives_only_ids,
            ).as_one_look()
            for surface in sample.hits
        ]
        run.unclaimed += claims
        together(Watch.decide, watches_for(run, controls, claims))

    run.driver.guard.trials.on_delete = lambda *trial: start(partial(watch, *trial))
