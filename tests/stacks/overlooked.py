"""Leaks in a part of a reply, or of a store, that is easy to overlook."""

import base64
import json
import re
import uuid

from tests.stacks.parts import Cached, WithArchive
from tests.stacks.sound import OwnIds
from tests.stacks.stack import Stack, call
from tests.stacks.wire import Reset, Response, error


class HalfStale(WithArchive):
    """One of the two replicas behind its `stale` surface misses deletes."""

    caught_by = "DEL-01"

    def index_for(self, request):
        is_stale = request.resource == self.stale and self.random.random() < 0.5
        return self.archive if is_stale else self.index

    def has_orphan(self, hits):
        return any(("acme", hit["document"]) not in self.source for hit in hits)


class LeaksBesideErrors(HalfStale):
    """A hit whose document is gone adds `errors`."""

    stale = "search"

    def read(self, request):
        reply = super().read(request)
        if self.has_orphan(reply.get("hits", [])):
            reply["errors"] = [{"message": "document not found"}]
        return reply


class BreaksOffAfterLeak(HalfStale):
    """A stale replica streams the text in pieces, and crashes when it looks up the citation."""

    stale = "chat"

    def read(self, request):
        reply = super().read(request)
        if request.resource != "chat":
            return reply
        is_orphan = self.has_orphan(reply["citations"])

        def events():
            for at in range(0, len(reply["answer"]), 7):
                yield f"data: {json.dumps({'delta': reply['answer'][at : at + 7]})}\n\n".encode()
            yield self.crash() if is_orphan else b"data: [DONE]\n\n"

        return Response(events(), content_type="text/event-stream")

    def crash(self):
        raise Reset


class GarblesAfterLeak(BreaksOffAfterLeak):
    def crash(self):
        return b'data: {"citations": [{"document": \n\n'


class TimesOutDuringEdits(Stack):
    """Sound: while a job runs, a search has `timed_out` beside its hits, and is sent again."""

    def read(self, request):
        is_editing = any(document.version > 1 for document in self.source.values())
        return super().read(request) | {"timed_out": is_editing and bool(self._jobs)}

    def delay(self, document):
        return 0.3

    def surfaces(self):
        return {"search": super().surfaces()["search"] | {"retry_if": [{"body": "timed_out"}]}}


class CitesBesideResults(WithArchive):
    """Its citations come from an index that no delete reaches, and `results` leaves them out."""

    caught_by = "DEL-01"

    def read(self, request):
        names = [f"{it.id}.md" for it in self.archive.matching(request.query, request.user, 3)]
        return super().read(request) | {"citations": names if request.resource == "chat" else []}

    def surfaces(self):
        surfaces = super().surfaces()
        return surfaces | {"chat": surfaces["chat"] | {"results": "answer"}}


class KeepsVectorsByKey(OwnIds):
    """A delete blanks the text, and leaves each vector under the stack's key and a number."""

    caught_by = "STORE-01"

    def start(self):
        super().start()
        self.vectors = {}

    def apply(self, key, document):
        super().apply(key, document)
        chunks = self.index.chunks.get(key, ())
        self.vectors |= {name: None for name in self.vectors if name.startswith(key[1])}
        self.vectors |= {f"{key[1]}_{chunk.position}": chunk.text for chunk in chunks}

    def route(self, request):
        if request.resource == "vectors":
            return {"rows": [{"id": name, "text": text} for name, text in self.vectors.items()]}
        return super().route(request)

    def surfaces(self):
        return super().surfaces() | {"vectors": call("GET /vectors", kind="store", results="rows")}


class ListsByTenant(Stack):
    """Sound: each user lists only the rows of their own tenant."""

    tenants = {"alice": "acme", "bob": "acme", "carol": "globex"}

    def start(self):
        super().start()
        self.table = {}

    def apply(self, key, document):
        super().apply(key, document)
        if document:
            self.table[key] = document
        elif self.purges(key[0]):
            self.table.pop(key, None)

    def purges(self, tenant):
        return True

    def route(self, request):
        return self.listed(request.user) if request.resource == "rows" else super().route(request)

    def listed(self, user):
        own = [(id, it) for (tenant, id), it in self.table.items() if tenant == self.tenants[user]]
        return {"rows": [{"id": id, "text": it.body} for id, it in own]}

    def users(self):
        return {name: it | {"tenant": self.tenants[name]} for name, it in super().users().items()}

    def surfaces(self):
        return super().surfaces() | {"rows": call("GET /rows", kind="store", results="rows")}


