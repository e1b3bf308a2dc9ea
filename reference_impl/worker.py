"""Runs jobs: relays them from the outbox to the queue, and works on what the queue delivers."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Mapping

from huey import Huey  # type: ignore[import-untyped]

from ragcanary.reference_impl.model import Job, JobKind
from ragcanary.reference_impl.outbox import Outbox

log = logging.getLogger(__name__)

QUEUE_LENGTH = 32  # a backlog waits in the outbox instead, where a delete can overtake it


class Worker:
    def __init__(
        self, outbox: Outbox, queue: Huey, handlers: Mapping[JobKind, Callable[[Job], None]]
    ) -> None:
        self.outbox = outbox
        self.queue = queue
        self.handlers = handlers
        self.name = uuid.uuid4().hex
        self.in_hand: set[int] = set()
        self.sent = threading.Semaphore(0)  # wakes a thread for each message
        self.send = queue.task(name="job")(self.receive)

    def relay(self) -> None:
        if (room := QUEUE_LENGTH - self.queue.pending_count()) > 0:
            for job_id in self.outbox.take_due(room):
                self.send(job_id)
                self.sent.release()

    def consume(self) -> None:
        while message := self.queue.dequeue():
            self.queue.execute(message)

    def await_message(self) -> None:
        """The timeout is for those that another process sent, or that a crash left."""
        self.sent.acquire(timeout=0.5)
        self.consume()

    def receive(self, job_id: int) -> None:
        """Messages may come twice or late. Only the one that claims the job counts."""
        if not (job := self.outbox.claim(job_id, self.name)):
            return
        self.in_hand.add(job.id)
        try:
            self.run(job)
        except Exception as error:
            log.warning("%s job %d failed: %s", job.kind, job.id, type(error).__name__)
            self.outbox.fail(job, self.name, error)
        else:
            self.outbox.finish(job, self.name)
        finally:
            self.in_hand.discard(job.id)

    def run(self, job: Job) -> None:
        self.handlers[job.kind](job)

    def tend_leases(self) -> None:
        if self.in_hand:
            self.outbox.renew(list(self.in_hand))
        self.outbox.reclaim()

    def start(self, name: str, threads: int) -> None:
        """`name` is one process's at a time, so its unfinished jobs were lost in a crash."""
        self.name = name
        self.outbox.reclaim(dead_worker=name)
        self.outbox.resend()
        repeat(self.relay, every=0.03)
        repeat(self.tend_leases, every=self.outbox.lease / 5)
        for _ in range(threads):
            repeat(self.await_message, every=0)


def repeat(action: Callable[[], object], every: float) -> None:
    """Run `action` in the background for as long as the process lives, whatever it raises."""

    def loop() -> None:
        while True:
            time.sleep(every)
            try:
                action()
            except Exception as error:
                log.warning("%s failed: %s", action.__qualname__, type(error).__name__)
                time.sleep(1)

    threading.Thread(target=loop, name=action.__name__, daemon=True).start()
