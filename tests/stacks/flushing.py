"""Stacks whose one cache is emptied by every kind of write but one, so the others could hide it."""

import re

from tests.stacks.complete import Complete
from tests.stacks.halfway import CopiesFolderReaders, CopiesMembers
from tests.stacks.parts import Cached
from tests.stacks.stack import call


class Flushes(Cached):
    overlooks = "nothing"  # a method and a path

    def invalidate(self, document):
        """The route does it."""

    def route(self, request):
        reply, line = super().route(request), " ".join([request.method, *request.segments])
        is_write = request.method != "GET" and request.resource not in ("search", "chat")
        if is_write and not re.fullmatch(self.overlooks, line):
            self.later(self.lag, self.cache.clear)
        return reply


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


SOUND = (FlushesFolders, FlushesGroups)
LEAKY = (
    CachesDeletedFolder,
    CachesRestrictedFolder,
    CachesMovedDocument,
    CachesFormerMember,
    CachesDeletedGroup,
    CachesBulkDelete,
)
