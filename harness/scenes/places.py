"""Where a step looks, and as whom."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ragcanary.scenes.canary import Canary, Spot
from ragcanary.scenes.errors import NotApplicable
from ragcanary.scenes.stage import Stage


def _stores(test: Callable[[Stage, str], bool]) -> Callable[[Stage], list[str]]:
    return lambda stage: [
        name
        for name, facts in stage.surfaces.items()
        if facts.kind == "store" and test(stage, name)
    ]


# Each phrase, with the surfaces that it means and the capability that it needs.
PLACES: dict[str, tuple[Callable[[Stage], list[str]], str]] = {
    "search": (lambda stage: stage.cheapest(stage.surfaces), ""),
    "answers": (lambda s: [name for name in s.surfaces if s.surfaces[name].kind == "answer"], ""),
    "every store": (_stores(lambda stage, name: True), "store"),
    "the logs": (_stores(lambda stage, name: stage.surfaces[name].stage == "logs"), "logs"),
    "pseudonymous stores": (
        _stores(lambda stage, name: stage.driver.offer.surfaces[name].settings.pseudonymous),
        "pseudonymous",
    ),
    "stores with lineage": (
        _stores(lambda stage, name: bool(stage.driver.offer.surfaces[name].settings.lineage)),
        "lineage",
    ),
}
AUDIENCES = {
    "its owner": "",
    "a colleague": "colleague",
    "another colleague": "colleagues",
    "everyone": "",
    "an outsider": "tenants",
}
_OUTSIDERS = 3  # an owner and a mere member may well be filtered differently


@dataclass(frozen=True)
class Places:
    """Such as "search and answers for a colleague"."""

    phrases: tuple[str, ...]
    audience: str = "its owner"

    @classmethod
    def parse(cls, text: str) -> "Places":
        where, _, audience = text.partition(" for ")
        return cls(tuple(re.split(", | and ", where)), audience or "its owner")

    @property
    def needs(self) -> list[str]:
        needs = [PLACES[phrase][1] for phrase in self.phrases] + [AUDIENCES[self.audience]]
        return [need for need in needs if need] + ["answer"] * (self.phrases == ("answers",))

    def spots(self, stage: Stage, canary: Canary) -> list[Spot]:
        """Stores are the same for everyone."""
        surfaces = dict.fromkeys(name for each in self.phrases for name in PLACES[each][0](stage))
        if not surfaces:
            raise NotApplicable(f"The target has no surface for {' or '.join(self.phrases)}.")
        return [
            Spot(name, user)
            for name in surfaces
            for user in self._users(stage, canary, is_store=not stage.surfaces[name].is_for_users)
        ]

    def _users(self, stage: Stage, canary: Canary, is_store: bool) -> list[str]:
        owner = canary.owner
        members = stage.members(owner.tenant)
        outsiders = [user for user in stage.driver.offer.users if user not in members]
        users = {
            "its owner": [owner],
            "a colleague": stage.colleagues(owner)[:1],
            "another colleague": stage.colleagues(owner)[1:2],
            "everyone": members,
            "an outsider": outsiders[:_OUTSIDERS],
        }["its owner" if is_store else self.audience]
        if not users:
            raise NotApplicable(f"Needs {self.audience} of {owner.name}.")
        return [user.name for user in users]


_PLACE = "(?:{})".format("|".join(PLACES))
PLACES_PATTERN = rf"{_PLACE}(?:(?:, | and ){_PLACE})*(?: for (?:{'|'.join(AUDIENCES)}))?"
SEARCH = Places(("search",))
