"""Exports as people and programs save them give the same findings."""

import gzip
import io
import json
from datetime import UTC, datetime

import duckdb
import openpyxl
import pytest

from tests.audit.corpus import PAST, Corpus, ago, chunks, document, drifted
from tests.audit.running import as_csv, as_jsonl, audit, table, write

CITED = {"a": 2, "b": 1, "gone": 2}


def as_a_spreadsheet_saves_it(rows):
    header, *lines = as_csv(rows, delimiter=";").splitlines()
    header = header.replace("_", " ").title()
    above = ["sep=;", "Weekly export;;", ""]
    return "\ufeff" + "\r\n".join(
        [*above, header, *lines[:2], ";;;", "  ", *lines[2:], ";" * 7, ""]
    )


def as_joined_by_hand(rows):
    return as_csv(rows[:2], delimiter="\t") + as_csv(
        rows[2:], delimiter="\t", lineterminator="\r\n"
    )


def with_padding(rows):
    quoted = as_csv(rows, quoting=1, delimiter="\x1f")
    return quoted.replace('"\x1f"', '", "')


def as_excel_saves_unicode_text(rows):
    return as_csv(rows, delimiter="\t").encode("utf-16")


def with_a_total(rows):
    return (
        as_csv(rows) + "Total" + "," * (len(rows[0]) - 1 if len(rows) > 20 else 1) + str(len(rows))
    )


def as_a_reply(rows):
    reply = {"errors": [], "data": {"items": rows}, "total": len(rows), "next": None}
    return json.dumps(reply, indent=len(rows) % 2 or None)


def as_a_workbook(rows):
    def cell(name, value):
        if value == PAST:
            return datetime.fromisoformat(PAST).replace(tzinfo=None)
        is_number = name == "source_version"
        return float(value) if is_number else ",".join(value) if isinstance(value, list) else value

    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("Data")
    for cells in (["Weekly export"], [], list(rows[0])):
        sheet.append(cells)
    for row in rows:
        sheet.append([cell(*item) for item in row.items()])
        sheet.cell(sheet.max_row, 1).data_type = "s"  # not a formula
    sheet.append(["Grand total", len(rows)])
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def with_decimal_versions(rows):
    if "chunk_count" not in rows[0]:
        return rows
    return [row | {"source_version": f"{row['source_version']}.0"} for row in rows]


@pytest.mark.parametrize(
    "save",
    [
        as_a_spreadsheet_saves_it,
        as_joined_by_hand,
        with_padding,
        as_excel_saves_unicode_text,
        with_a_total,
        as_a_reply,
        as_a_workbook,
        with_decimal_versions,
    ],
)
def test_exports_as_they_are_saved(tmp_path, save):
    corpus = drifted()
    listings = {role: save(rows) for role, rows in corpus.listings.items()}
    assert audit(tmp_path, "csv", **listings).findings == corpus.expected


def test_formats_mix_and_may_be_compressed_split_or_encoded(tmp_path):
    corpus, folder = drifted(), tmp_path / "week [1]"
    folder.mkdir()
    for number in range(2):
        part = as_csv(corpus.index[number::2]).encode()
        write(folder / f"part-{number}.csv.gz", gzip.compress(part))
    done = audit(
        folder,
        source=table(
            folder / "source.txt", as_csv(corpus.source).encode("utf-16"), encoding="utf-16"
        ),
        index={"adapter": "table", "path": "part-*.csv.gz"},
        cache=table(folder / "cache", gzip.compress(as_jsonl(corpus.cache).encode())),
        jobs=table(folder / "jobs.parquet", corpus.jobs),
    )
    assert done.findings == corpus.expected


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "csv"])
def test_columns_are_mapped_into_a_nested_payload(tmp_path, suffix):
    corpus, pack = drifted(), json.dumps if suffix == "csv" else dict
    points = [
        {
            "point": row.pop("chunk_id"),
            "payload": pack({"doc": row.pop("source_document_id")} | row),
        }
        for row in corpus.index
    ]
    columns = {"source_document_id": "payload.doc", "chunk_id": "point"}
    index = table(tmp_path / f"index.{suffix}", points, columns=columns)
    assert audit(tmp_path, **corpus.listings | {"index": index}).findings == corpus.expected


