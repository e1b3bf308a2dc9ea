"""Which symptoms have one cause. A failure explains the same one under more conditions."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from ragcanary.findings.places import is_route
from ragcanary.findings.symptoms import Symptom
from ragcanary.history.claims import Audited, Gone

# Failures that need one of these are about that call, whichever promise they break.
_TELLING = {"move", "rename", "delete_many", "break_ingest", "redeliver", "returned", "CHAT", "DER"}


@dataclass(eq=False)
class Group:
    own: list[Symptom]  # the plainest failures, which name the problem
    is_cache: bool = False
    following: list[Symptom] = field(default_factory=list)

    @property
    def symptoms(self) -> list[Symptom]:
        return self.own + self.following

    @property
    def conditions(self) -> frozenset[str]:
        return frozenset.intersection(*(symptom.conditions for symptom in self.own))


def groups(symptoms: Iterable[Symptom]) -> list[Group]:
    """The searches come first, since the other surfaces and most stores draw on them."""
    searches: list[Symptom] = []
    others: dict[str, list[Symptom]] = defaultdict(list)
    for symptom in symptoms:
        (searches if symptom.facts.is_search else others[symptom.surface]).append(symptom)
    found = _of_a_surface(searches)
    upstream = list(found)
    for_users = [each for each in others.values() if each[0].facts.is_for_users]
    for each in for_users:
        # A preview or a list of suggestions is one copy of a document, as a store is.
        by_cause = _of_stores if each[0].facts.is_lookup else _of_a_surface
        found += by_cause(_unexplained(each, upstream))
    stored = [s for each in others.values() if not each[0].facts.is_for_users for s in each]
    stored = _unexplained(stored, upstream)
    fed = [symptom for symptom in stored if symptom.facts.stage in ("cache", "logs")]
    apart = [symptom for symptom in stored if symptom not in fed]
    found += _of_stores(apart + _unexplained(fed, found))
    return sorted(_merged(found), key=_urgency)


def _urgency(group: Group) -> tuple[bool, bool, int]:
    """What users get comes first, and bytes that only a disk holds come last."""
    is_served = any(symptom.facts.is_for_users for symptom in group.own)
    is_live = any(state == "live" for symptom in group.own for _, state in symptom.places)
    return not is_served, not is_live, -len({symptom.scenario for symptom in group.symptoms})


def _of_a_surface(symptoms: list[Symptom]) -> list[Group]:
    """Another write may flush a cache at any time, so each promise goes by its majority."""
    votes = Counter((s.promise, s.shape) for s in symptoms)

    def is_cached(symptom: Symptom) -> bool:
        cached, promise = votes[symptom.promise, "cached"], symptom.promise
        if promise == "missing":
            return symptom.shape == "cached"
        return cached > 0 and cached >= votes[promise, "plain"] + votes[promise, "wavering"]

    cached = [symptom for symptom in symptoms if is_cached(symptom)]
    rest = [symptom for symptom in symptoms if not is_cached(symptom)]
    return [Group(cached, is_cache=True)] * bool(cached) + _by_conditions(rest)


def _by_conditions(symptoms: list[Symptom]) -> list[Group]:
    found: list[Group] = []
    for symptom in sorted(symptoms, key=lambda each: len(each.conditions)):
        for group in found:
            if group.own[0].promise == symptom.promise and group.conditions <= symptom.conditions:
                is_own = group.conditions == symptom.conditions
                (group.own if is_own else group.following).append(symptom)
                break
        else:
            found.append(Group([symptom]))
    return found


def _of_stores(symptoms: list[Symptom]) -> list[Group]:
    """A store that fails the plainest case is a problem of its own. Else the case is."""
    by_store: dict[object, list[Symptom]] = defaultdict(list)
    for symptom in symptoms:
        route = next((name for name, _ in symptom.places if is_route(name)), "")
        # Indexes behind one route are written by one indexer.
        store = route if route and symptom.facts.stage == "index" else symptom.surface
        is_kept = isinstance(symptom.judged.claim, Gone) and symptom.promise != "id"
        by_store[store, symptom.container, is_kept or symptom.promise].append(symptom)
    plain = [each for each in by_store.values() if not all(s.conditions for s in each)]
    special = [s for each in by_store.values() if each not in plain for s in each]
    return [Group(each) for each in plain] + _by_conditions(special)


def _unexplained(symptoms: list[Symptom], upstream: list[Group]) -> list[Symptom]:
    tables = {(s.surface, s.container) for s in symptoms if s.facts.stage == "chunks"}
    rest: list[Symptom] = []
    for symptom in symptoms:
        cause = next((g for g in upstream if _explains(g, symptom, len(tables) == 1)), None)
        (cause.following if cause else rest).append(symptom)
    return rest


def _explains(search: Group, symptom: Symptom, has_one_table: bool) -> bool:
    claim, facts = symptom.judged.claim, symptom.facts
    is_unrecorded = isinstance(claim, Audited) and symptom.judged.judgement.detail == "0"
    promise = "delete" if is_unrecorded else symptom.promise
    has_own_copy = facts.kind == "store" or (symptom.shape == "cached" and not search.is_cache)
    if symptom.has_left_searches and has_own_copy and search.own[0].facts.is_search:
        return False
    # A later look at a document that is served says nothing new. Each store has a test of its own.
    is_served = any(symptom.documents & each.documents for each in search.symptoms)
    if "returned" in search.conditions and (symptom.is_later or is_served):
        return True
    if symptom.is_later and is_served:
        return True
    if promise not in {each.promise for each in search.own}:
        return False
    if search.is_cache:
        return facts.kind == "answer" or facts.stage == "cache"
    if not search.conditions <= symptom.conditions:
        return False
    # Our own questions put what a search still serves into caches and logs again.
    is_fed = facts.kind != "store" or facts.stage in ("index", "cache", "logs")
    is_its_table = facts.stage == "chunks" and has_one_table
    return is_fed or is_its_table or symptom.has_cleared or bool(search.conditions)


def _merged(found: list[Group]) -> list[Group]:
    kept: list[Group] = []
    for group in sorted(found, key=lambda each: ("returned" not in each.conditions, -_size(each))):
        if larger := next((each for each in kept if _covers(each, group)), None):
            larger.following += group.symptoms
        else:
            kept.append(group)
    return kept


def _size(group: Group) -> int:
    return len({(symptom.scenario, symptom.surface) for symptom in group.symptoms})


def _covers(larger: Group, group: Group) -> bool:
    if larger.conditions & group.conditions & _TELLING:
        return True
    if "returned" in larger.conditions and all(it.is_later for it in group.own):
        return True
    # Two claims about one canary on one surface, such as "the new shows" and "the old goes"
    cases = {_case(symptom) for symptom in larger.symptoms}
    return all(symptom.facts.is_for_users and _case(symptom) in cases for symptom in group.own)


def _case(symptom: Symptom) -> tuple[str, str, str]:
    return symptom.scenario, symptom.surface, symptom.judged.claim.canary
