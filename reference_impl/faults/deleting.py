"""Mistakes in how a delete is carried out."""

from sqlalchemy import Connection

from ragcanary.reference_impl.editor import Editor
from ragcanary.reference_impl.eraser import Eraser
from ragcanary.reference_impl.faults.registry import Faulty, fault
from ragcanary.reference_impl.model import Document, Job


@fault("delete-only-unlists", "DEL-01")
class DeleteOnlyUnlists(Faulty, Editor):
    """A delete frees the document's id, and never reaches its chunks."""

    def bury(self, change: Connection, document: Document, reason_class: str) -> str:
        self.update(change, document, id=f"{document.id} (deleted {document.key})")
        return document.key


@fault("keyword-index-forgotten", "STORE-01")
class KeywordIndexForgotten(Faulty, Eraser):
    """A delete reaches the dense index, and not the BM25 index beside it."""

    def remove_chunks(self, job: Job) -> None:
        self.stack.dense.remove(job.key)

    def verify(self, job: Job) -> None:
        pass
