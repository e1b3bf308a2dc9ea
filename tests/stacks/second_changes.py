"""Stacks that get each change right by itself, and get one wrong that builds on another."""

from dataclasses import replace

from tests.stacks.complete import Complete
from tests.stacks.index import paragraphs
from tests.stacks.sound import OwnIds
from tests.stacks.stack import Stack, call
from tests.stacks.wire import error


class Renames(Complete):
    scenarios = "UPD-02,DEL-05,DEL-10,RACE-05,BACK-01,BACK-02,STORE-07"

    def route(self, request):
        self.last = request.segments[-1]
        if self.last == "rename":
            return self.amend(("acme", request.segments[1]), title=request.values["title"])
        return super().route(request)

    def replaced(self, key, document):
        """The chunks of the version before, if this is an edit."""
        chunks = self.index.chunks.get(key, [])
        return chunks if chunks and document and chunks[0].document.body != document.body else []

    def calls(self):
        rename = call("POST /documents/{{id}}/rename", json={"title": "{{title}}"})
        return super().calls() | {"rename": rename}


class SkipsEditsThatAddNothing(Renames):
    scenarios = "UPD-02"

    def apply(self, key, document):
        old = self.replaced(key, document)
        if not (old and {*paragraphs(document.body)} < {*paragraphs(old[0].document.body)}):
            super().apply(key, document)


class LosesUnchangedChunks(Renames):
    scenarios = "UPD-02"

    def split(self, key, document):
        known = {chunk.text for chunk in self.replaced(key, document)}
        return [chunk for chunk in super().split(key, document) if chunk.text not in known]


class NeverGrows(Renames):
    scenarios = "UPD-02"

    def split(self, key, document):
        return super().split(key, document)[: len(self.replaced(key, document)) or None]


class DeletesByTitle(Renames):
    scenarios = "DEL-05"

    def start(self):
        super().start()
        self.renamed = set()

    def amend(self, key, **fields):
        self.renamed |= {key} if "title" in fields else set()
        return super().amend(key, **fields)

    def apply(self, key, document):
        if document or key not in self.renamed:
            super().apply(key, document)


class RestoresEveryVersion(Renames):
    scenarios = "DEL-10"

    def start(self):
        super().start()
        self.disabled = {}

    def split(self, key, document):
        self.disabled.setdefault(key, []).extend(self.replaced(key, document))
        was_trashed = any(it.document.trashed for it in self.index.chunks.get(key, ()))
        enabled = self.disabled[key] if document and was_trashed else []
        return super().split(key, document) + [replace(it, document=document) for it in enabled]


class ReplaysDeletes(Renames):
    scenarios = "RACE-05"

    def start(self):
        super().start()
        self.deleted = set()

    def sync(self, key, document):
        self.deleted |= set() if document else {key}
        super().sync(key, None if self.last == "redeliver" and key in self.deleted else document)


class SwapsInSnapshot(Renames):
    scenarios = "BACK-01"

    def sync(self, key, document):
        if self.last == "reindex":
            self.later(self.lag + 0.5, lambda: self.apply(key, document))
        else:
            super().sync(key, document)


class RefusesDuringReindex(Renames):
    scenarios = "BACK-01"

    def serve(self, request):
        if request.segments[-1] == "reindex":
            self.is_building = True
            self.closed.wait(1)
            self.is_building = False
        elif request.method == "DELETE" and vars(self).get("is_building"):
            return error(409, "the index is being built")
        return super().serve(request)


class LosesEditsAtRestart(Renames):
    scenarios = "BACK-02"
    restarts = 0

    def route(self, request):
        self.restarts += request.segments[-1] == "restart"
        return super().route(request)

    def sync(self, key, document):
        restarts = self.restarts

        def job():
            if not document or restarts == self.restarts:
                self.apply(key, document)

        self.later(self.lag, job)


class BulkSkipsTrash(Renames):
    scenarios = "STORE-07"

    def delete(self, key):
        is_skipped = self.last == "delete" and key in self.source and self.source[key].trashed
        return {} if is_skipped else super().delete(key)


class IndexesOnlyTheStart(Stack):
    scenarios = "DEL-03,ACL-02"

    def split(self, key, document):
        return super().split(key, document and replace(document, body=document.body[:32_000]))


class ChokesOnLongDocuments(OwnIds):
    scenarios = "ACL-02"

    def route(self, request):
        is_long = len(request.values.get("body", "")) > 50_000
        return error(500, "out of memory") if is_long else super().route(request)


SOUND = (Renames, RefusesDuringReindex, IndexesOnlyTheStart, ChokesOnLongDocuments)
LEAKY = (
    SkipsEditsThatAddNothing,
    LosesUnchangedChunks,
    NeverGrows,
    DeletesByTitle,
    RestoresEveryVersion,
    ReplaysDeletes,
    SwapsInSnapshot,
    LosesEditsAtRestart,
    BulkSkipsTrash,
)
