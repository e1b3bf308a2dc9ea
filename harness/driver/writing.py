"""One call that changes something, from the asking to its end."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ragcanary.adapters.port import CallName, Document
from ragcanary.driver.clock import now
from ragcanary.driver.ledger import Copy
from ragcanary.history.events import Change


@dataclass(eq=False)
class Writing:
    call: CallName
    copies: Sequence[Copy] = ()
    content: Document | None = None  # what a put, update, rename or share carries
    moved: Copy | None = None
    inside: Sequence[Copy] = ()  # the documents that go with a folder or an account
    shows: frozenset[str] = frozenset()
    audience: tuple[str, ...] | None = None  # who may be served those, where that is known
    user: str = ""
    folder: Copy | None = None
    group: Copy | None = None
    account: Copy | None = None
    conversation: Copy | None = None
    member: str = ""
    readers: tuple[str, ...] = ()
    public: bool = False
    is_clean_up: bool = False
    is_control: bool = False  # a put that tells lost documents from a dead surface
    is_trial: bool = False  # the guard's own
    listed_within: float | None = 0  # `find` may lag a put. None: a lost one is not sent again

    on_sending: Callable[[], None] = lambda: None  # so that a race can overlap each request
    change: Change | None = None
    error: Exception | None = None
    fails_every_time: bool = False
    may_have_applied: bool = False  # a delete that found nothing has not
    started: float = field(default_factory=now)
    decided: threading.Event = field(default_factory=threading.Event)  # accepted, or given up
    finished: threading.Event = field(default_factory=threading.Event)
    superseded: threading.Event = field(default_factory=threading.Event)

    @classmethod
    def about(cls, call: CallName, resource: Copy) -> "Writing":
        """A call about a folder, group, account or conversation alone."""
        writing = cls(call, user=resource.owner)
        setattr(writing, resource.kind, resource)
        return writing

    @property
    def resources(self) -> list[Copy]:
        return [it for it in (self.folder, self.group, self.account, self.conversation) if it]

    @property
    def made(self) -> list[Copy]:
        """What it brings into the stack, or gives new text."""
        if self.call in ("put", "update"):
            return list(self.copies)
        if self.moved:
            return [self.moved]
        return [it for it in self.resources if self.call == f"create_{it.kind}"]

    @property
    def deleted(self) -> list[Copy]:
        if self.call in ("delete", "delete_many"):
            return list(self.copies)
        return [it for it in self.resources if self.call == f"delete_{it.kind}"]

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(copy.id for copy in self.copies or self.resources)

    @property
    def changed_ids(self) -> tuple[str, ...]:
        """Also of the documents that it changes without naming them."""
        return self.ids + tuple(copy.id for copy in (self.moved, *self.inside) if copy)
