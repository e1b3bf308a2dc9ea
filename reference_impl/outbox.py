"""Jobs, kept in SQL beside the changes that caused them. The queue only carries their ids."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, fields

from sqlalchemy import Connection, Update, bindparam, func, select
from sqlalchemy.exc import IntegrityError

from ragcanary.reference_impl.database import Database
from ragcanary.reference_impl.errors import NotFound, Outage
from ragcanary.reference_impl.model import Document, Job, JobKind
from ragcanary.reference_impl.tables import jobs, running

MAX_ATTEMPTS = 5
MAX_OUTAGE = 24 * 3600  # an outage costs a job no attempts, for this long
KEEP_FINISHED = 7 * 24 * 3600
URGENT, NORMAL, BULK = range(3)

queued = jobs.c.status == "queued"
_DUE = (
    select(jobs.c.id)
    .where(queued, jobs.c.due_at <= bindparam("now"))
    .order_by(jobs.c.priority, jobs.c.due_at)
    .limit(bindparam("most"))
)
# An update sets the columns that it is given values for, so its conditions take other names.
_ADD = jobs.insert()
_WAITING = jobs.update().where(jobs.c.id.in_(bindparam("ids")), queued)
_CLAIM = (
    jobs.update()
    .where(jobs.c.id == bindparam("job"), queued)
    .values(status="running")
    .returning(*(jobs.c[field.name] for field in fields(Job)))
)
_HELD = jobs.update().where(
    jobs.c.id == bindparam("job"), running, jobs.c.worker == bindparam("by")
)
_FINISH = _HELD.values(
    status="done", error=None, finished_at=func.coalesce(jobs.c.finished_at, bindparam("now"))
)
_CANCEL = (
    jobs.update()
    .where(jobs.c.key == bindparam("document"), jobs.c.status.in_(["queued", "failed"]))
    .where(jobs.c.kind.in_(["ingest", "relabel", "retire"]))
    .values(status="cancelled")
)


@dataclass
class Outbox:
    database: Database
    lease: float

    def add(
        self,
        change: Connection,
        kind: JobKind,
        document: Document | Job,
        *,
        delay: float = 0,
        priority: int = NORMAL,
    ) -> None:
        """Add a job within the caller's transaction, so that both are saved or neither is."""
        now = time.time()
        about = {"tenant": document.tenant, "key": document.key, "version": document.version}
        when = {"created_at": now, "due_at": now + delay, "priority": priority}
        change.execute(_ADD, {"kind": kind, "status": "queued"} | about | when)

    def take_due(self, most: int) -> list[int]:
        """Jobs to send now. Each falls due again unless a worker claims it: messages get lost."""
        due = [row.id for row in self.database.rows(_DUE, now=time.time(), most=most)]
        if due:
            self._postpone(due, self.lease)
        return due

    def claim(self, job_id: int, worker: str) -> Job | None:
        """The job, unless it is taken, finished, or another of its document's jobs is running."""
        claim = {"job": job_id, "worker": worker, "due_at": time.time() + self.lease}
        try:
            with self.database.transaction(durable=False) as connection:
                row = connection.execute(_CLAIM, claim).first()
        except IntegrityError:  # from the index one_job_at_a_time
            self._postpone([job_id], 0.05)
            return None
        return Job(*row) if row else None

    def finish(self, job: Job, worker: str) -> None:
        self._note(_FINISH, job=job.id, by=worker, now=time.time())

    def fail(self, job: Job, worker: str, error: Exception) -> None:
        """Try again later, or give up and leave the job on the failed list."""
        now = time.time()
        excused = isinstance(error, Outage) and now - job.created_at < MAX_OUTAGE
        attempts = job.attempts if excused else job.attempts + 1
        self.database.execute(
            _HELD,
            job=job.id,
            by=worker,
            status="queued" if attempts < MAX_ATTEMPTS else "failed",
            attempts=attempts,
            error=type(error).__name__,  # its message might quote the document
            due_at=now + (1 if excused else 0.25 * 2**attempts),
        )

    def renew(self, job_ids: Iterable[int]) -> None:
        """Extend the leases of jobs that are still being worked on."""
        mine = jobs.update().where(running, jobs.c.id.in_(job_ids))
        self.database.execute(mine.values(due_at=time.time() + self.lease))

    def reclaim(self, dead_worker: str | None = None) -> None:
        """Queue again the running jobs whose lease is over, or whose worker is known to be dead."""
        now = time.time()
        abandoned = (jobs.c.due_at < now) | (jobs.c.worker == dead_worker)
        self.database.execute(
            jobs.update().where(running, abandoned).values(status="queued", due_at=now)
        )

    def resend(self) -> None:
        """Make due at once the jobs that were sent, since a crash may have lost their message."""
        now = time.time()
        sent = jobs.c.due_at.between(now, now + self.lease)
        self.database.execute(jobs.update().where(queued, sent).values(due_at=now))

    def cancel(self, key: str) -> None:
        """Drop the work that a delete has made pointless."""
        self.database.execute(_CANCEL, document=key, finished_at=time.time())

    def retry(self, tenant: str, job_id: int) -> None:
        failed = jobs.update().filter_by(tenant=tenant, id=job_id, status="failed")
        with self.database.transaction() as connection:
            if not connection.execute(_afresh(failed, time.time())).rowcount:
                raise NotFound("No failed job has that id.")

    def redeliver(self, keys: Iterable[str]) -> None:
        """Run these documents' jobs again, oldest last, as a queue might at its worst."""
        newest_first = select(jobs.c.id).where(jobs.c.key.in_(keys)).order_by(jobs.c.id.desc())
        with self.database.transaction() as connection:
            for place, job_id in enumerate(connection.scalars(newest_first).all()):
                job = jobs.update().where(jobs.c.id == job_id, ~running, ~queued)
                connection.execute(_afresh(job, time.time() + place * 0.05))

    def prune(self) -> None:
        finished = jobs.c.status.in_(["done", "cancelled"])
        old = jobs.c.finished_at < time.time() - KEEP_FINISHED
        self.database.execute(jobs.delete().where(finished, old))

    def _postpone(self, job_ids: list[int], seconds: float) -> None:
        self._note(_WAITING, ids=job_ids, due_at=time.time() + seconds)

    def _note(self, progress: Update, **parameters: object) -> None:
        """If a power cut undoes this, the job only runs again."""
        with self.database.transaction(durable=False) as connection:
            connection.execute(progress, parameters)


def _afresh(update: Update, due_at: float) -> Update:
    return update.values(status="queued", attempts=0, due_at=due_at)
