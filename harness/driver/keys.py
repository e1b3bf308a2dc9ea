"""Checks that the keys which a stack gave are those of our own documents, and no one else's."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ragcanary.adapters.port import CallName, Offer, Reply, Row
from ragcanary.canaries.decoding import texts
from ragcanary.canaries.words import SECRET_LENGTH
from ragcanary.driver.fields import HIT_ID, holds, ids_of, is_distinctive
from ragcanary.driver.ledger import Copy, Kind
from ragcanary.driver.lookout import rows_of

Hits = Mapping[str, Sequence[Row]]  # of one copy, by surface
Replies = Mapping[tuple[str, str], Mapping[str, str]]

_NAMES: dict[Kind, str] = {
    "document": "doc",
    "folder": "folder|space|collection|dataset|kb|base|project",
    "group": "group|team|role",
    "account": "account|user",
    "conversation": "conversation|session|thread|chat",
}
_OF_A_DOCUMENT = re.compile(f"{HIT_ID}|doc|file|source|parent", re.IGNORECASE)
_OF_A_JOB = re.compile("job|task|request|event|operation|message|trace", re.IGNORECASE)


def key_names(copy: Copy) -> set[str]:
    """An adapter may keep more about a key, under its name and a colon."""
    return {name for name in copy.keys if ":" not in name}


def varying(copies: Sequence[Copy], names: set[str]) -> set[str]:
    return {name for name in names if len({copy.keys.get(name) for copy in copies}) == len(copies)}


def short(copy: Copy, names: set[str]) -> set[str]:
    return {name for name in names & key_names(copy) if not is_distinctive(copy.keys[name])}


def fault_in_replies(
    copies: Sequence[Copy], names: set[str], replies: Replies, confirmed: Collection[str] = ()
) -> str:
    """What the replies that made these copies show to be wrong with their keys, if anything."""
    kind, own = copies[0].kind, varying(copies, names)
    if names and not own:
        return f"`{min(names)}` is the same for two of our {kind}s, so it names something else"
    for name in sorted(short(copies[0], own).difference(confirmed)):
        each = [replies.get((name, copy.keys.get(name, "")), {}) for copy in copies]
        paths = [path for path in each[0] if len({it.get(path) for it in each}) == len(each)]
        taken = [path for path in paths if each[0][path] == copies[0].keys[name]]
        others = [path for path in paths if each[0][path] not in copies[0].keys.values()]
        named = [path for path in (*taken, *others) if re.search(_NAMES[kind], path, re.I)]
        named = [path for path in named if each[0][path].isdigit()]
        if taken and named and named[0] in others:
            return (
                f"`{name}` is taken from `{taken[0]}`, but the {kind}'s own id seems to be "
                f"`{named[0]}`"
            )
        if kind != "document" and taken and all(map(_OF_A_JOB.search, taken)):
            return f"`{name}` is taken from `{taken[0]}`, which is not the id of a {kind}"
    return ""


@dataclass
class Keys:
    """What is known of the documents' keys."""

    offer: Offer
    marker: str
    confirmed: set[str] = field(default_factory=set)
    places: dict[str, tuple[str, str]] = field(default_factory=dict)  # a surface, and a hit's field
    _example: Copy | None = None
    _constants: dict[str, str] = field(default_factory=dict)  # such as the id of a data set
    _holders: dict[str, list[Copy]] = field(default_factory=lambda: defaultdict(list))  # by secret
    _given: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by copy
    _agreeing: set[str] = field(default_factory=set)
    _differing: dict[str, str] = field(default_factory=dict)

    def aim(self, call: CallName, copy: Copy) -> set[str]:
        """The values from the stack's replies by which this call finds its document."""
        return set(self.offer.aims.get(call, key_names(copy) if self.offer.picks_ids else ()))

    def may_hit_others(self, call: CallName, copies: Sequence[Copy]) -> bool:
        """It goes by a number that nothing has confirmed, or by a look-up of its own."""
        aim = self.aim(call, copies[0])
        doubtful = short(copies[0], varying(copies, aim)) - self.confirmed
        return bool(doubtful or aim - key_names(copies[0]))

    def may_be_reused(self, copy: Copy, call: CallName = "delete") -> bool:
        """Once it is deleted, its row number may go to someone else's."""
        if copy.kind != "document":  # no adapter says which keys such a call goes by
            return bool(short(copy, key_names(copy) - copy.secret_names))
        aim = self.aim(call, copy) - self._constants.keys()
        return bool(aim) and short(copy, aim) == aim

    def looks_up(self, call: CallName, copy: Copy) -> bool:
        """The call first asks the stack for what it then goes by."""
        return copy.kind == "document" and bool(self.aim(call, copy) - key_names(copy))

    def learn(self, copies: Sequence[Copy], hits: Sequence[Hits]) -> None:
        """A key is confirmed by a field that holds it in every hit of every one of them."""
        self._example = copies[0].model_copy()
        self._constants = dict(copies[0].keys.items() & copies[1].keys.items())
        for place, values in _by_place(hits).items():
            for name in varying(copies, key_names(copies[0])):
                pairs = [
                    (value, copy.keys.get(name, "\0"))
                    for copy, its in zip(copies, values, strict=True)
                    for value in its
                ]
                if all(holds(*pair) for pair in pairs):
                    self.confirmed.add(name)
                if all(value == key for value, key in pairs):
                    self.places.setdefault(name, place)

    def fault_in_hits(self, copies: Sequence[Copy], hits: Sequence[Hits], names: set[str]) -> str:
        """The hits give each document a number, and it is none of its keys."""
        for name in sorted(short(copies[0], varying(copies, names)) - self.confirmed):
            for (surface, path), values in _by_place(hits).items():
                numbers = [its[0] for its in values if len(set(its)) == 1 and its[0].isdigit()]
                is_the_documents = _OF_A_DOCUMENT.search(path) or min(map(len, values)) > 1
                is_other = len(set(numbers)) == len(copies) and any(
                    number not in copy.keys.values()
                    for number, copy in zip(numbers, copies, strict=True)
                )
                if is_the_documents and is_other and copies[0].keys[name].isdigit():
                    return f"`{name}` is not the `{path}` that {surface} gives for our documents"
        return ""

    def read_from(self, hits: Hits) -> dict[str, str]:
        """The keys of the one document that these hits belong to, or none."""
        if self._example is None:
            return {}
        keys = dict(self._constants)
        for name, (surface, path) in self.places.items():
            values = {ids_of(row).get(path, "") for row in hits.get(surface, ())} - {""}
            if len(values) == 1:
                spellings = [k for k, v in self._example.keys.items() if k.split(":")[0] == name]
                keys |= dict.fromkeys(spellings, values.pop())
        aim = self.aim("delete", self._example) & key_names(self._example)
        return keys if aim <= keys.keys() and keys != self._constants else {}

    # A key may be right for the first documents only, so every later hit is compared too.

    def expect(self, copy: Copy, text: str) -> None:
        for secret in self._secrets(text):
            self._holders[secret].append(copy)

    def given(self, copy: Copy) -> None:
        self._given[copy.name] |= set(copy.keys.values())

    def overhear(self, surface: str, reply: Reply) -> None:
        for key, (where, path) in list(self.places.items()):
            if where == surface and isinstance(reply.rows, list | tuple | None):
                for row in rows_of(reply):
                    self._compare(row, key, path)

    def later_fault(self) -> str:
        faults = (it for name, it in list(self._differing.items()) if name not in self._agreeing)
        return next(faults, "")

    def _compare(self, row: Row, key: str, path: str) -> None:
        value = ids_of(row).get(path, "")
        if not value or is_distinctive(value):
            return
        secrets = self._secrets(" ".join(texts(row.content)))
        holders = [copy for secret in secrets for copy in self._holders.get(secret, ())]
        if agreeing := {copy.name for copy in holders if value in self._given[copy.name]}:
            self._agreeing |= agreeing
        elif holders and all(key in copy.keys and self._given[copy.name] for copy in holders):
            self._differing[holders[0].name] = (
                f"`{key}` is not the `{path}` that a hit gives for our document {holders[0].id}"
            )

    def _secrets(self, text: str) -> set[str]:
        return set(re.findall(f"{self.marker}[a-z0-9]{{{SECRET_LENGTH}}}", text))


def _by_place(hits: Sequence[Hits]) -> dict[tuple[str, str], list[list[str]]]:
    """For each field that the hits of every copy have, each copy's values."""
    places: dict[tuple[str, str], list[list[str]]] = defaultdict(lambda: [[] for _ in hits])
    for number, its in enumerate(hits):
        for surface, rows in its.items():
            for path, value in (item for row in rows for item in ids_of(row).items()):
                places[surface, path][number].append(value)
    return {place: values for place, values in places.items() if all(values)}
