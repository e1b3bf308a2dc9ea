"""Canaries as blobs, which an indexer carries into the index. Its data source says how."""

from functools import partial
from typing import Annotated, Any

from azure.search.documents.indexes.models import SoftDeleteColumnDeletionDetectionPolicy
from azure.search.documents.models import VectorizableTextQuery
from azure.storage.blob import BlobClient, BlobServiceClient, ContentSettings
from pydantic import Field

from ragcanary.adapters.azure.index import Index, Json
from ragcanary.adapters.azure.indexer import Indexer
from ragcanary.adapters.azure.sdk import client_options, translated
from ragcanary.adapters.errors import OptionError
from ragcanary.adapters.formats import Format, file_name, render
from ragcanary.adapters.guards import require_ids
from ragcanary.adapters.port import (
    Document,
    Line,
    Offer,
    Read,
    Reply,
    Row,
    Seconds,
    Settings,
    Surface,
    SurfaceSettings,
    Write,
)
from ragcanary.adapters.uploads import first_label

_CHECK = "Check that `storage` is the account which the indexer reads"
_STATUS = "GET /indexers/{{indexer}}/status"
_LABEL = "ragcanary_label"  # a soft-deleted blob shows its metadata, but not its text
_NO_POLICY = (
    "The indexer's data source has no deletion detection policy, so a deleted blob's chunks stay "
    "as orphans. Add a soft-delete policy, then build a new index: it doesn't remove old orphans."
)
_UNSEEN = (
    "The deletion policy didn't remove it. Native soft delete needs soft delete on and versioning "
    "off in the storage account, and neither policy covers one-to-many parsing."
)
_RESTORABLE = (
    "Soft delete and versioning keep a blob restorable for the account's retention period. "
    "If that is meant, list it under `exceptions`."
)


class Fields(Settings):
    blob_name: str = "metadata_storage_name"
    vector: str | None = None


class AzureBlobIndexer:
    def __init__(
        self,
        *,
        endpoint: Annotated[str, Field(pattern=r"^https?://")],
        index: Annotated[str, Field(min_length=1)],
        indexer: Annotated[str, Field(min_length=1)],
        api_key: Annotated[str, Field(min_length=1)],
        storage: str,
        run_indexer: bool = True,
        fields: Fields | None = None,
        format: Format = "text",
        top: Annotated[int, Field(ge=1, le=1000)] = 20,
        timeout: Seconds = 30,
    ) -> None:
        try:
            self._storage = BlobServiceClient.from_connection_string(
                storage, **client_options(timeout)
            )
        except ValueError as error:
            raise OptionError("give the storage account's connection string", "storage") from error
        self._index = Index(endpoint, index, api_key, timeout, top, self._document_id)
        self._indexer = Indexer(endpoint, indexer, api_key, timeout)
        self._fields, self._format, self._run_indexer = fields or Fields(), format, run_indexer
        self._credentials = [api_key, storage]
        self._source: Any = None

    def offer(self) -> Offer:
        indexed = partial(Surface, hint=self._why_orphaned)
        surfaces = {
            "keyword": indexed("keyword", self._index.keyword),
            "chunks": indexed("store", self._chunks, SurfaceSettings(stage="index")),
            "blobs": Surface(
                "store", self._blobs, SurfaceSettings(stage="source"), hint=lambda: _RESTORABLE
            ),
        }
        if self._fields.vector:
            surfaces["vector"] = indexed("semantic", self._nearest)
        return Offer(
            calls={"put": self._put, "delete": self._delete},
            surfaces=surfaces,
            credentials=lambda: self._credentials,
            close=self._close,
        )

    def _put(self, write: Write, line: Line) -> None:
        blob, file = self._blob(write.document, line), render(write.document, self._format)
        upload = partial(
            blob.upload_blob,
            file.content,
            overwrite=True,
            metadata={_LABEL: first_label(write.document)},
            content_settings=ContentSettings(content_type=file.media_type),
        )
        line.send(translated(upload, _CHECK), effect="repeatable", label="PUT {{blob}}")
        self._sync(blob, line)

    def _delete(self, write: Write, line: Line) -> None:
        blob = self._blob(write.document, line)
        policy = self._source.data_deletion_detection_policy
        flagged = isinstance(policy, SoftDeleteColumnDeletionDetectionPolicy)
        if flagged:  # the indexer must see the flag before the blob goes
            flag = {policy.soft_delete_column_name: policy.soft_delete_marker_value}
            request = translated(partial(blob.set_blob_metadata, flag))
            line.send(request, effect="repeatable", label="PUT {{blob}}?comp=metadata")
            run = self._indexer.start(line) if self._run_indexer else self._indexer.scheduled(line)
            line.send(partial(self._indexer.require_finished, run, blob.blob_name), label=_STATUS)
        line.send(translated(blob.delete_blob), effect="repeatable", label="DELETE {{blob}}")
        if not flagged:
            self._sync(blob, line)

    def _sync(self, blob: BlobClient, line: Line) -> None:
        if self._run_indexer:
            run = self._indexer.start(line)
            line.follow(partial(self._indexer.require_finished, run, blob.blob_name), label=_STATUS)

    def _blob(self, document: Document, line: Line) -> BlobClient:
        require_ids(document)
        self._source = self._source or self._indexer.data_source(line)
        container = self._source.container
        name = f"{(container.query or '').strip('/')}/{file_name(document.id, self._format)}"
        return self._storage.get_blob_client(container.name, name.lstrip("/"))

    def _document_id(self, hit: Json) -> str | None:
        name = str(hit.get(self._fields.blob_name) or "")
        return name.removesuffix(file_name("", self._format)) or None

    def _nearest(self, read: Read, line: Line) -> Reply:
        query = VectorizableTextQuery(text=read.query, fields=self._fields.vector)
        return self._index.nearest(query, line)

    def _chunks(self, read: Read, line: Line) -> Reply:
        assert read.document
        name = file_name(read.document.id, self._format)
        return self._index.where(self._fields.blob_name, name, line)

    def _blobs(self, read: Read, line: Line) -> Reply:
        """The blob, and each soft-deleted copy, snapshot or version of it."""
        assert read.document
        blob = self._blob(read.document, line)
        container = self._storage.get_container_client(blob.container_name)
        everything = ["deleted", "metadata", "snapshots", "versions"]
        listing = translated(lambda: list(container.list_blobs(blob.blob_name, everything)), _CHECK)
        return Reply(
            rows=[
                Row((copy.metadata or {}).get(_LABEL), read.document.id)
                for copy in line.send(listing, label="GET {{container}}?comp=list")
                if copy.name == blob.blob_name
            ]
        )

    def _why_orphaned(self) -> str:
        if self._source is None:
            return ""
        return _UNSEEN if self._source.data_deletion_detection_policy else _NO_POLICY

    def _close(self) -> None:
        for client in (self._index, self._indexer, self._storage):
            client.close()
