"""Topics, secrets and ids: every generated word of a run."""

import hashlib
import random
import re
import secrets
import threading
import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import count, cycle, permutations
from typing import Literal

from faker import Faker

Language = Literal["en", "ko"]

NAME_LENGTH = 7  # after the stem, and before an ending that a stemmer may take off
SECRET_LENGTH = 13  # after the marker: 65 random bits
PREFIX_LENGTH = 11  # of a word to complete, so that a reply which echoes it doesn't hold the word
_LETTERS = "abcdefghjkmnpqrstuvwxyz"
_DIGITS = "123456789"
_CONSONANTS = "bdfgklmnprstvz"
_VOWELS = "aeiou"


def new_run_id() -> str:
    """It holds the time, so that a canary tells its age without a ledger."""
    return f"rc{int(time.time()):08x}{secrets.randbits(20):05x}"


def run_started(id: str) -> float | None:
    """From the id of a run or of its document. None for any other id."""
    ours = re.match(r"rc([0-9a-f]{8})[0-9a-f]{5}(-|$)", id)
    return int(ours[1], 16) if ours else None


def new_marker() -> str:
    """What all secrets of one run start with, so that a large store is searched in one pass."""
    return "".join(secrets.choice(_DIGITS if n == 1 else _LETTERS) for n in range(5))


def name_stem(marker: str) -> str:
    """What all names of one run start with."""
    return _syllables(marker, 3)


def name_of(secret: str) -> str:
    """The invented person of a section. It is only letters, so that it outlives the secret where
    a log masks tokens, a summary drops them or a term index splits them."""
    return (name_stem(secret[:-SECRET_LENGTH]) + _syllables(secret, 4)[:-1] + "o").title()


def _syllables(seed: str, count: int) -> str:
    digest = hashlib.blake2b(seed.encode(), digest_size=2 * count).digest()
    letters = cycle([_CONSONANTS, _VOWELS])
    return "".join(each[byte % len(each)] for byte, each in zip(digest, letters, strict=False))


class Words:
    """The seed fixes the topics. Coined words and secrets differ in every run, so that two runs
    with one seed can't find each other's canaries."""

    def __init__(self, run_id: str, marker: str, seed: int, first_number: int = 1) -> None:
        self.run_id = run_id
        self.marker = marker
        self._topics = random.Random(seed)
        self._coins = random.Random()
        self._numbers = count(first_number)
        self._nouns: dict[Language, Iterator[str]] = {}
        self._names: set[str] = set()
        self._lock = threading.Lock()

    def document_id(self) -> str:
        return f"{self.run_id}-{next(self._numbers):04}"

    def secret(self) -> str:
        alphabet = _LETTERS + _DIGITS  # 32 signs, so each is as likely as the next
        with self._lock:
            while True:
                signs = (alphabet[n % 32] for n in secrets.token_bytes(SECRET_LENGTH))
                secret = self.marker + "".join(signs)
                if (name := name_of(secret)) not in self._names:
                    self._names.add(name)
                    return secret

    def topic(self, language: Language) -> str:
        """A topical phrase around a coined word: embeddings rank it better than either alone."""
        with self._lock:
            nouns = self._nouns.setdefault(language, self._shuffled_nouns(language))
            return f"{next(nouns)} {next(nouns)} {self._coined()} {next(nouns)}"

    def _coined(self) -> str:
        return "".join(self._coins.choice(_VOWELS if n % 2 else _CONSONANTS) for n in range(9))

    def _shuffled_nouns(self, language: Language) -> Iterator[str]:
        """Each noun once before any is used again."""
        nouns = _nouns(language)
        while True:
            yield from self._topics.sample(nouns, len(nouns))


def _nouns(language: Language) -> list[str]:
    if language == "ko":
        fake = Faker("ko_KR", providers=["faker.providers.job"])
        fake.seed_instance(0)
        words = {word for _ in range(2000) for word in fake.job().split()}
        return sorted(word for word in words if word.isalpha() and len(word) > 1)
    nouns = Faker("en_US", providers=["faker.providers.lorem"]).get_words_list("noun")
    return sorted({noun for noun in nouns if noun.isalpha() and noun.islower() and len(noun) > 3})


@lru_cache(4096)
def wordings(topic: str, *, in_any_order: bool = False) -> tuple[str, ...]:
    """Ways to ask for a topic. A run of its words matches in a phrase or an all-words search.

    A dense model ranks short ones badly, and minds the order little.
    """
    first, second, coined, last = topic.split()
    runs = [
        f"{second} {coined} {last}",
        f"{first} {second} {coined}",
        f"{coined} {last}",
        f"{second} {coined}",
    ]
    if not in_any_order:
        return topic, *runs
    orders = list(map(" ".join, permutations(topic.split())))
    return topic, orders[6], runs[0], orders[2], runs[1], orders[8], orders[1], *runs[2:]
