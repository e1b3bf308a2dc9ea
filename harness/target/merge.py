"""Makes one offer of the entries under `stack` and `stores`."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from ragcanary.adapters.errors import Absent, OptionError
from ragcanary.adapters.port import (
    FOR_USERS,
    CallName,
    Effect,
    Line,
    Offer,
    Surface,
    T,
    User,
    Write,
)
from ragcanary.target.sharing import with_share
from ragcanary.target.yaml_reader import KeyPath

Call = Callable[[Write, Line], None]


@dataclass(frozen=True)
class Entry:
    offer: Offer
    path: KeyPath
    adapter: object = None


def merge(entries: Sequence[Entry]) -> Offer:
    """Raises `OptionError`, with a path from the top of the file."""
    users = _users(entries)
    offers = [with_share(entry.offer, users) for entry in entries]
    names = dict.fromkeys(name for offer in offers for name in offer.calls)
    calls = {name: _chain(name, [c for o in offers if (c := _part(o, name))]) for name in names}
    writers = [offer for offer in offers if "put" in offer.calls]
    for name in ("move", "trash", "restore"):
        if len({name in offer.calls for offer in writers}) > 1:
            del calls[name]  # one of them would never hear of it
    addresses = [offer.address for offer in offers if offer.calls.keys() & {"put", "delete"}]

    def after_trial() -> Offer:
        return merge([_tried(entry) for entry in entries])

    def close() -> None:
        with ExitStack() as closing:
            for offer in offers:
                closing.callback(offer.close)

    return Offer(
        calls=calls,
        surfaces=_surfaces(entries),
        users=users,
        edit=_edit(entries),
        picks_ids=any(offer.picks_ids for offer in offers),
        put_sets_readers=any(offer.put_sets_readers for offer in offers),
        put_sets_validity=any(offer.put_sets_validity for offer in offers),
        chunked_by_us=any(offer.chunked_by_us for offer in offers),
        put_sets_folder=any(offer.put_sets_folder for offer in offers),
        edit_sets_title=any(offer.edit_sets_title for offer in offers),
        takes_turns=all(offer.takes_turns for offer in offers if "put" in offer.calls),
        aims={name: aims for name in calls if (aims := _aims(offers, name)) is not None},
        address=", ".join(dict.fromkeys(address for address in addresses if address)),
        build=next((offer.build for offer in offers if offer.build), None),
        after_trial=after_trial if any(offer.after_trial for offer in offers) else None,
        credentials=lambda: [found for offer in offers for found in offer.credentials()],
        close=close,
    )


def _tried(entry: Entry) -> Entry:
    revise = entry.offer.after_trial
    return replace(entry, offer=revise()) if revise else entry


def _part(offer: Offer, name: CallName) -> Call | None:
    """An entry's share of a call. A sync command that follows each put also follows an update."""
    if name in offer.calls:
        return offer.calls[name]
    if name == "update" and not offer.picks_ids:
        return offer.calls.get("put")
    if name == "delete_many" and (delete := offer.calls.get("delete")):
        return lambda write, line: _run(
            name, [(delete, replace(write, documents=(it,))) for it in write.documents], line
        )
    return None


def _aims(offers: Sequence[Offer], name: CallName) -> frozenset[str] | None:
    """None where an entry that picks ids doesn't say which of them its share of the call uses."""
    aims = frozenset[str]()
    for offer in offers:
        own = name if name in offer.calls else "put" if name == "update" else "delete"
        if _part(offer, name):
            if offer.picks_ids and own not in offer.aims:
                return None
            aims |= offer.aims.get(own, frozenset())
    return aims


def _chain(name: CallName, calls: list[Call]) -> Call:
    if len(calls) == 1:
        return calls[0]
    return lambda write, line: _run(name, [(call, write) for call in calls], line)


def _run(name: CallName, steps: list[tuple[Call, Write]], line: Line) -> None:
    relay = _Relay(line)
    absent = []
    for call, write in steps:
        documents = tuple(replace(d, keys={**d.keys, **relay.keys}) for d in write.documents)
        try:
            call(replace(write, documents=documents), relay)
        except Absent as error:
            if name in ("put", "update", "rename") or name.startswith("create_"):
                raise  # one that is answered 404 has failed
            absent.append(error)  # a later entry may still hold its copy
    if absent and len(absent) == len(steps):
        raise absent[0]


class _Relay:
    """A line that passes the keys which one entry remembers on to the next."""

    def __init__(self, line: Line) -> None:
        self._line = line
        self.keys: dict[str, str] = {}

    def send(self, request: Callable[[], T], *, effect: Effect = "read", label: str = "") -> T:
        return self._line.send(request, effect=effect, label=label)

    def follow(self, request: Callable[[], object], *, label: str = "") -> None:
        self._line.follow(request, label=label)

    def remember(self, **keys: str) -> None:
        self.keys |= keys
        self._line.remember(**keys)


def _surfaces(entries: Sequence[Entry]) -> dict[str, Surface]:
    surfaces: dict[str, Surface] = {}
    for entry in entries:
        for name, surface in entry.offer.surfaces.items():
            if name in surfaces:
                message = f"the surface name `{name}` is used twice. Rename one"
                raise OptionError(message, *entry.path, "surfaces", name)
            surfaces[name] = surface
    return surfaces


def _users(entries: Sequence[Entry]) -> Sequence[User]:
    """Those who ask. An entry that only writes, or only has stores, may have users of its own."""
    named = [entry for entry in entries if entry.offer.users and entry.path[0] == "stack"]
    asked = [entry for entry in named if is_asked(entry.offer)]
    for entry in asked[1:]:
        if set(entry.offer.users) != set(asked[0].offer.users):
            message = "entries that users search must name the same users, in the same tenants"
            raise OptionError(message, *entry.path, "users")
    return (asked or named)[0].offer.users if named else (User(""),)


def is_asked(offer: Offer) -> bool:
    return any(surface.kind in FOR_USERS for surface in offer.surfaces.values())


def _edit(entries: Sequence[Entry]) -> tuple[CallName, ...]:
    sequences = [entry for entry in entries if len(entry.offer.edit or ()) > 1]
    for entry in sequences[1:]:
        if entry.offer.edit != sequences[0].offer.edit:
            message = "another entry edits in the opposite order. Make them agree"
            raise OptionError(message, *entry.path, "update")
    offers = [entry.offer for entry in entries]
    if sequences:
        return sequences[0].offer.edit or ()
    if any("update" in offer.calls for offer in offers):
        return ("update",)
    if any(o.edit == () or (o.picks_ids and o.edit is None) for o in offers):
        return ()
    return ("put",)
