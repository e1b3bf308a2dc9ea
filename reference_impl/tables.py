"""The SQL schema. It is the only truth: every other store can be rebuilt from it."""

from sqlalchemy import JSON, Boolean, Column, Double, Index, Integer, MetaData, Table, Text
from sqlalchemy.dialects.postgresql import BIGINT

FORMAT = 1  # of these tables and of the data folder

metadata = MetaData()
Serial = Integer().with_variant(BIGINT, "postgresql")

facts = Table(
    "facts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

tenants = Table(
    "tenants",
    metadata,
    Column("tenant", Text, primary_key=True),
    Column("epoch", Serial, nullable=False),
)

documents = Table(
    "documents",
    metadata,
    Column("key", Text, primary_key=True),
    Column("tenant", Text, nullable=False),
    Column("id", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("readers", JSON, nullable=False),
    Column("version", Integer, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("live_version", Integer),
    Column("live_pipeline", Text),
    Column("chunk_count", Integer),
    Column("trashed", Boolean, nullable=False, default=False),
    Column("deleted_at", Double),
)
not_deleted = documents.c.deleted_at.is_(None)
Index(
    "one_document_per_id",
    documents.c.tenant,
    documents.c.id,
    unique=True,
    sqlite_where=not_deleted,
    postgresql_where=not_deleted,
)

versions = Table(
    "versions",
    metadata,
    Column("key", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("tenant", Text, nullable=False),
    Column("content_hash", Text, nullable=False),
    Column("saved_at", Double, nullable=False),
    Column("valid_from", Double),
    Column("valid_to", Double),
    Column("title", Text, nullable=False),
    Column("text", Text, nullable=False),
    Index("versions_by_start", "tenant", "valid_from"),
    Index("versions_by_end", "tenant", "valid_to"),
)

# One row for each delete, kept for good. It holds neither the document's id nor its text.
tombstones = Table(
    "tombstones",
    metadata,
    Column("key", Text, primary_key=True),
    Column("event_id", Text, nullable=False),
    Column("tenant", Text, nullable=False),
    Column("id_hash", Text, nullable=False, index=True),
    Column("version", Integer, nullable=False),
    Column("reason_class", Text, nullable=False),
    Column("deleted_at", Double, nullable=False),
    Column("steps", JSON, nullable=False, default={}),  # when each was done
    Column("exceptions", JSON, nullable=False, default=[]),
    Column("completed_at", Double),
)

# Documents whose ingestion an operator has broken on purpose.
drills = Table("drills", metadata, Column("key", Text, primary_key=True))

jobs = Table(
    "jobs",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("tenant", Text, nullable=False),
    Column("key", Text, nullable=False, index=True),
    Column("version", Integer, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("status", Text, nullable=False),  # queued, running, done, cancelled or failed
    Column("attempts", Integer, nullable=False, default=0),
    Column("error", Text),
    Column("worker", Text),
    Column("created_at", Double, nullable=False),
    Column("due_at", Double, nullable=False),  # when to send it, or send it again
    Column("finished_at", Double),
    Index("jobs_by_urgency", "status", "priority", "due_at"),
)
running = jobs.c.status == "running"
Index("one_job_at_a_time", jobs.c.key, unique=True, sqlite_where=running, postgresql_where=running)
