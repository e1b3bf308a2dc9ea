"""What can't be judged is never a pass, and never a flood of findings."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.audit.corpus import PAST, ago, chunks, document, drifted, innocent
from tests.audit.running import as_csv, as_jsonl, audit, table, write
from tests.http.scripted import LAST_HEADERS, MORE_HEADERS, Answer, Server

SOURCE = innocent().source
IN_SEOUL = ago(hours=2 - 9)[:19]  # two hours ago there, with no zone
TOKEN = "s3cr3t-t0ken-0123456789"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.csv", as_csv(SOURCE)[:-24], "line 17 of cut.csv has fewer fields"),
        ("quote.csv", 'source_document_id\nplain\n"007\n1e3\n', "quote that isn't closed"),
        ("cut.jsonl", as_jsonl(SOURCE)[:-20], "Malformed JSON"),
        ("cut.json", json.dumps(SOURCE)[:-1] + ",", "never closed"),
        ("cut.csv.gz", gzip.compress(as_csv(SOURCE).encode())[:-30], "end-of-stream"),
        ("cut.parquet", b"PAR1" + bytes(200), "No magic bytes"),
        ("nothing.csv", "", "empty, without even a header"),
        ("header.csv", "source_document_id\n", "source lists no documents"),
        ("nothing.jsonl", "", "source lists no documents"),
        ("other.csv", "source_document_id\nwiki/plain\n", "No id in the index is in the source"),
        ("page.csv", "<html>Sign in</html>", "a web page"),
        ("latin.csv", "source_document_id\nplain\ncafé\n".encode("cp1252"), "isn't UTF-8"),
        ("time.csv", [document("a", valid_to="soon")], 'valid_to of a is "soon"'),
        ("year.csv", [document("a", valid_to="28-01-02")], "either end may be the year"),
        ("ahead.csv", [document("a", valid_to="24/03/31")], "either end may be the year"),
        ("zone.csv", [document("a", valid_to="2024-07-15 18:30 IST")], "Set `timezone`"),
        ("last.csv", "source_document_id,deleted_at\nplain,", "may have broken off inside"),
        ("day.csv", "source_document_id,valid_to\na,2024-01-12\nb,2024-01-1", "broken off inside"),
        ("page.json", json.dumps({"data": SOURCE, "has_more": True}), "only one page"),
        ("part.json", json.dumps({"data": SOURCE, "meta": {"total": 99}}), "only one page"),
        ("error.json", json.dumps({"data": [], "error": "busy"}), "the request failed"),
        ("two.json", json.dumps({"new": SOURCE, "old": SOURCE}), "both 'new' and 'old'"),
        ("book.xlsx", b"PK\x03\x04" + bytes(200), "damaged workbook"),
        ("count.csv", [document("a", chunk_count="#REF!")], "not a whole number"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 16 else "",
)
def test_a_source_that_cannot_be_relied_on_is_inconclusive(tmp_path, name, content, cause):
    done = audit(tmp_path, source=table(tmp_path / name, content), index=innocent().index)
    assert cause in done.output
    assert (done.status, done.record["verdict"], done.rows) == (3, "inconclusive", [])
    assert 'errors="1"' in (done.folder / "junit.xml").read_text()


@pytest.mark.parametrize("save", [bytes, gzip.compress])
def test_a_row_that_duckdb_would_drop_is_refused(tmp_path, save):
    rows = b"source_document_id,text\nplain,short\ngone," + b"x" * 17_000_000 + b"\n007,short\n"
    done = audit(tmp_path, source=SOURCE, index=table(tmp_path / "index", save(rows)))
    assert (done.status, "longer than 4 MB" in done.output) == (3, True)


@pytest.mark.parametrize(
    ("in_source", "in_index"),
    [
        ({"deleted_at": IN_SEOUL}, {}),
        ({"deleted_at": True, "updated_at": IN_SEOUL}, {}),
        ({"source_version": "3", "updated_at": IN_SEOUL}, {}),
        ({"deleted_at": PAST}, {"ingested_at": IN_SEOUL}),
    ],
)
def test_a_time_in_the_future_excuses_nothing(tmp_path, in_source, in_index):
    rows = [document("a", **in_source), document("fine", updated_at=IN_SEOUL)]
    indexed = chunks("a", **{"ingested_at": PAST} | in_index) + chunks("fine", ingested_at=PAST)
    index = table(tmp_path / "index.csv", indexed, columns={"ingested_at": "ingested_at"})
    done = audit(tmp_path, source=rows, index=index)
    assert (done.status, "A time in the future keeps 1 document" in done.output) == (3, True)
    source = table(tmp_path / "source.csv", rows, timezone="Asia/Seoul")
    done = audit(tmp_path, source=source, index=index | {"timezone": "Asia/Seoul"})
    assert {id for _, id in done.findings} == {"a"}


@pytest.mark.parametrize(
    ("column", "live", "gone", "answer"),
    [
        ("Removed", "no", "yes", True),
        ("removed", "", "X", "x"),
        pytest.param("is_active", 1, 0, False, marks=pytest.mark.slow),
        ("status", "published", "Trashed", "trashed"),
    ],
)
def test_a_column_that_may_mean_deleted_is_asked_about(tmp_path, column, live, gone, answer):
    rows, index = [document("a") | {column: live}], chunks("a")
    assert audit(tmp_path, source=rows, index=index).status == 0
    source = table(tmp_path / "source.csv", [*rows, document("b") | {column: gone}])
    index += chunks("b")
    done = audit(tmp_path, source=source, index=index)
    assert done.status == 2
    assert f"`deleted_if: {{{column}: {str(answer).lower()}}}`" in done.output
    done = audit(tmp_path, source=source | {"deleted_if": {column: answer}}, index=index)
    assert done.findings == {("deleted_but_searchable", "b")}
    assert audit(tmp_path, source=source | {"deleted_if": {}}, index=index).status == 0


def test_a_nested_column_that_no_document_has_is_refused(tmp_path):
    rows = [document("a") | {"meta": {"state": "gone"}}]
    for name, status in (("meta.stat", 2), ("meta.state", 1)):
        source = table(tmp_path / "source.jsonl", rows, deleted_if={name: "gone"})
        assert audit(tmp_path, source=source, index=chunks("a")).status == status


@pytest.mark.parametrize(
    ("last", "is_document"),
    [("Total (2024).xlsx", True), ("Total: a budget", True), ("Total: 1 row", False)],
)
def test_a_last_document_is_not_taken_for_a_total(tmp_path, last, is_document):
    listing = "source_document_id,source_version\na,1\n"
    done = audit(tmp_path, "csv", source=listing, index=f"{listing}{last},1\n")
    assert done.findings == ({("orphan", last)} if is_document else set())


@pytest.mark.parametrize(
    "last",
    [
        *("sum,1", "total,", "sum", "17,total"),
        *("Total,1", "Total,16", "Total,", "Total", "SUM,2", "합계,1"),
        *("Total (2024),1", "Total: 2024 budget,1"),
    ],
)
def test_a_last_row_that_may_be_a_total_or_a_document_gets_a_question(tmp_path, last):
    listing = "source_document_id,source_version\na,1\n"
    done = audit(tmp_path, "csv", source=listing, index=f"{listing}{last}\n")
    assert done.status == 3
    assert "may be a total or a document" in done.output


@pytest.mark.parametrize(("other", "status"), [("b,1,x", 0), ("b,1,", 3)])
def test_a_total_leaves_out_what_every_document_has(tmp_path, other, status):
    listing = f"source_document_id,source_version,note\na,1,x\n{other}\n"
    assert audit(tmp_path, "csv", source=listing, index=f"{listing}Total,2,\n").status == status


@pytest.mark.parametrize(("sizes", "status"), [("459", 0), ("113", 3), ("012", 3), ("458", 3)])
def test_a_total_adds_up(tmp_path, sizes, status):
    listing = "size,source_document_id\n{},a\n{},b\n".format(*sizes)
    index = f"{listing}{sizes[2]},Total\n"
    assert audit(tmp_path, "csv", source=listing, index=index).status == status


@pytest.mark.parametrize("headers", [*MORE_HEADERS, LAST_HEADERS])
@pytest.mark.parametrize("form", [as_csv, as_jsonl])
def test_a_download_whose_headers_show_more_rows_is_not_whole(tmp_path, headers, form):
    rows = [{"source_document_id": "a"}, {"source_document_id": "b"}]
    with Server() as server:
        server.answers(Answer(form(rows), type="text/plain", headers=headers))
        done = audit(tmp_path, source=rows, index={"adapter": "table", "url": server.url})
    assert (done.status == 3) == ("must give every row" in done.output) == (headers != LAST_HEADERS)


def audit_of_a_reply(folder, keys):
    rows = [{"source_document_id": "a"}, {"source_document_id": "b"}]
    return audit(folder, "json", source=rows, index=json.dumps({"data": rows} | keys))


@pytest.mark.parametrize(
    "keys",
    [
        {"total_pages": 2},
        {"meta": {"pageCount": "2"}},
        {"has_next": True},
        {"last_page": 3},
        {"last": False},
        {"total": "3"},
        {"total_records": 3},
        {"page": 2, "has_more": False},
        {"previous": "/chunks?page=1", "next": None},
        {"_links": {"next": {"href": "/chunks?page=2"}}},
        {"continuation_token": "abc"},
        {"cursor": "abc"},
        {"limit": 2},
    ],
    ids=str,
)
def test_a_reply_that_is_one_page_of_several_does_not_pass(tmp_path, keys):
    done = audit_of_a_reply(tmp_path, keys)
    assert done.status == 3
    assert "only one page" in done.output


@pytest.mark.parametrize(
    "keys",
    [
        {"page": 1, "total_pages": 1, "per_page": 2, "last": True},
        {"has_next": "false", "end_cursor": "abc", "offset": "0"},
        {"limit": 100, "cursor": None},
        {"limit": 2, "total": 2},
    ],
    ids=str,
)
def test_a_reply_that_is_the_only_page_passes(tmp_path, keys):
    assert audit_of_a_reply(tmp_path, keys).status == 0


def test_an_empty_index_is_inconclusive(tmp_path):
    done = audit(tmp_path, source=SOURCE, index=[])
    assert (done.status, done.rows) == (3, [])


def test_a_broken_cache_listing_leaves_the_other_findings_standing(tmp_path):
    corpus = drifted()
    done = audit(tmp_path, **corpus.listings | {"cache": '{"source_document_id": '})
    assert done.findings == {each for each in corpus.expected if each[0] != "dangling_cache"}
    assert (done.status, done.record["checks"]["dangling_cache"]["verdict"]) == (1, "inconclusive")


@pytest.mark.parametrize(
    ("in_index", "check"),
    [({"source_version": "02"}, "stale_version"), ({"content_hash": "md5:ab12"}, "content_drift")],
)
def test_values_that_agree_nowhere_are_not_drift(tmp_path, in_index, check):
    ids = [f"doc-{number}" for number in range(12)]
    index = [row for id in ids for row in chunks(id, **in_index)]
    cache = [{"source_document_id": f"key:{id}"} for id in ids]
    done = audit(tmp_path, source=[document(id) for id in ids], index=index, cache=cache)
    assert (done.status, done.rows) == (3, [])
    assert {done.record["checks"][name]["verdict"] for name in (check, "dangling_cache")} == {
        "inconclusive"
    }


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"path": "nowhere.csv"}, "there is no file at"),
        ({"colums": {}}, "Did you mean `columns`?"),
        ({"columns": {"source_versoin": "v"}}, "Did you mean `source_version`?"),
        ({"columns": {"source_document_id": "id"}}, "no column 'id' (it has: source_document_id,"),
        ({"columns": {"deleted_at": "removed"}}, "no column 'removed'"),
        ({"timezone": "Mars/Olympus"}, "not a time zone"),
        ({"url": "http://127.0.0.1/"}, "either `path` or `url`"),
    ],
)
def test_a_mistake_in_the_section_gets_its_line(tmp_path, keys, message):
    done = audit(tmp_path, source=table(tmp_path / "s.csv", SOURCE) | keys, index=innocent().index)
    assert done.status == 2
    assert message in done.output
    assert done.output.partition("target.yaml:")[2][0].isdigit()


def test_an_earlier_pass_does_not_outlive_a_failed_start(tmp_path):
    (tmp_path / "out").mkdir()
    earlier = write(tmp_path / "out/audit.json", '{"verdict": "pass"}')
    assert audit(tmp_path, "csv", source="id\na\n", index=innocent().index).status == 2
    assert not earlier.exists()


class Downloads(BaseHTTPRequestHandler):
    def do_GET(self):
        body = as_jsonl(drifted().index).encode()
        self.send_response(200 if self.headers["Authorization"] == f"Bearer {TOKEN}" else 401)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.path.startswith("/whole") else body.partition(b"\n")[0])

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    ("path", "token", "status", "says"),
    [
        ("whole", TOKEN, 1, "FAILED acl_drift"),
        ("cut", TOKEN, 3, "download failed"),
        ("whole", TOKEN + "x", 3, "answered 401"),
    ],
)
def test_downloads(tmp_path, path, token, status, says):
    with ThreadingHTTPServer(("127.0.0.1", 0), Downloads) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{path}?token={token}"
        index = {"adapter": "table", "url": url, "headers": {"Authorization": f"Bearer {token}"}}
        done = audit(tmp_path, source=drifted().source, index=index)
    assert done.status == status
    assert says in done.output
    written = "".join(file.read_text() for file in done.folder.rglob("*.*"))
    assert TOKEN not in done.output + written
