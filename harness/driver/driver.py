"""The parts of the driver, put together for one target."""

from itertools import count

from ragcanary.adapters.port import Offer
from ragcanary.canaries.matcher import Matcher
from ragcanary.canaries.text import Author
from ragcanary.canaries.words import Words
from ragcanary.driver.clock import Halt
from ragcanary.driver.control import Control
from ragcanary.driver.guard import Guard
from ragcanary.driver.health import Health
from ragcanary.driver.keys import Keys
from ragcanary.driver.ledger import Ledger
from ragcanary.driver.lookout import Lookout
from ragcanary.driver.pace import Pace
from ragcanary.driver.prober import Prober
from ragcanary.driver.sender import Budget, Exchange
from ragcanary.driver.trial import Knowledge, Trials
from ragcanary.driver.writer import Writer
from ragcanary.errors import UsageError
from ragcanary.history.index import History
from ragcanary.target.model import Target

LEAST_PATIENCE = 20.0


def stack_of(target: Target) -> Offer:
    if target.stack is None:
        raise UsageError(f"{target.path} has no `stack`. `ragcanary init` writes an example.")
    return target.stack


class Driver:
    def __init__(
        self,
        target: Target,
        history: History,
        ledger: Ledger,
        matcher: Matcher,
        patience: float | None = None,
        *,
        is_clean_up: bool = False,
        known: Knowledge | None = None,
    ) -> None:
        """`patience` is how long the stack may be busy or down. By default, the ingest deadline."""
        plan, offer = target.plan, stack_of(target)
        limits, deadlines = plan.limits, plan.deadlines
        self.target, self.history, self.matcher = target, history, matcher
        self.halt = Halt()
        self.patience = patience or max(deadlines.ingest, LEAST_PATIENCE)
        self.health = Health(self.halt, frozenset(offer.surfaces), self.patience)
        self.exchange = exchange = Exchange(
            history,
            Pace(limits.requests_per_second, limits.concurrent_requests, self.halt),
            self.health,
            self.halt,
            target.mask,
            self.patience,
            limits.call_timeout or 2 * self.patience,
            0 if patience else min(deadlines.purge, limits.max_wait),
            answering=frozenset(n for n, it in offer.surfaces.items() if it.kind == "answer"),
            answers=Budget(limits.max_answers),
        )
        self.describe, self.mask = exchange.describe, target.mask
        self.lookout = Lookout(offer, exchange, ledger, matcher.markers, gives_up=is_clean_up)
        block, ingest = (_longest(target, self.lookout.surfaces, it) for it in ("block", "ingest"))
        known = known or Knowledge(Keys(offer, matcher.markers[0]), Control(block, self.patience))
        exchange.on_reply = known.keys.overhear
        self.offer = offer
        self.writer = Writer(offer, exchange, ledger, matcher, known.keys, limits.concurrent_writes)
        self.prober = Prober(offer, exchange, ledger, matcher, limits)
        author = Author(_GuardWords(ledger, matcher), plan.language, plan.chunk_chars)
        trials = Trials(self.writer, self.lookout, exchange, author, known, ingest, is_clean_up)
        self.guard = self.writer.gate = Guard(trials)

    def cleaner(self, patience: float | None) -> "Driver":
        """It knows what this one has learnt, and goes on where this one is halted."""
        parts = self.target, self.history, self.writer.ledger, self.matcher
        cleaner = Driver(*parts, patience, is_clean_up=True, known=self.guard.known)
        cleaner.guard.stop = self.guard.stop
        cleaner.health.learn_from(self.health)
        cleaner.exchange.pace.learn_from(self.exchange.pace)
        cleaner.exchange.answers = self.exchange.answers
        cleaner.exchange.replies = self.exchange.replies
        return cleaner


class _GuardWords(Words):
    """The guard numbers its documents apart, from 000001, and leaves the run's topics alone."""

    def __init__(self, ledger: Ledger, matcher: Matcher) -> None:
        super().__init__(ledger.run_id, matcher.markers[0], seed=-1 - len(ledger.copies))
        taken = {copy.id for copy in ledger.copies.values()}
        ids = map(f"{ledger.run_id}-0000{{:02}}".format, count(1))
        self._ids = filter(lambda id: id not in taken, ids)

    def document_id(self) -> str:
        return next(self._ids)


def _longest(target: Target, surfaces: list[str], name: str) -> float:
    deadlines, offer = target.plan.deadlines, stack_of(target)
    own = [getattr(offer.surfaces[surface].settings.deadlines, name) for surface in surfaces]
    return float(max(it or getattr(deadlines, name) for it in own or [None]))
