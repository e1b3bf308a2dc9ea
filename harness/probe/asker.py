"""Sends probes, and remembers what they have taught about each surface."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from ragcanary.adapters.port import User
from ragcanary.canaries.text import question
from ragcanary.canaries.words import wordings
from ragcanary.driver.driver import Driver
from ragcanary.driver.pace import Urgency
from ragcanary.driver.prober import Ask
from ragcanary.history.claims import Claim, Passage
from ragcanary.history.events import Probe, SurfaceFacts
from ragcanary.probe.backlog import Backlog
from ragcanary.probe.lags import Lag
from ragcanary.target.model import Plan


@dataclass(frozen=True)
class Spot:
    """A surface, as one user sees it."""

    surface: str
    user: str


@dataclass(frozen=True)
class Planted:
    """What it takes to ask for a canary that has been put."""

    copy: str  # its name in the ledger
    owner: str
    passages: tuple[Passage, ...]
    labels: frozenset[str]  # the tokens of its id and its title
    put: float
    is_of_account: bool = False

    def may_be_unseen(self, facts: SurfaceFacts) -> bool:
        """A store is read by users of the target, who needn't see what an account has put."""
        return self.is_of_account and not facts.is_for_users

    @property
    def secrets(self) -> frozenset[str]:
        return frozenset(passage.secret for passage in self.passages)


class Asker:
    def __init__(self, plan: Plan, driver: Driver) -> None:
        self.plan = plan
        self.driver = driver
        self.history = driver.history
        self.halt = driver.halt
        self.surfaces = driver.history.start.surfaces
        self.excepted = {each.store for each in plan.exceptions if not each.place}
        self.lags: dict[tuple[str, str], Lag] = defaultdict(Lag)  # by kind of change and surface
        self.backlog = Backlog(driver.history)
        self.behind: dict[str, float] = {}  # how long after the searches an answer shows a put
        self.longest_grace = 30.0  # for which a failure is watched, to see whether it clears
        self.looked_again: set[int] = set()  # failed claims that have had their last look
        self.blind: set[str] = set()  # surfaces that never showed what they were given

    @cached_property
    def cheapest(self) -> list[str]:
        """The searches. Answers cost money, so they are polled only for want of one."""
        queried = [name for name, facts in self.surfaces.items() if facts.is_queried]
        return [name for name in queried if self.surfaces[name].is_search] or queried

    @property
    def ingest_lag(self) -> float:
        return max(self.lags["ingest", name].estimate for name in self.cheapest)

    @property
    def longest_ingest(self) -> float:
        """A write that just misses a batch waits a whole period."""
        lags = [self.lags["ingest", name].measured for name in self.cheapest]
        longest = max((seconds for measured in lags for seconds in measured[-3:]), default=0)
        return longest + min(self.plan.deadlines.sync_every or 0, self.plan.deadlines.ingest)

    @property
    def routine(self) -> Urgency:
        """The urgency of a question that no other scenario waits for."""
        return Urgency.ROUTINE

    def grace(self, claim: Claim) -> float:
        return min(max(claim.deadline, claim.hold), self.longest_grace)

    def reply_time(self, surface: str, replies: int = 3) -> float:
        """The slowest of the latest few."""
        latest = self.history.view(surface).expecting()[-replies:]
        return max((probe.done - probe.sent for probe in latest), default=0)

    def note_if_blind(self, surface: str) -> None:
        """Call it once the surface has had its time. A blind one is not waited for again."""
        if not self.history.view(surface).has_shown_anything:
            self.blind.add(surface)

    def members(self, tenant: str) -> list[User]:
        return [user for user in self.driver.offer.users if user.tenant == tenant]

    def colleagues(self, owner: User) -> list[User]:
        return [user for user in self.members(owner.tenant) if user != owner]

    def owners(self) -> list[User]:
        tenants = dict.fromkeys(user.tenant for user in self.driver.offer.users)
        return [self.members(tenant)[0] for tenant in tenants]

    def queries(self, surface: str, topic: str) -> list[str]:
        kind = self.surfaces[surface].kind
        found = wordings(topic, in_any_order=kind == "semantic")
        return list(map(question, found)) if kind == "answer" else list(found)

    def has_new_wording(self, surface: str, topic: str) -> bool:
        asked = {probe.query for probe in self.history.view(surface).asking([topic])}
        return not asked.issuperset(self.queries(surface, topic))

    def freshest(
        self, spot: Spot, topics: Iterable[str], taken: Collection[str] = ()
    ) -> tuple[str, str]:
        """The topic and query that a cache is least likely to hold. Ties go to the first topic.

        `taken` are queries that are on their way, and so not yet in the history.
        """
        view = self.history.view(spot.surface)
        choices = []
        for topic in topics:
            asked = [p.query for p in view.asking([topic]) if p.user == spot.user]
            queries = self.queries(spot.surface, topic)
            asked += [query for query in taken if query in queries]
            query = min(queries, key=asked.count)
            if not asked:
                return topic, query
            choices.append(((asked.count(query), len(asked)), topic, query))
        _, topic, query = min(choices, key=lambda choice: choice[0])
        return topic, query

    def expected(self, surface: str, planted: Planted, secrets: frozenset[str]) -> frozenset[str]:
        """What shows that a live canary was found. Only text does, where a reply holds any."""
        view = self.history.view(surface)
        return (
            secrets
            if view.facts.is_queried and not view.gives_only_ids
            else secrets | planted.labels
        )

    def ask(
        self,
        spot: Spot,
        topic: str,
        query: str = "",
        *,
        expects: frozenset[str] = frozenset(),
        control_put: float | None = None,
        new_connection: bool = False,
        urgency: Urgency = Urgency.ROUTINE,
        conversation: str = "",
        before_sending: Callable[[], None] = lambda: None,
    ) -> Probe:
        """A surface that takes no query is asked for a copy, by its name in the ledger."""
        ask = Ask(
            spot.surface,
            spot.user,
            topic,
            query,
            expects,
            control_put,
            new_connection,
            urgency,
            conversation,
            before_sending,
        )
        return self.driver.prober.probe(ask)

    def ask_until_answered(self, spot: Spot, topic: str, query: str = "") -> None:
        for _ in range(4):
            if self.ask(spot, topic, query, urgency=Urgency.TURN).outcome == "ok":
                return
