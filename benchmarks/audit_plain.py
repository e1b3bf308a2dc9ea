"""The script that a team would write in place of the audit. It prints its counts as JSON."""

import csv
import json
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path

NOW = datetime.now(UTC)


def is_past(time: str) -> bool:
    return bool(time) and datetime.fromisoformat(time) <= NOW


def main() -> None:
    with Path("source.csv").open(newline="") as file:
        source = {row["source_document_id"]: row for row in csv.DictReader(file)}
    found: dict[str, set[str]] = defaultdict(set)
    current: dict[str, set[str]] = defaultdict(set)
    outdated = set()
    with Path("index.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            id = row["source_document_id"]
            if (doc := source.get(id)) is None:
                found["orphan"].add(id)
            elif row["deleted_at"] or is_past(row["valid_to"]):
                continue
            elif doc["deleted_at"] or is_past(doc["valid_to"]):
                found["deleted_but_searchable" if doc["deleted_at"] else "expired"].add(id)
            elif row["source_version"] != doc["source_version"]:
                outdated.add(id)
            else:
                if row["chunk_id"] in current[id]:
                    found["duplicate_chunks"].add(id)
                current[id].add(row["chunk_id"])
                if row["content_hash"] != doc["content_hash"]:
                    found["content_drift"].add(id)
                if row["pipeline_version"] != doc["pipeline_version"]:
                    found["old_pipeline"].add(id)
                if set(row["readers"].split(";")) != set(doc["readers"].split(";")):
                    found["acl_drift"].add(id)
    counts = Counter({name: len(ids) for name, ids in found.items()})
    for id, doc in source.items():
        if id in outdated:
            counts["mixed_versions" if id in current else "stale_version"] += 1
        if id in current:
            counts["partial"] += len(current[id]) < int(doc["chunk_count"])
        elif id not in outdated and not doc["deleted_at"] and not is_past(doc["valid_to"]):
            counts["missing"] += 1
    print(json.dumps(counts))


if __name__ == "__main__":
    main()
