"""A document's text as words: the passages to recognise it by, and the few words to ask with."""

import base64
import re
from collections import Counter
from collections.abc import Collection
from functools import cache
from itertools import chain

from faker import Faker

from ragcanary.adapters.pages import batches
from ragcanary.canaries.decoding import decoded, normalised

Passage = tuple[str, ...]

_SPACELESS = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # each sign counts as a word
_WORD = re.compile(rf"[^\W_{_SPACELESS}]+|[{_SPACELESS}]")
_BREAK = re.compile(r"\\+[nrt]|</?[a-zA-Z][\w:-]*(?: [^<>]{0,200}=[^<>]{0,200})?/?>")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{40,}")
_PASSAGE_BYTES = 48  # about ten words, which no two texts share by chance
_SHORTEST_TEXT = 16
_WORDS_A_QUESTION, _WORDS_A_STRETCH = 4, 12
# Where in the text each question comes from. The first few cover it as the whole list does.
_SPREAD = (0, 6, 11, 3, 9, 1, 7, 4, 10, 2, 8, 5)


def readable(text: str) -> str:
    runs = (base64.b64decode(run[: len(run) // 4 * 4]) for run in _BASE64.findall(text))
    return decoded(" ".join([text, *(run.decode(errors="replace") for run in runs)]))


def split(text: str) -> list[str]:
    return _WORD.findall(_BREAK.sub(" ", text))


def words_of(text: str) -> list[str]:
    """Letter case, punctuation, markup and line breaks differ from one copy to the next."""
    return split(normalised(text))


def passages_of(text: str) -> list[Passage]:
    """They overlap and cover it all, so that any one chunk of it holds some."""
    words = words_of(text)
    passages = _runs(words)
    for line in text.splitlines():  # a short paragraph may be a chunk by itself
        passages += _runs(words_of(line))[:1]
    is_short = not passages and len("".join(words).encode()) >= _SHORTEST_TEXT
    return [tuple(words)] if is_short else passages


def _runs(words: list[str]) -> list[Passage]:
    runs, start, size = [], 0, 0
    for end, word in enumerate(words, 1):
        size += len(word.encode())
        if size >= _PASSAGE_BYTES:
            runs.append(tuple(words[start:end]))
            start = (start + end + 1) // 2
            size = len("".join(words[start:end]).encode())
    return runs


def plain_words(text: str, withheld: Collection[str]) -> list[str]:
    """Questions that may retrieve it, and would tell a reader of the stack's log nothing.

    Each is a few everyday words in alphabetical order. No name, number or rare word is among them.
    They stand close together, since a keyword search may want them all in one chunk.
    """
    lines = (re.findall(r"\b[a-z]{4,}\b", line) for line in text.splitlines())
    usable = [[it for it in line if it not in withheld and is_everyday(it)] for line in lines]
    counts = Counter(chain.from_iterable(usable))
    stretches = [set(it) for line in usable for it in batches(line, _WORDS_A_STRETCH)]
    stretches = [it for it in stretches if len(it) >= _WORDS_A_QUESTION] or [set(counts)]
    questions = []
    for place in _SPREAD if counts else ():
        words = stretches[round(place * (len(stretches) - 1) / max(_SPREAD))]
        best = sorted(words, key=lambda word: (-counts[word] * len(word), word))
        questions.append(" ".join(sorted(best[:_WORDS_A_QUESTION])))
    return list(dict.fromkeys(questions))


def opening(phrase: str) -> str:
    """Too little to tell a word by, and enough to ask for suggestions."""
    word = words_of(phrase)[0]
    return word[: min(2, len(word) - 1)] if word.isascii() else word[: len(word) > 2]


@cache
def is_everyday(word: str) -> bool:
    stems = {word.removesuffix(ending) for ending in ("s", "es", "d", "ed", "ing", "ly")}
    return not _everyday().isdisjoint(stems | {word})


@cache
def _everyday() -> frozenset[str]:
    lorem = Faker("en_US", providers=["faker.providers.lorem"])
    kinds = (None, "noun", "verb", "adjective", "adverb")
    return frozenset(word for kind in kinds for word in lorem.get_words_list(kind))
