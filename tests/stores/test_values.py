"""Values that are escaped or packed."""

import gzip
import json
import random
import zlib

import pytest

from ragcanary.adapters.stores import archives
from ragcanary.adapters.stores.disk import DiskStore
from ragcanary.adapters.stores.sql import postgres as postgres_tables
from ragcanary.canaries.decoding import decoded
from tests.stores.looking import ID, SECRET, every_row, rows, shows, unread

ESCAPED = "".join(rf"\u{ord(letter):04X}" for letter in SECRET)
NOISE = random.Random(0).randbytes(400_000)


def too_deep():
    value = SECRET.encode() * 9
    for _ in range(6):
        value = gzip.compress(value + bytes(999))
    return value


def damaged():
    value = zlib.compress(NOISE + SECRET.encode() * 9)
    return value[:200_000] + b"?" + value[200_000:]


@pytest.mark.parametrize("engine", ["sqlite", "postgres", "chroma_folder"])
@pytest.mark.parametrize("text", [ESCAPED, json.dumps([ESCAPED]), ESCAPED[:18] + SECRET[3:]])
def test_text_in_json_escapes_passes_a_store_s_filter(request, engine, text):
    engine = request.getfixturevalue(engine)
    engine.add("ours", "an id", text)
    engine.add("theirs", "another id", r"caf\u00e9 \u003c")
    (row,) = rows(engine.store())
    assert SECRET in decoded(repr(row.content))


def with_files(engine, *values):
    engine.run("DROP TABLE IF EXISTS files")
    engine.run("CREATE TABLE files (id text, data bytea)")
    for value in values:
        engine.run("INSERT INTO files VALUES (:id, :value)", id=ID[::-1], value=value)
    return engine.store(table="files")


def test_a_zlib_value_is_searched_to_its_end(sqlite):
    value = zlib.compress(bytes(archives.LARGEST_UNPACKED) + SECRET.encode() * 9)
    assert shows(with_files(sqlite, value))


@pytest.mark.parametrize("first", [b"", b"other words", NOISE], ids=len)
def test_each_of_several_zlib_streams_is_searched(sqlite, first):
    text = SECRET.encode() + b" " * 99
    value = b"".join(map(zlib.compress, [first, b" " * 99 + text[:9], text[9:]]))
    store = with_files(sqlite, value + b"no stream")
    assert shows(store)
    assert not unread(store)


@pytest.mark.parametrize("value", [too_deep, damaged])
def test_a_value_that_cannot_be_unpacked_whole_is_not_clean(sqlite, tmp_path, value):
    table = with_files(sqlite, value(), SECRET.encode())
    lookup = sqlite.store(table="files", id_field="id")
    assert any(row.unread for row in rows(lookup, ID[::-1]))
    for store in (table, sqlite.whole(), DiskStore(path=tmp_path)):
        (place,) = unread(store)
        assert place.endswith("table files")
        assert shows(store)
        assert any(row.unread for row in every_row(store))


def test_a_value_that_only_begins_like_an_archive_is_clean(sqlite):
    starts = [b"x\x9c", b"\x1f\x8b", b"\x1f\x8b\x08", b"BZh"]
    values = [it + NOISE[at : at + size] for it in starts for at in range(30) for size in (9, 6000)]
    assert rows(with_files(sqlite, *values)) == []


def test_a_packed_large_object_that_comes_in_pieces_is_not_clean(postgres, monkeypatch):
    monkeypatch.setattr(postgres_tables, "LARGEST_UNPACKED", 100_000)
    postgres.run("SELECT lo_from_bytea(78, :value)", value=gzip.compress(NOISE))
    store = postgres.whole()
    try:
        assert ["large objects" in unread(store) for _ in range(2)] == [True, True]
    finally:
        store.offer().close()
        postgres.run("SELECT lo_unlink(78)")
