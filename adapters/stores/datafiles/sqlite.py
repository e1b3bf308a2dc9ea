"""Every table and term index of an SQLite database. Views and extensions are never run."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from zlib import crc32

from ragcanary.adapters.stores.bare import id_columns, keys_of
from ragcanary.adapters.stores.datafiles.snapshots import Snapshot
from ragcanary.adapters.stores.datafiles.sqlite_pages import Sieve, varint
from ragcanary.adapters.stores.source import Record
from ragcanary.adapters.stores.sqlite import identifier
from ragcanary.adapters.stores.values import marked_rows
from ragcanary.adapters.stores.vectors import vector_in

_TABLES = "SELECT name, rootpage, sql FROM sqlite_master WHERE type = 'table'"
_STORED_COLUMNS = "SELECT name FROM pragma_table_xinfo(?) WHERE hidden IN (0, 3)"
_FULL_TEXT = re.compile(r"\busing\s+[\"'`\[]?(fts[345])\b", re.I)
_INDEX_PARTS = {
    "fts3": ("_segments", "_segdir", "_stat"),
    "fts4": ("_segments", "_segdir", "_stat", "_docsize"),
    "fts5": ("_data", "_idx", "_config", "_docsize"),
}
_TROUBLE = (sqlite3.Error, UnicodeDecodeError)  # an error may quote a damaged schema
_AFTER_ANY_TERM = "\U0010ffff"
_SEGMENT_SHIFT = 37  # a page of an FTS5 index has the id `segment << 37 | number`


def sqlite_records(copy: Snapshot, markers: Sequence[str]) -> Iterator[Record]:
    """Opening the copy finishes or undoes what its log holds."""
    sieve = Sieve(copy, markers)
    try:
        with closing(sqlite3.connect(copy.path, check_same_thread=False)) as db:
            db.text_factory = _text
            db.execute("PRAGMA trusted_schema = OFF")
            sieve.prepare(db)
            yield from _database(db, sieve, markers)
    except _TROUBLE as error:
        yield Record(None, {}, unread=_cause(error))


def _database(db: sqlite3.Connection, sieve: Sieve, markers: Sequence[str]) -> Iterator[Record]:
    tables = db.execute(_TABLES).fetchall()
    indexes = {name: it[1].lower() for name, _, sql in tables if (it := _FULL_TEXT.search(sql))}
    skipped = {name + ending for name in indexes for ending in _INDEX_PARTS[indexes[name]]}
    # Another virtual table keeps its data in plain ones, which are read in its place.
    plain = [name for name, root_page, _ in tables if root_page and name not in skipped]
    for name, _, sql in tables:
        try:
            if name in plain:
                names = [column for (column,) in db.execute(_STORED_COLUMNS, [name])]
                condition = sieve.condition(sql, names)
                yield from _rows(db, name, names, condition, markers, is_only=len(plain) == 1)
            elif name in indexes and "trigram" not in sql.lower():
                yield from _terms(db, name, indexes[name], markers)
            elif name in indexes and f"{name}_content" not in plain:
                yield from _from_trigrams(db, name, markers)
        except _TROUBLE as error:
            yield Record(None, {}, part=name, unread=_cause(error))


def _rows(
    db: sqlite3.Connection,
    table: str,
    names: Sequence[str],
    condition: str,
    markers: Sequence[str],
    *,
    is_only: bool,
) -> Iterator[Record]:
    select = f"SELECT {', '.join(map(identifier, names))} FROM {identifier(table)}"
    for values in _decoding(db, f"{select} WHERE {condition}", names, markers):
        vectors = list(filter(None, map(vector_in, values.values())))
        incidental = not (vectors or is_only)
        yield Record(None, values, vectors, table, bool(vectors), incidental)
    sample = dict(zip(names, db.execute(f"{select} LIMIT 1").fetchone() or (), strict=False))
    vector = next((name for name in sample if vector_in(sample[name])), None)
    if markers and vector and (ids := id_columns(sample)):
        columns = f"{', '.join(map(identifier, ids))}, CAST({identifier(vector)} AS BLOB)"
        rows = db.execute(
            f"SELECT {columns} FROM {identifier(table)} WHERE {identifier(vector)} NOTNULL"
        )
        keys = keys_of(ids, ((*row[:-1], crc32(row[-1])) for row in rows))
        yield Record(None, {}, part=table, bare=keys)


def _decoding(
    db: sqlite3.Connection, select: str, names: Sequence[str], markers: Sequence[str]
) -> Iterator[dict[str, object]]:
    """The quick way to decode text fails at a byte that isn't UTF-8. Then it starts again."""
    try:
        db.text_factory = str
        yield from marked_rows(db.execute(select).fetchmany, names, markers)
    except sqlite3.OperationalError:
        db.text_factory = _text
        yield from marked_rows(db.execute(select).fetchmany, names, markers)
    finally:
        db.text_factory = _text


