"""`disk` on the files of real engines, while their owner has them open."""

import gzip
import os
import random
import re
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import duckdb
import pytest

from ragcanary.adapters.stores import sweep, tree
from ragcanary.adapters.stores.datafiles import contents, snapshots
from ragcanary.adapters.stores.disk import DiskStore
from tests.stores.engines import DIMENSIONS
from tests.stores.looking import (
    ID,
    OTHER_ID,
    OTHER_SECRET,
    SECRET,
    every_row,
    places,
    rows,
    unread,
)
from tests.stores.test_disk import dense, packed

TEXT = f"The label is {SECRET}, as every report must show."
THEIRS = "Somebody else has written this."


@pytest.fixture
def store(tmp_path):
    return DiskStore(path=tmp_path)


@pytest.fixture
def db(tmp_path):
    """Gives up at once if it meets a lock."""
    path = tmp_path / "history.db"
    with closing(sqlite3.connect(path, 0, isolation_level=None, check_same_thread=False)) as db:
        db.executescript("PRAGMA secure_delete = off; PRAGMA synchronous = off")
        db.execute("CREATE TABLE messages (title, body)")
        db.execute("INSERT INTO messages VALUES ('theirs', ?)", [THEIRS])
        yield db


def put(db, body=TEXT):
    db.execute("INSERT INTO messages VALUES ('ours', ?)", [body])


