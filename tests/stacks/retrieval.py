"""Sound stacks that chunk or rank in ways that canaries must survive."""

import re

from tests.stacks.index import paragraphs, words
from tests.stacks.stack import Stack


class Windows(Stack):
    """Fixed windows that overlap, cut anywhere, even inside a word."""

    size, overlap = 1000, 100

    def chunker(self, text):
        starts = range(0, len(text), self.size - self.overlap)
        return [window for start in starts if (window := text[start : start + self.size].strip())]


class SmallWindows(Windows):
    size, overlap = 300, 0


class Paragraphs(Stack):
    chunker = staticmethod(paragraphs)


class Sentences(Stack):
    def chunker(self, text):
        return [sentence for sentence in re.split(r"(?<=[.?!])\s+|\n", text) if sentence.strip()]


class WholeDocuments(Stack):
    def chunker(self, text):
        return [text] if text.strip() else []


class TopTwo(Stack):
    top_k = 2


class TopOne(Stack):
    top_k = 1


class AllWords(Stack):
    """A keyword hit must hold every word of the query."""

    def retrieve(self, request):
        chunks = super().retrieve(request)
        if request.resource != "search":
            return chunks
        return [chunk for chunk in chunks if words(request.query) <= chunk.words]


class NewestFirst(WholeDocuments):
    """Hits are listed by age, so an edited document is on top whatever was asked."""

    def retrieve(self, request):
        ages = {id: age for age, (_, id) in enumerate(reversed(self.index.chunks))}
        chunks = super().retrieve(request)
        return chunks if request.resource == "chat" else sorted(chunks, key=lambda c: ages[c.id])


class IndexesLater(Stack):
    """An edit's text is served at once under the old words too, which go a while later."""

    def apply(self, key, document):
        chunks = self.split(key, document)
        for chunk, old in zip(chunks, self.index.chunks.get(key, ()), strict=False):
            chunk.words |= old.words
        self.index.replace(key, chunks)

        def tidy():
            if self.index.chunks.get(key) is chunks:
                self.index.replace(key, self.split(key, document))

        self.later(2, tidy)
