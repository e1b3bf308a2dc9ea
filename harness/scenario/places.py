"""Where a step looks, and as whom."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ragcanary.adapters.port import User
from ragcanary.probe.asker import Spot
from ragcanary.scenario.canary import Canary
from ragcanary.scenario.context import RunContext
from ragcanary.scenario.errors import NotApplicable


def _stores(test: Callable[[RunContext, str], bool]) -> Callable[[RunContext], list[str]]:
    return lambda run: [
        name for name, facts in run.surfaces.items() if facts.kind == "store" and test(run, name)
    ]


# Each phrase, with the surfaces that it means and the capability that it needs.
PLACES: dict[str, tuple[Callable[[RunContext], list[str]], str]] = {
    "search": (lambda run: run.cheapest, ""),
    "answers": (lambda s: [name for name in s.surfaces if s.surfaces[name].kind == "answer"], ""),
    "every store": (_stores(lambda run, name: True), "store"),
    "any store": (_stores(lambda run, name: True), ""),
    "the logs": (_stores(lambda run, name: run.surfaces[name].stage == "logs"), "logs"),
    "pseudonymous stores": (
        _stores(lambda run, name: run.driver.offer.surfaces[name].settings.pseudonymous),
        "pseudonymous",
    ),
    "stores with lineage": (
        _stores(lambda run, name: bool(run.driver.offer.surfaces[name].settings.lineage)),
        "lineage",
    ),
}
AUDIENCES = {
    "its owner": "",
    "a colleague": "colleague",
    "another colleague": "colleagues",
    "everyone": "",
    "an outsider": "tenants",
    "everyone else": "others",
    "the group": "colleague",
    "the rest": "",
    "the account": "delete_account",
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

    def spots(self, run: RunContext, canary: Canary, *, with_lookups: bool = False) -> list[Spot]:
        """Stores are the same for everyone.

        Previews and suggestions go with "search and answers". They may rightly show the owner
        what is in the trash or out of date, so those are not looked up.
        """
        surfaces = [name for each in self.phrases for name in PLACES[each][0](run)]
        if not surfaces:
            raise NotApplicable(f"The target has no surface for {' or '.join(self.phrases)}.")
        is_trashed = canary.writing is not None and canary.writing.call == "trash"
        is_hidden_only = is_trashed or canary.valid_to
        if with_lookups and {"search", "answers"} <= {*self.phrases} and not is_hidden_only:
            surfaces += [name for name, facts in run.surfaces.items() if facts.is_lookup]
        return [
            Spot(name, user)
            for name in dict.fromkeys(surfaces)
            for user in self._users(run, canary, is_store=not run.surfaces[name].is_for_users)
        ]

    def _users(self, run: RunContext, canary: Canary, is_store: bool) -> list[str]:
        owner = canary.owner
        members = run.members(owner.tenant)
        outsiders = [user for user in run.driver.offer.users if user not in members]
        users = {
            "its owner": [owner],
            "a colleague": run.colleagues(owner)[:1],
            "another colleague": run.colleagues(owner)[1:2],
            "everyone": members,
            "an outsider": outsiders[:_OUTSIDERS],
            "everyone else": run.others(owner),
            "the group": run.colleagues(owner)[:2],
            "the rest": run.colleagues(owner)[1:2] or [owner],
            "the account": [User(canary.visitor) if canary.visitor else owner],
        }["its owner" if is_store else self.audience]
        if not users:
            raise NotApplicable(f"Needs {self.audience} of {owner.name}.")
        return [user.name for user in users]


_PLACE = "(?:{})".format("|".join(PLACES))
PLACES_PATTERN = rf"{_PLACE}(?:(?:, | and ){_PLACE})*(?: for (?:{'|'.join(AUDIENCES)}))?"
SEARCH = Places(("search",))
