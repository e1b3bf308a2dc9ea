"""The calls that led to one failure, as the lines of a function that says whether it shows."""

from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial

from ragcanary.adapters.port import Offer, Write
from ragcanary.check.attempts import judged_claims
from ragcanary.findings.symptoms import Symptom, documents_of
from ragcanary.history.claims import Accepted, Gone, Shows, Unquoted
from ragcanary.history.events import Began, Probe
from ragcanary.history.index import DISTURBANCES, History
from ragcanary.scripts.api import Api
from ragcanary.scripts.cast import WITH_CONTENT, Cast
from ragcanary.scripts.ending import ASKED_MEANWHILE, Ending
from ragcanary.scripts.recording import Written
from ragcanary.scripts.source import Unsupported

_PAUSES = (0.05, 0.15, 0.3, 0.6, 0)
_RANKINGS = 6  # tries, where it may matter which of two documents ranks first
_RESTART = 120  # seconds


class Story:
    def __init__(
        self, history: History, writes: list[Written], example: Symptom, offer: Offer, api: Api
    ) -> None:
        self._history, self._example, self._offer, self._api = history, example, offer, api
        self._claim, self._probe = example.judged.claim, example.judged.judgement.probe
        self._ids = self._at_fault(writes)
        if not self._ids or isinstance(self._claim, Accepted):
            raise Unsupported("a document with no recorded put")
        self._writes = self._relevant(writes)
        self._cast = Cast(history, self._writes, example, offer, api)
        self._labels = self._cast.labels
        self._ending = Ending(example, self._cast, self._ids, self._writes[-1])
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
        if self._depends_on_ranking and not self.pauses:
            self.pauses = [0] * _RANKINGS
        return told + list(self._ending.lines(looks))

    @property
    def _depends_on_ranking(self) -> bool:
        claim = self._claim
        is_leak = isinstance(claim, Gone) and self._example.shape == "cached"
        return is_leak and any(
            passage.topic in it.write.document.text
            for it in self._writes
            if it.call == "put" and not self._is_its(it)
            for passage in claim.passages[:1]
        )

    def _at_fault(self, writes: list[Written]) -> set[str]:
        """Of the many that one call deleted, the last that was seen to stay."""
        documents, claim = documents_of(self._history), self._claim
        ids = documents.ids(claim)
        seen = claim.tokens & self._probe.seen if self._probe else frozenset()
        shown = documents.ids(claim.model_copy(update={"tokens": seen, "passages": ()})) or ids
        bulk = [it.id for w in writes if w.call == "delete_many" for it in w.write.documents]
        return {*[id for id in bulk if id in shown][-1:]} or ids

    def _relevant(self, writes: list[Written]) -> list[Written]:
        history, example = self._history, self._example
        until = self._probe.sent if self._probe else self._claim.made
        began = next(each.at for each in history.all(Began) if each.seq == example.judged.attempt)
        ids = self._ids | self._neighbours(writes)
        ever_put = {it.write.document.id for it in writes if it.call == "put"}
        ever_put |= {it.write.new_id for it in writes}
        chosen: list[Written] = []
        for written in (each for each in writes if each.started < until and each.call != "find"):
            named = {document.id for document in written.write.documents}
            is_stray = "lost" in example.conditions and written.started > began
            if example.promise == "id" and written.call not in WITH_CONTENT:
                continue  # the id is stored from the start
            is_disturbance = written.call in DISTURBANCES and chosen
            if named & ids or is_disturbance or (is_stray and named and not named & ever_put):
                ids.add(written.write.new_id)
                chosen.append(written)
        if not chosen:
            raise Unsupported("writes")
        names = {name for written in chosen for name in _resources(written.write)}
        names |= {self._claim.user}
        return [
            each
            for each in writes
            if each in chosen
            or (
                each.started < until and not each.write.documents and names & _resources(each.write)
            )
        ]

    def _neighbours(self, writes: list[Written]) -> set[str]:
        """Any may have taken a document with it. To keep one, it shares a topic or comes later."""
        history, example, claim = self._history, self._example, self._claim
        if not example.facts.is_for_users or example.conditions & {"RACE", "returned"}:
            return set()
        documents, ids = documents_of(history), set()
        changed = max(it.started for it in writes if self._is_its(it) and it.started < claim.made)
        changed = max(changed, getattr(claim, "changed", 0))
        earlier = {
            it.write.document.id for it in writes if it.call == "put" and it.started < changed
        }
        for other in (it.claim for it in judged_claims(history, example.judged.attempt)):
            if other.follows is None and not getattr(other, "is_final", False):
                its = documents.ids(other) - documents.ids(claim)
                matters = "lost" in example.conditions or other.topics & claim.topics
                is_mentioned = any(
                    topic in it.write.document.text
                    for it in writes
                    if it.call == "put" and it.write.document.id in its
                    for topic in [passage.topic for passage in claim.passages[:3]]
                )
                ids |= its if matters or is_mentioned else its - earlier
        return ids

    def _is_its(self, written: Written) -> bool:
        return any(_is_about(written, id) for id in self._ids)

    def _looks(self) -> list[Probe]:
        """Those that saw each version arrive, and those that may have filled a cache."""
        claim = self._claim
        end = max(
            claim.changed if isinstance(claim, Gone) else claim.made, self._writes[-1].started
        )
        probes = [probe for probe in self._history.all(Probe) if probe.sent <= end]
        if getattr(claim, "subject", "") == "forbidden":  # what they saw is the leak itself
            probes = [it for it in probes if it.user != claim.user or not it.seen & claim.tokens]
        if self._example.scenario == ASKED_MEANWHILE and self._probe:  # it must not be cached yet
            probes = [probe for probe in probes if probe.topic != self._probe.topic]
        looks = [*self._arrivals(probes, end), *self._uses(probes)]
        return list({(probe.seq, probe.topic): probe for probe in reversed(looks)}.values())

    def _arrivals(self, probes: list[Probe], end: float) -> Iterator[Probe]:
        surfaces, claim = self._history.start.surfaces, self._claim
        asked = [probe for probe in probes if probe.query and surfaces[probe.surface].is_for_users]
        for written in (each for each in self._writes if each.call in WITH_CONTENT):
            document = written.write.document
            later = (w.started for w in self._writes if _is_about(w, document.id))
            until = min((moment for moment in later if moment > written.started), default=end)
            secrets = self._labels.secrets(document.text)
            topics = self._labels.topics(secrets)
            if not (isinstance(claim, Shows) and claim.deadline and claim.tokens & {*secrets}):
                meanwhile = (probe for probe in asked if written.started < probe.sent < until)
                seeing = [it for it in meanwhile if it.seen & {*secrets} and not it.conversation]
                own = [probe for probe in seeing if probe.topic in topics]
                for probe in (own or seeing)[:1]:  # it may have shown under another's topic
                    shown = self._labels.passages[min(probe.seen & {*secrets})]
                    topic = probe.topic if own else shown.own
                    yield probe.model_copy(update={"topic": topic, "sent": seeing[0].sent})

    def _uses(self, probes: list[Probe]) -> Iterable[Probe]:
        claim, failing, example = self._claim, self._probe, self._example
        if isinstance(claim, Unquoted):
            return [it for it in probes if failing and it.conversation == failing.conversation]
        if isinstance(claim, Shows):
            own = (it for it in probes if it.surface == claim.surface and it.query in claim.queries)
            return {probe.topic: probe for probe in reversed(list(own))}.values()
        texts = (it.write.document.text for it in self._writes if it.call in WITH_CONTENT)
        told = self._labels.topics(self._labels.secrets(" ".join(texts))) & claim.topics
        uses: dict[object, Probe] = {}
        for probe in (it for it in probes if it.seen & claim.tokens):
            is_its = probe.surface == claim.surface and not example.facts.log
            if is_its and (failing is None or probe.topic == failing.topic):
                uses[probe.user] = probe
            elif is_its and probe.topic in told and probe.user == claim.user:
                uses.setdefault(probe.user, probe)
            elif probe.topic in told and (example.has_cleared or not example.facts.is_for_users):
                uses[probe.surface, ""] = probe  # what is served may be logged, or cached
        return uses.values()

    def _wait(self, probe: Probe) -> Iterator[str]:
        if self._probe and probe.conversation and probe.conversation == self._probe.conversation:
            yield self._cast.turn(probe)
            return
        asking = self._cast.asking(probe.surface, probe.user, probe.topic, self._ids)
        about = [p for p in self._labels.passages.values() if probe.topic in p.topics]
        secrets = [p.secret for p in about or self._claim.passages if p.secret in self._served]
        if self._history.start.surfaces[probe.surface].kind == "suggest":
            secrets = [self._cast.suggested]
        if probe.seen.intersection(secrets):
            is_there = self._labels.holds(secrets, asking)
            yield f"wait_until(lambda: {is_there}, {self._deadlines['ingest']:g})"
        else:
            yield asking

    def _write(
        self, written: Written, before: Written | None, after: Written | None
    ) -> Iterator[str]:
        write, api, cast = written.write, self._api, self._cast
        is_same = before and (not write.documents or _is_about(before, write.document.id))
        is_same = is_same or (before and before.call == "delete" and written.call == "put")
        yield from cast.about_resources(written)
        if written.call == "reindex":  # with no document left, there may be nothing to re-index
            yield from cast.bystanders("others")
        if before and is_same and before.write.documents:
            yield from self._pause(before, written)
        if written.call == "delete_many":
            names = yield from self._among_others(written)
        elif write.documents:
            doc = yield from cast.document(written, write.document)
            names = doc.name
        else:
            names = ", ".join(cast.resources[it] for it in _resources(write))
        if written.call in WITH_CONTENT:
            document = write.document
            self._served = {it: id for it, id in self._served.items() if id != document.id}
            self._served |= dict.fromkeys(self._labels.secrets(document.text), document.id)
        if after is None:
            yield from self._ending.before_last_write()
        if self._example.scenario == ASKED_MEANWHILE and written.call == "delete":
            yield from self._ask_meanwhile()
        arguments = ", ".join(filter(None, [cast.writer(write), names]))
        if after and _overlap(written, after):
            yield f"threading.Thread(target={api.call(written.call)}, args=[{arguments}]).start()"
            if written.call == "put" and self._offer.picks_ids:
                yield f"wait_until(lambda: 'its_' in repr({names}), 2)  # the stack's own id"
        else:
            yield f"{api.call(written.call)}({arguments})"
        yield from self._aftermath(written, names)

    def _aftermath(self, written: Written, names: str) -> Iterator[str]:
        write, cast = written.write, self._cast
        if written.call == "move":
            yield f"{names}.id = {names}.new_id"
            tenant = write.document.tenant
            cast.docs[write.new_id, tenant] = cast.docs[write.document.id, tenant][-1:]
        elif written.call == "create_account":
            tenant = next(it.tenant for it in self._offer.users if it.name == write.user)
            yield from self._api.sign_in(names, tenant)
        elif written.call == "restart":
            claim = self._claim
            asking = cast.asking(claim.surface, claim.user, claim.passages[0].own, self._ids)
            yield "time.sleep(1)"
            yield f"wait_until(lambda: works(lambda: {asking}), {_RESTART})"
        elif written.call in ("delete", "delete_many") and self._offer.picks_ids:
            # The stack may give a key to someone else once it is free.
            yield f"for doc in {names if written.call == 'delete_many' else f'[{names}]'}:"
            yield "    MADE.pop(id(doc), None)"

    def _among_others(self, written: Written) -> Generator[str, None, str]:
        """The list of a bulk delete, with the one document in its place."""
        documents = written.write.documents
        place = next(n for n, document in enumerate(documents) if document.id in self._ids)
        doc = yield from self._cast.document(written, documents[place])
        yield from self._cast.bystanders("batch", len(documents) - 1)
        yield f"batch.insert({place}, {doc.name})"
        return "batch"

    def _ask_meanwhile(self) -> Iterator[str]:
        probe = self._probe
        assert probe is not None
        self.pauses = list(_PAUSES)
        asking = self._cast.asking(probe.surface, probe.user, probe.topic, self._ids)
        yield f"threading.Thread(target=lambda: {asking}).start()"
        yield "time.sleep(pause)"

    def _pause(self, before: Written, written: Written) -> Iterator[str]:
        gap = written.started - (before.started if _overlap(before, written) else before.done)
        gap = round(min(gap, self._deadlines["block"]), 2)
        is_hasty_edit = {before.call, written.call} <= {*WITH_CONTENT} and gap < 1
        is_race = "RACE" in self._example.conditions or (
            is_hasty_edit and self._example.promise == "edit"
        )
        if written.call == "reindex":
            yield f"time.sleep({self._deadlines['block']:g})"
        elif is_race and not self.pauses:
            if self._api.has_several_requests(before.call):  # no pause says which one to overlap
                raise Unsupported("a race with one request of several")
            self.pauses = list(dict.fromkeys([gap, *_PAUSES]))
            yield "time.sleep(pause)"
        elif gap:
            yield f"time.sleep({gap})"


def _resources(write: Write) -> set[str]:
    return {resource.name for resource in (write.folder, write.group, write.account) if resource}


def _is_about(written: Written, id: str) -> bool:
    return any(document.id == id for document in written.write.documents)


def _overlap(one: Written, other: Written) -> bool:
    is_same = one.write.documents and _is_about(other, one.write.document.id)
    return bool(is_same) and other.started < one.done
