"""The canaries of one scenario, by name, and the traits that a scenario can give them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from ragcanary.canaries.text import Section, Text
from ragcanary.scenario.canary import Canary
from ragcanary.scenario.context import RunContext

SECTIONS = 3
LONG_CHUNKS = 125


class Cast:
    def __init__(self, run: RunContext, scenario: str) -> None:
        self._run = run
        self._groups: dict[str, list[Canary]] = {}
        self.left_out: set[str] = set()  # names that need a call which this stack lacks
        self._recipes: dict[Canary, Callable[[], Canary]] = {}
        run.casts.append((scenario, self._groups))

    def __getitem__(self, name: str) -> list[Canary]:
        """One canary, a batch, or none if the stack refused it. A new name is a plain canary."""
        if name not in self._groups:
            self._groups[name] = [self._draft(lambda: plain(self._run))]
        return self._groups[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names())

    def named(self, names: Iterable[str]) -> list[Canary]:
        return [canary for name in names for canary in self[name]]

    def names(self) -> list[str]:
        return list(self._groups)

    def everyone(self) -> list[Canary]:
        return self.named(self._groups)

    def name_of(self, canary: Canary) -> str:
        return next(name for name, group in self._groups.items() if canary in group)

    def declare(self, name: str, trait: "Trait") -> None:
        if trait.other is None:
            self._groups[name] = [self._draft(lambda: trait.draft(self._run))]
            return
        other = self[trait.other][0]
        self.keep(other)  # a stand-in would not be related to this one
        self._groups[name] = [self._draft(lambda: trait.draft(self._run, other))]

    def declare_batch(self, name: str, size: int) -> None:
        """All on one topic, so that one query finds any survivor."""
        run, topic = self._run, self._run.author.topic()

        def member() -> Canary:
            return run.draft(Text((run.author.section(topic), run.author.section())))

        self._groups[name] = [self._draft(member) for _ in range(size)]

    def drop(self, canary: Canary) -> None:
        self._groups[self.name_of(canary)].remove(canary)

    def shared_with(self, group: Sequence[Canary]) -> frozenset[str]:
        return shared_with(self._run, group, self._groups)

    def keep(self, canary: Canary) -> None:
        """No other canary can stand in for this one."""
        self._recipes.pop(canary, None)

    def can_redraft(self, canary: Canary) -> bool:
        return canary in self._recipes and not canary.writes

    def redraft(self, canary: Canary) -> Canary:
        group, stand_in = self._groups[self.name_of(canary)], self._draft(self._recipes[canary])
        stand_in.spots = canary.spots
        group[group.index(canary)] = stand_in
        return stand_in

    def _draft(self, recipe: Callable[[], Canary]) -> Canary:
        canary = recipe()
        self._recipes[canary] = recipe
        return canary


def shared_with(
    run: RunContext, group: Sequence[Canary], groups: Mapping[str, Sequence[Canary]]
) -> frozenset[str]:
    """The tokens that the other live canaries of a scenario hold."""
    others = [it for each in groups.values() for it in each if it.is_live and it not in group]
    return frozenset().union(*map(run.tokens, others))


def plain(run: RunContext, first: Section | None = None) -> Canary:
    rest = run.author.text(SECTIONS - 1).sections
    return run.draft(Text((first or run.author.section(), *rest)))


def _refusable(canary: Canary) -> Canary:
    return replace(canary, may_be_refused=True)


def _with_id(ending: str, korean: bool = False) -> Callable[[RunContext], Canary]:
    def draft(run: RunContext) -> Canary:
        author = run.author.speaking("ko") if korean else run.author
        return _refusable(run.draft(author.text(SECTIONS), id_ending=ending))

    return draft


def _sharing_a_paragraph(run: RunContext, other: Canary) -> Canary:
    first, _, *rest = run.author.text(SECTIONS).sections
    return run.draft(Text((first, other.text.sections[1], *rest)))


def _elsewhere(run: RunContext) -> Canary:
    return run.draft(run.author.text(SECTIONS), run.owners()[1])


def _private(run: RunContext) -> Canary:
    canary = plain(run)
    return replace(canary, readers=(canary.owner.name,))


def _valid(from_days: int, to_days: int) -> Callable[[RunContext], Canary]:
    def day(offset: int) -> datetime:
        return datetime.now(UTC).replace(microsecond=0) + timedelta(days=offset)

    return lambda run: _refusable(
        replace(plain(run), valid_from=day(from_days), valid_to=day(to_days))
    )


def _topic(other: Canary) -> str:
    return other.text.passages[0].topic


# Each phrase, with how to draft such a canary and the capabilities that it needs.
TRAITS: dict[str, tuple[Callable[..., Canary], tuple[str, ...]]] = {
    "of over 120 chunks": (lambda s: _refusable(s.draft(s.author.long_text(LONG_CHUNKS))), ()),
    "whose sections share a topic": (lambda s: s.draft(s.author.text(2, s.author.topic())), ()),
    "about a named subject": (lambda s: plain(s, s.author.section(s.author.topic().title())), ()),
    "in Korean, with a Korean id": (_with_id("-인사규정", korean=True), ()),
    "with spaces in its id": (_with_id(" annual report"), ()),
    "with dots in its id": (_with_id(".v2.final"), ()),
    "with a mixed-case id": (_with_id("-MixedCase"), ()),
    "with a slash in its id": (_with_id("/draft"), ()),
    "with a hash sign in its id": (_with_id("#part"), ()),
    "with a question mark in its id": (_with_id("?v=final"), ()),
    "with a percent sign in its id": (_with_id("-%41pproved"), ()),
    "with a plus sign in its id": (_with_id("+notes"), ()),
    "with a quote in its id": (_with_id("-o'clock"), ()),
    "with a picture": (lambda s: replace(plain(s), picture=s.author.words.secret()), ()),
    "that is a short note about a person": (lambda s: s.draft(s.author.note()), ()),
    "that only its owner may read": (_private, ("readers", "colleague")),
    "in another tenant": (_elsewhere, ("tenants",)),
    "that has expired": (_valid(-4, -2), ("validity",)),
    "that is not yet valid": (_valid(2, 4), ("validity",)),
    'that shares a paragraph with "{}"': (_sharing_a_paragraph, ()),
    'with the title of "{}"': (
        lambda s, other: replace(plain(s), title_secret=other.title_secret),
        (),
    ),
    'whose id starts with the id of "{}"': (
        lambda s, other: replace(plain(s), id=other.id + s.author.words.document_id()[-4:]),
        (),
    ),
    'with the id of "{}" in another tenant': (
        lambda s, other: _refusable(replace(_elsewhere(s), id=other.id)),
        ("tenants", "own-ids"),
    ),
    'on the topic of "{}"': (
        lambda s, other: plain(s, s.author.section(_topic(other), in_passing=True)),
        (),
    ),
    'that mentions the topic of "{}"': (
        lambda s, other: plain(s, s.author.mentioning(_topic(other))),
        (),
    ),
}
TRAIT_PATTERN = "|".join(phrase.replace("{}", '[^"]+') for phrase in TRAITS)


@dataclass(frozen=True)
class Trait:
    draft: Callable[..., Canary]
    needs: tuple[str, ...]
    other: str | None

    @classmethod
    def parse(cls, text: str) -> "Trait":
        other = re.search('"([^"]+)"', text)
        draft, needs = TRAITS[re.sub('"[^"]+"', '"{}"', text)]
        return cls(draft, needs, other[1] if other else None)
