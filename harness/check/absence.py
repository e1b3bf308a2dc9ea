"""Judges that something is gone. This is where a false pass would come from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from ragcanary.check.controls import find_control, misses_needed
from ragcanary.check.judgement import Judgement, Missing, Why, lacking
from ragcanary.check.sightings import Sightings
from ragcanary.history.claims import Gone
from ragcanary.history.events import Claimed, Probe
from ragcanary.history.index import View

# A search that wavered may have one stale replica among several, which few probes would reach.
PROBES_AFTER_WAVERING = 30
PROBES_TO_CLEAR = 5


def judge_gone(claim: Gone, view: View) -> Judgement:
    seen = Sightings(claim, view)
    last, streak, counted = seen.last, seen.since_last(seen.clean), seen.since_last(seen.absences)
    if last and last.sent > claim.due:
        cleared = (last.sent, streak[0].sent) if len(streak) >= PROBES_TO_CLEAR else None
        return Judgement("fail", Why.SERVED_LATE, last, cleared, topics=seen.telling)
    if unseen := _seen_before_gone(seen):
        return unseen

    if not counted:
        telling = (probe for probe in seen.to_repeat if probe.topic in seen.telling)
        again = last if last and not streak else next(telling, None)
        why = Why.NOT_YET if last else Why.NO_REPLY
        return lacking(Missing(why, again, seen.telling, claim.made))
    took_effect = (last.sent if last else claim.changed, counted[0].sent)
    judgement = _Streak(claim, view, seen, streak, counted).judge()
    return replace(judgement, took_effect=took_effect)


def _seen_before_gone(seen: Sightings) -> Judgement | None:
    """A surface that never showed it would be just as clean if it were blind."""
    claim, view = seen.claim, seen.view
    if claim.is_of_a_part and not view.has_seen(claim.tokens):
        return Judgement("not_applicable", Why.NO_SUCH_PART)
    if claim.subject in ("old text", "failed edit") and _holds_only_ids(claim, view):
        return Judgement("not_applicable", Why.NO_TEXT)
    if seen.before or view.has_seen(claim.seen_instead) or view.facts.log:
        return None
    is_excused = view.facts.may_be_blind or (claim.may_be_unseen and view.has_shown_anything)
    return Judgement("not_applicable" if is_excused else "inconclusive", Why.NEVER_SEEN)


def _holds_only_ids(claim: Gone, view: View) -> bool:
    """Then it can't tell one version from another."""
    kind = view.facts.kind
    if kind == "store" and not view.facts.log and view.has_shown_anything:
        sections = (it.secret for each in view.history.all(Claimed) for it in each.claim.passages)
        if not view.has_seen(chain(claim.tokens, sections)):  # titles alone
            return True
    if kind == "suggest" and not view.has_seen(claim.tokens):  # it may offer titles alone
        changes = view.history.changes_to(claim.tokens, 0)
        return view.has_seen(token for change in changes for token in change.shows)
    return view.gives_only_ids and not view.facts.log


