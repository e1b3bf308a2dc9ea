"""The audit on live stores: beside three other tools on Chroma, and beside the bare listing.

python -m benchmarks.audit_stores [--chunks 50000] [--only chroma qdrant postgresql]

The other tools are installed under .tools/. A bare listing is a process that pages through the
store's metadata with the maker's client and keeps nothing.
"""

import argparse
import csv
import hashlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from benchmarks.audit_timing import Timing, audit_command, timed
from tests import services
from tests.stores import engines

PEERS = Path(".tools/audit-peers").absolute()
RUNS = 3
DIMENSIONS = 384
ORPHANS = 10
BARE = {
    "chroma folder": """
import chromadb
chunks = chromadb.PersistentClient("chroma").get_collection("chunks")
for start in range(0, chunks.count(), 5000):
    chunks.get(include=["metadatas"], offset=start, limit=5000)
""",
    "chroma server": """
import chromadb, sys
chunks = chromadb.HttpClient(sys.argv[1]).get_collection("chunks")
for start in range(0, chunks.count(), 5000):
    chunks.get(include=["metadatas"], offset=start, limit=5000)
""",
    "qdrant": """
from qdrant_client import QdrantClient
client = QdrantClient(path="qdrant")
page, after = client.scroll("chunks", limit=5000)
while after is not None:
    page, after = client.scroll("chunks", limit=5000, offset=after)
""",
    "postgresql": """
import sqlalchemy, sys
with sqlalchemy.create_engine(sys.argv[1]).connect() as db:
    rows = db.execution_options(yield_per=5000).execute(sqlalchemy.text("SELECT * FROM chunks"))
    for row in rows.mappings():
        dict(row)
""",
}


def text_of(number: int) -> str:
    return f"Policy {number}. " + "Staff may carry over five days of leave. " * 20