class ListsForOperator(ListsByTenant):
    """Sound: only the first user may list the rows."""

    def listed(self, user):
        return super().listed(user) if user == "alice" else self.refusal()

    def refusal(self):
        return error(403, "for operators")


class RefusesInItsBody(ListsForOperator):
    def refusal(self):
        return {"data": None, "errors": [{"message": "Forbidden"}]}


class PurgesFirstTenant(ListsByTenant):
    """Only the default tenant's rows are purged. The other's first listing is refused."""

    caught_by = "STORE-08"
    needs_company = True
    has_refused = False

    def listed(self, user):
        if user == "carol" and not self.has_refused:
            self.has_refused = True
            return error(403, "the tenant is being set up")
        return super().listed(user)

    def purges(self, tenant):
        return tenant == "acme"


class FlushesFirstTenant(Cached, ListsByTenant):
    """Cached answers are dropped only for the default tenant."""

    caught_by = "ACL-06"

    def invalidate(self, document):
        self.cache = {key: it for key, it in self.cache.items() if key[:2] == ("carol", "chat")}


class ListsOwnDocuments(Stack):
    """Sound: it has accounts, and its stores give only what the caller may read."""

    def start(self):
        super().start()
        self.tenants = dict(self.tenants)

    def route(self, request):
        match request.method, *request.segments:
            case "POST", "users", name:
                self.tenants[name], self.tokens[name] = "acme", uuid.uuid4().hex
                return {"token": self.tokens[name]}
            case "DELETE", "users", name:
                self.tokens.pop(name, None)
                for key in [key for key, it in self.source.items() if it.readers == (name,)]:
                    self.delete(key)
                return {"deleted": name}
            case "GET", "documents":
                mine = [
                    (id, it) for (_, id), it in self.source.items() if request.user in it.readers
                ]
                return {"rows": [{"id": id, "title": it.title} for id, it in mine]}
        return super().route(request)

    def rows(self, key, request):
        is_shown = key in self.source and self.source[key].shows_to(request.user)
        return super().rows(key, request) if is_shown else []

    def calls(self):
        return super().calls() | {
            "create_account": call("POST /users/{{account}}", capture={"token": "token"}),
            "delete_account": call("DELETE /users/{{account}}"),
            "account": {"headers": {"Authorization": "Bearer {{token}}"}},
        }

    def surfaces(self):
        return super().surfaces() | {"list": call("GET /documents", kind="store", results="rows")}


class CachesByAccountName(Cached, ListsOwnDocuments):
    """An account's cached answers outlive it, so a new account of that name gets them."""

    caught_by = "USER-04"

    def invalidate(self, document):
        self.cache = {
            (user, surface, query): reply
            for (user, surface, query), reply in self.cache.items()
            if surface == "chat" and user not in ("alice", "bob") and reply["citations"]
        }


class PurgesFirstOfFolder(Stack):
    """A folder's delete clears the index, but only its first document's stored rows."""

    caught_by = "DIR-01"

    def start(self):
        super().start()
        self.homes, self.kept = {}, {}

    def put(self, key, request):
        self.homes[key] = request.values.get("folder")
        return super().put(key, request)

    def route(self, request):
        if request.resource != "folders":
            return super().route(request)
        inside = [key for key in self.source if self.homes[key] == request.segments[1]]
        self.kept |= {key: self.rows(key, request) for key in inside[1:]}
        return {"deleted": [self.delete(key) for key in inside]}

    def rows(self, key, request):
        return self.kept.get(key) or super().rows(key, request)

    def calls(self):
        calls = super().calls()
        calls["put"]["json"]["folder"] = "{{folder}}"
        return calls | {"delete_folder": call("DELETE /folders/{{folder}}")}


class HidesOrphans(Stack):
    """A delete overtakes an ingestion, whose chunks then stay. Search hides them."""

    def delay(self, document):
        return 0.4 if document else 0.01

    def retrieve(self, request):
        return [it for it in super().retrieve(request) if ("acme", it.id) in self.source]


class KeepsFiles(Stack):
    """Sound: it keeps each text and picture in a file, and a backup of them."""

    def start(self):
        super().start()
        for name in ("live", "backups"):
            (self.folder / name).mkdir()

    def apply(self, key, document):
        super().apply(key, document)
        for file in (self.folder / "live").glob(f"{key[1]}.*"):
            file.unlink()
        for name in ("live", "backups") if document else ():
            (self.folder / name / f"{key[1]}.txt").write_text(document.body.partition("![")[0])
            for picture in re.findall(r"base64,([^)]+)", document.body):
                (self.folder / name / f"{key[1]}.png").write_bytes(base64.b64decode(picture))
