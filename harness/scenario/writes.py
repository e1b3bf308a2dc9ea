"""Turns a change to a canary into the calls that this stack needs for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ragcanary.adapters.errors import Refused, TimedOut
from ragcanary.adapters.port import CallName
from ragcanary.canaries.text import Text
from ragcanary.driver.ledger import Copy
from ragcanary.driver.threads import start
from ragcanary.driver.writing import Writing
from ragcanary.history.events import Change
from ragcanary.scenario.canary import Canary, Clock
from ragcanary.scenario.context import RunContext
from ragcanary.scenario.errors import CannotTell

_STAND_INS = 4
WITH_TEXT = ("put", "update")


class WriteFailed(CannotTell):
    def __init__(self, writing: Writing, error: str) -> None:
        is_late = isinstance(writing.error, TimedOut)
        advice = "Raise that limit." if is_late else "`ragcanary doctor` shows the reply."
        super().__init__(f"The {writing.call} call did not work ({error}). {advice}")
        self.change = writing.change
        self.is_refusal = isinstance(writing.error, Refused)
        self.is_lasting = writing.fails_every_time
        self.is_unknown = self.change is not None and self.change.outcome == "unknown"


@dataclass(frozen=True)
class Writes:
    """Each method returns once the stack has accepted the change, and sets the canary's clock."""

    run: RunContext
    hurries: bool = False  # it doesn't wait for the status of a canary's previous write
    overlaps: bool = False  # nor for any other part of it
    on_sending: Callable[[Writing], None] | None = None  # of a race: called before each request
    has_stand_in: bool = False
    is_control: bool = False
    will_rename: bool = False

    def put(self, canary: Canary) -> Change:
        offer = self.run.driver.offer
        self._await_previous(canary)
        if not canary.copies or offer.picks_ids:
            canary.copies.append(self._new_copy(canary))
        change = self._arrive("put", canary)
        if not self.on_sending:
            clock = canary.clock
            self._give_access(canary)
            canary.clock = clock  # it is the put that is timed
        return change

    def put_or_replace(self, canary: Canary, redraft: Callable[[Canary], Canary]) -> Canary:
        """A lost put may yet land, and sending it again would make a twin. So another canary
        stands in, and the clean-up looks for the lost one."""
        stand_ins = _STAND_INS if self.run.driver.offer.picks_ids else 0
        for left in range(stand_ins, -1, -1):
            try:
                replace(self, has_stand_in=bool(left)).put(canary)
                break
            except WriteFailed as failure:
                failure.is_lasting |= bool(stand_ins) and not left
                if not (left and failure.is_unknown) or canary.writes:
                    raise
                canary = redraft(canary)
        return canary

    def put_again(self, canary: Canary) -> None:
        self.send("put", canary)

    def edit(self, canary: Canary, text: Text | None = None) -> Change:
        steps = self.run.driver.offer.edit or ()
        canary.replace_text(text or self.run.author.rewritten(canary.text))
        if steps == ("delete", "put"):
            changed = self.delete(canary).started
            self.finish(canary)
            change = self.put(canary)
            canary.clock = replace(canary.clock, changed=changed)
            return change
        if steps == ("put", "delete"):
            return self._put_then_delete(canary)
        return self._arrive(steps[0], canary)

    def rename(self, canary: Canary) -> None:
        canary.former_titles.append(canary.title_secret)
        canary.title_secret = self.run.author.words.secret()
        if "rename" in self.run.driver.offer.calls:
            self._introduce(canary)
            self.send("rename", canary)
        else:
            self.edit(canary, canary.text)

    def delete(self, canary: Canary, call: CallName = "delete") -> Change:
        change = self.send(call, canary, shows=frozenset())
        canary.is_arriving = False
        return change

    def delete_again(self, canary: Canary) -> None:
        self.finish(canary)
        if self.is_key_its_own(canary):
            self.begin(Writing("delete", [canary.copy]))

    def is_key_its_own(self, canary: Canary) -> bool:
        """The stack may have given a deleted document's key to another of ours."""
        others = [it for it in self.run.driver.writer.ledger.live if it is not canary.copy]
        return not any(canary.copy.keys.items() & other.keys.items() for other in others)

    def delete_unknown(self) -> None:
        """Never with a made-up key: it could be someone else's."""
        if not self.run.driver.offer.picks_ids:
            self.begin(Writing("delete", [self._new_copy(self.run.draft(Text(())))]))

    def delete_many(self, canaries: Sequence[Canary]) -> None:
        self.change_all(Writing("delete_many", [canary.copy for canary in canaries]), canaries)

    def change_all(self, writing: Writing, canaries: Sequence[Canary]) -> Change:
        """One call that changes all these canaries."""
        for canary in canaries:
            self._await_previous(canary)
        for canary in canaries:
            canary.writes.append(writing)
        try:
            change = self.begin(writing)
        except WriteFailed:
            for canary in canaries:
                canary.writes = [each for each in canary.writes if each is not writing]
            raise
        for canary in canaries:
            canary.clock = max(canary.clock, Clock.of(change), key=lambda clock: clock.since)
        return change

    def restore(self, canary: Canary) -> None:
        self.send("restore", canary)
        canary.is_arriving = True

    def share(self, canary: Canary, readers: Sequence[str]) -> Change:
        canary.readers = tuple(readers)
        if canary.served_to is not None:  # its folder still narrows them
            canary.served_to = tuple(user for user in canary.served_to if user in readers)
        return self.send("share", canary, None if canary.is_live else frozenset())

    def move(self, canary: Canary) -> None:
        self.finish(canary)
        old, canary.id = canary.copy, self.run.author.words.document_id()
        canary.copies.append(self._new_copy(canary, old.keys))
        self._introduce(canary)
        moving = Writing("move", [old], moved=canary.copy, shows=self.run.tokens(canary))
        self.change_all(moving, [canary])

    def disturb(self, call: CallName, canary: Canary | None = None) -> None:
        """A call that changes no document, so no clock restarts. It is waited for to its end."""
        if canary and not canary.copies:
            canary.copies.append(self._new_copy(canary))
        copies = [canary.copy] if canary else []
        self.complete(Writing(call, copies, user=self.run.owners()[0].name))

    def complete(self, writing: Writing) -> None:
        self.begin(writing)
        self.run.driver.writer.finish(writing)
        self._check(writing)

    def finish(self, canary: Canary, *, hurry: bool = False) -> None:
        """Wait for the rest of its latest call, and raise if that went wrong."""
        if writing := canary.writing:
            self.run.driver.writer.finish(writing, hurry=hurry)
            self._check(writing)

    def send(
        self,
        call: CallName,
        canary: Canary,
        shows: frozenset[str] | None = None,
        version: int = 0,
        **details: Any,
    ) -> Change:
        content = canary.document(version or canary.version, with_text=call in WITH_TEXT)
        if call == "rename":
            content = replace(content, title=canary.title)
        if self.will_rename and "rename" in self.run.driver.offer.calls:
            content = replace(content, has_heading=False)  # that call leaves the file as it is
        writing = Writing(call, [canary.copy], content, audience=canary.audience, **details)
        writing.shows = self.run.tokens(canary) if shows is None else shows
        writing.listed_within = None if self.has_stand_in else 2 * self.run.longest_ingest + 1
        writing.is_control = self.is_control
        return self.change_all(writing, [canary])

    def begin(self, writing: Writing) -> Change:
        if on_sending := self.on_sending:
            writing.on_sending = lambda: on_sending(writing)
        change = self.run.driver.writer.begin(writing)
        if change.outcome != "ok":
            raise WriteFailed(writing, change.error)
        return change

    def _give_access(self, canary: Canary) -> None:
        """All that the put itself could not say."""
        offer, homes = self.run.driver.offer, canary.homes
        needs_share = "share" in offer.calls and not offer.put_sets_readers
        if needs_share and self.run.colleagues(canary.owner):
            self._follow(canary, "share")
        if "folder" in homes and not offer.put_sets_folder:
            self._follow(canary, "move_to_folder", folder=homes["folder"])
        if "group" in homes:
            self._follow(canary, "share_with_group", group=homes["group"])
        if canary.is_public:
            self._follow(canary, "publish", public=True)

    def _follow(self, canary: Canary, call: CallName, **details: Any) -> None:
        self.finish(canary)
        self.send(call, canary, **details)

    def _put_then_delete(self, canary: Canary) -> Change:
        self.finish(canary)
        old = canary.copy
        change = self.put(canary)
        putting, deleting = canary.writing, Writing("delete", [old], shows=self.run.tokens(canary))
        assert putting is not None

        def delete_old() -> None:
            putting.finished.wait()
            self.run.driver.writer.perform(deleting)

        canary.writes.append(deleting)
        start(delete_old)
        return change

    def _arrive(self, call: CallName, canary: Canary) -> Change:
        self._introduce(canary)
        canary.is_arriving, canary.found = True, None
        folder = canary.homes.get("folder") if self.run.driver.offer.put_sets_folder else None
        return self.send(
            call,
            canary,
            version=canary.version + 1,
            folder=folder,
            account=canary.homes.get("account"),
        )

    def _await_previous(self, canary: Canary) -> None:
        if not self.overlaps:
            self.finish(canary, hurry=self.hurries)

    def _check(self, writing: Writing) -> None:
        if writing.error:
            self.run.halt.check()
            raise WriteFailed(writing, self.run.driver.describe(writing.error))

    def _introduce(self, canary: Canary) -> None:
        matcher = self.run.driver.matcher
        matcher.titles |= canary.labels
        matcher.learn_secrets(canary.text.secrets | canary.labels, canary.id)

    def _new_copy(self, canary: Canary, keys: dict[str, str] | None = None) -> Copy:
        """The user who made an account also looks after its documents."""
        account, ledger = canary.homes.get("account"), self.run.driver.writer.ledger
        owner = account.owner if account else canary.owner.name
        return ledger.add(canary.id, owner, canary.owner.tenant, dict(keys or {}))
