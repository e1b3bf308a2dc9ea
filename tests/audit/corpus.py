"""Listings with drift of every kind, planted among innocent look-alikes."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

PAST = "2024-03-15T09:30:00Z"
FUTURE = "2099-03-15T09:30:00Z"


def ago(**span):
    return (datetime.now(UTC) - timedelta(**span)).isoformat(timespec="seconds")


def lineage(id, **values):
    return {
        "source_document_id": id,
        "source_version": "2",
        "content_hash": "ab12",
        "deleted_at": None,
        "valid_to": None,
        "readers": ["alice", "bob"],
        "pipeline_version": "p2",
    } | values


def document(id, **values):
    return lineage(id, chunk_count=2, updated_at="2024-02-20T08:00:00Z") | values


def chunks(id, numbers=(0, 1), **values):
    return [lineage(id, chunk_id=f"c{number}") | values for number in numbers]


@dataclass
class Corpus:
    source: list = field(default_factory=list)
    index: list = field(default_factory=list)
    cache: list = field(default_factory=list)
    jobs: list = field(default_factory=list)
    expected: set = field(default_factory=set)

    def add(self, id, *index, finding=None, **in_source):
        """A document with a set of chunks for each of `index`."""
        self.source.append(document(id, **in_source))
        for values in index:
            self.index += chunks(id, **values)
        if finding:
            self.expected.add((finding, id))

    @property
    def listings(self):
        return {"source": self.source, "index": self.index, "cache": self.cache, "jobs": self.jobs}


def innocent():
    corpus = Corpus()
    for id in ("plain", "007", "1e3", "NULL", "two words", "휴가 규정.md", 'it\'s "so", yes;no'):
        corpus.add(id, {})
    corpus.add("closed old version", {}, {"source_version": "1", "valid_to": PAST})
    corpus.add("flagged copy", {}, {"deleted_at": PAST, "readers": ["eve"]})
    corpus.add("flagged delete", {"deleted_at": PAST}, deleted_at=PAST)
    corpus.add("finished delete", deleted_at=PAST)
    corpus.add("finished expiry", {"valid_to": PAST}, valid_to=PAST)
    corpus.add("expires later", {"valid_to": FUTURE}, valid_to=FUTURE)
    corpus.add("readers reordered", {"readers": ["bob", "alice"]})
    corpus.add("no readers", {"readers": []}, readers=[])
    corpus.add("emptied", chunk_count=0)
    corpus.cache.append({"source_document_id": "plain", "source_version": "2"})
    corpus.jobs += [{"source_document_id": "plain", "status": s} for s in ("done", "queued")]
    return corpus


def drifted():
    corpus = innocent()
    for id in ("7", "1000", "=1+1"):
        corpus.index += chunks(id)
        corpus.expected.add(("orphan", id))
    old = {"source_version": "1", "content_hash": "ff00"}
    corpus.add("deleted", old, deleted_at=PAST, finding="deleted_but_searchable")
    corpus.add("stale", old, finding="stale_version")
    corpus.add("mixed", {}, old, finding="mixed_versions")
    corpus.add("drift", {"content_hash": "ff00"}, finding="content_drift")
    corpus.add("missing", finding="missing")
    corpus.add("only flagged", {"deleted_at": PAST}, finding="missing")
    corpus.add("partial", {}, chunk_count=3, finding="partial")
    corpus.add("twice", {"numbers": (0, 1, 1)}, finding="duplicate_chunks")
    corpus.add("expired", {}, valid_to=PAST, finding="expired")
    corpus.add("old", {"pipeline_version": "p1"}, finding="old_pipeline")
    corpus.add("revoked", {}, readers=["alice"], finding="acl_drift")
    corpus.add("cached", {}, finding="dangling_cache")
    corpus.cache += [
        {"source_document_id": id, "source_version": version}
        for id, version in (("cached", "1"), ("cached", "2"), ("finished delete", "2"))
    ]
    corpus.jobs.append({"source_document_id": "007", "status": "failed"})
    corpus.expected |= {("dangling_cache", "finished delete"), ("dead_job", "007")}
    return corpus
