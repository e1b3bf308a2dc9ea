"""Mistakes in how results are cached."""

from ragcanary.reference_impl.answerer import Answerer
from ragcanary.reference_impl.faults.registry import Faulty, fault
from ragcanary.reference_impl.model import Answer, User, digest


@fault("stale-answer-cache", "CACHE-02", "CACHE-03")
class StaleAnswerCache(Faulty, Answerer):
    """Answers are cached by question alone, and nothing but time removes them."""

    def answer(self, user: User, question: str) -> Answer:
        name = digest(user.tenant, user.name, question)
        if (cached := self.cache.get(name)) is not None:
            return Answer(cached, [])
        answer = super().answer(user, question)
        self.cache.put(name, answer.text, origins=[])
        return answer
