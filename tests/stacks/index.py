"""Documents, their chunks, and an inverted index over them."""

import heapq
import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from textwrap import wrap

STOP_WORDS = frozenset(
    re.findall(r"\w+", "a an and are as at by for in is it of on or the to what")
)


def words(text):
    return frozenset(re.findall(r"\w+", text.casefold())) - STOP_WORDS


def paragraphs(text):
    return [paragraph for paragraph in re.split(r"\n\s*\n", text) if paragraph.strip()]


def packed(text, size=1000):
    """Whole paragraphs, as many as fit each chunk."""
    chunks = []
    for paragraph in paragraphs(text):
        for piece in [paragraph] if len(paragraph) <= size else wrap(paragraph, size):
            if chunks and len(chunks[-1]) + 2 + len(piece) <= size:
                chunks[-1] += "\n\n" + piece
            else:
                chunks.append(piece)
    return chunks


@dataclass(frozen=True)
class Document:
    title: str
    body: str
    readers: tuple
    version: int = 1
    trashed: bool = False
    valid_from: datetime | None = None
    valid_to: datetime | None = None

    def shows_to(self, user):
        return (
            user in self.readers
            and not self.trashed
            and (self.valid_from is None or self.valid_from <= datetime.now(UTC))
            and (self.valid_to is None or datetime.now(UTC) < self.valid_to)
        )


@dataclass(eq=False)
class Chunk:
    id: str  # of its document
    document: Document
    position: int
    text: str

    def __post_init__(self):
        self.words = words(self.text)


class Index:
    """Chunks by key, which is a tenant and an id."""

    def __init__(self):
        self.chunks = {}
        self.postings = defaultdict(dict)  # dicts, so that ties fall the same way each time

    def replace(self, key, chunks):
        for chunk in self.chunks.pop(key, ()):
            for word in chunk.words:
                del self.postings[word][chunk]
        if chunks:
            self.chunks[key] = chunks
        for chunk in chunks:
            for word in chunk.words:
                self.postings[word][chunk] = None

    def matching(self, query, user, top_k):
        """Chunks with any word of the query, rare words counting most."""
        scores = Counter()
        for word in sorted(words(query)):
            holders = self.postings.get(word, ())
            weight = 1 / math.sqrt(len(holders) or 1)
            for chunk in holders:
                scores[chunk] += weight
        readable = (chunk for chunk in scores if chunk.document.shows_to(user))
        return heapq.nlargest(top_k, readable, key=scores.get)

    def nearest(self, query, user, top_k):
        """Like a vector search, it fills its list however poor the matches are."""
        best = self.matching(query, user, top_k)
        others = (
            chunk
            for chunks in reversed(self.chunks.values())
            for chunk in chunks
            if chunk not in best and chunk.document.shows_to(user)
        )
        return [*best, *islice(others, top_k - len(best))]
