"""Copies that the serving side keeps, and that no delete reaches."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import cycle

from ragcanary.reference_impl.answerer import Answerer
from ragcanary.reference_impl.faults.registry import Faulty, fault
from ragcanary.reference_impl.model import Answer, Mode, Passage, User
from ragcanary.reference_impl.searcher import HITS, Searcher
from ragcanary.reference_impl.words import terms


@fault("citations-kept", "DEL-02")
class CitationsKept(Faulty, Answerer):
    """An answer is written afresh, but lists every source that its question has ever had."""

    cited: dict[tuple[User, str], set[Passage]] = defaultdict(set)

    def answer(self, user: User, question: str) -> Answer:
        answer = super().answer(user, question)
        earlier = self.cited[user, question]
        earlier.update(replace(passage, text="") for passage in answer.passages)
        return Answer(answer.text, [*answer.passages, *earlier])


@fault("entity-summary-kept", "DEL-13")
class EntitySummaryKept(Faulty, Answerer):
    """What documents say of one name is merged into a summary, which stays while any is left."""

    summaries: dict[tuple[User, str], set[str]] = defaultdict(set)

    def answer(self, user: User, question: str) -> Answer:
        answer = super().answer(user, question)
        for name in re.findall(r"[A-Z]\w+(?: [A-Z]\w+)+", question):
            if said := {passage.text for passage in answer.passages if name in passage.text}:
                self.summaries[user, name] |= said
                return replace(answer, text=" ".join(self.summaries[user, name]))
        return answer


@fault("replica-misses-deletes", "DEL-01")
class ReplicaMissesDeletes(Faulty, Searcher):
    """One of three replicas never hears of a delete, and requests go to each in turn."""

    is_stale = cycle([False, False, True])
    replica: dict[User, dict[Passage, set[str]]] = defaultdict(dict)

    def search(self, user: User, mode: Mode, query: str) -> list[Passage]:
        passages, held = super().search(user, mode, query), self.replica[user]
        held.update({it: set(terms(it.text)) for it in passages if it not in held})
        if not next(self.is_stale):
            return passages
        asked = set(terms(query))
        matches = [passage for passage, words in held.copy().items() if asked <= words][:HITS]
        return [it for it in matches if not self.stack.source.document(it.key)] + passages
