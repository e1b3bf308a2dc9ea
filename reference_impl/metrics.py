"""A tenant's five metrics for Prometheus. They come from the stores, so all processes agree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from ragcanary.reference_impl.database import Database
from ragcanary.reference_impl.index.indexes import Index
from ragcanary.reference_impl.outbox import NORMAL
from ragcanary.reference_impl.tables import documents, jobs, not_deleted, tombstones

RECENT = 1000  # changes


@dataclass
class Metrics(Collector):
    database: Database
    indexes: Sequence[Index]
    tenant: str

    def collect(self) -> Iterator[Metric]:
        deletes = self.database.rows(
            select(tombstones)
            .where(tombstones.c.tenant == self.tenant, tombstones.c.completed_at.is_not(None))
            .order_by(tombstones.c.deleted_at.desc())
            .limit(RECENT)
        )
        yield _quantiles("ingest_lag", "From a save until it is served", self.ingest_lags())
        yield _quantiles(
            "block_latency",
            "From a delete until a search confirmed it. An upper bound: the commit itself blocks",
            [it.steps["verified"] - it.deleted_at for it in deletes],
        )
        yield _quantiles(
            "purge_latency",
            "From a delete until it had left every store",
            [it.completed_at - it.deleted_at for it in deletes],
        )
        yield GaugeMetricFamily(
            "rag_version_match_rate", "Documents served at their latest version", self.match_rate()
        )
        yield GaugeMetricFamily(
            "rag_orphan_chunks", "Chunks whose document no longer exists", self.orphan_chunks()
        )

    def ingest_lags(self) -> list[float]:
        recent = (
            select(jobs.c.finished_at - jobs.c.created_at)
            .filter_by(tenant=self.tenant, kind="ingest", status="done", priority=NORMAL)
            .order_by(jobs.c.id.desc())
            .limit(RECENT)
        )
        return [lag for (lag,) in self.database.rows(recent)]

    def match_rate(self) -> float:
        latest = func.count().filter(documents.c.live_version == documents.c.version)
        counts = select(latest, func.count()).where(documents.c.tenant == self.tenant, not_deleted)
        [(matching, total)] = self.database.rows(counts)
        return float(matching / total) if total else 1.0

    def orphan_chunks(self) -> int:
        # The indexes first: a document saved in between would otherwise look like an orphan.
        where = {"tenant": [self.tenant]}
        keys = {it.chunk_id: it.key for index in self.indexes for it in index.chunks(where)}
        query = select(documents.c.key).where(documents.c.tenant == self.tenant, not_deleted)
        present = {row.key for row in self.database.rows(query)}
        return sum(key not in present for key in keys.values())


def _quantiles(name: str, meaning: str, seconds: list[float]) -> Metric:
    family = GaugeMetricFamily(f"rag_{name}_seconds", meaning, labels=["quantile"])
    seconds.sort()
    for quantile in (0.5, 0.95, 1.0) if seconds else ():
        family.add_metric([str(quantile)], seconds[round(quantile * (len(seconds) - 1))])
    return family
