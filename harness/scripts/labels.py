"""A run's secrets and topics as numbers, from which a script coins new ones each time."""

import base64
import re
from collections.abc import Collection, Iterable

from ragcanary.canaries.words import SECRET_LENGTH
from ragcanary.history.events import Claimed
from ragcanary.history.index import History

_MANY_SECTIONS = 8
_PICTURE = re.compile(r"data:image/png;base64,([\w+/=]+)")


class Labels:
    def __init__(self, history: History) -> None:
        claims = (each.claim for each in history.all(Claimed))
        self.passages = {passage.secret: passage for claim in claims for passage in claim.passages}
        self.numbers: dict[str, int] = {}  # a section's secret and its own topic share one
        self.pictures: set[str] = set()
        self._secret = re.compile(rf"{history.start.marker}[a-z0-9]{{{SECRET_LENGTH}}}")

    def secrets(self, text: str) -> list[str]:
        words = dict.fromkeys(re.findall(r"[a-z0-9]+", text))
        return [word for word in words if word in self.passages]

    def topics(self, secrets: Iterable[str]) -> set[str]:
        return {topic for secret in secrets for topic in self.passages[secret].topics}

    def number(self, word: str) -> int:
        return self.numbers.setdefault(word, max(self.numbers.values(), default=0) + 1)

    def text(self, text: str) -> str:
        pixels = (base64.b64decode(it).decode("latin-1") for it in _PICTURE.findall(text))
        pictures = [secret for it in pixels for secret in self._secret.findall(it)]
        self.pictures.update(pictures)
        return " + ".join(
            [self._sections(text), *(f"picture({self.number(it)})" for it in pictures)]
        )

    def _sections(self, text: str) -> str:
        passages = [self.passages[secret] for secret in self.secrets(text)]
        topics = {}
        for passage in passages:
            if passage.secret not in self.numbers:
                # Its topic may have been asked for already, or be that of a label that it replaces.
                asked = self.numbers.get(passage.own)
                is_free = asked and list(self.numbers.values()).count(asked) == 1
                self.numbers[passage.secret] = (
                    asked if asked and is_free else self.number(passage.secret)
                )
            number = self.numbers[passage.own] = self.numbers[passage.secret]
            topics[number] = passage.topic
        numbered = {number: self.number(topic) for number, topic in topics.items()}
        if len(numbered) > _MANY_SECTIONS and len(set(numbered.values())) == 1:
            first, shared = min(numbered.items())
            return f"text(dict.fromkeys(range({first}, {max(numbered) + 1}), {shared}))"
        is_named = any(passage.topic.istitle() for passage in passages)
        return f"{'note' if is_named else 'text'}({numbered})"

    def listed(self, secrets: Iterable[str]) -> str:
        """As arguments."""
        numbers = sorted({self.numbers[secret] for secret in secrets})
        if len(numbers) > _MANY_SECTIONS and numbers[-1] - numbers[0] < len(numbers):
            return f"*range({numbers[0]}, {numbers[-1] + 1})"
        return ", ".join(map(str, numbers))

    def holds(self, secrets: Collection[str], reply: str) -> str:
        reply = f"unpacked(({reply}).encode())" if self.pictures.intersection(secrets) else reply
        return f"holds({reply}, {self.listed(secrets)})"
