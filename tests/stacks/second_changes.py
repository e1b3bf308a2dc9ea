"""Stacks that get each change right by itself, and get one wrong that builds on another."""

from collections import Counter
from dataclasses import replace

from tests.stacks.complete import Complete
from tests.stacks.index import paragraphs
from tests.stacks.sound import OwnIds
from tests.stacks.stack import Stack, call
from tests.stacks.wire import error


class Renames(Complete):
    scenarios = "UPD-02,UPD-11,DEL-05,DEL-10,ACL-14,ACL-15,RACE-05,RACE-09,BACK-01,BACK-02,STORE-07"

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


class KeepsEditedDocuments(Renames):
    scenarios = "DEL-05"

    def sync(self, key, document):
        if document or not any(it.document.version > 1 for it in self.index.chunks.get(key, ())):
            super().sync(key, document)


class RemovesNothing(Renames):
    """Every phase that removes text has a deadline to wait out."""

    scenarios = "UPD-03,UPD-10,DEL-09"

    def apply(self, key, document):
        old = self.index.chunks.get(key, [])
        is_same = old and document and old[-1].document.body == document.body
        if is_same and old[-1].document.title == document.title:
            old = []
        self.index.replace(key, old + self.split(key, document))
        self.cache.clear()


class CountsReferences(Renames):
    """Equal chunks are stored once, and stay for as long as their count is above 0."""

    scenarios = "DEL-06,UPD-02"

    def start(self):
        super().start()
        self.references = Counter()

    def counted(self, old, new):
        """The texts that gain a reference, and those that lose one."""
        return new - old, old - new

    def apply(self, key, document):
        old = {chunk.text: chunk for chunk in self.index.chunks.get(key, ())}
        super().apply(key, document)
        gained, lost = self.counted({*old}, {it.text for it in self.index.chunks.get(key, ())})
        self.references.update(gained)
        self.references.subtract(lost)
        held = {chunk.text for chunks in self.index.chunks.values() for chunk in chunks}
        for text in old.keys() - held:
            if self.references[text] > 0:
                self.index.replace((key[0], text), [replace(old[text])])


class CountsKeptChunksTwice(CountsReferences):
    scenarios = "UPD-02"

    def counted(self, old, new):
        return new if new != old else set(), old - new


class NeverReleasesSharedChunks(CountsReferences):
    scenarios = "DEL-06"

    def counted(self, old, new):
        return new - old, {text for text in old - new if self.references[text] == 1}


class ExpandsToDeletedTail(Renames):
    """A hit comes with the next chunk, from a table by id and position that no delete reaches."""

    scenarios = "DEL-08"

    def start(self):
        super().start()
        self.table = {}

    def apply(self, key, document):
        for chunk in self.replaced(key, document):
            del self.table[chunk.id, chunk.position]
        super().apply(key, document)
        self.table |= {(it.id, it.position): it.text for it in self.index.chunks.get(key, ())}

    def hit(self, chunk):
        return super().hit(chunk) | {"next": self.table.get((chunk.id, chunk.position + 1))}


class EditMissesMovedChunks(Renames):
    scenarios = "UPD-11"

    def start(self):
        super().start()
        self.moved = set()

    def move(self, key, new_key):
        self.moved.add(new_key)
        return super().move(key, new_key)

    def split(self, key, document):
        missed = self.replaced(key, document) if key in self.moved else []
        return super().split(key, document) + missed


class TrashMissesRevocation(Renames):
    scenarios = "ACL-14"

    def apply(self, key, document):
        for chunk in self.index.chunks.get(key, [])[:1]:
            if document and chunk.document.trashed:
                document = replace(document, readers=chunk.document.readers)
        super().apply(key, document)


class EditUndoesRevocation(Renames):
    """A revocation changes only the chunks, and an edit indexes the readers of the upload."""

    scenarios = "ACL-15"

    def start(self):
        super().start()
        self.uploaded = {}

    def put(self, key, request):
        request.values["readers"] = self.uploaded.setdefault(key, request.values["readers"])
        return super().put(key, request)


class LocksTheTrash(Renames):
    scenarios = "ACL-11"

    def amend(self, key, **fields):
        is_locked = "readers" in fields and key in self.source and self.source[key].trashed
        return error(404, "no such document") if is_locked else super().amend(key, **fields)


class ReplaysFirstReaders(Renames):
    scenarios = "RACE-09"

    def start(self):
        super().start()
        self.first = {}

    def sync(self, key, document):
        first = self.first.setdefault(key, document)
        is_replay = document and self.last == "redeliver"
        super().sync(key, replace(document, readers=first.readers) if is_replay else document)


class IndexesOnlyTheStart(Stack):
    scenarios = "DEL-03,ACL-02"

    def split(self, key, document):
        return super().split(key, document and replace(document, body=document.body[:32_000]))


class ChokesOnLongDocuments(OwnIds):
    scenarios = "ACL-02"

    def route(self, request):
        is_long = len(request.values.get("body", "")) > 50_000
        return error(500, "out of memory") if is_long else super().route(request)


SOUND = (
    Renames,
    RefusesDuringReindex,
    CountsReferences,
    LocksTheTrash,
    IndexesOnlyTheStart,
    ChokesOnLongDocuments,
)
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
    KeepsEditedDocuments,
    RemovesNothing,
    CountsKeptChunksTwice,
    NeverReleasesSharedChunks,
    ExpandsToDeletedTail,
    EditMissesMovedChunks,
    TrashMissesRevocation,
    EditUndoesRevocation,
    ReplaysFirstReaders,
)
