"""Listings from real stores, and from stores that change or fail while they are listed."""

import json
import os
from contextlib import closing
from datetime import datetime
from hashlib import sha256

import pytest

from ragcanary.adapters.errors import Misconfigured, Unreachable
from tests import services
from tests.audit.corpus import chunks, document, drifted, innocent
from tests.audit.running import audit, write


@pytest.mark.slow  # importing the client takes seconds
def test_qdrant_with_a_nested_payload(tmp_path):
    from qdrant_client import QdrantClient, models

    corpus = drifted()
    with closing(QdrantClient(path=tmp_path / "qdrant")) as client:
        client.create_collection("chunks", models.VectorParams(size=2, distance="Dot"))
        points = [
            models.PointStruct(id=n, vector=[1, n], payload={"text": "private", "metadata": row})
            for n, row in enumerate(corpus.index)
        ]
        client.upsert("chunks", points)
    columns = {"source_document_id": "metadata.source_document_id"}
    index = {"adapter": "qdrant", "path": "qdrant", "collection": "chunks", "columns": columns}
    assert audit(tmp_path, **corpus.listings | {"index": index}).findings == corpus.expected


@pytest.mark.slow  # importing the client takes seconds
def test_chroma_which_has_no_nulls(tmp_path):
    import chromadb

    corpus = drifted()
    rows = [
        {name: value for name, value in row.items() if value not in (None, [])}
        for row in corpus.index
    ]
    settings = chromadb.Settings(anonymized_telemetry=False)
    with closing(chromadb.PersistentClient(tmp_path / "chroma", settings)) as client:
        client.create_collection("chunks", embedding_function=None).add(
            [str(n) for n in range(len(rows))], [[1.0, 2.0]] * len(rows), rows
        )
    index = {"adapter": "chroma", "path": "chroma", "collection": "chunks"}
    assert audit(tmp_path, **corpus.listings | {"index": index}).findings == corpus.expected


def test_a_folder_of_documents_is_compared_by_hash(tmp_path):
    (tmp_path / "docs").mkdir()
    for name in ("same.md", "edited.md", "new.md"):
        os.utime(write(tmp_path / "docs" / name, name), (1.7e9, 1.7e9))
    indexed = {"same.md": b"same.md", "edited.md": b"before", "removed.md": b"removed.md"}
    index = [chunks(id, content_hash=sha256(text).hexdigest())[0] for id, text in indexed.items()]
    done = audit(
        tmp_path, source={"adapter": "folder", "path": "docs", "hash": "sha256"}, index=index
    )
    assert done.findings == {
        ("content_drift", "edited.md"),
        ("missing", "new.md"),
        ("orphan", "removed.md"),
    }


LINEAGE = """source_document_id text, source_version int, content_hash text, deleted_at timestamptz,
    valid_to timestamp, readers text[], pipeline_version text"""
TABLES = {
    "source": f"{LINEAGE}, chunk_count numeric(6, 1), updated_at timestamptz",
    "index": f"{LINEAGE}, chunk_id text",
    "cache": "source_document_id text, source_version bigint",
    "jobs": "source_document_id text, status text",
}


def test_postgresql_for_all_four_listings(tmp_path):
    import psycopg

    corpus = drifted()
    with services.postgres() as url:
        with psycopg.connect(url.replace("+psycopg", "")) as db:
            for name, columns in TABLES.items():
                db.execute(f'CREATE TABLE "{name}" ({columns})')
                rows = f'json_populate_recordset(NULL::"{name}", %s)'
                insert = f'INSERT INTO "{name}" SELECT * FROM {rows}'
                db.execute(insert, [json.dumps(corpus.listings[name])])
        done = audit(tmp_path, **{n: {"adapter": "sql", "url": url, "table": n} for n in TABLES})
    assert done.findings == corpus.expected


class Scripted:
    """Each listing gives the next of `SCRIPTS[name]`. An exception among the rows is raised."""

    def __init__(self, *, name: str) -> None:
        self.listings = iter(SCRIPTS[name])

    def list_rows(self, fields):
        for row in next(self.listings):
            if isinstance(row, Exception):
                raise row
            yield {name: row[name] for name in fields if name in row}


SCRIPTS = {}


def scripted(name, *listings):
    SCRIPTS[name] = listings
    return {"adapter": f"{__name__}:Scripted", "name": name}


def test_what_changes_while_it_is_listed_is_no_finding(tmp_path):
    before = [document(id) for id in ("same", "edited", "removed", "never indexed")]
    after = [before[0], document("edited", source_version="3"), document("added"), before[3]]
    index = chunks("same") + chunks("edited", source_version="3") + chunks("added") + chunks("gone")
    done = audit(tmp_path, source=scripted("s", before, after), index=scripted("i", index))
    assert done.findings == {("missing", "never indexed"), ("orphan", "gone")}


def test_values_of_any_python_type_are_compared(tmp_path):
    values = {"content_hash": b"\xab\x12", "readers": {"bob", "alice"}, "source_version": 2}
    source = [document("a"), document("b")]
    rows = chunks("a", **values) + chunks("b", deleted_at=datetime.fromisoformat("2024-01-01"))
    assert audit(tmp_path, source=source, index=scripted("i", rows)).findings == {("missing", "b")}


@pytest.mark.parametrize(
    ("error", "status", "says"),
    [
        (Unreachable("the store went away"), 3, "the store went away"),
        (KeyError("someone's private text"), 3, "KeyError"),
        (Misconfigured("there is no such collection"), 2, "audit.index: there is no such"),
    ],
)
def test_a_listing_that_breaks_off_proves_nothing(tmp_path, error, status, says):
    corpus = innocent()
    done = audit(tmp_path, source=corpus.source, index=scripted("i", [*corpus.index, error]))
    assert done.status == status
    assert says in done.output
    assert "private" not in done.output
