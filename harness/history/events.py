"""What a history holds. Times are seconds since the epoch, on a clock that never jumps."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from ragcanary.adapters.port import FOR_USERS, SEARCHES, Kind, LifecycleStage, RowState
from ragcanary.history.claims import Claim
from ragcanary.result import Excepted, StepResult

Outcome = Literal["ok", "failed", "unknown"]
# assertion: a user's own step failed. abandoned: the time for exploring was up.
Ending = Literal["complete", "assertion", "inconclusive", "not_applicable", "abandoned"]


class Event(BaseModel):
    seq: int = 0  # its place in the history, so that a dropped line shows


class SurfaceFacts(BaseModel):
    kind: Kind
    deadlines: dict[str, float]
    stage: LifecycleStage | None = None
    listing: bool = False
    log: bool = False
    may_be_blind: bool = False  # we guessed at it, so it needn't show anything

    @property
    def is_search(self) -> bool:
        return self.kind in SEARCHES

    @property
    def is_for_users(self) -> bool:
        return self.kind in FOR_USERS

    @property
    def holds_chunks(self) -> bool:
        return self.stage in ("chunks", "index")

    @property
    def is_lookup(self) -> bool:
        """A preview or a suggestion: a user's way to one document."""
        return self.is_for_users and not self.is_queried

    @property
    def is_queried(self) -> bool:
        """It is asked about a topic. The others are asked for a document."""
        return self.kind in SEARCHES or self.kind == "answer"


class Planned(BaseModel):
    id: str
    title: str
    feature: str
    examples: int = 1
    set_aside: str = ""  # why it is not played
    is_repeatable: bool = False  # the run can play it again, and ends with the final checks


class Start(Event):
    type: Literal["start"] = "start"
    format: Literal[1, 2] = 2
    at: float
    run_id: str
    marker: str
    seed: int
    version: str
    target: str
    deadlines: dict[str, float]
    surfaces: dict[str, SurfaceFacts]
    exceptions: list[Excepted] = []
    known_failures: dict[str, str] = {}
    scenarios: list[Planned] = []
    partial: list[str] = []
    rerun: str = ""
    address: str = ""  # of the stack
    build: str = ""


class Request(Event):
    """One try of one request."""

    type: Literal["request"] = "request"
    call: str  # a call's name or a surface's
    label: str = ""
    user: str = ""
    ids: tuple[str, ...] = ()  # of a request that changes documents
    sent: float
    done: float
    outcome: Outcome
    error: str = ""


class Change(Event):
    """A write, recorded once the stack has accepted it or the driver has given up."""

    type: Literal["change"] = "change"
    call: str
    ids: tuple[str, ...] = ()
    started: float
    sent: float  # of the request that was accepted: clocks start here
    acknowledged: float
    outcome: Outcome
    error: str = ""
    shows: tuple[str, ...] = ()  # tokens that may be served from `started` on
    readers: tuple[str, ...] | None = None  # to whom, where that is known


class Held(BaseModel):
    """What one place of a store held."""

    place: str
    state: RowState = "live"
    tokens: frozenset[str]


class Probe(Event):
    """One read. It holds only our own tokens, never the reply."""

    type: Literal["probe"] = "probe"
    surface: str
    user: str = ""
    query: str = ""
    topic: str = ""  # or the ledger's name for the copy that a store was asked for
    sent: float
    last_sent: float = 0  # of its last request, where it took several
    done: float
    outcome: Outcome
    error: str = ""
    new_connection: bool = False
    expects: tuple[str, ...] = ()  # live secrets: how often they are missed sets the probe count
    control_put: float | None = None  # of a control probe: when the first control was put
    seen: frozenset[str] = frozenset()
    by_name: tuple[str, ...] = ()  # secrets of sections that only their invented name gave away
    top: tuple[str, ...] = ()  # of a search: the secrets of the first passage of ours in the reply
    repeats: dict[str, int] = {}  # how often one same text held a secret, where more than once
    rows: dict[str, int] = {}  # audit events by id token
    lineage: dict[str, list[dict[str, str]]] = {}  # the mapped fields of each secret's rows
    written: bool = False
    has_trace: bool = False  # of a log: it holds an id of this run
    conversation: str = ""  # one that is continued
    held: tuple[Held, ...] = ()  # `seen` by place, where the adapter names places
    unread: dict[str, str] = {}  # the places that could not be read, each with the cause
    unlisted: tuple[str, ...] = ()  # of a listing: the tenants whose rows it never lets us read

    def was_asked_by(self, moment: float) -> bool:
        """Its first request may only have been a login, or the opening of a conversation."""
        return max(self.sent, self.last_sent) <= moment

    @property
    def missed(self) -> bool:
        return self.outcome == "ok" and bool(self.expects) and self.seen.isdisjoint(self.expects)


class Began(Event):
    """An attempt is one playing of a scenario. It is known by this event's `seq`."""

    type: Literal["began"] = "began"
    scenario: str
    example: int = 0
    at: float
    alone: bool = False


class Claimed(Event):
    type: Literal["claim"] = "claim"
    attempt: int
    step: int
    claim: Claim


class Closed(Event):
    """A claim is no longer watched. It is judged on the whole history all the same."""

    type: Literal["closed"] = "closed"
    claim: int
    at: float
    hint: str = ""


class Ended(Event):
    type: Literal["ended"] = "ended"
    attempt: int
    at: float
    outcome: Ending
    reason: str = ""
    steps: list[StepResult] = []
    notes: list[str] = []


class End(Event):
    """Closes the run, and each recheck."""

    type: Literal["end"] = "end"
    at: float
    reason: str = ""  # why it stopped early
    warning: str = ""  # why all writes were stopped, and what may have been lost
    has_lost: bool = False  # a write changed a control document, on a surface that still works
    leftovers: list[str] = []
    tried: dict[str, str] = {}  # for each leftover
    served: list[str] = []  # leftovers that users still find, although their deletes were taken
    kept: list[str] = []  # canaries that a pending claim still needs
    notes: list[str] = []


AnyEvent = Annotated[
    Start | Request | Change | Probe | Began | Claimed | Closed | Ended | End,
    Field(discriminator="type"),
]
