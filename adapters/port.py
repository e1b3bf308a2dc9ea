"""What passes between the driver and an adapter."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal, Protocol, TypeVar, runtime_checkable

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ragcanary.durations import parse_duration

T = TypeVar("T")

Seconds = Annotated[float, BeforeValidator(parse_duration)]
Kind = Literal["keyword", "semantic", "answer", "suggest", "fetch", "store", "audit"]
SEARCHES: tuple[Kind, ...] = ("keyword", "semantic")
QUERIED: tuple[Kind, ...] = (*SEARCHES, "answer", "suggest")  # the rest are given a document
FOR_USERS: tuple[Kind, ...] = (*QUERIED, "fetch")
DISTINCTIVE_KEY = 12  # characters. A shorter one, such as a row number, may be anyone's by chance.
SECRET = ":secret"  # an account's key stays out of the ledger if its name and this is a key too

# How a store holds a row. Each has another fix: a delete, a clean-up of versions, a compaction.
RowState = Literal["live", "old version", "free space", "write-ahead log"]
LifecycleStage = Literal["source", "queue", "chunks", "index", "cache", "logs", "backups"]
LineageField = Literal[
    "source_system",
    "source_document_id",
    "source_version",
    "content_hash",
    "chunk_id",
    "ingested_at",
    "valid_from",
    "valid_to",
    "deleted_at",
    "pipeline_version",
]
CallName = Literal[
    "put",
    "update",
    "delete",
    "find",  # recovers, through `Line.remember`, the keys of a put whose reply was lost
    "share",
    "delete_many",
    "trash",
    "restore",
    "move",
    "reindex",
    "restart",
    "redeliver",  # delivers the document's change events again, oldest last
    "break_ingest",  # makes the document's next ingestion fail half way, and keep failing
    "rename",  # to the document's `title`
    "publish",  # by `Write.public`
    "grant",  # to `Write.member`. With `revoke`, it stands in for `share`.
    "revoke",
    "create_folder",
    "delete_folder",
    "share_folder",  # with `Write.readers`
    "move_to_folder",
    "create_group",
    "delete_group",
    "join_group",  # `Write.member` does
    "leave_group",
    "share_with_group",
    "create_account",
    "delete_account",
    "delete_conversation",
]
# read: changes nothing. repeatable: a second try can't make a second copy. once: it can.
Effect = Literal["read", "repeatable", "once"]


class Settings(BaseModel):
    """A part of the target file. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


@dataclass(frozen=True)
class User:
    name: str
    tenant: str = ""


@dataclass(frozen=True)
class Document:
    """A canary as the stack gets it. Only a put, update or rename carries its words."""

    id: str
    title: str = ""
    text: str = ""
    version: int = 1
    owner: str = ""
    tenant: str = ""
    readers: tuple[str, ...] = ()
    valid_from: datetime | None = None
    valid_to: datetime | None = None
    keys: Mapping[str, str] = field(default_factory=dict)  # what earlier calls remembered
    folder: str = ""  # the name of the folder that it is put into, if any
    has_heading: bool = True  # as a file, it holds its title


@dataclass(frozen=True)
class Resource:
    """A folder, group, account or conversation of ours. Its name has the run's prefix."""

    name: str
    keys: Mapping[str, str] = field(default_factory=dict)  # what the call that made it remembered


@dataclass(frozen=True)
class Write:
    """One change, made as `user`. Only `delete_many` has several documents.

    `reindex`, `restart` and the calls about a resource alone have none.
    """

    documents: tuple[Document, ...]
    user: str = ""
    new_id: str = ""  # for `move`
    folder: Resource | None = None  # also of a put into one
    group: Resource | None = None
    account: Resource | None = None  # a call about a document is made as this account
    conversation: Resource | None = None
    member: str = ""  # a user's name
    readers: tuple[str, ...] = ()  # for `share_folder`
    public: bool = False  # for `publish`
    # No verdict rests on this delete, so it may also remove what the stack's own delete leaves.
    clean_up: bool = False

    @property
    def document(self) -> Document:
        return self.documents[0]


@dataclass(frozen=True)
class Read:
    """One probe: a `query`, or a `document` for a `fetch` surface or a store that looks one up.

    The query of a `suggest` surface is the start of a word.
    """

    query: str = ""
    document: Document | None = None
    user: str = ""
    # Lower-case ASCII letters and digits. Each secret and id of the run holds one of them, so a
    # store that lists everything may leave out the rows that hold none, in any letter case.
    markers: tuple[str, ...] = ()
    new_connection: bool = False  # don't reuse a pooled one: it may be pinned to one replica
    # For a surface that `converses`. One without keys is new: remember any id that it is given.
    conversation: Resource | None = None
    account: Resource | None = None  # ask as this account, in place of `user`


