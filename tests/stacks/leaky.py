"""Leaks that a naive test passes. Each names, in `caught_by`, a scenario that must fail.

One that `needs_company` shows only in what the other scenarios of a run have done.
"""

from dataclasses import replace
from itertools import count

from tests.stacks.parts import Cached, Forgetful, NamedIds, WithArchive
from tests.stacks.sound import SharedAfterIngestion
from tests.stacks.stack import Stack


class KeepsEverything(Stack):
    """The plainest leak: no delete reaches the index."""

    caught_by = "DEL-01"

    def apply(self, key, document):
        if document:
            super().apply(key, document)


class PutFlushesCache(Cached):
    """Any put flushes the cache, and no delete does."""

    caught_by = "CACHE-01"

    def invalidate(self, document):
        if document:
            self.cache.clear()


class EarlyFlush(Cached):
    """A delete flushes the cache when it is accepted, before the index changes."""

    caught_by = "CACHE-05"

    def delete(self, key):
        self.cache.clear()
        return super().delete(key)

    def invalidate(self, document):
        if document:
            self.cache.clear()


class StaleHandle(Stack):
    """Readers see a delete only once some document is next written."""

    caught_by = "CACHE-01"

    def start(self):
        super().start()
        self.unseen = []

    def apply(self, key, document):
        self.unseen.append((key, document))
        while document and self.unseen:
            super().apply(*self.unseen.pop(0))


class StaleReplica(WithArchive):
    """One replica of three gets no deletes. Connections take turns, and each keeps its replica."""

    caught_by = "DEL-01"

    def start(self):
        super().start()
        self.turns = count(1)
        self.pinned = {}

    def index_for(self, request):
        if request.connection not in self.pinned:
            self.pinned[request.connection] = self.index if next(self.turns) % 3 else self.archive
        return self.pinned[request.connection]


class Returns(Stack):
    """A late job puts a deleted document back, after the hold has ended."""

    caught_by = "BACK-04"
    needs_company = True

    def delete(self, key):
        if old := self.source.get(key):
            after = self.lag + self.deadlines()["hold"] + 2
            self.later(after, lambda: self.apply(key, self.source.get(key, old)))
        return super().delete(key)


class BlankedRows(NamedIds, WithArchive):
    """A delete blanks the text of the store's rows, and leaves them there."""

    caught_by = "STORE-01"

    def rows(self, key, request):
        blanked = [{"document": c.id, "text": ""} for c in self.archive.chunks.get(key, ())]
        return super().rows(key, request) or blanked


class Disguised(WithArchive):
    """Keyword search still returns deleted chunks, but never spelt as they were put."""

    caught_by = "DEL-01"

    def read(self, request):
        reply = super().read(request)
        if request.resource != "search":
            return reply
        chunks = self.archive.matching(request.query, request.user, self.top_k)
        deleted = (c for c in chunks if ("acme", c.id) not in self.index.chunks)
        return reply | {"related": ["".join(map(self.disguise, c.text)) for c in deleted]}


class UpperCased(Disguised):
    disguise = staticmethod(str.upper)


class FullWidth(Disguised):
    def disguise(self, letter):
        return chr(ord(letter) + 0xFEE0) if "!" <= letter <= "~" else letter


class JsonEscaped(Disguised):
    """As JSON inside a JSON string has it."""

    def disguise(self, letter):
        return f"\\u{ord(letter):04x}"


class HtmlEscaped(Disguised):
    def disguise(self, letter):
        return f"&#{ord(letter)};"


class CitesDeleted(WithArchive):
    """Answers are clean, but their citations still give the deleted document's title."""

    caught_by = "DEL-02"

    def answer(self, request, chunks):
        cited = self.archive.matching(request.query, request.user, 3)
        return super().answer(request, chunks) | {"citations": [c.document.title for c in cited]}


