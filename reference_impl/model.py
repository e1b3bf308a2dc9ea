"""The values that pass between the parts. Times are seconds since 1970."""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

EVERYONE = "*"  # as a reader: every user of the tenant
PUBLIC = "**"  # as a chunk's label: every user of every tenant

Mode = Literal["keyword", "semantic", "hybrid"]
JobKind = Literal["ingest", "relabel", "retire", "erase", "expire"]


@dataclass(frozen=True)
class User:
    name: str
    tenant: str
    operator: bool = False
    account: str | None = None  # the hash of its token, unless the settings name this user
    groups: tuple[str, ...] = ()  # their keys, once `Gate.with_groups` has looked them up


@dataclass(frozen=True)
class Draft:
    """What a user saves."""

    title: str
    text: str
    readers: list[str] | None = None  # None: as they were, or everyone for a new document
    valid_from: float | None = None
    valid_to: float | None = None
    folder: str | None = None  # its name. None: where it was, or in none for a new document


@dataclass(frozen=True)
class Document:
    key: str  # random, and the only name that indexes, jobs and logs know it by
    tenant: str
    id: str
    owner: str
    readers: list[str]  # the owner is always one
    version: int  # the latest saved
    updated_at: float
    live_version: int | None = None  # the one that is served
    live_pipeline: str | None = None
    chunk_count: int | None = None
    trashed: bool = False
    deleted_at: float | None = None
    folder: str | None = None  # its key
    groups: list[str] = field(default_factory=list)  # the keys of those that may read it too
    public: bool = False

    @property
    def labels(self) -> list[str]:
        """What its chunks carry as `readers`, for the indexes to filter by."""
        return [*self.readers, *self.groups, *([PUBLIC] if self.public else [])]


@dataclass(frozen=True)
class Folder:
    tenant: str
    name: str
    key: str
    owner: str
    readers: list[str]


@dataclass(frozen=True)
class Version:
    key: str
    tenant: str
    version: int
    title: str
    text: str
    content_hash: str
    saved_at: float
    valid_from: float | None
    valid_to: float | None


@dataclass  # not frozen, which takes five times as long to make
class Chunk:
    """A piece of one version, with its lineage, as both indexes hold it. Times are ISO 8601."""

    chunk_id: str
    source_system: str
    source_document_id: str  # the document's key, never its id
    source_version: int
    pipeline_version: str
    content_hash: str
    ingested_at: str | None
    valid_from: str | None
    valid_to: str | None
    deleted_at: str | None
    tenant: str
    readers: list[str]
    text: str

    @property
    def key(self) -> str:
        return self.source_document_id

    def belongs_to(self, version: int | None, pipeline: str | None) -> bool:
        return (self.source_version, self.pipeline_version) == (version, pipeline)


class Origin(NamedTuple):
    """The version that a copy was made from. Every copy records it, so that it can be erased."""

    key: str
    version: int


@dataclass(frozen=True)
class Passage:
    """A chunk that a user may see."""

    key: str
    version: int
    chunk_id: str
    id: str
    title: str
    text: str

    @property
    def origin(self) -> Origin:
        return Origin(self.key, self.version)


@dataclass(frozen=True)
class Answer:
    text: str
    passages: list[Passage]


@dataclass(frozen=True)
class Turn:
    """A question in a conversation, and its answer."""

    question: str
    answer: str | None  # None once a source of it is lost
    origins: frozenset[Origin]


@dataclass(frozen=True)
class Job:
    """A change event. It names a document and carries none of its content."""

    id: int
    kind: JobKind
    tenant: str
    key: str
    version: int
    attempts: int
    created_at: float


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def iso(time: float | None) -> str | None:
    return None if time is None else datetime.fromtimestamp(time, UTC).isoformat()