@dataclass
class _Streak:
    """The clean probes since the last sighting, and each rule that they must meet."""

    claim: Gone
    view: View
    seen: Sightings
    probes: list[Probe]
    counted: list[Probe]  # those that would have shown it

    def __post_init__(self) -> None:
        claim = self.claim
        # A surface that wavered is held from its deadline on.
        self.start = max(self.counted[0].sent, claim.due if self.seen.wavered else 0)
        self.halfway, self.end = self.start + claim.hold / 2, self.start + claim.hold
        self.is_held = claim.least > 1
        user = claim.user if claim.control_user is None else claim.control_user
        self.control = find_control(self.view, user, self.halfway, claim.control_by)

    def judge(self) -> Judgement:
        each_way = misses_needed(self.view, self.control)
        if each_way is None:
            return Judgement("inconclusive", Why.UNRELIABLE)
        early = [*self._both_ways(each_way), *self._every_section(), *self._reworded()]
        late = [*self._alive(), *self._both_ways_once_alive()]
        late += self._to_the_end(late)
        if missing := [*early, *self._often_enough([*early, *late]), *late]:
            return lacking(*missing)
        return self._in_time() or self._all_read() or self._its_own_doing() or self._pass()

    def _both_ways(self, times: int) -> Iterator[Missing]:
        """The very query from before finds caches. A topic never asked before finds indexes.

        The last time of each is left to `_both_ways_once_alive`.
        """
        if not (self.is_held and self.view.facts.is_queried):
            return
        for missing, replies in self._ways():
            is_late = any(probe.sent >= missing.after for probe in replies) and bool(self.control)
            short = max(times, 2) - len(replies) - (not is_late)
            yield from [replace(missing, after=0)] * short

    def _both_ways_once_alive(self) -> Iterator[Missing]:
        """A surface that was blind until the control showed would give its leak away now."""
        if self.is_held and self.view.facts.is_queried:
            for missing, replies in self._ways():
                if not (self.control and any(probe.sent >= missing.after for probe in replies)):
                    yield missing

    def _ways(self) -> Iterator[tuple[Missing, list[Probe]]]:
        """Each way of asking, with the replies that it has had."""
        alive = self.control.sent if self.control else self.halfway
        for earlier in self.seen.to_repeat:
            replies = [probe for probe in self.probes if probe.query == earlier.query]
            yield Missing(Why.ASK_AGAIN, earlier, after=alive), replies
        topics, changed = self.claim.topics, self.claim.changed
        reserve = frozenset(topic for topic in topics if self.view.first_asked(topic) >= changed)
        replies = [probe for probe in self.probes if probe.topic in reserve]
        best = reserve & self.seen.telling or reserve
        yield Missing(Why.ASK_RESERVE, topics=best, after=max(alive, self.end)), replies

    def _every_section(self) -> Iterator[Missing]:
        """A delete may stop after the first chunk.

        The query that last showed it may be another scenario's, whose slow reply came in late.
        """
        since = max(self.claim.made, self.seen.last.sent if self.seen.last else 0)
        asked = {probe.topic for probe in self.seen.clean if probe.sent >= since}
        for topics in self.claim.sweep:
            if topics.isdisjoint(asked):
                yield Missing(Why.SWEEP, topics=topics)

    def _reworded(self) -> Iterator[Missing]:
        """A cache may drop the exact question and keep its neighbours, or answer only that one."""
        claim, facts = self.claim, self.view.facts
        if claim.afresh and facts.is_queried and len({p.query for p in self.counted}) < 2:
            yield Missing(Why.REWORD, topics=frozenset(claim.passages[0].topics))
        if not (self.is_held and facts.kind == "answer"):
            return
        for earlier in [it for it in self.seen.to_repeat if it.topic in claim.topics][-1:]:
            topic = earlier.topic
            near = [p for p in self.seen.before if p.topic == topic and p.query != earlier.query]
            asked = {probe.query for probe in self.probes if probe.topic == topic}
            if near and near[-1].query not in asked:
                yield Missing(Why.ASK_AGAIN, near[-1])
            elif not asked - {earlier.query}:
                yield Missing(Why.REWORD, topics=frozenset([topic]))

    def _alive(self) -> Iterator[Missing]:
        """Silence is not absence. A log shows no control, so it must have been written to."""
        if self.view.facts.log:
            listings = self.view.asking([self.probes[0].topic])
            if not any(probe.written or probe.seen & self.claim.tokens for probe in listings):
                yield Missing(Why.NOT_WRITTEN)
        elif self.control is None:
            yield Missing(Why.NO_CONTROL, after=self.halfway)

    def _to_the_end(self, coming: list[Missing]) -> list[Missing]:
        """Gone means that it stays gone: for the whole hold, and on more than one connection."""
        on_two = not self.is_held or any(probe.new_connection for probe in self.counted[1:])
        is_short = self.counted[-1].sent < self.end or not on_two
        if is_short and not any(each.why is Why.ASK_RESERVE for each in coming):
            return [Missing(Why.HOLDING, topics=self.seen.telling, after=self.end)]
        return []

    def _often_enough(self, coming: list[Missing]) -> list[Missing]:
        is_doubted = self.seen.wavered and self.view.facts.is_search
        least = PROBES_AFTER_WAVERING if is_doubted else self.claim.least
        have = sum(probe.sent >= self.start for probe in self.counted)
        have += sum(each.why not in (Why.NO_CONTROL, Why.NOT_WRITTEN) for each in coming)
        return [Missing(Why.TOO_FEW, topics=self.seen.telling, after=self.start)] * (least - have)

    def _in_time(self) -> Judgement | None:
        """By the deadline, its own topic and the query that last showed it were clean.

        A slow reply with the old text may come too late to be asked for again in time.
        """
        last, due, proofs = self.seen.last, self.claim.due, self.counted[:1]
        if last:
            proofs = [next(probe for probe in self.seen.absences if probe.sent > last.sent)]
            proofs += self.probes[:1] if last.done <= due else []
        if self.claim.timed and not all(probe.was_asked_by(due) for probe in proofs):
            return Judgement("inconclusive", Why.MISSED_DEADLINE)
        return None

    def _all_read(self) -> Judgement | None:
        """A place that could not be read is not clean."""
        last = self.counted[-1]
        unread = [
            f"{place} ({cause})"
            for place, cause in last.unread.items()
            if all(place in probe.unread for probe in self.counted)
            if not self.seen.is_excepted(place, last)
        ]
        return Judgement("inconclusive", Why.UNREAD, detail="; ".join(unread)) if unread else None

    def _its_own_doing(self) -> Judgement | None:
        """An edit or a revocation gets no credit for what a later delete removed."""
        claim = self.claim
        if claim.timed and claim.spares_document:
            for change in self.view.history.changes_to(claim.tokens, claim.first_made):
                is_delete = change.call in ("delete", "delete_many") and not change.shows
                if is_delete and change.started < self.counted[0].sent:
                    return Judgement("inconclusive", Why.DELETED_FIRST)
        return None

    def _pass(self) -> Judgement:
        """Proved means seen there, and then gone."""
        if self.counted[-1].seen & self.claim.tokens:  # in a place under an exception
            return Judgement("pass", Why.EXCEPTED)
        if self.view.facts.log and not (self.seen.before or self.seen.after):
            return Judgement("pass", Why.NOTHING_FOUND)
        return Judgement("pass", Why.PROVED)
