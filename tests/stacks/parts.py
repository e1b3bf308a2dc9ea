"""Correct parts that sound and faulty stacks both build on."""

from tests.stacks.index import Index
from tests.stacks.stack import LABEL, Stack


class Cached(Stack):
    """Caches searches and answers for each user, until the index changes."""

    def start(self):
        super().start()
        self.cache = {}

    def cache_key(self, request):
        return request.user, request.resource, request.query

    def read(self, request):
        key = self.cache_key(request)
        if key not in self.cache:
            self.cache[key] = super().read(request)
        return self.cache[key]

    def apply(self, key, document):
        super().apply(key, document)
        self.invalidate(document)

    def invalidate(self, document):
        self.cache.clear()


class Forgetful(Stack):
    """Its model leaves the labels out of some answers."""

    forgets = 0.3

    def reword(self, text):
        return LABEL.sub("on file", text) if self.random.random() < self.forgets else text


class NamedIds(Stack):
    """Its target file says where hits and rows carry their document's id."""

    def surfaces(self):
        surfaces = super().surfaces()
        for name, results in {"search": "hits", "vector": "hits", "chunks": "chunks"}.items():
            surfaces[name] |= {"results": results, "hit_id": "document"}
        return surfaces


class WithArchive(Stack):
    """Keeps a second index, `archive`, that no delete reaches. Nothing here reads it."""

    def start(self):
        super().start()
        self.archive = Index()

    def apply(self, key, document):
        super().apply(key, document)
        if document:
            self.archive.replace(key, self.index.chunks.get(key, []))
