"""Claims that text is not served."""

from collections.abc import Sequence
from typing import Any, Literal

from ragcanary.driver.clock import now
from ragcanary.history.claims import NAMED, Gone, Passage, Subject
from ragcanary.probe.asker import Spot
from ragcanary.scenario.canary import Canary
from ragcanary.scenario.changes import Names
from ragcanary.scenario.claiming import about, deadline_of
from ragcanary.scenario.context import RunContext
from ragcanary.scenario.errors import CannotTell
from ragcanary.scenario.phases import Phase
from ragcanary.scenario.places import Places
from ragcanary.scenario.scene import Scene

# "" is the whole document
Part = Literal["", "the old text", "the title", "the old title", "the picture", "the failed edit"]

_PLAIN_DELETE = "DEL-01"
_SWEPT_WHOLE = 30  # sections
_SWEPT = 12  # of more than that, besides the topic that they all share
_EXCEPTION_WAIT = 60.0


def expect_gone(
    scene: Scene,
    names: Names,
    places: Places,
    part: Part = "",
    *,
    every_section: bool = False,
    **overrides: Any,
) -> None:
    if part == "the old text":
        scene.await_arrival(names)
        for canary in scene.cast.named(names):
            _await_second_half(scene, canary)
    claims = []
    for name, group, spot in scene.groups_and_spots(names, places, with_lookups=True):
        is_unasked = group[0].asked is None and ("race" in scene.tags or group[0].failed_edit)
        instead = _seen_instead(scene, spot) if is_unasked else frozenset()
        claim = gone(scene.run, name, group, spot, part, scene.cast.shared_with(group), instead)
        if claim.subject == "access" and spot.user not in _served_before(group[0]):
            claim.seen_instead |= claim.tokens  # this user may never have been served it
        if every_section and scene.run.surfaces[spot.surface].is_queried:
            claim.sweep = _sweep(claim.passages, len(group))
        claims += _for_each_copy(scene.run, claim.model_copy(update=overrides), group)
    if any(claim.subject == "document" for claim in claims) and _speaks_for_deletes(scene):
        adopted, scene.run.unclaimed = scene.run.unclaimed, []
        claims += adopted
    scene.watch(claims, ends_phase=True)


def expect_never(scene: Scene, names: Names, places: Places, part: Part = "") -> None:
    """For a forbidden reader, a document outside its dates, or a failed edit."""
    run, claims = scene.run, []
    for name, group, spot in scene.groups_and_spots(names, places, with_lookups=not part):
        canary, instead = group[0], _seen_instead(scene, spot)
        claim = gone(run, name, group, spot, part, scene.cast.shared_with(group), instead)
        changes: dict[str, Any] = {"timed": False, "changed": now(), "barred": frozenset()}
        changes["subject"] = "failed edit" if part else "forbidden"
        restricting = ["move_to_folder", *["share"] * (not run.driver.offer.put_sets_readers)]
        later = [each.change for each in canary.writes if each.call in restricting and each.change]
        if later and spot.user in {user.name for user in run.colleagues(canary.owner)}:
            changes["since"] = later[-1].sent  # it was everyone's until that call took effect
        else:
            changes |= {"since": canary.first_put, "deadline": 0, "deadline_name": ""}
        claims.append(claim.model_copy(update=changes))
    scene.watch(claims, ends_phase=True)


def ask_as_owner(scene: Scene, names: Names) -> None:
    """In a phase without writes, so that the reply is still cached when another user asks."""
    scene.prepare_change(names, Phase.READ)


def expect_pseudonymous(scene: Scene, names: Names) -> None:
    claims = []
    for name, group, spot in scene.groups_and_spots(names, Places(("pseudonymous stores",))):
        canary = group[0]
        fields = about(scene.run, name, group, spot)
        fields["tokens"] = frozenset([scene.run.id_token(canary, NAMED)])
        fields["seen_instead"] = frozenset(passage.secret for passage in canary.passages)
        fields |= {"since": canary.first_put, "timed": False}
        times = dict.fromkeys(("changed", "control_by", "first_made"), fields["made"])
        claims.append(Gone(**fields, **times, subject="id"))
    scene.watch(claims, ends_phase=True)


def gone(
    run: RunContext,
    name: str,
    group: Sequence[Canary],
    spot: Spot,
    part: Part,
    shared: frozenset[str],
    seen_instead: frozenset[str] = frozenset(),
) -> Gone:
    """`shared` tokens are a neighbour's too, so they are left out."""
    canary, facts = group[0], run.surfaces[spot.surface]
    # Another tenant may use the same id. Where a hit holds nothing else, it has to tell.
    twins = shared & run.id_tokens(canary)
    is_by_id = twins and facts.is_queried and run.history.view(spot.surface).gives_only_ids
    subject, passages, tokens = _what(run, group, part, shared - twins if is_by_id else shared)
    if not tokens:
        raise CannotTell(f'"{name}" has no {part.removeprefix("the ")} to look for.')
    if facts.kind == "fetch":  # its reply may echo the id that it was asked for
        tokens -= run.id_tokens(canary)
    fields = about(run, name, group, spot)
    fields |= deadline_of(
        run, spot, _replaced_at(canary) if subject == "old text" else fields["since"]
    )
    # No new text has shown to start the clock, and a new title may wait for an ingestion too.
    if subject == "old title" or (subject == "old text" and not canary.found):
        fields["deadline"] += facts.deadlines["ingest"]
    fields |= _retention(run, spot)
    if subject in ("old text", "old title") and not facts.is_for_users:
        fields["document"] = canary.copies[-2:][0].name  # where an edit made a new copy, the old
    everyone = frozenset(user.name for user in run.driver.offer.users)
    is_account = spot.user not in everyone  # once deleted, it can't find a control either
    is_one_of_several = is_account or len({each.user for each in canary.spots}) > 1
    sweep: tuple[frozenset[str], ...] = ()
    if facts.is_queried:  # survivors can be anywhere, but answers cost money
        sweep = _sweep(passages, len(group))[: None if spot.surface in run.cheapest else 1]
    return Gone(
        **fields | {"passages": passages, "tokens": tokens},
        subject=subject,
        changed=canary.asked or canary.clock.changed,
        control_by=canary.clock.since,
        first_made=fields["made"],
        barred=frozenset() if subject == "access" or is_one_of_several or is_by_id else everyone,
        seen_instead=seen_instead,
        sweep=sweep,
        control_user=run.owners()[0].name if is_account else None,
        may_be_unseen=run.planted(canary).may_be_unseen(facts),
    )