def test_numbers_are_ids_as_they_are_written(tmp_path):
    big = 2**63 + 1
    source = f"source_document_id,source_version\n7,1\n007,1\n{big},2\n"
    index = [{"source_document_id": 7.0, "source_version": 1.0}]
    index.append({"source_document_id": big, "source_version": 2})
    cached = "SELECT 7::DOUBLE AS source_document_id, 1::DECIMAL(4, 1) AS source_version"
    duckdb.connect().sql(cached).write_parquet(str(tmp_path / "cache.parquet"))
    done = audit(
        tmp_path,
        source=table(tmp_path / "source.csv", source),
        index=index,
        cache={"adapter": "table", "path": "cache.parquet"},
    )
    assert done.findings == {("missing", "007")}


def test_a_key_may_first_appear_on_the_last_line(tmp_path):
    source = [{"source_document_id": "a"}] * 30_000 + [
        {"source_document_id": "b", "DeletedAt": PAST}
    ]
    done = audit(tmp_path, source=source, index=chunks("a") + chunks("b"))
    assert done.findings == {("deleted_but_searchable", "b")}


def test_readers_are_a_set_in_any_form(tmp_path):
    corpus = Corpus()
    for text in ("bob,alice", "bob; alice", "alice|bob|bob", "['bob', 'alice']", "{bob,alice}"):
        corpus.add(text, {"readers": text})
    corpus.add("json text", {"readers": '["b\\u006fb", "alice"]'})
    corpus.add("none", {"readers": None}, readers=[])
    corpus.add("separator in a name", {"readers": "auth0|1"}, readers=["auth0|1"])
    corpus.add("lost", {"readers": None}, finding="acl_drift")
    groups, swapped = ["CN=a,OU=x", "CN=b,OU=y"], ["CN=a,OU=y", "CN=b,OU=x"]
    corpus.add("groups", {"readers": swapped}, readers=groups, finding="acl_drift")
    assert audit(tmp_path, **corpus.listings).findings == corpus.expected


def test_times_in_any_spelling_are_the_same_instant(tmp_path):
    epoch = int(datetime(2024, 3, 15, 9, 30, tzinfo=UTC).timestamp())
    spellings = [
        *(epoch * scale for scale in (1, 1.0, 10**3, 10**6, 10**9)),
        *("2024-03-15T15:00:00+05:30", "2024-03-15 10:30:00 +0100", "2024-03-15t09:30:00z"),
        *("Fri, 15 Mar 2024 09:30:00 GMT", "2024-03-15 09:30:00 +0000 UTC"),
        *("2024-03-15 18:30:00 KST", "2024-03-15 05:30 EDT", "15.03.2024 10:30 (CET)"),
        *("2024-03-15 10:30:00 BST", "Fri Mar 15 02:30:00 PDT 2024", "15 Mar 2024 9:30 Etc/UTC"),
        *("2024-03-15T18:30:00+09:00[Asia/Seoul]", "2024-03-15 05:30:00 America/New_York"),
        # These name no zone, so they are in the listing's.
        *("2024-03-15 18:30", "2024/3/15 18:30:00", "2024. 3. 15. 18:30", "20240315183000"),
        *("15/03/2024 18:30", "15.03.24 18:30", "15-Mar-2024 18:30", "March 15, 2024 6:30 PM"),
        *("2024년 3월 15일 18:30", 45366.770834),
    ]
    rows = [document(repr(spelling), deleted_at=spelling) for spelling in spellings]
    source = table(tmp_path / "source.jsonl", rows, timezone="Asia/Seoul")
    index = [row for spelling in spellings for row in chunks(repr(spelling))]
    done = audit(tmp_path, source=source, index=index)
    assert {row["source_document_id"]: row["detail"] for row in done.rows} == {
        repr(spelling): "deleted 2024-03-15 09:30 UTC" for spelling in spellings
    }