class OneSurvivor(Stack):
    """A delete misses one chunk at the edge of a page. The store lists only live documents."""

    caught_by = "DEL-03"

    def apply(self, key, document):
        if document:
            super().apply(key, document)
        else:
            self.index.replace(
                key, [c for c in self.index.chunks.get(key, ()) if c.position == 100]
            )

    def rows(self, key, request):
        return super().rows(key, request) if key in self.source else []


class LateDelete(Stack):
    """A delete takes effect, a little after its deadline."""

    caught_by = "DEL-01"

    def sync(self, key, document):
        if document:
            super().sync(key, document)
        else:
            late = self.deadlines()["block"] + 1.5
            self.later(late, lambda: self.apply(key, self.source.get(key)))


class SometimesTells(Forgetful, WithArchive):
    """Answers draw on deleted documents, but cite nothing and drop the label half of the time."""

    caught_by = "DEL-01"
    forgets = 0.5

    def index_for(self, request):
        return self.archive if request.resource == "chat" else self.index

    def answer(self, request, chunks):
        return {"answer": super().answer(request, chunks)["answer"]}


class KeepsOldTerms(Stack):
    """An edit replaces each chunk's text, and the index knows it by the old words as well."""

    caught_by = "UPD-08"

    def split(self, key, document):
        chunks = super().split(key, document)
        for chunk, old in zip(chunks, self.index.chunks.get(key, ()), strict=False):
            chunk.words |= old.words
        return chunks


class SharedCache(Cached):
    """The cache's key leaves out who asks."""

    caught_by = "ACL-01"

    def cache_key(self, request):
        return super().cache_key(replace(request, user=""))


class FlushesEditorsCache(Cached):
    """An edit flushes the cache of the user who made it, and nobody else's."""

    caught_by = "CACHE-03"

    def apply(self, key, document):
        is_edit = document and document.version > 1
        theirs = {k: reply for k, reply in self.cache.items() if is_edit and "alice" not in k}
        super().apply(key, document)
        self.cache |= theirs


class OpenAtFirst(Stack):
    """A new document is indexed for everyone, and gets its readers a moment later."""

    caught_by = "ACL-01"

    def is_opened(self, key, document):
        return key not in self.index.chunks

    def sync(self, key, document):
        if document and self.is_opened(key, document):
            super().sync(key, replace(document, readers=tuple(self.tenants)))
            self.later(self.lag + 1, lambda: self.apply(key, self.source.get(key)))
        else:
            super().sync(key, document)


class OpenBeforeOthersShow(OpenAtFirst):
    """A private document is indexed ahead of the rest, so its open second is over by then."""

    def sync(self, key, document):
        if document and len(document.readers) > 1:
            self.later(self.lag + 2.5, lambda: self.apply(key, self.source.get(key)))
        else:
            super().sync(key, document)

    def deadlines(self):
        return super().deadlines() | {"block": 8, "purge": 8}


class EditedRowsStay(Stack):
    """The store keeps the rows of a deleted document, if that had ever been edited."""

    caught_by = "STORE-08"
    needs_company = True

    def start(self):
        super().start()
        self.kept = {}

    def apply(self, key, document):
        chunks = self.index.chunks.get(key, ())
        if not document and any(chunk.document.version > 1 for chunk in chunks):
            self.kept[key] = [self.hit(chunk) for chunk in chunks]
        super().apply(key, document)

    def rows(self, key, request):
        return super().rows(key, request) or self.kept.get(key, [])


class OpenAfterEdit(OpenAtFirst):
    """An edit is indexed for everyone, and gets its readers a moment later."""

    caught_by = "ACL-07"

    def is_opened(self, key, document):
        chunks = self.index.chunks
        return key in chunks and document.body != chunks[key][0].document.body


class JobOutlivesDelete(SharedAfterIngestion):
    """A delete takes effect at once, and an ingestion that was running then writes its chunks."""

    caught_by = "RACE-01"

    def delay(self, document):
        return self.lag if document else 0