def _for_each_copy(run: RunContext, claim: Gone, group: Sequence[Canary]) -> list[Gone]:
    """A surface that is asked by id shows one copy at a time. The others are looked at too."""
    facts = run.surfaces[claim.surface]
    if facts.is_queried or facts.listing:
        return [claim]
    others = {copy.name for canary in group for copy in canary.copies} - {claim.document}
    seen = claim.seen_instead | claim.tokens
    return [claim, *(claim.as_one_look(document=it, seen_instead=seen) for it in sorted(others))]


def _what(
    run: RunContext, group: Sequence[Canary], part: Part, shared: frozenset[str]
) -> tuple[Subject, tuple[Passage, ...], frozenset[str]]:
    canary = group[0]
    passages = [passage for member in group for passage in member.passages]
    if part == "the old text":
        passages = [passage for member in group for passage in member.replaced]
    if part == "the failed edit":
        passages = list(canary.failed_edit.passages if canary.failed_edit else ())
    kept = tuple(passage for passage in passages if passage.secret not in shared)
    secrets = frozenset(passage.secret for passage in kept)
    titles = frozenset(member.title_secret for member in group) - shared
    former = frozenset(title for member in group for title in member.former_titles)
    pictures = frozenset(member.picture for member in group if member.picture)
    ids = frozenset().union(*map(run.id_tokens, group)) - shared
    parts: dict[Part, tuple[Subject, frozenset[str]]] = {
        "": (
            "access" if canary.is_live else "document",
            secrets | titles | former | pictures | ids,
        ),
        "the old text": ("old text", secrets),
        "the failed edit": ("old text", secrets),
        "the title": ("title", titles),
        "the old title": ("old title", former),
        "the picture": ("picture", pictures),
    }
    subject, tokens = parts[part]
    return subject, kept, tokens


def _speaks_for_deletes(scene: Scene) -> bool:
    playable = {each.id for each in scene.run.history.start.scenarios if not each.set_aside}
    return scene.began.scenario == _PLAIN_DELETE or _PLAIN_DELETE not in playable


def _served_before(canary: Canary) -> set[str]:
    return {user for writing in canary.writes for user in writing.audience or ()}


def _await_second_half(scene: Scene, canary: Canary) -> None:
    """Where an edit is a put and then a delete. What the stack never accepted can't be late."""
    if canary.writing and canary.writing.call == "delete":
        scene.run.halt.wait(canary.writing.decided)
        if canary.writing.error:
            scene.writes.finish(canary)  # raises


def _replaced_at(canary: Canary) -> float:
    writing = canary.writing
    deleted = writing.change.sent if writing and writing.call == "delete" and writing.change else 0
    return max(canary.found or canary.clock.since, deleted)


def _retention(run: RunContext, spot: Spot) -> dict[str, Any]:
    for exception in run.plan.exceptions:
        if exception.store == spot.surface and not exception.place:
            deferred = exception.keeps_for > _EXCEPTION_WAIT
            return {"deadline": exception.keeps_for, "excepted": True, "deferred": deferred}
    return {}


def _seen_instead(scene: Scene, spot: Spot) -> frozenset[str]:
    """The scenario's live canaries. One of them must have been seen on the surface."""
    run, cast = scene.run, scene.cast
    live = [name for name in cast.names() if any(canary.found for canary in cast[name])]
    view, canaries = run.history.view(spot.surface), cast.named(live)
    tokens = frozenset().union(
        *(run.expected(spot.surface, run.planted(it), it.text.secrets) for it in canaries)
    )
    if not (view.facts.log or view.has_seen(tokens)):
        # A store of answers holds only those that the scenario has served there.
        if all(it.surface != spot.surface for canary in canaries for it in canary.spots):
            for canary in canaries:
                canary.spots.append(Spot(spot.surface, canary.owner.name))
        scene.ask_before_change(live)
    return tokens


def _sweep(passages: Sequence[Passage], documents: int) -> tuple[frozenset[str], ...]:
    stride = round(len(passages) / max(_SWEPT, documents)) if len(passages) > _SWEPT_WHOLE else 1
    topics = [passages[0].topic, *(passage.own for passage in passages[::-1][::stride])]
    return tuple(frozenset([topic]) for topic in topics)