def _terms(
    db: sqlite3.Connection, table: str, module: str, markers: Sequence[str]
) -> Iterator[Record]:
    kind = "fts5vocab(main, {}, row)" if module == "fts5" else "fts4aux(main, {})"
    _look_into(db, kind.format(identifier(table)))
    between = "SELECT DISTINCT term FROM temp.ragcanary_terms WHERE term >= ? AND term < ?"
    for start in markers or [""]:
        for (term,) in db.execute(between, [start, start + _AFTER_ANY_TERM]):
            yield _term(table, term)
        if module == "fts5":
            for term in _stored_terms(db, table, start.encode()):
                if not db.execute(
                    "SELECT 1 FROM temp.ragcanary_terms WHERE term = ?", [term]
                ).fetchone():
                    yield _term(table, term)._replace(state="old version")


def _stored_terms(db: sqlite3.Connection, table: str, start: bytes) -> Iterator[str]:
    """Those of deleted rows too, which FTS5 keeps until it merges its segments."""
    prefix = b"0" + start  # other digits lead the terms of prefix indexes
    pages = f"""
        SELECT segid, max(iif(CAST(term AS BLOB) <= :low, pgno >> 1, 1)), max(pgno >> 1)
        FROM {identifier(f"{table}_idx")} WHERE CAST(term AS BLOB) <= :high GROUP BY segid
    """
    leaves = f"SELECT block FROM {identifier(f'{table}_data')} WHERE id BETWEEN ? AND ?"
    for segment, *ends in db.execute(pages, {"low": prefix, "high": prefix + b"\xff"}).fetchall():
        for (leaf,) in db.execute(leaves, [segment << _SEGMENT_SHIFT | end for end in ends]):
            yield from (_text(it[1:]) for it in _terms_of_leaf(leaf) if it.startswith(prefix))


def _terms_of_leaf(leaf: bytes) -> Iterator[bytes]:
    """Its end lists where each term is. A term leaves out what it shares with the one before."""
    listed, offset, term = int.from_bytes(leaf[2:4]), 0, b""
    while listed < len(leaf):
        step, listed = varint(leaf, listed)
        offset += step
        shared, at = varint(leaf, offset) if term else (0, offset)
        size, at = varint(leaf, at)
        yield (term := term[:shared] + leaf[at : at + size])


def _from_trigrams(db: sqlite3.Connection, table: str, markers: Sequence[str]) -> Iterator[Record]:
    """Each trigram is stored with its position, which gives the text back."""
    name = identifier(table)
    matching = f"SELECT rowid FROM {name} WHERE {name} MATCH ?"
    asked = [" OR ".join(f'"{marker}"' for marker in markers)] if markers else []
    if asked and not db.execute(matching, asked).fetchone():
        return
    _look_into(db, f"fts5vocab(main, {name}, instance)")
    texts = f"""
        SELECT group_concat(iif(offset, substr(term, 3), term), '') FROM (
            SELECT * FROM temp.ragcanary_terms {f"WHERE doc IN ({matching})" if asked else ""}
            ORDER BY doc, col, offset
        ) GROUP BY doc, col
    """
    yield from (_term(table, text) for (text,) in db.execute(texts, asked))


def _look_into(db: sqlite3.Connection, index: str) -> None:
    db.execute("DROP TABLE IF EXISTS temp.ragcanary_terms")
    db.execute(f"CREATE VIRTUAL TABLE temp.ragcanary_terms USING {index}")


def _term(table: str, term: str) -> Record:
    return Record(None, {"term": term}, part=f"{table} (terms)", has_vector=False, incidental=True)


def _cause(error: Exception) -> str:
    code = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
    if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return "It is damaged or encrypted"
    if "no such" in str(error):
        return "It needs an extension of SQLite, and none is ever loaded"
    return f"SQLite can't read it ({code})"


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