def documents(chunks: int) -> Iterator[dict[str, Any]]:
    for number in range(chunks // 10):
        yield {
            "source_document_id": f"doc-{number}.md",
            "source_version": "2",
            "content_hash": hashlib.sha256(text_of(number).encode()).hexdigest(),
            "readers": "alice,bob",
            "pipeline_version": "p2",
        }


def chunk_rows(chunks: int) -> Iterator[dict[str, Any]]:
    for document in documents(chunks):
        for part in range(10):
            yield document | {"chunk_id": f"{document['source_document_id']}#{part}"}


def write_source(folder: Path, chunks: int) -> None:
    rows = [document | {"chunk_count": 10} for document in documents(chunks)][ORPHANS:]
    with (folder / "source.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def audited(folder: Path, **index: str) -> Timing:
    section = {"source": {"adapter": "table", "path": "source.csv"}, "index": index}
    (folder / "target.yaml").write_text(json.dumps({"audit": section}))
    timing = timed(audit_command(), folder, RUNS)
    counts = json.loads((folder / "out/audit.json").read_text())["counts"]
    if counts.get("orphan") != ORPHANS or sum(counts.values()) != ORPHANS:
        sys.exit(f"The audit found {counts}")
    return timing


def beside_bare(name: str, ours: Timing, folder: Path, *arguments: str) -> None:
    bare = timed([sys.executable, "-c", BARE[name], *arguments], folder, RUNS)
    print(f"{name}\n  {'audit':20}{ours}")
    print(f"  {'bare listing':20}{bare}  the audit takes {ours.seconds / bare.seconds:.2f}x")


def beside_peer(ours: Timing, folder: Path, name: str, arguments: str, runs: int = RUNS) -> None:
    theirs = timed([PEERS / "bin" / name, *arguments.split()], folder, runs)
    print(f"  {name:20}{theirs}  the audit is {theirs.seconds / ours.seconds:.2f}x as fast")


def install_peers() -> None:
    if not (PEERS / "bin/raghealth").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        peers = ["raghealth==0.5.5", "ragfresh==0.1.0", "rag-staleness-check==0.1.2"]
        chroma = f"chromadb=={version('chromadb')}"
        subprocess.run([PEERS / "bin/pip", "install", "--quiet", *peers, chroma], check=True)


def write_for_peers(folder: Path, chunks: int) -> None:
    """The same source, in the form that each of them takes."""
    (folder / "docs").mkdir()
    numbers = range(ORPHANS, chunks // 10)
    for number in numbers:
        (folder / f"docs/doc-{number}.md").write_text(text_of(number))
    listed = [{"doc_id": f"doc-{n}.md", "last_modified": "2024-01-01T00:00:00Z"} for n in numbers]
    (folder / "manifest.json").write_text(json.dumps({"manifest_version": 1, "documents": listed}))
    store = {"path": "chroma", "collection": "chunks", "source_path_key": "source_document_id"}
    config = {
        "store": {"type": "chroma", **store},
        "source": {"type": "filesystem", "root": "docs"},
        "scan": {"include_embeddings": False},  # its quickest form
    }
    (folder / "raghealth.yaml").write_text(json.dumps(config))
    timed([PEERS / "bin/ragfresh", "init", "docs", "--db", "ledger.db"], folder)


def chroma(folder: Path, chunks: int) -> None:
    install_peers()
    write_for_peers(folder, chunks)
    rows, random = list(chunk_rows(chunks)), np.random.default_rng(0)
    with closing(engines.chroma_client(path=folder / "chroma")) as client:
        quick_to_build = {"hnsw": {"ef_construction": 10, "max_neighbors": 4}}
        collection = client.create_collection(
            "chunks", configuration=quick_to_build, embedding_function=None
        )
        for page in (rows[start : start + 5000] for start in range(0, chunks, 5000)):
            vectors = random.standard_normal((len(page), DIMENSIONS), dtype=np.float32)
            collection.add(
                [row["chunk_id"] for row in page], vectors, page, [text_of(0)] * len(page)
            )
    ours = audited(folder, adapter="chroma", path="chroma", collection="chunks")
    beside_bare("chroma folder", ours, folder)
    beside_peer(ours, folder, "raghealth", "scan -c raghealth.yaml")
    place = "--chroma-collection chunks --chroma-path chroma --chunk-separator #"
    beside_peer(ours, folder, "ragfresh", f"check docs --db ledger.db {place}")
    with engines.chroma_server(folder / "chroma") as url:
        ours = audited(folder, adapter="chroma", url=url, collection="chunks")
        beside_bare("chroma server", ours, folder, url)
        place = f"--engine chroma --dsn {urlsplit(url).netloc} --collection chunks"
        # It reads only a server. One sampled vector keeps its search for near duplicates short.
        rest = "--doc-id-field source_document_id --source manifest.json --sample-size 1"
        beside_peer(ours, folder, "rag-staleness-check", f"{place} {rest}", runs=2)


def qdrant(folder: Path, chunks: int) -> None:
    from qdrant_client import QdrantClient, models

    with closing(QdrantClient(path=str(folder / "qdrant"))) as client:
        client.create_collection("chunks", models.VectorParams(size=2, distance="Dot"))
        client.upload_collection("chunks", [[1.0, 0.0]] * chunks, chunk_rows(chunks), range(chunks))
    ours = audited(folder, adapter="qdrant", path="qdrant", collection="chunks")
    beside_bare("qdrant", ours, folder)


def postgresql(folder: Path, chunks: int) -> None:
    import psycopg

    with services.postgres() as url:
        with psycopg.connect(url.replace("+psycopg", "")) as db:
            db.execute(f"CREATE TABLE chunks ({' text, '.join(next(chunk_rows(10)))} text)")
            with db.cursor().copy("COPY chunks FROM STDIN") as copy:
                for row in chunk_rows(chunks):
                    copy.write_row(list(row.values()))
        ours = audited(folder, adapter="sql", url=url, table="chunks")
        beside_bare("postgresql", ours, folder, url)


def main() -> None:
    stores = {"chroma": (chroma, 1), "qdrant": (qdrant, 1), "postgresql": (postgresql, 20)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chunks", type=int, default=50_000, help="PostgreSQL gets 20 times this")
    parser.add_argument("--only", nargs="+", choices=stores, default=list(stores))
    arguments = parser.parse_args()
    for measure, scale in map(stores.__getitem__, arguments.only):
        with tempfile.TemporaryDirectory() as folder:
            write_source(Path(folder), arguments.chunks * scale)
            measure(Path(folder), arguments.chunks * scale)


if __name__ == "__main__":
    main()
