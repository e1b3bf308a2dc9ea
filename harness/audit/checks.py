"""The 13 checks. Each has a query of the same name in sql/findings.sql."""

from collections.abc import Mapping
from dataclasses import dataclass

from ragcanary.result import Category


@dataclass(frozen=True)
class Check:
    name: str
    title: str
    category: Category
    needs: tuple[str, ...]  # listings and their columns, as in "source.deleted_at"
    cause: str

    def lacks(self, columns: Mapping[str, set[str]]) -> str:
        """Why it can't run on listings that have these columns, if it can't."""
        for role, _, column in (need.partition(".") for need in self.needs):
            if role not in columns:
                return f"The audit section has no `{role}` listing."
            if column and column not in columns[role]:
                return f"The {role} has no `{column}`. " + _REMEDIES.get((role, column), _MAP_IT)
        return ""


_MAP_IT = "Add it, or map it under `columns`."
_REMEDIES = {("source", "pipeline_version"): "Set `pipeline_version` in the audit section."}


def _in_both(column: str) -> tuple[str, ...]:
    return f"source.{column}", f"index.{column}"


_CHECKS = (
    Check(
        "orphan",
        "Every chunk belongs to a document in the source",
        "leak",
        (),
        "The sync sees only what exists, so a removed document is never deleted from the index. "
        "Keep tombstones, and delete these chunks by document id.",
    ),
    Check(
        "deleted_but_searchable",
        "No deleted document has live chunks",
        "leak",
        ("source.deleted_at",),
        "The delete never reached the index, stopped half way, or a late job undid it. "
        "Send it again, and have workers check the tombstone before they write.",
    ),
    Check(
        "stale_version",
        "Every indexed document is at the source's version",
        "leak",
        _in_both("source_version"),
        "A change event was lost, or an older one was applied last. Index these documents again.",
    ),
    Check(
        "mixed_versions",
        "No document is live at two versions",
        "leak",
        _in_both("source_version"),
        "An edit adds chunks without removing all of the old ones. "
        "Delete by document id and version, not by the new chunks' ids.",
    ),
    Check(
        "content_drift",
        "Indexed content has the source's hash",
        "leak",
        _in_both("content_hash"),
        "The content changed and the sync didn't notice. Detect changes by hash.",
    ),
    Check(
        "missing",
        "Every live document has a live chunk",
        "missing",
        (),
        "Ingestion failed or never began, or another document's delete took these chunks too.",
    ),
    Check(
        "partial",
        "Every document has all of its chunks",
        "missing",
        ("source.chunk_count",),
        "Ingestion stopped half way. Build a version aside, and switch to it once it is whole.",
    ),
    Check(
        "duplicate_chunks",
        "No chunk is stored twice",
        "defect",
        ("index.chunk_id",),
        "A repeated job wrote its chunks again. Derive row ids from document, version and chunk.",
    ),
    Check(
        "expired",
        "No expired document has live chunks",
        "leak",
        ("source.valid_to",),
        "`valid_to` doesn't reach the index. Copy it to the chunks, and filter on it.",
    ),
    Check(
        "old_pipeline",
        "Every document was indexed by the current pipeline",
        "defect",
        ("index.pipeline_version", "source.pipeline_version"),
        "The re-index after a change of model or chunker didn't finish. Index these again.",
    ),
    Check(
        "acl_drift",
        "The index has the source's readers",
        "leak",
        _in_both("readers"),
        "Readers are copied only when the content changes. Sync them on a change of access too.",
    ),
    Check(
        "dangling_cache",
        "No cache entry cites a deleted or replaced version",
        "leak",
        ("cache",),
        "Changes don't invalidate the cache. Erase entries by the documents that they cite.",
    ),
    Check(
        "dead_job",
        "No sync job has failed",
        "defect",
        ("jobs.status",),
        "Mend what made these jobs fail, and run them again.",
    ),
)
CHECKS = {check.name: check for check in _CHECKS}
