"""One canary, and what a scenario has done to it so far."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from ragcanary.adapters.port import Document, User
from ragcanary.canaries.notice import title, with_notice
from ragcanary.canaries.picture import as_markdown
from ragcanary.canaries.text import Text
from ragcanary.driver.ledger import Copy, Kind
from ragcanary.driver.writing import Writing
from ragcanary.history.claims import Passage
from ragcanary.history.events import Change
from ragcanary.probe.asker import Spot
from ragcanary.scenario.errors import CannotTell


@dataclass(frozen=True)
class Clock:
    """The times of a change."""

    changed: float  # nothing before this saw it
    since: float  # deadlines start
    acknowledged: float  # latencies start

    @classmethod
    def of(cls, change: Change) -> "Clock":
        return cls(change.started, change.sent, change.acknowledged)


@dataclass(eq=False)
class Canary:
    id: str
    owner: User
    readers: tuple[str, ...]
    title_secret: str
    text: Text
    valid_from: datetime | None = None
    valid_to: datetime | None = None
    may_be_refused: bool = False
    picture: str = ""  # the secret in a picture that it holds

    # Where it is, and who is served it
    homes: dict[Kind, Copy] = field(default_factory=dict)  # its folder, group and account
    is_public: bool = False
    served_to: tuple[str, ...] | None = None  # where that is not simply its readers
    visitor: str = ""  # an account of ours that may read it

    # What has been sent, oldest first
    older: list[Text] = field(default_factory=list)
    former_titles: list[str] = field(default_factory=list)  # their secrets
    failed_edit: Text | None = None
    copies: list[Copy] = field(default_factory=list)  # where the stack picks ids, one for each put
    writes: list[Writing] = field(default_factory=list)
    clock: Clock = Clock(0, 0, 0)

    # What has been asked
    spots: list[Spot] = field(default_factory=list)  # asked just before each change
    asked: float | None = None  # when that was last done
    found: float | None = None  # when its latest text had shown everywhere
    is_arriving: bool = False  # nobody has waited for that yet
    conversations: dict[Spot, dict[str, str]] = field(default_factory=dict)  # and the next question

    @property
    def audience(self) -> tuple[str, ...]:
        return self.readers if self.served_to is None else self.served_to

    @property
    def labels(self) -> frozenset[str]:
        """The secrets that are no section's."""
        return frozenset(filter(None, [self.title_secret, self.picture]))

    @property
    def title(self) -> str:
        return title(self.title_secret)

    @property
    def copy(self) -> Copy:
        if not self.copies:
            raise CannotTell("A step needs a canary that was never put. Add a step that puts it.")
        return self.copies[-1]

    @property
    def writing(self) -> Writing | None:
        return self.writes[-1] if self.writes else None

    @property
    def version(self) -> int:
        return max((each.content.version for each in self.writes if each.content), default=0)

    @property
    def first_put(self) -> float:
        return self.writes[0].started

    @property
    def is_live(self) -> bool:
        return bool(self.writing and self.writing.shows) and not self.has_expired

    @property
    def has_expired(self) -> bool:
        return self.valid_to is not None and self.valid_to < datetime.now(UTC)

    @property
    def replaced(self) -> list[Passage]:
        """Newest first. Text that has been brought back is not among them."""
        passages = {p.secret: p for text in reversed(self.older) for p in text.passages}
        return [p for secret, p in passages.items() if secret not in self.text.secrets]

    @property
    def passages(self) -> list[Passage]:
        """Of every version."""
        failed = self.failed_edit.passages if self.failed_edit else ()
        return [*dict.fromkeys([*self.text.passages, *self.replaced, *failed])]

    def replace_text(self, text: Text) -> None:
        self.older.append(self.text)
        self.text = text

    def document(self, version: int, *, with_text: bool) -> Document:
        return Document(
            id=self.id,
            title=self.title if with_text else "",
            text=self._words() if with_text else "",
            version=version,
            owner=self.owner.name,
            tenant=self.owner.tenant,
            readers=self.readers,
            valid_from=self.valid_from,
            valid_to=self.valid_to,
        )

    def _words(self) -> str:
        text = with_notice(self.text, self.id)
        return f"{text}\n\n{as_markdown(self.picture)}" if self.picture and text else text
