import gzip
import mmap
import random
import sqlite3
import struct
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragcanary.adapters.port import Row
from ragcanary.adapters.stores.disk import DiskStore
from ragcanary.adapters.stores.vectors import KnownVectors
from ragcanary.adapters.testing import StoreTests
from tests.stores.engines import DIMENSIONS
from tests.stores.looking import ID, MARKERS, OTHER_SECRET, SECRET, rows, shows


def dense(seed, size=DIMENSIONS):
    numbers = random.Random(seed)
    return [numbers.uniform(-1, 1) for _ in range(size)]


def packed(vector):
    return struct.pack(f"<{len(vector)}f", *vector)


def finder_of(*rows_and_vectors):
    known = KnownVectors()
    for row, vector in rows_and_vectors:
        known.add("store", row, [packed(vector)], MARKERS)
    return known.finder()


class TestSharedSuite(StoreTests):
    many = 10

    @pytest.fixture
    def adapter(self, tmp_path):
        return DiskStore(path=tmp_path)

    @pytest.fixture
    def broken_adapter(self, tmp_path):
        return DiskStore(path=tmp_path / "missing")

    @pytest.fixture
    def backend(self, sqlite):
        sqlite.delete = lambda document: (sqlite.remove(document.id), sqlite.run("VACUUM"))
        return sqlite


@pytest.mark.parametrize(("secure_delete", "stays"), [("off", True), ("on", False)])
def test_sqlite_keeps_deleted_text_unless_told_not_to(tmp_path, secure_delete, stays):
    store = DiskStore(path=tmp_path)
    with closing(sqlite3.connect(tmp_path / "rag.db", isolation_level=None)) as db:
        db.executescript(f"PRAGMA secure_delete = {secure_delete}; CREATE TABLE chunks (body)")
        db.executemany("INSERT INTO chunks VALUES (?)", [[f"It is {SECRET}"], [OTHER_SECRET]])
        assert shows(store)
        db.execute("DELETE FROM chunks WHERE rowid = 1")
    assert shows(store) == stays


def test_chroma_keeps_a_deleted_vector(chroma_folder, tmp_path):
    store, disk = chroma_folder.store(), DiskStore(path=tmp_path)
    disk.use_stores([store])
    chroma_folder.add("ours", ID, "", vector=dense(1))
    rows(store)
    chroma_folder.remove("ours")
    assert rows(store) == []
    assert ID in {row.doc_id for row in rows(disk)}


def test_a_write_through_a_memory_map_shows(tmp_path):
    store = DiskStore(path=tmp_path)
    with (tmp_path / "segment").open("w+b") as file:
        file.truncate(8 << 20)
        with mmap.mmap(file.fileno(), 0) as memory:
            memory[5_000_000] = 1
            assert not shows(store)
            memory[5_000_001 : 5_000_001 + len(SECRET)] = SECRET.encode()
            assert shows(store)


def test_backups_are_unpacked_and_look_alikes_searched_raw(tmp_path):
    (tmp_path / "dump.gz").write_bytes(gzip.compress(SECRET.encode() * 20))
    (tmp_path / "page").write_bytes(b"\x1f\x8b\x08\xff" + OTHER_SECRET.encode())
    assert shows(DiskStore(path=tmp_path))
    assert shows(DiskStore(path=tmp_path), OTHER_SECRET)


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(0, 300), st.integers(0, 20), st.integers(0, 99))
def test_a_vector_is_found_at_any_offset_and_no_other_is(before, after, seed):
    finder = finder_of((Row(ID), dense(seed)))
    assert list(finder.find(bytes(before) + packed(dense(seed)) + bytes(after)))
    assert not list(finder.find(bytes(before) + packed(dense(seed + 1)) + bytes(after)))


@pytest.mark.parametrize("vector", [[0.0] * 384, [0.5] * 384, [1.0] + [0.0] * 383, dense(1, 4)])
def test_a_vector_that_others_may_have_by_chance_is_no_marker(vector):
    assert not list(finder_of((Row(ID), vector)).find(packed(vector) * 2))


def test_a_vector_that_survives_an_edit_shows_no_replaced_secret():
    finder = finder_of((Row([ID, SECRET]), dense(1)), (Row([ID, OTHER_SECRET]), dense(1)))
    assert [owner.labels for owner in finder.owners.values()] == [{ID}]
