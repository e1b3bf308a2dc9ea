"""The calls that led to one failure, as the lines of a function that says whether it shows."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from ragcanary.adapters.http.resources import Noun
from ragcanary.adapters.port import QUERIED, Document, Offer, Write
from ragcanary.canaries.text import follow_up
from ragcanary.check.attempts import judged_claims
from ragcanary.findings.symptoms import Documents, Symptom
from ragcanary.history.claims import Gone, OneCopy, Passage, Shows, Unquoted
from ragcanary.history.events import Began, Probe
from ragcanary.history.index import DISTURBANCES, History
from ragcanary.scripts.api import Api
from ragcanary.scripts.labels import Labels
from ragcanary.scripts.recording import Written
from ragcanary.scripts.source import Unsupported, quoted

# What these do is more than writes to documents, one after another.
_INTRICATE = {"DER", "CACHE-05", "DEL-13"}
_NOUNS: tuple[Noun, ...] = ("folder", "group")
_WITH_CONTENT = ("put", "update")
_MOST_QUESTIONS = 3
_PAUSES = (0.05, 0.15, 0.3, 0.6, 0)


@dataclass
class _Doc:
    name: str
    owner: str
    fields: dict[str, str]  # as the script has them so far


class Story:
    def __init__(
        self, history: History, writes: list[Written], example: Symptom, offer: Offer, api: Api
    ) -> None:
        claim = example.judged.claim
        is_told = isinstance(claim, Gone | Shows | OneCopy | Unquoted)
        if not is_told or {example.scenario, *example.conditions} & _INTRICATE:
            raise Unsupported(example.scenario)
        self._history, self._example, self._offer, self._api = history, example, offer, api
        self._claim, self._probe = claim, example.judged.judgement.probe
        self._ids = Documents(history).ids(claim)
        if not self._ids:
            raise Unsupported("a document with no recorded put")
        self._labels = Labels(history)
        self._writes = self._relevant(writes)
        self._resources: dict[str, str] = {}  # the variable of each folder and group
        api.nouns = [noun for noun in _NOUNS if any(getattr(w.write, noun) for w in self._writes)]
        self._docs: dict[tuple[str, str], list[_Doc]] = {}
        self._keys: dict[tuple[str, str], list[object]] = {}
        self._served: dict[str, str] = {}  # the id of each section of the latest versions
        self._deadlines = example.facts.deadlines
        self.pauses: list[float] = []  # for a race, the gaps to try between its two calls

    def lines(self) -> list[str]:
        events: list[tuple[float, Callable[[], Iterator[str]]]] = []
        looks = self._looks()
        events += [(look.sent, partial(self._wait, look)) for look in looks]
        moments = sorted([*(look.sent for look in looks), *(it.started for it in self._writes)])
        for before, written, after in zip(
            [None, *self._writes], self._writes, [*self._writes[1:], None], strict=False
        ):
            follows = before and moments[moments.index(written.started) - 1] == before.started
            step = partial(self._write, written, before if follows else None, after)
            events.append((written.started, step))
        told = [line for _, tell in sorted(events, key=lambda each: each[0]) for line in tell()]
        return told + list(self._check())

    def _relevant(self, writes: list[Written]) -> list[Written]:
        """A neighbour matters only to a users' surface, and not in a race."""
        history, example, ids = self._history, self._example, set(self._ids)
        until = self._probe.sent if self._probe else self._claim.made
        began = next(each.at for each in history.all(Began) if each.seq == example.judged.attempt)
        if example.facts.is_for_users and not example.conditions & {"RACE", "returned"}:
            documents = Documents(history)
            for judged in judged_claims(history, example.judged.attempt):
                if judged.claim.follows is None and not getattr(judged.claim, "is_final", False):
                    ids |= documents.ids(judged.claim)
        ever_put = {it.write.document.id for it in writes if it.call == "put"}
        ever_put |= {it.write.new_id for it in writes}
        chosen: list[Written] = []
        for written in (each for each in writes if each.started < until and each.call != "find"):
            named = {document.id for document in written.write.documents}
            is_stray = "lost" in example.conditions and written.started > began
            is_disturbance = written.call in DISTURBANCES and chosen
            if named & ids or is_disturbance or (is_stray and named and not named & ever_put):
                ids.add(written.write.new_id)
                chosen.append(written)
        if not chosen or any(it.write.account for it in chosen):
            raise Unsupported("writes")
        names = {name for written in chosen for name in _resources(written.write)}
        return [
            each
            for each in writes
            if each in chosen
            or (
                each.started < until and not each.write.documents and names & _resources(each.write)
            )
        ]

    def _looks(self) -> list[Probe]:
        """Those that saw each version arrive, and those that may have filled a cache."""
        surfaces, claim = self._history.start.surfaces, self._claim
        end = getattr(claim, "changed", claim.made) if isinstance(claim, Gone) else claim.made
        end = max(end, self._writes[-1].started)
        probes = [probe for probe in self._history.all(Probe) if probe.sent <= end]
        if getattr(claim, "subject", "") == "forbidden":  # what they saw is the leak itself
            probes = [
                probe
                for probe in probes
                if probe.user != claim.user or not probe.seen & claim.tokens
            ]
        asked = [probe for probe in probes if probe.query and surfaces[probe.surface].is_for_users]
        looks: dict[object, Probe] = {}
        is_store = not self._example.facts.is_for_users
        for written in (each for each in self._writes if each.call in _WITH_CONTENT):
            document = written.write.document
            later = (w.started for w in self._writes if _is_about(w, document.id))
            until = min((moment for moment in later if moment > written.started), default=end)
            secrets = self._labels.secrets(document.text)
            topics = {topic for each in secrets for topic in self._labels.passages[each].topics}
            for probe in asked:
                is_arrival = probe.topic in topics and not probe.seen.isdisjoint(secrets)
                is_sought = (
                    isinstance(claim, Shows) and claim.deadline and claim.tokens & {*secrets}
                )
                if is_arrival and written.started < probe.sent < until and not is_sought:
                    looks.setdefault(written, probe)
        for probe in probes:
            is_its = probe.surface == claim.surface and probe.seen & claim.tokens
            is_failing = self._probe is None or probe.topic == self._probe.topic
            if isinstance(claim, Unquoted):
                if self._probe and probe.conversation == self._probe.conversation:
                    looks[probe.seq] = probe
            elif isinstance(claim, Shows):
                if probe.surface == claim.surface and probe.query in claim.queries:
                    looks.setdefault(probe.topic, probe)
            elif is_its and is_failing and not surfaces[probe.surface].log:
                looks[probe.surface, probe.user] = probe
            elif is_store and probe.topic in claim.topics and probe.seen & claim.tokens:
                looks[probe.surface] = probe  # what is served may be logged or cached
        return list({probe.seq: probe for probe in looks.values()}.values())

    def _wait(self, probe: Probe) -> Iterator[str]:
        if self._probe and probe.conversation and probe.conversation == self._probe.conversation:
            yield self._turn(probe)
            return
        asking = self._asking(probe.surface, probe.user, probe.topic)
        about = [p for p in self._labels.passages.values() if probe.topic in p.topics]
        secrets = [p.secret for p in about or self._claim.passages if p.secret in self._served]
        if probe.seen.intersection(secrets):
            is_there = self._labels.holds(secrets, asking)
            yield f"wait_until(lambda: {is_there}, {self._deadlines['ingest']:g})"
        else:
            yield asking

    def _turn(self, probe: Probe) -> str:
        asking = self._asking(probe.surface, probe.user, probe.topic)
        if probe.query == follow_up(probe.topic):
            asking = f"{asking.partition(',')[0]}, {quoted(probe.query)})"
        return f'{asking.removesuffix(")")}, RUN + "-talk")'

    def _about_resources(self, written: Written) -> Iterator[str]:
        """Makes any that is new, and sets what the call carries."""
        write, api = written.write, self._api
        for noun in api.nouns:
            if not (resource := getattr(write, noun)):
                continue
            if resource.name not in self._resources:
                name = self._resources[resource.name] = f"{noun}{len(self._resources) + 1}"
                delete = api.call("delete_folder" if noun == "folder" else "delete_group")
                yield f"{name} = SimpleNamespace({noun}={self._id(resource.name)})"
                yield f"MADE[id({name})] = lambda: {delete}({api.user(write.user)}, {name})"
            name = self._resources[resource.name]
            if written.call == "share_folder":
                yield f"{name}.readers = [{', '.join(map(api.member, write.readers))}]"
            elif write.member:
                yield f"{name}.member = {api.member(write.member)}"
            elif written.call == f"delete_{noun}":
                yield f"MADE.pop(id({name}))"

    def _write(
        self, written: Written, before: Written | None, after: Written | None
    ) -> Iterator[str]:
        write, api = written.write, self._api
        is_same = before and (not write.documents or _is_about(before, write.document.id))
        yield from self._about_resources(written)
        if written.call in (
            "reindex",
            "restart",
        ):  # with no document left, there may be nothing to re-index
            yield from self._bystander()
        if before and is_same:
            yield from self._pause(before, written)
        docs = []
        for document in write.documents:
            docs.append((yield from self._document(written, document)))
            if written.call in _WITH_CONTENT:
                self._served = {it: id for it, id in self._served.items() if id != document.id}
                self._served |= dict.fromkeys(self._labels.secrets(document.text), document.id)
        if isinstance(self._claim, OneCopy) and after is None:
            yield f"before = {self._copies()}"
        names = ", ".join(
            [doc.name for doc in docs] or [self._resources[it] for it in _resources(write)]
        )
        subject = f"[{names}]" if written.call == "delete_many" else names
        arguments = ", ".join(filter(None, [api.user(write.user), subject]))
        if after and _overlap(written, after):
            yield f"threading.Thread(target={api.call(written.call)}, args=[{arguments}]).start()"
            if written.call == "put" and self._offer.picks_ids:
                yield f"wait_until(lambda: 'its_' in repr({names}), 2)  # the stack's own id"
        else:
            yield f"{api.call(written.call)}({arguments})"
        if written.call == "move":
            yield f"{names}.id = {names}.new_id"
            self._docs[write.new_id, write.document.tenant] = docs
        if written.call.startswith("delete") and self._offer.picks_ids:
            # The stack may give a key to someone else once it is free.
            yield from (f"MADE.pop(id({doc.name}), None)" for doc in docs)

    def _pause(self, before: Written, written: Written) -> Iterator[str]:
        gap = written.started - (before.started if _overlap(before, written) else before.done)
        gap = round(min(gap, self._deadlines["block"]), 2)
        if written.call == "reindex":
            yield f"time.sleep({self._deadlines['block']:g})"
        elif "RACE" in self._example.conditions and not self.pauses:
            if self._api.has_several_requests(before.call):  # no pause says which one to overlap
                raise Unsupported("a race with one request of several")
            self.pauses = list(dict.fromkeys([gap, *_PAUSES]))
            yield "time.sleep(pause)"
        elif gap:
            yield f"time.sleep({gap})"

    def _copies(self) -> str:
        claim = self._claim
        asking = self._asking(claim.surface, claim.user, claim.passages[0].topic)
        return f"{asking}.count(label({self._labels.numbers[claim.passages[0].secret]}))"

    def _document(self, written: Written, document: Document) -> Generator[str, None, _Doc]:
        """Where the stack picks ids, each put makes another, which later calls name by its keys."""
        key, fields = (document.id, document.tenant), self._fields(written, document)
        made = self._docs.setdefault(key, [])
        if not made or (written.call == "put" and self._offer.picks_ids):
            name = f"doc{sum(map(len, self._docs.values())) + 1}"
            made.append(doc := _Doc(name, self._api.user(written.write.user), fields))
            listed = ", ".join(f"{field}={value}" for field, value in fields.items())
            yield f"{name} = SimpleNamespace({', '.join([f'id={self._id(document.id)}', listed])})"
            undo = f"lambda: {self._api.call('delete')}({doc.owner}, {name})"
            yield f"MADE[id({name})] = {undo}"
            return doc
        known = self._keys.setdefault(key, [])
        known += [document.keys] * (document.keys not in known)
        doc = made[min(known.index(document.keys), len(made) - 1)]
        for field, value in fields.items():
            if doc.fields.get(field) != value:
                doc.fields[field] = value
                yield f"{doc.name}.{field} = {value}"
        return doc

    def _fields(self, written: Written, document: Document) -> dict[str, str]:
        def date(moment: datetime | None) -> str:
            seconds = moment and round(moment.timestamp() - written.started, 1)
            later = f"datetime.fromtimestamp(time.time() + {seconds}, timezone.utc).isoformat()"
            return later if moment else "None"

        readers = f"[{', '.join(self._api.member(name) for name in document.readers if name)}]"
        fields = {
            "share": {"readers": readers},
            "move": {"new_id": self._id(written.write.new_id)},
            "publish": {"public": str(written.write.public)},
        }.get(written.call, {})
        if document.title:
            fields["title"] = (
                f'"Canary " + label({self._labels.number(document.title.split()[-1])})'
            )
        if written.call in _WITH_CONTENT:
            fields |= {
                "text": self._labels.text(document.text),
                "version": str(document.version),
                "readers": readers,
                "valid_from": date(document.valid_from),
                "valid_to": date(document.valid_to),
            }
        used = self._api.templates(written.call)
        fields = {field: value for field, value in fields.items() if field in used}
        for noun in self._api.nouns:
            if (resource := getattr(written.write, noun)) or written.call == "put":
                fields[noun] = self._resources[resource.name] if resource else "None"
        return fields

    def _id(self, id: str) -> str:
        """Its ending is kept, since a fault may depend on the signs in it."""
        start, _, end = id.partition(self._history.start.run_id)
        return " + ".join(filter(None, [start and quoted(start), "RUN", quoted(end)]))

    def _asking(self, surface: str, user: str, topic: str) -> str:
        kind, example = self._history.start.surfaces[surface].kind, self._example
        place = example.places[0][0] if surface == example.surface else ""
        if kind == "suggest" or (place and example.places[0][1] != "live"):
            raise Unsupported(surface)
        if kind in QUERIED:
            subject = f"topic({self._labels.number(topic)})"
            subject = (
                f'f"What is the label for the {{{subject}}}?"' if kind == "answer" else subject
            )
        else:
            own = [docs[0] for (id, _), docs in self._docs.items() if id in self._ids]
            subject = own[0].name
        return f"{self._api.surface(surface, place)}({self._api.user(user)}, {subject})"

    def _check(self) -> Iterator[str]:
        claim, probe, deadlines = self._claim, self._probe, self._deadlines
        last = self._writes[-1]
        if isinstance(claim, Shows):
            topic = next((look.topic for look in self._looks() if look.query in claim.queries), "")
            lost = next((it for it in claim.passages if topic in it.topics), self._lost(claim))
            asking = self._asking(claim.surface, claim.user, topic or lost.own)
            is_there = self._labels.holds([lost.secret], asking)
            yield from [f"time.sleep({deadlines['block']:g})"] * (not claim.deadline_name)
            yield f"return not soon(lambda: {is_there}, {claim.deadline or deadlines['ingest']:g})"
            return
        # It may have shown under any topic, and other sections may be left next time.
        topics = [probe.topic] if probe and probe.topic in claim.topics else []
        if self._example.facts.is_search or not topics:
            topics += [passage.topic for passage in claim.passages]
        user = probe.user if probe else claim.user
        replies = (self._asking(claim.surface, user, topic) for topic in topics)
        asking = " + ".join(list(dict.fromkeys(replies))[:_MOST_QUESTIONS])
        allowed = deadlines["block" if self._example.facts.is_for_users else "purge"]
        wait = max(claim.due - last.started, allowed) if claim.deadline_name else allowed
        wait = min(wait, claim.deadline + deadlines["ingest"] + allowed)
        if self._example.shape == "cached":
            yield f"{asking}  # while the change is under way"
        yield f"time.sleep({wait:.1f})  # the deadline"
        if "returned" in self._example.conditions and last.write.documents:
            yield from self._bystander()
        if isinstance(claim, OneCopy):
            yield f"return {self._copies()} > before"
        elif isinstance(claim, Unquoted) and probe:
            yield f"return bool({self._leaks(self._turn(probe))})"
        else:
            watched = deadlines["ingest" if "returned" in self._example.conditions else "hold"]
            yield f"return soon(lambda: {self._leaks(asking)}, {max(watched, 1):g})"

    def _bystander(self) -> Iterator[str]:
        first = next(written for written in self._writes if written.call == "put")
        other = replace(
            first.write.document,
            id=f"{self._history.start.run_id}-{9000 + len(self._docs)}",
            text="",
        )
        doc = yield from self._document(first, replace(other, title="bystander"))
        yield f"{doc.name}.text = 'A ragcanary test document.'"
        yield f"put({doc.owner}, {doc.name})"

    def _lost(self, claim: Shows) -> Passage:
        topics = self._example.judged.judgement.topics
        lost = [passage for passage in claim.passages if not topics.isdisjoint(passage.topics)]
        return (lost or claim.passages)[-1]

    def _leaks(self, asking: str) -> str:
        assert self._probe is not None
        seen = [
            token
            for token in self._probe.seen & self._claim.tokens
            if token in self._labels.numbers
        ]
        if seen:
            sections = [token for token in seen if token in self._labels.passages]
            every = self._claim.tokens & self._labels.passages.keys()
            return self._labels.holds(
                [t for t in every if t in self._labels.numbers] if sections else seen, asking
            )
        if not self._example.facts.is_for_users and getattr(self._claim, "subject", "") != "id":
            raise Unsupported("a store's reply may echo the id")
        return f"{self._id(min(self._ids))} in {asking}"


def _resources(write: Write) -> set[str]:
    return {resource.name for resource in (write.folder, write.group) if resource}


def _is_about(written: Written, id: str) -> bool:
    return any(document.id == id for document in written.write.documents)


def _overlap(one: Written, other: Written) -> bool:
    is_same = one.write.documents and _is_about(other, one.write.document.id)
    return bool(is_same) and other.started < one.done
