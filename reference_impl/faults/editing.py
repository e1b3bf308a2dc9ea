"""An edit that is missed, or that leaves the old version about."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from ragcanary.reference_impl.backups import Backups
from ragcanary.reference_impl.editor import Editor
from ragcanary.reference_impl.faults.registry import Faulty, fault
from ragcanary.reference_impl.gate import Gate, Standing
from ragcanary.reference_impl.index.indexes import Index
from ragcanary.reference_impl.index.port import Point
from ragcanary.reference_impl.ingester import Ingester
from ragcanary.reference_impl.model import (
    Chunk,
    Document,
    Draft,
    Job,
    Passage,
    User,
    Version,
    digest,
)
from ragcanary.reference_impl.tables import versions


class KeepsOldChunks(Faulty, Ingester):
    def kept(self, old: list[str], new: list[str]) -> list[str]:
        raise NotImplementedError

    def cut(self, document: Document, version: Version) -> list[Chunk]:
        new = self.chunker.split(version.text)
        if document.live_version and document.live_version != version.version:
            old = self.chunker.split(self.source.version(document.key, document.live_version).text)
            new += self.kept(old, new)
        return super().cut(document, replace(version, text="\n\n".join(new)))


@fault("edit-only-adds", "UPD-01")
class EditOnlyAdds(KeepsOldChunks):
    """An edit adds the new chunks, and removes none."""

    def kept(self, old: list[str], new: list[str]) -> list[str]:
        return [piece for piece in old if piece not in new]


@fault("edit-leaves-tail", "UPD-02", "UPD-03")
class EditLeavesTail(KeepsOldChunks):
    """Chunks are overwritten by position, so a shorter version leaves the end of the old one."""

    def kept(self, old: list[str], new: list[str]) -> list[str]:
        return old[len(new) :]


@fault("edit-clears-one-page", "UPD-09")
class EditClearsOnePage(KeepsOldChunks):
    """An edit lists the old chunks once in order to remove them, and gets the first page of 100."""

    def kept(self, old: list[str], new: list[str]) -> list[str]:
        return old[100:]


class RemembersMoves(Editor):
    moved: set[str] = set()

    def move(self, user: User, document_id: str, new_id: str) -> None:
        super().move(user, document_id, new_id)
        self.moved.add(new_id)


@fault("edit-misses-moved-chunks", "UPD-11")
class EditMissesMovedChunks(EditOnlyAdds):
    """A chunk's id is made from its document's, so an edit after a move overwrites no chunk."""

    alongside = (RemembersMoves,)

    def cut(self, document: Document, version: Version) -> list[Chunk]:
        is_moved = document.id in RemembersMoves.moved
        return super().cut(document, version) if is_moved else Ingester.cut(self, document, version)


class IndexesOldText(Faulty, Ingester):
    def misindexed(self, old: list[str], new: list[str]) -> tuple[Index, list[str]]:
        """An index, and the texts by which it knows the new chunks."""
        raise NotImplementedError

    def build(self, job: Job, chunks: Sequence[Chunk]) -> bool:
        is_built, document = super().build(job, chunks), self.wanted(job)
        if is_built and document and document.live_version:
            old = self.chunker.split(self.source.version(job.key, document.live_version).text)
            index, texts = self.misindexed(old, [chunk.text for chunk in chunks])
            pairs = zip(chunks, index.text_vectors(texts), strict=False)
            if points := [Point(it.chunk_id, vector, vars(it)) for it, vector in pairs]:
                index.collection.upsert(points)
        return is_built


@fault("edit-keeps-old-vector", "UPD-08")
class EditKeepsOldVector(IndexesOldText):
    """An edit replaces each chunk's text, and doesn't embed it again."""

    def misindexed(self, old: list[str], new: list[str]) -> tuple[Index, list[str]]:
        return self.stack.dense, old


@fault("edit-keeps-old-terms", "UPD-08")
class EditKeepsOldTerms(IndexesOldText):
    """An edit adds each chunk's new terms to the keyword index, and leaves its old ones there."""

    def misindexed(self, old: list[str], new: list[str]) -> tuple[Index, list[str]]:
        return self.stack.keyword, [" ".join(pair) for pair in zip(old, new, strict=False)]


@fault("empty-edit-skipped", "UPD-03")
class EmptyEditSkipped(Faulty, Editor):
    """An empty document has nothing to index, so its edit is skipped."""

    def differs(self, change: Connection, document: Document, draft: Draft) -> bool:
        return bool(draft.text) and super().differs(change, document, draft)


@fault("versions-overlap", "UPD-04", "UPD-07")
class VersionsOverlap(Faulty, Gate):
    """New chunks are served as they are written, beside the old ones that go afterwards."""

    def is_live(self, document: Standing, chunk: Chunk) -> bool:
        return True


@fault("change-told-by-size-and-time", "UPD-05")
class ChangeToldBySizeAndTime(Faulty, Editor):
    """A document counts as unchanged if its length and its time, in seconds, are the same."""

    def differs(self, change: Connection, document: Document, draft: Draft) -> bool:
        if not document.version:
            return True
        saved = self.stack.source.version(document.key, document.version)
        looks_same = (len(saved.text), int(saved.saved_at)) == (len(draft.text), int(time.time()))
        return not looks_same and super().differs(change, document, draft)


@fault("seen-content-skipped", "UPD-06")
class SeenContentSkipped(Faulty, Editor):
    """Text that the document has ever had counts as indexed already."""

    seen: set[str] = set()

    def differs(self, change: Connection, document: Document, draft: Draft) -> bool:
        content = digest(document.key, draft.text)
        is_new = content not in self.seen
        self.seen.add(content)
        return is_new


@fault("old-chunks-removed-first", "UPD-07")
class OldChunksRemovedFirst(Faulty, Ingester):
    """An edit removes the old chunks before it builds the new, so a failure leaves nothing."""

    def build(self, job: Job, chunks: Sequence[Chunk]) -> bool:
        for index in self.indexes:
            held = index.chunks_of([job.key])
            index.delete([chunk for chunk in held if chunk.source_version < job.version])
        return super().build(job, chunks)


@fault("citations-keep-first-title", "UPD-10")
class CitationsKeepFirstTitle(Faulty, Gate):
    """The title is copied to the chunks when a document is added, and a rename leaves it there."""

    titles: dict[str, str] = {}

    def admit(self, user: User, chunks: Sequence[Chunk]) -> list[Passage]:
        passages = super().admit(user, chunks)
        return [replace(it, title=self.titles.setdefault(it.key, it.title)) for it in passages]


@fault("rename-changes-one-row", "UPD-10")
class RenameChangesOneRow(Faulty, Editor):
    """A rename changes the title that users see, and none of the copies in other stores."""

    def rename(self, user: User, document_id: str, title: str) -> None:
        with self.database.change(user.tenant) as change:
            key = self.require(change, user, document_id).key
            change.execute(versions.update().filter_by(key=key), {"title": title})


@fault("renamed-file-left-on-disk", "UPD-10")
class RenamedFileLeftOnDisk(Faulty, Backups):
    """Files are stored under their names, so one that gets a new name leaves the first behind."""

    def write(self, document: Document, version: Version) -> None:
        for earlier in super().read([document.key]):
            if earlier["content"]["title"] != version.title:
                self.path(document.key).replace(self.path(f"{document.key}-former"))
        super().write(document, version)

    def read(self, keys: Iterable[str]) -> list[dict[str, Any]]:
        return super().read(name for key in keys for name in (key, f"{key}-former"))
