"""The audit on CSV files, beside a plain csv-and-dict script, which must find the same.

python -m benchmarks.audit_files [--chunks 5000000 50000000]

The script needs over 200 bytes a chunk, so it runs only on the first size.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.audit_timing import Timing, audit_command, timed

# Ten chunks a document. `kind` gives one document in a thousand each sort of drift.
DOCUMENTS = """
    SELECT
        n % 1000 AS kind,
        printf('doc-%09d', n) AS source_document_id,
        2 + n % 5 AS source_version,
        md5(n::VARCHAR) AS content_hash,
        NULL AS deleted_at,
        NULL AS valid_to,
        'alice;team-' || n % 50 AS readers,
        'p2' AS pipeline_version,
        {rest}
"""
SOURCE = f"""
    SELECT * EXCLUDE kind REPLACE (
        if(kind = 1, '2024-06-01T00:00:00Z', NULL) AS deleted_at,
        if(kind = 2, '2024-06-01T00:00:00Z', NULL) AS valid_to,
        if(kind = 3, 11, 10) AS chunk_count
    )
    FROM ({DOCUMENTS.format(rest="10 AS chunk_count, '2024-01-01T10:00:00Z' AS updated_at")}
          FROM range(getvariable('chunks') // 10) AS numbers(n))
    WHERE kind <> 4
"""
INDEX = f"""
    SELECT * EXCLUDE (kind, part) REPLACE (
        if(kind = 5 OR kind = 6 AND part = 0, 1, source_version) AS source_version,
        if(kind = 7, md5(content_hash), content_hash) AS content_hash,
        if(kind = 8, 'p1', pipeline_version) AS pipeline_version,
        if(kind = 9, readers || ';eve', readers) AS readers
    ), source_document_id || '#' || if(kind = 10, part // 2, part) AS chunk_id
    FROM ({DOCUMENTS.format(rest="part")}
          FROM (SELECT range // 10 AS n, range % 10 AS part FROM range(getvariable('chunks'))))
    WHERE kind <> 11
"""
TARGET = """
audit:
  source: {adapter: table, path: source.csv}
  index: {adapter: table, path: index.csv}
"""


def write_exports(folder: Path, chunks: int) -> None:
    with duckdb.connect(config={"memory_limit": "200MB"}) as db:
        db.execute(f"SET enable_progress_bar = false; SET VARIABLE chunks = {chunks}")
        db.sql(SOURCE).write_csv(str(folder / "source.csv"))
        db.sql(INDEX).write_csv(str(folder / "index.csv"))
    (folder / "target.yaml").write_text(TARGET)


def show(chunks: int, timing: Timing, remark: str) -> None:
    print(f"{chunks:>12,} chunks, audit  {timing} {timing.megabytes:6.0f} MB  {remark}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chunks", type=int, nargs="+", default=[5_000_000])
    first, *others = parser.parse_args().chunks
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_exports(folder, first)
        ours = timed(audit_command(), folder, runs=3)
        plain = timed([sys.executable, Path(__file__).with_name("audit_plain.py")], folder)
        counts = json.loads((folder / "out/audit.json").read_text())["counts"]
        if counts != (theirs := json.loads((folder / "output.txt").read_text())):
            sys.exit(f"The audit found {counts}, and the script {theirs}")
        print(f"{first:>12,} chunks, script {plain} {plain.megabytes:6.0f} MB")
        show(first, ours, f"{plain.seconds / ours.seconds:.1f}x as fast")
        for chunks in others:
            write_exports(folder, chunks)
            large = timed(audit_command(), folder)
            growth = large.seconds / ours.seconds / (chunks / first)
            show(chunks, large, f"{growth:.2f}x the time for each chunk")
            found = json.loads((folder / "out/audit.json").read_text())["counts"]
            if found != {name: each * chunks // first for name, each in counts.items()}:
                sys.exit(f"The audit found {found}, out of proportion to {counts}")


if __name__ == "__main__":
    main()
