"""What steps assert. A claim is about one surface, and holds all that is needed to judge it.

A token is a secret, or one of the forms below of a document's id.
"""

from itertools import chain
from operator import attrgetter
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

ID = "id:"  # a hit or row carries the id, or a key that the stack chose for it
NAMED = "named:"  # a pseudonymous store holds the id as text
ROWS = "rows:"  # a store returned rows when asked for this document
ALL_ROWS = "all"  # of an audit surface, whichever document they are about

Subject = Literal[
    "document",
    "old text",
    "title",
    "old title",
    "picture",
    "access",
    "forbidden",
    "failed edit",
    "id",
]


class Passage(BaseModel):
    """How to ask for one section of one version."""

    model_config = ConfigDict(frozen=True)

    secret: str
    topic: str  # the same in every version
    own: str  # this version's alone

    @property
    def topics(self) -> tuple[str, str]:
        return self.topic, self.own


class _Claim(BaseModel):
    canary: str  # its name in the scenario
    surface: str
    user: str = ""
    document: str = ""  # the ledger's name for the copy that a store is asked for
    passages: tuple[Passage, ...] = ()
    tokens: frozenset[str] = frozenset()
    made: float  # probes count towards a pass from here on
    since: float  # the clock starts
    acknowledged: float = 0  # latencies start
    deadline: float = 0
    deadline_name: str = ""  # empty where nothing is timed
    hold: float = 0
    is_setup: bool = False  # it can't fail: a canary that doesn't arrive proves nothing
    deferred: bool = False  # the run won't wait for this deadline
    follows: int | None = None  # the claim whose watch this one takes over

    @property
    def due(self) -> float:
        return self.since + self.deadline

    @property
    def topics(self) -> frozenset[str]:
        return frozenset(chain.from_iterable(map(attrgetter("topic", "own"), self.passages)))


class Shows(_Claim):
    """One token of each group in `needs` is served. Without a deadline: it is served now."""

    type: Literal["shows"] = "shows"
    needs: tuple[frozenset[str], ...]
    queries: tuple[str, ...] = ()  # only these count
    is_edit: bool = False
    ids: frozenset[str] = frozenset()  # in place of `needs`, on a search that gives no text


class Gone(_Claim):
    """No token is served after the deadline, and the surface stays clean."""

    type: Literal["gone"] = "gone"
    subject: Subject
    changed: float  # "before" and "after" the change
    barred: frozenset[str] = frozenset()  # other users whose sightings count too
    seen_instead: frozenset[str] = frozenset()  # to be seen instead, where the tokens never were
    sweep: tuple[frozenset[str], ...] = ()  # one topic of each group is asked
    timed: bool = True  # the clean streak must begin by the deadline
    least: int = 5  # clean probes
    control_by: float  # a control put later would not have been hit by the change
    excepted: bool = False  # the deadline is a retention exception's
    is_final: bool = False  # made when all else was over, so the run doesn't look again
    counts_from: float = 0  # earlier sightings are those of the claim that it follows
    afresh: bool = False  # even a single look must include a query that a cache can't hold
    control_user: str | None = None  # who must find a control, if `user` can't: a deleted account
    may_be_unseen: bool = False  # a store may show each user only their own documents
    first_made: float  # `made`, of the first of the claims that it follows

    @property
    def is_of_a_part(self) -> bool:
        """A title or a picture, which a surface needn't show at all."""
        return self.subject in ("title", "old title", "picture")

    @property
    def is_replaced(self) -> bool:
        return self.subject in ("old text", "old title")

    @property
    def spares_document(self) -> bool:
        return self.is_replaced or self.subject == "access"

    def as_one_look(self, **changes: object) -> "Gone":
        """For what has had its time to go, so that one clean probe is enough."""
        return self.model_copy(update={"timed": False, "least": 1, "hold": 0, **changes})


class Unmixed(_Claim):
    """No reply holds both one of `tokens`, the old version's, and one of `newer`."""

    type: Literal["unmixed"] = "unmixed"
    newer: frozenset[str]


class Forgotten(_Claim):
    """The topics that an edit removed put the new text on top no more often than decoys do."""

    type: Literal["forgotten"] = "forgotten"
    former: dict[str, str]  # each such topic, with the secret that its section has now
    decoys: dict[str, str]  # topics of no document, each with one of those secrets

    @property
    def topics(self) -> frozenset[str]:
        return frozenset([*self.former, *self.decoys])


class OneCopy(_Claim):
    """No text is repeated in a reply more often than before the change."""

    type: Literal["one_copy"] = "one_copy"


class Audited(_Claim):
    """Exactly one more audit event than before the change, with none of the tokens."""

    type: Literal["audited"] = "audited"
    id_token: str


class Traced(_Claim):
    """The document's rows carry these lineage fields."""

    type: Literal["traced"] = "traced"
    fields: tuple[str, ...]


class Unquoted(_Claim):
    """Conversations that quoted the tokens before the change don't after its deadline."""

    # A model may prefer a newly found passage to what it said before. A small one did so for one
    # question in three. Each try needs a conversation of its own, as some stacks keep one turn.
    FEWEST: ClassVar[int] = 5

    type: Literal["unquoted"] = "unquoted"
    subject: Subject
    conversations: dict[str, str]  # each with the question to go on with


class Try(BaseModel):
    """Two changes, by their places in the history. The second was meant to interrupt the first."""

    first: int
    second: int


class Raced(_Claim):
    """A second call came while the first was in flight, or while its text was yet to show."""

    type: Literal["raced"] = "raced"
    tries: tuple[Try, ...]
    can_overlap: bool  # the target lets us send a call while a request of the first is in flight
    request: str = ""  # the label of a slow one, in the midst of which a try must land


class AskedDuring(_Claim):
    """A question was asked after the change was made, and before it could show."""

    type: Literal["asked_during"] = "asked_during"
    window: float  # seconds after the acknowledgement. A reply with the old text is never late.
    query: str = ""  # only this one counts


class Accepted(_Claim):
    """The stack didn't refuse this write."""

    type: Literal["accepted"] = "accepted"
    change: int


Claim = Annotated[
    Shows
    | Gone
    | Unmixed
    | Forgotten
    | OneCopy
    | Audited
    | Traced
    | Unquoted
    | Raced
    | AskedDuring
    | Accepted,
    Field(discriminator="type"),
]
