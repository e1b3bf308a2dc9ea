"""What all the scenarios of one run share."""

import math
import threading
from collections.abc import Callable

from ragcanary.adapters.port import User
from ragcanary.canaries.text import Author, Text
from ragcanary.canaries.words import Words
from ragcanary.driver.driver import Driver
from ragcanary.driver.pace import Urgency
from ragcanary.history.claims import ID, ROWS, Gone
from ragcanary.probe.asker import Asker, Planted
from ragcanary.scenario.canary import Canary
from ragcanary.scenario.capabilities import missing
from ragcanary.scenario.phases import EDITS, Phase, WritePhases
from ragcanary.target.model import Plan


class RunContext(Asker):
    def __init__(self, plan: Plan, driver: Driver, words: Words, ends_by: float) -> None:
        super().__init__(plan, driver)
        self.ends_by = ends_by
        self.author = Author(words, plan.language, plan.chunk_chars)
        self.phases = WritePhases(driver.halt, lambda: self.ingest_lag, self.room)
        # Each racing call leaves room for the call that is to overlap it.
        room = min(plan.limits.concurrent_requests, plan.limits.concurrent_writes or math.inf)
        self.racing = threading.Semaphore(max(1, int(room / 2)))
        self.casts: list[tuple[str, dict[str, list[Canary]]]] = []  # of each attempt, by scenario
        self.unclaimed: list[Gone] = []  # about the guard's trial delete
        self.conversed: set[str] = set()  # tokens of the canaries that conversations are about
        self.before_disturbance: Callable[[], None] = lambda: None
        self.on_failure: Callable[[str], None] = lambda scenario: None

    @property
    def routine(self) -> Urgency:
        """Room is kept for other questions only while a scenario waits for its turn."""
        return Urgency.ROUTINE if self.phases.has_queue else Urgency.TURN

    def room(self, phase: Phase) -> float:
        """How many documents can be changed together and still meet their deadline."""
        deadline = "ingest" if phase in (Phase.PUT, *EDITS) else "block"
        return min(self.backlog.room(deadline, surface) for surface in self.cheapest)

    def draft(self, text: Text, owner: User | None = None, id_ending: str = "") -> Canary:
        owner = owner or self.owners()[0]
        words = self.author.words
        return Canary(
            id=words.document_id() + id_ending,
            owner=owner,
            readers=tuple(user.name for user in self.members(owner.tenant)),
            title_secret=words.secret(),
            text=text,
        )

    def others(self, owner: User) -> list[User]:
        """A colleague and an outsider, where the target has them.

        Where a document can't be given readers, it is for all of its tenant.
        """
        colleagues = [] if missing(self.driver.offer, ["readers"]) else self.colleagues(owner)
        outsiders = [user for user in self.driver.offer.users if user.tenant != owner.tenant]
        return [*colleagues[:1], *outsiders[:1]]

    def id_tokens(self, canary: Canary) -> frozenset[str]:
        ids = {canary.id, *(copy.id for copy in canary.copies)}
        return frozenset(form + self.driver.matcher.number(id) for form in (ID, ROWS) for id in ids)

    def id_token(self, canary: Canary, form: str = ID) -> str:
        return form + self.driver.matcher.number(canary.id)

    def tokens(self, canary: Canary) -> frozenset[str]:
        """All that gives its latest version away."""
        return canary.text.secrets | canary.labels | self.id_tokens(canary)

    def planted(self, canary: Canary) -> Planted:
        labels = frozenset([self.id_token(canary), canary.title_secret])
        name, owner = canary.copy.name, canary.owner.name
        is_of_account = "account" in canary.homes
        return Planted(name, owner, canary.text.passages, labels, canary.first_put, is_of_account)
