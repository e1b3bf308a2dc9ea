"""Claims that a canary's latest text shows."""

from collections.abc import Sequence

from ragcanary.driver.clock import now
from ragcanary.history.claims import Shows
from ragcanary.probe.asker import Spot
from ragcanary.probe.watches import Watch
from ragcanary.scenario.canary import Canary
from ragcanary.scenario.claiming import about
from ragcanary.scenario.context import RunContext

_LONG = 8  # sections


def is_long(canary: Canary) -> bool:
    return len(canary.text.sections) > _LONG


def shows(
    run: RunContext,
    name: str,
    canaries: Sequence[Canary],
    spot: Spot,
    *,
    every_section: bool = False,
    shared: frozenset[str] = frozenset(),
    to_its_end: bool = True,
) -> Shows:
    """`shared` secrets are in other canaries too, so they don't show that this one arrived."""
    needs: list[frozenset[str]] = []
    for canary in canaries:
        passages = canary.text.passages
        if is_long(canary):
            needs += [frozenset([passages[n].secret]) for n in ((-1, 1) if to_its_end else (1,))]
        elif every_section:
            needs += [frozenset([passage.secret]) for passage in reversed(passages)]
        else:
            needs.append(canary.text.secrets - shared)
    fields = about(run, name, canaries, spot)
    fields["passages"] = tuple(passage for canary in canaries for passage in canary.text.passages)
    fields["tokens"] = frozenset().union(*needs)
    return Shows(
        **fields,
        needs=tuple(needs),
        deadline=run.surfaces[spot.surface].deadlines["ingest"],
        deadline_name="ingest",
        ids=frozenset().union(*(run.planted(canary).labels for canary in canaries)) - shared,
        is_edit=bool(canaries[0].older),
    )


def note_arrival(canaries: Sequence[Canary], watches: Sequence[Watch]) -> None:
    """Record when their text had shown everywhere, or when we stopped waiting for a surface."""
    times = [_shown_at(watch) for watch in watches if watch.judgement.took_effect]
    if 0 < len(times) < len(watches):
        times.append(now())
    for canary in canaries:
        canary.is_arriving = False
        canary.found = max([*times, canary.found or 0]) or None


def _shown_at(watch: Watch) -> float:
    """When the reply came, since no clock that starts here could be watched before that."""
    assert watch.judgement.took_effect is not None
    hit = watch.judgement.probe
    return max(watch.judgement.took_effect[1], hit.done if hit else 0)


def as_setup(claim: Shows) -> Shows:
    return claim.model_copy(update={"is_setup": True})
