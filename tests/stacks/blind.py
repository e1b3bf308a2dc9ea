"""Stacks on which a deleted document seems gone only because nothing can be seen."""

from tests.stacks.index import Index
from tests.stacks.parts import Cached
from tests.stacks.stack import Stack
from tests.stacks.wire import Response, error

ERROR_PAGE = b"<!doctype html><title>Oops</title><h1>Something went wrong</h1>"


class Empty(Stack):
    """Accepts every document and indexes none."""

    def apply(self, key, document):
        pass


class Mortal(Stack):
    dead = False

    def delete(self, key):
        self.dead = True
        return super().delete(key)


class DiesWithErrors(Mortal):
    """After the first delete, every read fails."""

    def route(self, request):
        return self.failure() if self.dead and request.is_read else super().route(request)

    def failure(self):
        return error(500, "the index is not available")


class DiesWithErrorPage(DiesWithErrors):
    def failure(self):
        return Response(ERROR_PAGE, content_type="text/html")


class ErrorPage(DiesWithErrorPage):
    """Every read gets 200 and an error page."""

    dead = True


class DiesQuietly(Mortal):
    """After the first delete, every read finds nothing."""

    def index_for(self, request):
        return Index() if self.dead else self.index


class CacheOutlivesIndex(DiesQuietly, Cached):
    """The index is dead, but the cache still answers old questions about live documents."""

    def apply(self, key, document):
        super().apply(key, document)
        self.cache = {
            asked: reply
            for asked, reply in self.cache.items()
            if all(hit["document"] != key[1] for hit in reply.get("hits", reply.get("citations")))
        }

    def invalidate(self, document):
        if not self.dead:
            self.cache.clear()
