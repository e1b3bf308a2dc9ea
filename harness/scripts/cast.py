"""The documents, folders, groups and accounts of a script, and how it asks about them."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from ragcanary.adapters.http.resources import Noun
from ragcanary.adapters.port import CallName, Document, Offer, Write
from ragcanary.canaries.text import follow_up, question
from ragcanary.canaries.words import PREFIX_LENGTH
from ragcanary.findings.symptoms import Symptom
from ragcanary.history.events import Probe
from ragcanary.history.index import History
from ragcanary.scripts.api import Api
from ragcanary.scripts.labels import Labels
from ragcanary.scripts.recording import Written
from ragcanary.scripts.source import Unsupported, quoted

WITH_CONTENT = ("put", "update")
_NOUNS: tuple[Noun, ...] = ("folder", "group", "account")
_DELETES: dict[Noun, CallName] = {
    "folder": "delete_folder",
    "group": "delete_group",
    "account": "delete_account",
}


@dataclass
class Doc:
    name: str
    owner: str
    fields: dict[str, str]  # as the script has them so far


class Cast:
    def __init__(
        self, history: History, writes: list[Written], example: Symptom, offer: Offer, api: Api
    ) -> None:
        self.labels, self.api = Labels(history), api
        self.docs: dict[tuple[str, str], list[Doc]] = {}
        self.resources: dict[str, str] = {}  # the variable of each
        self._history, self._example, self._offer = history, example, offer
        self._first = next(written for written in writes if written.call == "put")
        self._keys: dict[tuple[str, str], list[object]] = {}
        api.nouns = [noun for noun in _NOUNS if any(getattr(w.write, noun) for w in writes)]

    def user(self, name: str) -> str:
        return self.resources.get(name) or self.api.user(name)

    def writer(self, write: Write) -> str:
        return self.user(write.account.name if write.account and write.documents else write.user)

    def id(self, id: str) -> str:
        """Its ending is kept, since a fault may depend on the signs in it."""
        start, _, end = id.partition(self._history.start.run_id)
        return " + ".join(filter(None, [start and quoted(start), "RUN", quoted(end)]))

    def about_resources(self, written: Written) -> Iterator[str]:
        """Makes any that is new, and sets what the call carries."""
        write, api = written.write, self.api
        for noun in api.nouns:
            if not (resource := getattr(write, noun)):
                continue
            if resource.name not in self.resources:
                name = self.resources[resource.name] = f"{noun}{len(self.resources) + 1}"
                yield f"{name} = SimpleNamespace({noun}={self.id(resource.name)})"
            name = self.resources[resource.name]
            if written.call == f"create_{noun}":
                delete = api.call(_DELETES[noun])
                yield f"MADE[id({name})] = lambda: {delete}({api.user(write.user)}, {name})"
            elif written.call == f"delete_{noun}":
                yield f"MADE.pop(id({name}), None)"
            elif written.call == "share_folder":
                yield f"{name}.readers = [{', '.join(map(self._member, write.readers))}]"
            elif write.member:
                yield f"{name}.member = {self._member(write.member)}"

    def document(self, written: Written, document: Document) -> Generator[str, None, Doc]:
        """Where the stack picks ids, each put makes another, which later calls name by its keys."""
        key, fields = (document.id, document.tenant), self._fields(written, document)
        made = self.docs.setdefault(key, [])
        if not made or (written.call == "put" and self._offer.picks_ids):
            name = f"doc{sum(map(len, self.docs.values())) + 1}"
            made.append(doc := Doc(name, self.writer(written.write), fields))
            listed = [f"{k}={v}" for k, v in ({"id": self.id(document.id)} | fields).items()]
            yield f"{name} = SimpleNamespace({', '.join(listed)})"
            yield f"MADE[id({name})] = lambda: {self.api.call('delete')}({doc.owner}, {name})"
            return doc
        known = self._keys.setdefault(key, [])
        known += [document.keys] * (document.keys not in known)
        doc = made[min(known.index(document.keys), len(made) - 1)]
        for field, value in fields.items():
            if doc.fields.get(field) != value:
                doc.fields[field] = value
                yield f"{doc.name}.{field} = {value}"
        return doc

    def bystanders(self, name: str, count: int = 1) -> Iterator[str]:
        """Puts a list of documents that only have to be there."""
        first, api = self._first, self.api
        fields = self._fields(first, replace(first.write.document, title="", text=""))
        fields |= dict.fromkeys(("title", "text"), 'f"ragcanary test document {RUN} {n}"')
        fields = {"id": f'f"{{RUN}}-{name}-{{n}}"'} | fields
        listed, owner = ", ".join(map("=".join, fields.items())), self.writer(first.write)
        yield f"{name} = [SimpleNamespace({listed}) for n in range({count})]"
        yield f"for doc in {name}:"
        yield f"    MADE[id(doc)] = partial({api.call('delete')}, {owner}, doc)"
        yield f"    {api.call('put')}({owner}, doc)"

    def asking(self, surface: str, user: str, topic: str, ids: set[str]) -> str:
        """A search is asked for the topic, and a store for the first of these documents."""
        facts, example = self._history.start.surfaces[surface], self._example
        place, state = example.places[0] if surface == example.surface else ("", "live")
        if place and state != "live":
            raise Unsupported("bytes that no query shows")
        if facts.is_queried:
            subject = f"topic({self.labels.number(topic)})" + ".title()" * topic.istitle()
            wording = question("Topic" if topic.istitle() else "topic")
            asked = f'f"{wording[: -len("topic?")]}{{{subject}}}?"'
            subject = asked if facts.kind == "answer" else subject
        elif facts.kind == "suggest":
            subject = f"label({self.labels.numbers[self.suggested]})[:{PREFIX_LENGTH}]"
        else:
            subject = next(docs[0].name for (id, _), docs in self.docs.items() if id in ids)
        return f"{self.api.surface(surface, place)}({self.user(user)}, {subject})"

    def turn(self, probe: Probe) -> str:
        """Of the script's one conversation."""
        asking = self.asking(probe.surface, probe.user, probe.topic, set())
        if probe.query == follow_up(probe.topic):
            asking = f"{asking.partition(',')[0]}, {quoted(probe.query)})"
        return f'{asking.removesuffix(")")}, RUN + "-talk")'

    @property
    def suggested(self) -> str:
        """The one word whose first letters a list of suggestions is asked for."""
        judged, numbers = self._example.judged, self.labels.numbers
        seen = judged.judgement.probe.seen if judged.judgement.probe else frozenset()
        tokens = judged.claim.tokens & numbers.keys()
        return min(tokens & seen or tokens, key=numbers.__getitem__)

    def _member(self, name: str) -> str:
        return (
            f"{self.resources[name]}.account" if name in self.resources else self.api.member(name)
        )

    def _fields(self, written: Written, document: Document) -> dict[str, str]:
        def date(moment: datetime | None) -> str:
            seconds = moment and round(moment.timestamp() - written.started, 1)
            later = f"datetime.fromtimestamp(time.time() + {seconds}, timezone.utc).isoformat()"
            return later if moment else "None"

        readers = f"[{', '.join(self._member(name) for name in document.readers if name)}]"
        fields = {
            "share": {"readers": readers},
            "move": {"new_id": self.id(written.write.new_id)},
            "publish": {"public": str(written.write.public)},
        }.get(written.call, {})
        if document.title:
            fields["title"] = f'"Canary " + label({self.labels.number(document.title.split()[-1])})'
        if written.call in WITH_CONTENT:
            fields |= {
                "text": self.labels.text(document.text),
                "version": str(document.version),
                "readers": readers,
                "valid_from": date(document.valid_from),
                "valid_to": date(document.valid_to),
            }
        used = self.api.templates(written.call)
        fields = {field: value for field, value in fields.items() if field in used}
        for noun in self.api.nouns:
            if (resource := getattr(written.write, noun)) or written.call == "put":
                fields[noun] = self.resources[resource.name] if resource else "None"
        return fields