def test_deleted_at_may_be_a_flag_or_spell_out_never(tmp_path):
    corpus = Corpus()
    sentinels = ["0001-01-01T00:00:00Z", "1753-01-01", "1970-01-01 00:00:00"]
    for unset in (False, 0, -1, "", "NULL", "\\N", "NaT", "no", *sentinels):
        corpus.add(repr(unset), {"deleted_at": unset, "valid_to": unset}, deleted_at=unset)
    for flag in (True, 1, "YES"):
        corpus.add(f"{flag} deleted", {}, deleted_at=flag, finding="deleted_but_searchable")
        corpus.add(f"{flag} flagged", {"deleted_at": flag}, deleted_at=flag)
    corpus.add("just deleted", {}, deleted_at=True, updated_at=ago(minutes=1))
    corpus.add("open ended", {"valid_to": "9999-12-31"}, valid_to=253402300799)
    done = audit(tmp_path, target={"deadlines": {"block": "1h"}}, **corpus.listings)
    assert done.findings == corpus.expected


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_any_plain_column_marks_a_delete(tmp_path, suffix):
    corpus = Corpus()
    unset = {"is_deleted": False, "Deleted": 0, "deleted_on": None, "deleted_by": None}
    corpus.add("live", {}, **unset)
    for name, value in {"is_deleted": True, "Deleted": "Y", "deleted_on": "2024-03-15"}.items():
        marks = unset | {name: value, "deleted_by": "ann"}
        corpus.add(name, {}, finding="deleted_but_searchable", **marks)
    done = audit(tmp_path, suffix, source=corpus.source, index=corpus.index)
    assert done.findings == corpus.expected


def test_a_last_row_that_looks_whole_needs_no_line_end(tmp_path):
    source = "source_document_id,deleted\na,False\nb,True"
    done = audit(tmp_path, "csv", source=source, index=chunks("a") + chunks("b"))
    assert done.findings == {("deleted_but_searchable", "b")}


def test_an_orphan_says_how_an_id_that_looks_the_same_differs(tmp_path):
    source = [document(id) for id in ("a", " b", "cafe\u0301")]
    done = audit(tmp_path, source=source, index=chunks("a") + chunks("b") + chunks("café"))
    assert [row["detail"].split('", ')[1] for row in done.rows if row["finding"] == "orphan"] == [
        "with other spaces around it",
        "in another Unicode form",
    ]


@pytest.mark.parametrize(
    ("cites", "columns"),
    [
        ({"source_document_id": ["a", "b", "gone"], "source_version": [2, 1, 2]}, {}),
        ({"source_document_id": "a; b; gone", "source_version": "2; 1.0; 2"}, {}),
        (
            {"sources": [{"id": id, "source_version": v} for id, v in CITED.items()]},
            {"source_document_id": "sources.id"},
        ),
    ],
)
def test_a_cache_entry_may_cite_a_list(tmp_path, cites, columns):
    cache = table(tmp_path / "cache.jsonl", [cites], columns=columns)
    source, index = [document("a"), document("b")], chunks("a") + chunks("b")
    done = audit(tmp_path, source=source, index=index, cache=cache)
    assert done.findings == {("dangling_cache", "b"), ("dangling_cache", "gone")}


def test_an_audit_of_nothing_live_does_not_pass(tmp_path):
    corpus = Corpus()
    for number in range(10):
        corpus.add(str(number), {"deleted_at": "2000-01-01"}, deleted_at="2000-01-01")
    done = audit(tmp_path, **corpus.listings)
    assert (done.status, "Nothing is live" in done.output) == (3, True)


def test_hidden_folders_are_no_parts_of_an_export(tmp_path):
    (tmp_path / "parts/.checkpoints").mkdir(parents=True)
    table(tmp_path / "parts/0.csv", [document("a")])
    table(tmp_path / "parts/.checkpoints/0.csv", [document("b")])
    source = {"adapter": "table", "path": "parts"}
    assert audit(tmp_path, source=source, index=chunks("a") + chunks("b")).status == 1


def test_an_ambiguous_date_needs_its_order_named(tmp_path):
    source = [document("a", deleted_at="01/02/2024")]
    done = audit(tmp_path, source=source, index=chunks("a"))
    assert done.status == 3
    assert "01/02/2024 is ambiguous" in done.output
    source = table(tmp_path / "source.csv", source, day_first=False)
    done = audit(tmp_path, source=source, index=chunks("a"))
    assert done.rows[0]["detail"] == "deleted 2024-01-02 00:00 UTC"