@dataclass(frozen=True)
class Row:
    """A search hit or a store's row. `doc_id` is our id or a remembered key, where it is known."""

    content: object
    doc_id: str | None = None
    # A table, collection, key pattern, path pattern or route. It is printed, so it holds no one
    # else's text or ids.
    place: str = ""
    state: RowState = "live"
    unread: str = ""  # in place of content: why `place` could not be read
    is_body: bool = False  # no row, but a store's whole page: it is matched as a reply's body is


@dataclass(frozen=True)
class Reply:
    """What a surface returned. All text in `body` and `rows`, however nested, is matched.

    `rows` may be lazy, so a large store is streamed. It is None where the adapter can't tell the
    rows from the rest of the body.
    """

    body: object = None
    rows: Iterable[Row] | None = None
    written: bool = False  # of a log: it has been written to since the adapter was built


class Line(Protocol):
    """The driver's side of a call. Each request goes through it, to be paced, retried, recorded."""

    def send(self, request: Callable[[], T], *, effect: Effect = "read", label: str = "") -> T:
        """Run one request, again if it raises `Busy` or `NotYet`.

        A write's clock starts with its first accepted request that isn't a "read". `label`, such
        as "DELETE /documents/{{id}}", names the request in the history. A request that remembers
        keys should return its parsed reply, in which the driver checks them.
        """

    def follow(self, request: Callable[[], object], *, label: str = "") -> None:
        """Poll a status that nothing later depends on. A newer write to the document ends it."""

    def remember(self, **keys: str) -> None:
        """Keep ids that the stack chose, in the ledger and in the `keys` of what the call makes."""


class SurfaceDeadlines(Settings):
    ingest: Seconds | None = Field(None, gt=0)
    block: Seconds | None = Field(None, gt=0)
    purge: Seconds | None = Field(None, gt=0)
    hold: Seconds | None = Field(None, gt=0)


class SurfaceSettings(Settings):
    """Keys that every surface and store takes, whatever its adapter."""

    deadlines: SurfaceDeadlines = SurfaceDeadlines()
    stage: LifecycleStage | None = None  # which copy a store holds, for the report's lifecycle
    pseudonymous: bool = False
    lineage: dict[LineageField, str] = {}  # JMESPath of each field within a row


@dataclass(frozen=True)
class Surface:
    kind: Kind
    read: Callable[[Read, Line], Reply]
    settings: SurfaceSettings = field(default_factory=SurfaceSettings)
    listing: bool = False  # a store that returns all it holds: one read serves every canary
    log: bool = False  # needn't show a canary first; it counts once it has been written to
    ids_leak: bool = True  # False where an id in the text is no leak, as in an access log
    hint: Callable[[], str] = str  # asked when it leaks: a cause that the adapter can name
    converses: bool = False  # an answer surface that can continue a conversation
    # Of a store that finds its own places: each one, with why it is left out, or "" if it is read.
    places: Callable[[Line], Mapping[str, str]] | None = None
    may_be_blind: bool = (
        False  # we guessed at it: what it shows counts, and showing nothing is fine
    )


@dataclass(frozen=True)
class Offer:
    """All that an adapter can do. Its callables are called from many threads at once."""

    calls: Mapping[CallName, Callable[[Write, Line], None]] = field(default_factory=dict)
    surfaces: Mapping[str, Surface] = field(default_factory=dict)
    users: Sequence[User] = ()  # the first of each tenant owns its canaries
    edit: tuple[CallName, ...] | None = None  # e.g. ("put", "delete"). None: `update`, else `put`
    picks_ids: bool = False  # `put` makes a new document each time, and remembers its key
    # Where the adapter knows: the names of the values from the stack's replies that each call's
    # changing requests use. A call that isn't listed is taken to use all of a document's keys.
    aims: Mapping[CallName, frozenset[str]] = field(default_factory=dict)
    put_sets_readers: bool = False
    put_sets_validity: bool = False
    chunked_by_us: bool = False  # a bare vector store: tests of chunking would only test us
    put_sets_folder: bool = False
    edit_sets_title: bool = False
    takes_turns: bool = False  # its writes wait for one another, so no two can overlap
    address: str = ""  # which stack this is, with no credentials: a URL, a resource name, a path
    build: Callable[[Line], str] | None = None  # asks the stack for its version
    # For a stack that shows what it supports only by what it does. Once a canary has been put,
    # asked for and deleted, this gives the offer anew. If that has one too, the canary gets dates.
    after_trial: Callable[[], "Offer"] | None = None
    credentials: Callable[[], Iterable[str]] = tuple  # to mask, with any got by logging in
    close: Callable[[], None] = lambda: None


@runtime_checkable
class Adapter(Protocol):
    """Built from its keys in the target file, without touching the network."""

    def offer(self) -> Offer: ...


@runtime_checkable
class Listing(Protocol):
    """A store that can list its rows for the audit."""

    def list_rows(self, fields: Sequence[str]) -> Iterable[Mapping[str, object]]:
        """Every row, with those of `fields` that it has, and no text or vectors.

        A dotted field leads into a nested payload. A listing that breaks off raises.
        """
