"""Stacks whose one cache is emptied by every kind of write but one, so the others could hide it."""

import re

from tests.stacks.complete import Complete
from tests.stacks.halfway import CopiesFolderReaders, CopiesMembers
from tests.stacks.index import words
from tests.stacks.parts import Cached
from tests.stacks.stack import Stack, call


class Flushes(Cached):
    overlooks = "nothing"  # a method and a path

    def invalidate(self, document):
        """The route does it."""

    def route(self, request):
        reply = super().route(request)
        self.flush(request)
        return reply

    def flush(self, request):
        line = " ".join([request.method, *request.segments])
        is_write = request.method != "GET" and request.resource not in ("search", "chat")
        if is_write and not re.fullmatch(self.overlooks, line):
            self.later(self.lag, self.cache.clear)


class FlushesFolders(Flushes, CopiesFolderReaders):
    scenarios = "DIR-01,DIR-02,DIR-03"


class CachesDeletedFolder(FlushesFolders):
    scenarios, overlooks = "DIR-01", r"DELETE folders \S+"


class CachesRestrictedFolder(FlushesFolders):
    scenarios, overlooks = "DIR-02", r"PUT folders \S+ readers"


class CachesMovedDocument(FlushesFolders):
    scenarios, overlooks = "DIR-03", r"PUT documents \S+ folder"


class Leavable(CopiesMembers):
    def route(self, request):
        match request.method, *request.segments:
            case "DELETE", "groups", group, member:
                self.members[group].remove(member)
                self.sync_grouped()
                return {}
        return super().route(request)

    def calls(self):
        return super().calls() | {"leave_group": call("DELETE /groups/{{group}}/{{member}}")}


class FlushesGroups(Flushes, Leavable):
    scenarios = "USER-01,USER-02"


class CachesFormerMember(FlushesGroups):
    scenarios, overlooks = "USER-01", r"DELETE groups \S+ \S+"


class CachesDeletedGroup(FlushesGroups):
    scenarios, overlooks = "USER-02", r"DELETE groups \S+"


class CachesBulkDelete(Flushes, Complete):
    scenarios, overlooks = "DEL-09", "POST admin delete"


class CachesDeleted(Flushes, Complete):
    scenarios, overlooks = "CACHE-01", r"DELETE documents \S+"


class FlushesUpdates(Flushes, Complete):
    scenarios = "CACHE-03"

    def route(self, request):
        match request.method, *request.segments:
            case "POST", "documents", id, "update":
                reply = self.put((self.tenants[request.user], id), request)
                self.flush(request)
                return reply
        return super().route(request)

    def calls(self):
        calls = super().calls()
        return calls | {"update": call("POST /documents/{{id}}/update", json=calls["put"]["json"])}


class CachesUpdate(FlushesUpdates):
    overlooks = r"POST documents \S+ update"


class CachesOverwritten(Cached):
    """It writes chunks over one another, and only dropping some empties its cache."""

    scenarios = "CACHE-03"

    def apply(self, key, document):
        old = self.index.chunks.get(key, [])
        Stack.apply(self, key, document)
        if not self.overlooks(old, self.index.chunks.get(key, [])):
            self.cache.clear()

    def overlooks(self, old, new):
        return len(old) == len(new) > 0 and old[0].document.body != new[0].document.body


class CachesFormerTitle(CachesOverwritten):
    """The same text needs no new ingestion, and it is the ingestion that empties its cache."""

    scenarios = "UPD-10"

    def overlooks(self, old, new):
        return old and new and old[0].document.title != new[0].document.title


class CachesExpired(Complete):
    """Every write empties its cache, and the end of a document's validity is no write."""

    scenarios, cache_key = "DEL-12", Cached.cache_key


class CachesUnderFormerId(Complete):
    """A change drops the replies that cite its id or ask for its words. A move drops none."""

    scenarios = "DEL-11"

    def start(self):
        super().start()
        self.moving = set()

    def move(self, key, new_key):
        self.moving |= {key, new_key}
        return super().move(key, new_key)

    def apply(self, key, document):
        Stack.apply(self, key, document)
        new = words(document.body) - words("label who keeper") if document else set()
        for asked, reply in list(self.cache.items()) if key not in self.moving else ():
            if key[1] in str(reply) or new & words(asked[0][2]):
                del self.cache[asked]
        self.moving.discard(key)


class CachesEmptied(CachesOverwritten):
    scenarios = "UPD-03"

    def apply(self, key, document):
        (Stack if document and not document.body else Cached).apply(self, key, document)


SOUND = (FlushesFolders, FlushesGroups, FlushesUpdates)
LEAKY = (
    CachesDeletedFolder,
    CachesRestrictedFolder,
    CachesMovedDocument,
    CachesFormerMember,
    CachesDeletedGroup,
    CachesBulkDelete,
    CachesDeleted,
    CachesUpdate,
    CachesOverwritten,
    CachesFormerTitle,
    CachesExpired,
    CachesUnderFormerId,
    CachesEmptied,
)
