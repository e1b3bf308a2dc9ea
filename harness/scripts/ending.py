"""The last lines of a script, which say whether the problem shows."""

from collections.abc import Iterator

from ragcanary.check.judgement import Why
from ragcanary.findings.symptoms import Symptom
from ragcanary.history.claims import (
    Audited,
    Forgotten,
    OneCopy,
    Shows,
    Traced,
    Unmixed,
    Unquoted,
)
from ragcanary.history.events import Probe
from ragcanary.scripts.cast import Cast
from ragcanary.scripts.recording import Written
from ragcanary.scripts.source import Unsupported

ASKED_MEANWHILE = "CACHE-05"  # the delete comes while a question is being answered
_MOST_QUESTIONS = 3
_EMPTY_WHILE_LIVE = {"valid_from", "valid_to", "deleted_at"}


class Ending:
    def __init__(self, example: Symptom, cast: Cast, ids: set[str], last: Written) -> None:
        self._example, self._cast, self._labels, self._ids = example, cast, cast.labels, ids
        self._claim, self._probe = example.judged.claim, example.judged.judgement.probe
        self._deadlines, self._last = example.facts.deadlines, last

    def before_last_write(self) -> Iterator[str]:
        if isinstance(self._claim, OneCopy | Audited):
            yield f"before = {self._count()}"

    def lines(self, looks: list[Probe]) -> Iterator[str]:
        claim, why = self._claim, self._example.judged.judgement.why
        if isinstance(claim, Shows):
            yield from self._missing(claim, looks)
        elif isinstance(claim, Unmixed):
            yield self._mixed(claim)
        elif self._example.promise == "id":
            yield f"return {self._cast.id(min(self._ids))} in {self._without_echo(self._asking())}"
        elif isinstance(claim, Traced):
            yield from self._untraced(claim)
        elif why is Why.WRONG_EVENT_COUNT:
            yield from (self._deadline(), f"return {self._count()} != before + 1")
        elif isinstance(claim, OneCopy):
            yield from (self._deadline(), f"return {self._count()} > before")
        elif isinstance(claim, Forgotten):
            yield from (self._deadline(), *self._remembered(claim))
        elif isinstance(claim, Unquoted) and self._probe:
            yield from (self._deadline(), f"return {self._leaks(self._cast.turn(self._probe))}")
        else:
            yield from self._kept()

    def _asking(self, topic: str = "") -> str:
        user = self._probe.user if self._probe else self._claim.user
        return self._cast.asking(self._claim.surface, user, topic, self._ids)

    def _deadline(self) -> str:
        claim, deadlines = self._claim, self._deadlines
        allowed = deadlines["block" if self._example.facts.is_for_users else "purge"]
        wait = max(claim.due - self._last.started, allowed) if claim.deadline_name else allowed
        wait = min(wait, claim.deadline + deadlines["ingest"] + allowed)
        return f"time.sleep({wait:.1f})  # the deadline"

    def _without_echo(self, reply: str) -> str:
        api, surface = self._cast.api, self._claim.surface
        return f"str({api.rows(surface, reply)})" if api.is_by_document(surface) else reply

    def _count(self) -> str:
        """Of a document's copies, or of its audit events."""
        claim, api = self._claim, self._cast.api
        if isinstance(claim, OneCopy):
            first = claim.passages[0]
            return f"{self._asking(first.topic)}.count(label({self._labels.numbers[first.secret]}))"
        rows = api.rows(claim.surface, self._asking())
        if api.is_by_document(claim.surface):
            return f"len({rows})"
        return f"sum({self._cast.id(min(self._ids))} in str(row) for row in {rows})"

    def _missing(self, claim: Shows, looks: list[Probe]) -> Iterator[str]:
        topic = next((look.topic for look in looks if look.query in claim.queries), "")
        told = [it for it in claim.passages if it.secret in self._labels.numbers]
        topics = {topic} if topic else self._example.judged.judgement.topics
        lost = ([it for it in told if not topics.isdisjoint(it.topics)] or told)[-1]
        asking = self._cast.asking(claim.surface, claim.user, topic or lost.own, self._ids)
        is_suggested = self._example.facts.kind == "suggest"
        is_there = self._labels.holds(
            [self._cast.suggested if is_suggested else lost.secret], asking
        )
        allowed = claim.deadline or self._deadlines["ingest"]
        if not claim.deadline_name:
            yield f"time.sleep({self._deadlines['block']:g})"
        elif claim.is_edit:  # it may show for a moment, until a slower edit overwrites it
            yield f"time.sleep({allowed:g})  # the deadline"
            allowed = 1
        yield f"return not soon(lambda: {is_there}, {allowed:g})"

    def _mixed(self, claim: Unmixed) -> str:
        assert self._probe is not None
        known = self._labels.numbers.keys()
        old = self._labels.holds(
            claim.tokens & known, f"reply := {self._asking(self._probe.topic)}"
        )
        new = self._labels.holds(claim.newer & known, "reply")
        return f"return soon(lambda: {old} and {new}, {self._deadlines['ingest']:g}, gap=0.02)"

    def _untraced(self, claim: Traced) -> Iterator[str]:
        api, asking = self._cast.api, self._asking()
        paths = api.lineage(claim.surface)
        is_its = self._labels.holds(claim.tokens & self._labels.passages.keys(), "str(row)")
        yield f"chunks = [row for row in {api.rows(claim.surface, asking)} if {is_its}]"
        wanted = ", ".join(f"[{paths[it]}]" for it in claim.fields if it not in _EMPTY_WHILE_LIVE)
        faults = [f"any(field(row, *it) is None for row in chunks for it in [{wanted}])"]
        if "chunk_id" in claim.fields:
            faults.append(
                f"len({{field(row, {paths['chunk_id']}) for row in chunks}}) < len(chunks)"
            )
        if "deleted_at" in claim.fields:
            faults.append(f"any(field(row, {paths['deleted_at']}) for row in chunks)")
        yield f"return {' or '.join(faults)}"

    def _remembered(self, claim: Forgotten) -> Iterator[str]:
        """By chance, about one old topic leads to its own section. Half of them is no chance."""
        numbers = self._labels.numbers
        now = {numbers[topic]: numbers[secret] for topic, secret in claim.former.items()}
        asking = self._asking(min(claim.former))
        asking = asking.replace(f"topic({numbers[min(claim.former)]})", "topic(old)")
        yield f"now = {now}  # each topic that the edit removed, and its section's new label"
        yield f"leads = [old for old in now if first({asking}, *now.values()) == now[old]]"
        yield "return len(leads) > len(now) / 2"

    def _kept(self) -> Iterator[str]:
        claim, probe, example = self._claim, self._probe, self._example
        # It may have shown under any topic, and other sections may be left next time.
        topics = [probe.topic] if probe and probe.topic in claim.topics else []
        if example.facts.is_search or not topics:
            topics += [it.topic for it in claim.passages if it.secret in self._labels.numbers]
        replies = list(dict.fromkeys(map(self._asking, topics or [""])))
        asking = " + ".join(replies[:_MOST_QUESTIONS])
        if example.scenario == ASKED_MEANWHILE:
            yield from ("if not pause:", f"    {asking}  # while the change is under way")
        elif example.shape == "cached":
            yield f"{asking}  # while the change is under way"
        if getattr(claim, "subject", "") == "forbidden" and not self._cast.resources:
            watched = self._deadlines["block"] + self._deadlines["hold"]  # a moment is too long
            yield f"return soon(lambda: {self._leaks(asking)}, {watched:g})"
            return
        yield self._deadline()
        has_returned = "returned" in example.conditions or example.is_later
        if has_returned and example.facts.is_for_users and self._last.write.documents:
            yield from self._cast.bystanders("later")
        watched = self._deadlines["ingest" if has_returned else "hold"]
        yield f"return soon(lambda: {self._leaks(asking)}, {max(watched, 1):g})"

    def _leaks(self, reply: str) -> str:
        assert self._probe is not None
        claim, labels = self._claim, self._labels
        tokens = claim.tokens & labels.numbers.keys()
        if self._example.facts.kind == "suggest":
            return labels.holds([self._cast.suggested], reply)
        place = self._example.places[0][0]
        there = (held.tokens for held in self._probe.held if held.place == place)
        if seen := tokens & next(there, self._probe.seen):
            sections = tokens & labels.passages.keys()
            return labels.holds(sections if seen & sections else seen, reply)
        if self._example.facts.is_for_users:
            return f"{self._cast.id(min(self._ids))} in {reply}"
        if not self._cast.api.is_by_document(claim.surface):
            raise Unsupported("rows that hold no text")
        return self._cast.api.rows(claim.surface, reply)  # the reply itself may echo the id