def delete(db):
    db.execute("DELETE FROM messages WHERE title = 'ours'")


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_sqlite_from_a_live_row_to_free_space_to_nothing(db, store):
    put(db)
    assert places(store) == {"history.db: table messages": "live"}
    assert "Somebody" not in repr(rows(store))
    delete(db)
    assert places(store) == {"history.db: free space": "free space"}
    db.execute("VACUUM")
    assert rows(store) == []


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16be"])
@pytest.mark.parametrize("journal", ["delete", "wal"])
@pytest.mark.parametrize("page", [512, 4096, 65536])
def test_sqlite_gives_every_row_of_ours_wherever_it_lies(store, tmp_path, page, journal, encoding):
    numbers, ours = random.Random(page), set()
    tables = {"a": "(id INTEGER PRIMARY KEY, body)", "b": "(id PRIMARY KEY, body) WITHOUT ROWID"}
    tables |= {"c": "(id, body, rowid)", "d": "(id, body)"}
    with closing(sqlite3.connect(tmp_path / "app.db", isolation_level=None)) as db:
        db.executescript(f"PRAGMA page_size = {page}; PRAGMA encoding = '{encoding}'")
        db.executescript(f"PRAGMA journal_mode = {journal}; PRAGMA wal_autocheckpoint = 0; BEGIN")
        for name, columns in tables.items():
            db.execute(f"CREATE TABLE {name} {columns}")
            for number in range(60):
                text = "." * numbers.randrange(200) + f"{SECRET}{name}{number}"
                body = [text, gzip.compress(text.encode() * 9), text.encode("utf-32")][number % 3]
                key = numbers.choice([1, -1]) * numbers.getrandbits(numbers.choice([20, 56, 63]))
                rest = [(key + 1, "." * (page // 3)), (key + 2, "." * (page // 3))]
                db.executemany(f"INSERT INTO {name} (id, body) VALUES (?, ?)", [(key, body), *rest])
                ours.add(f"{SECRET}{name}{number}")
        db.execute("COMMIT")
        live = [row.content for row in rows(store) if ": table" in row.place]
    assert {it for it in ours if re.search(rf"{it}(?!\d)", repr(live))} == ours


def test_sqlite_gives_a_row_whose_marker_the_end_of_a_page_cuts(db, store):
    db.executescript("PRAGMA page_size = 512; VACUUM; BEGIN")
    for before in range(520):
        put(db, "." * before + SECRET + "." * (2000 - before))
    db.execute("COMMIT")
    assert sum(row.place.endswith("table messages") for row in rows(store)) == 520


def test_a_term_index_hides_no_table(db, store):
    db.execute("CREATE VIRTUAL TABLE search USING fts5(body)")
    db.execute("CREATE TABLE terms AS SELECT ? AS body", [TEXT])
    assert places(store) == {"history.db: table terms": "live"}


@pytest.mark.parametrize("word", [SECRET, "bodakulimeraso"])
def test_a_value_that_runs_into_the_next_is_not_taken_for_free_space(db, store, word):
    db.execute("INSERT INTO messages VALUES (?, 'abc')", [f"Notes {word}"])
    assert places(store, word) == {"history.db: table messages": "live"}


def test_a_live_preview_does_not_hide_the_deleted_text(db, store):
    db.execute("INSERT INTO messages VALUES ('preview', ?)", [TEXT[:25]])
    put(db)
    delete(db)
    assert places(store) == {"history.db: free space": "free space"}


def test_sqlite_s_log_is_told_from_its_rows(db, store):
    db.executescript("PRAGMA journal_mode = wal; PRAGMA secure_delete = on")
    put(db)
    in_log = {"history.db-wal": "write-ahead log"}
    assert places(store) == {"history.db: table messages": "live"} | in_log
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    delete(db)
    assert places(store) == in_log
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    assert places(store) == {}


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_no_file_is_made_or_changed(db, store, tmp_path, journal):
    db.execute(f"PRAGMA journal_mode = {journal}")
    put(db)
    db.close()
    before = files_in(tmp_path)
    assert places(store)
    assert files_in(tmp_path) == before


def test_an_open_transaction_neither_blocks_us_nor_counts(db, store):
    put(db)
    db.executescript("PRAGMA cache_size = 1; BEGIN EXCLUSIVE")
    delete(db)
    db.executemany("INSERT INTO messages VALUES ('more', ?)", [[THEIRS * 99]] * 99)
    assert places(store)["history.db: table messages"] == "live"


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_a_busy_writer_is_never_held_up_and_a_live_row_never_missed(db, store, journal):
    db.execute(f"PRAGMA journal_mode = {journal}")
    put(db)
    stop, failures = threading.Event(), []

    def write():
        try:
            while not stop.wait(0.001):
                db.execute("INSERT INTO messages VALUES ('more', ?)", [THEIRS * 50])
                db.execute("DELETE FROM messages WHERE title = 'more' AND random() % 3 = 0")
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.Error as error:
            failures.append(error)

    (writer := threading.Thread(target=write)).start()
    try:
        sweeps = [rows(store) for _ in range(10)]
    finally:
        stop.set()
        writer.join()
    assert failures == []
    for found in sweeps:
        assert any(row.place.endswith("messages") or "changing" in row.unread for row in found)


@pytest.mark.parametrize(
    "body", [gzip.compress(TEXT.encode() * 9, mtime=0), TEXT.encode("utf-16"), "x" * 4040 + TEXT]
)
def test_a_value_is_found_however_the_file_holds_it(db, store, body):
    db.execute("INSERT INTO messages VALUES (CAST(x'ff' AS text), 'not UTF-8')")
    put(db, body)
    assert places(store) == {"history.db: table messages": "live"}


def test_a_row_of_text_in_json_escapes_is_found(db, store):
    escaped = "".join(rf"\u{ord(letter):04x}" for letter in SECRET)
    put(db, f'{{"text": "{escaped}"}}')
    assert places(store) == {"history.db: table messages": "live"}


@pytest.mark.parametrize(
    "index",
    ["fts5(a, content='')", "fts5(a, content='', tokenize=trigram)", "fts4(a, content='')"],
)
def test_text_that_was_split_into_terms_is_found(db, store, index):
    db.execute(f"CREATE VIRTUAL TABLE search USING {index}")
    db.execute("INSERT INTO search (rowid, a) VALUES (1, ?)", [f"{THEIRS} {OTHER_SECRET} {TEXT}"])
    for secret in (SECRET, OTHER_SECRET):  # the second is stored as its ending
        assert places(store, secret) == {"history.db: table search (terms)": "live"}


@pytest.mark.parametrize(
    ("module", "table"), [("fts4", "search_data"), ("fts5", "search_segments")]
)
def test_a_table_that_is_named_like_a_part_of_an_index_is_read(db, store, module, table):
    db.executescript(f"CREATE VIRTUAL TABLE search USING {module}(a); CREATE TABLE {table} (a)")
    db.execute(f"INSERT INTO {table} VALUES (?)", [TEXT])
    assert places(store) == {f"history.db: table {table}": "live"}


def test_fts5_keeps_deleted_terms_until_it_merges(db, store):
    db.executescript("PRAGMA secure_delete = on; CREATE VIRTUAL TABLE search USING fts5(a)")
    words = " ".join(f"{letter}{number}" for letter in "az" for number in range(3000))
    db.execute("INSERT INTO search VALUES (?), (?)", [f"{words} {SECRET}", OTHER_SECRET])
    db.execute("DELETE FROM search WHERE rowid = 2")
    old = {"history.db: table search (terms), old versions": "old version"}
    assert places(store, OTHER_SECRET) == old
    db.execute("INSERT INTO search (search) VALUES ('optimize')")
    assert places(store, OTHER_SECRET) == {}


def test_a_view_is_never_run(db, store):
    db.execute(f"CREATE VIEW made_up AS SELECT '{SECRET[:3]}' || '{SECRET[3:]}'")
    assert rows(store) == []


def test_a_damaged_database_is_unread_and_its_bytes_still_count(db, store, tmp_path):
    put(db)
    with (tmp_path / "history.db").open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 12)
    assert unread(store) == {"history.db: table messages": "It is damaged or encrypted"}
    assert places(store) == {"history.db": "live"}


def test_a_damaged_schema_is_unread(db, store, tmp_path):
    path = tmp_path / "history.db"
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE", b"CREATE \xffABLE"))
    assert unread(store) == {"history.db": "It is damaged or encrypted"}


def test_an_encrypted_database_is_unread(store, tmp_path):
    (tmp_path / "vault.db").write_bytes(random.Random(1).randbytes(8192))
    (tmp_path / "bolt.db").write_bytes(bytes(8192))
    assert [*unread(store)] == ["vault.db"]


def test_a_huge_database_is_unread(db, store, monkeypatch):
    monkeypatch.setattr(snapshots, "LARGEST", 100)
    assert "too large" in unread(store)["history.db"]


def test_duckdb_is_read_while_another_process_holds_its_lock(store, tmp_path):
    owner = (
        "import duckdb, sys; db = duckdb.connect(sys.argv[1])\n"
        "for line in sys.stdin: db.execute(line); print(flush=True)"
    )
    command = [sys.executable, "-c", owner, tmp_path / "anything"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as process:

        def run(statement):
            print(statement, file=process.stdin)
            assert process.stdout.readline() == "\n"

        run(f"CREATE SCHEMA app; CREATE TABLE app.notes AS SELECT now() AS t, ['{TEXT}'] AS parts")
        before = files_in(tmp_path)
        assert places(store) == {"*: table app.notes": "live", "*.wal": "write-ahead log"}
        assert files_in(tmp_path) == before
        run("CHECKPOINT; DELETE FROM app.notes")
        assert places(store) == {"*: free space": "free space"}
        process.stdin.close()


def test_an_encrypted_or_damaged_duckdb_is_unread(store, tmp_path):
    with duckdb.connect(path := tmp_path / "rag.duckdb") as db:
        db.execute(f"CREATE TABLE notes AS SELECT '{TEXT}' AS body")
    os.truncate(path, 20_000)
    assert "damaged" in unread(store)["rag.duckdb"]


@pytest.fixture
def lance_table(tmp_path):
    import lance
    import pyarrow

    def append(*rows):
        table = pyarrow.Table.from_pylist(list(rows))
        if "vector" in table.schema.names:
            floats = table["vector"].cast(pyarrow.list_(pyarrow.float32(), DIMENSIONS))
            table = table.drop_columns("vector").append_column("vector", floats)
        return lance.write_dataset(table, tmp_path / "lancedb/recipes.lance", mode="append")

    return append


def test_lance_from_a_live_row_to_an_old_version_to_nothing(lance_table, store):
    from datetime import timedelta

    table = lance_table({"text": TEXT * 3000, "n": 1}, {"text": THEIRS * 3000, "n": 2})
    assert places(store) == {"lancedb/recipes.lance": "live"}
    table.delete("n = 1")
    old = {"lancedb/recipes.lance: old versions": "old version"}
    assert places(store) == old
    table.optimize.compact_files()
    assert places(store) == old
    table.cleanup_old_versions(timedelta(0))
    assert rows(store) == []


def test_a_damaged_lance_file_is_unread(lance_table, store, tmp_path):
    lance_table({"text": TEXT})
    (file,) = tmp_path.rglob("data/*.lance")
    file.write_bytes(b"\xff" * (file.stat().st_size - 8) + file.read_bytes()[-8:])
    assert [*unread(store)] == ["lancedb/recipes.lance/data/*.lance"]


def test_lance_without_its_library_is_unread(lance_table, store, monkeypatch):
    lance_table({"text": TEXT})
    monkeypatch.setitem(sys.modules, "ragcanary.adapters.stores.datafiles.lance", None)
    (cause,) = unread(store).values()
    assert "`lance` extra" in cause


def test_with_no_markers_every_row_of_every_engine_comes(db, lance_table, store, tmp_path):
    lance_table({"text": "in lance", "vector": dense(1)})
    with duckdb.connect(tmp_path / "rag.duckdb") as other:
        other.execute("CREATE TABLE notes AS SELECT 'in duckdb' AS body")
        other.execute(f"COPY (SELECT 'in parquet' AS body) TO '{tmp_path}/export.parquet'")
    live = repr([row.content for row in every_row(store) if row.state == "live"])
    assert [it for it in (THEIRS, "in lance", "in duckdb", "in parquet") if it not in live] == []


class TestLaterSweeps:
    @pytest.fixture
    def opened(self, monkeypatch):
        monkeypatch.setattr(tree, "_TICK", -1)
        real, names = contents.archives.kind_of, []

        def spy(stream):
            names.append(os.path.basename(stream.name))  # noqa: PTH119
            return real(stream)

        monkeypatch.setattr(contents.archives, "kind_of", spy)
        return names

    def test_only_what_may_have_changed_is_read(self, db, store, tmp_path, opened):
        db.execute("PRAGMA journal_mode = wal")
        (tmp_path / "notes.txt").write_text(THEIRS)
        (tmp_path / "segment").write_bytes(bytes(99))
        rows(store)
        opened.clear()
        rows(store)
        assert {"history.db", "notes.txt", "segment"} & {*opened} == {"segment"}
        put(db)  # changes only the log
        assert "history.db: table messages" in places(store)

    def test_a_binary_file_that_has_long_been_still_is_trusted(
        self, store, tmp_path, opened, monkeypatch
    ):
        monkeypatch.setattr(sweep, "_SAVED", -1)
        monkeypatch.setattr(sweep, "_saves_pages", lambda device: True)
        (tmp_path / "segment").write_bytes(bytes(99))
        rows(store), rows(store)
        assert opened == ["segment"]

    def test_a_lance_delete_changes_no_data_file_and_is_noticed(self, lance_table, store, opened):
        table = lance_table({"text": TEXT, "n": 1}, {"text": THEIRS, "n": 2})
        assert {*places(store).values()} == {"live"}
        table.delete("n = 1")
        assert {*places(store).values()} == {"old version"}


def test_a_vector_beside_our_text_is_then_found_in_other_files(chroma_folder, store, tmp_path):
    chroma_folder.add("ours", ID, TEXT, vector=dense(1))
    rows(store)
    (tmp_path / "index.bin").write_bytes(packed(dense(2) + dense(1)))
    assert "index.bin: raw vectors" in places(store)


def test_a_vector_s_bytes_are_shown_once_its_row_has_gone(lance_table, store):
    table = lance_table({"text": TEXT, "vector": dense(1)}, {"text": THEIRS, "vector": dense(2)})
    assert places(store) == {"lancedb/recipes.lance": "live"}
    table.delete("text LIKE '%label%'")
    assert places(store)["lancedb/recipes.lance/data/*.lance: raw vectors"] == "old version"


def test_the_vector_of_a_question_is_nobody_s(db, store, tmp_path):
    db.execute("CREATE TABLE cache (vector, answer)")
    db.execute("INSERT INTO cache VALUES (?, ?)", [packed(dense(1)), TEXT])
    (tmp_path / "asked_again.bin").write_bytes(packed(dense(1)))
    assert [*places(store)] == ["history.db: table cache"]


class TestBareVectors:
    """The text is in `chunks`, and the vectors are in a table with no text or document's id."""

    PLACE = "history.db: table vectors"

    @pytest.fixture(params=["number", "uuid"])
    def app(self, request, db):
        db.executescript("""
            PRAGMA secure_delete = on;
            CREATE TABLE chunks (id integer PRIMARY KEY, body, embedding_id, user_id);
            CREATE TABLE vectors (id, user_id, vector)
        """)

        def add(number, text, seed=None):
            key = number if request.param == "number" else f"{number:032}"
            user = "0b5e8c1a-7c1d-4e0f-9a55"
            vector = packed(dense(seed or number))
            db.execute("INSERT INTO vectors VALUES (?, ?, ?)", [key, user, vector])
            db.execute("INSERT INTO chunks VALUES (NULL, ?, ?, ?)", [text, key, user])
            return key

        return add

    def test_it_is_followed_after_its_text_has_gone(self, app, db, store):
        app(8, f"{OTHER_ID} {OTHER_SECRET}")
        ours = app(7, f"{ID} {TEXT}")
        assert self.PLACE in places(store)
        db.execute("DELETE FROM chunks")
        assert [*places(store)] == [self.PLACE]
        db.execute("UPDATE vectors SET vector = NULL WHERE id = ?", [ours])
        assert (places(store), [*places(store, OTHER_SECRET)]) == ({}, [self.PLACE])

    def test_other_people_s_rows_are_never_ours(self, app, db, store):
        ours = [app(7, f"{ID} {TEXT}"), app(8, f"{OTHER_ID} {OTHER_SECRET}")]
        app(1, THEIRS), app(2, THEIRS)  # these equal the row numbers of our chunks
        rows(store)
        db.execute("DELETE FROM chunks WHERE embedding_id IN (?, ?)", ours)
        db.execute("DELETE FROM vectors WHERE id IN (?, ?)", ours)
        if ours[0] == 7:
            app(7, THEIRS, seed=99)  # given out again before our next look
        app(9, THEIRS)
        assert rows(store) == []

    def test_the_vectors_may_be_in_another_engine(self, db, lance_table, store):
        db.executescript("PRAGMA secure_delete = on; CREATE TABLE chunks (chunk_id, body)")
        db.execute("INSERT INTO chunks VALUES (7, ?)", [TEXT])
        table = lance_table(*({"chunk_id": n, "vector": dense(n)} for n in (7, 8)))
        rows(store)
        db.execute("DELETE FROM chunks")
        assert [*places(store)] == ["lancedb/recipes.lance"]
        table.delete("chunk_id = 7")
        assert places(store) == {}
