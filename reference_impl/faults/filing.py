"""Folders whose documents outlive them, or don't take on their access."""

from dataclasses import replace

from sqlalchemy import Connection

from ragcanary.reference_impl.database import find_all
from ragcanary.reference_impl.editor import Editor
from ragcanary.reference_impl.faults.bases import KeepsAnswers, WithoutUnlisted, bury_without_purge
from ragcanary.reference_impl.faults.registry import Faulty, fault
from ragcanary.reference_impl.folders import Folders
from ragcanary.reference_impl.gate import Gate, Standing
from ragcanary.reference_impl.model import Document, Draft, Folder, User
from ragcanary.reference_impl.tables import documents


@fault("folder-delete-leaves-vectors", "DIR-01")
class FolderDeleteLeavesVectors(Faulty, Folders):
    """Deleting a folder takes its documents off the list, and never reaches their chunks.

    https://github.com/open-webui/open-webui/issues/29636
    """

    alongside = (WithoutUnlisted,)

    def bury(self, change: Connection, document: Document, reason_class: str) -> str:
        return self.editor.update(change, document, id=document.key).key


@fault("folder-delete-only-flags", "DIR-01")
class FolderDeleteOnlyFlags(Faulty, Folders):
    """Deleting a folder cascades in SQL, which skips the hook that queues each document's purge."""

    def bury(self, change: Connection, document: Document, reason_class: str) -> str:
        return bury_without_purge(self.editor, change, document, reason_class)


@fault("folder-delete-empties-others", "DIR-01")
class FolderDeleteEmptiesOthers(Faulty, Folders):
    """Deleting a folder joins documents to folders, and forgets to say which folder."""

    def contents(self, change: Connection, folder: Folder) -> list[Document]:
        filed = documents.c.folder.is_not(None)
        return find_all(change, documents.c.tenant == folder.tenant, filed)


@fault("answers-outlive-folder", "DIR-01")
class AnswersOutliveFolder(KeepsAnswers):
    """Deleting a document clears its cached answers, and deleting its folder doesn't."""

    def overlooks(self, before: Standing, now: Standing | None) -> bool:
        return before.folder_readers is not None and (now is None or now.deleted_at is not None)


@fault("folder-readers-copied-once", "DIR-02", "DIR-03")
class FolderReadersCopiedOnce(Faulty, Gate):
    """A document keeps the readers that its folder had when it was ingested."""

    copied: dict[str, list[str] | None] = {}

    def folder_admits(self, document: Standing, user: User) -> bool:
        readers = self.copied.setdefault(document.key, document.folder_readers)
        return super().folder_admits(replace(document, folder_readers=readers), user)


@fault("folder-restricts-only-present", "DIR-02", "DIR-03")
class FolderRestrictsOnlyPresent(Faulty, Folders):
    """Restricting a folder restricts the documents that are in it, and none that come later."""

    def set_readers(self, change: Connection, folder: Folder, readers: list[str]) -> None:
        for document in self.contents(change, folder):
            self.editor.set_readers(change, document, readers)


@fault("answers-ignore-moves", "DIR-03")
class AnswersIgnoreMoves(KeepsAnswers):
    """A cached answer is checked against its documents' own readers, and not their folders'."""

    def overlooks(self, before: Standing, now: Standing | None) -> bool:
        if now is None or now == before:
            return False
        return replace(now, folder_readers=before.folder_readers) == before


@fault("edit-leaves-folder", "DIR-04")
class EditLeavesFolder(Faulty, Editor):
    """An edit writes the document anew, without the folder that restricted it."""

    def add_version(self, change: Connection, document: Document, draft: Draft) -> Document:
        if document.version:
            document = self.update(change, document, folder=None)
        return super().add_version(change, document, draft)


@fault("restore-leaves-folder", "DIR-05")
class RestoreLeavesFolder(Faulty, Editor):
    """The trash keeps no folder, so a restored document is free of its restriction."""

    def set_trashed(self, user: User, document_id: str, trashed: bool) -> None:
        if not trashed:
            self.move_to_folder(user, document_id, None)
        super().set_trashed(user, document_id, trashed)
