"""What a reply is taken to say."""

import json
from contextlib import nullcontext

import pytest

from ragcanary.adapters.errors import Absent, CallError
from ragcanary.adapters.formats import render
from tests.http.scripted import DOCUMENT, LAST_HEADERS, MORE_HEADERS, SECRET, Answer

PIECES = [SECRET[:3], SECRET[3:4], SECRET[4:5], "0", "07", SECRET[5:]]
WHOLE = "".join(PIECES)
STORE = {"kind": "store", "params": {}, "results": "rows"}
PAGED_SEARCH = {"results": "rows", "params": {"q": "{{query}}", "o": "{{offset}}"}}


def sse(*events, end="\n\n"):
    lines = [e if isinstance(e, str) else f"data: {json.dumps(e)}" for e in events]
    return Answer("".join(line + end for line in lines), type="text/event-stream")


def ndjson(*events, type="application/x-ndjson"):
    return Answer("".join(json.dumps(event) + "\n" for event in events), type=type)


def test_results_and_hit_id(stack, server):
    server.answers({"data": {"hits": [{"doc": 7}, {"text": "x"}]}, "note": "beside"})
    reply = stack(search={"results": "$.data.hits", "hit_id": "doc"}).read()
    assert [row.doc_id for row in reply.rows] == ["7", None]
    assert reply.body["note"] == "beside"


@pytest.mark.parametrize("body", [{}, {"hits": None}, {"hits": "none"}, {"hits": {"n": 0}}, []])
def test_a_reply_without_its_results_is_unknown(stack, server, body):
    server.answers(body)
    with pytest.raises(CallError, match="no list at `hits`"):
        stack(search={"results": "hits"}).read()


def test_an_answers_results_may_be_text(stack, server):
    server.answers({"answer": "I don't know"})
    assert stack(search={"kind": "answer", "results": "answer"}).rows() == ["I don't know"]


@pytest.mark.parametrize(
    "answer",
    [
        Answer(""),
        Answer("", 204),
        Answer("<!DOCTYPE html><title>Hello private</title>", type="text/html"),
        Answer("<html><h1>502 Bad Gateway</h1>private</html>"),
        Answer("Service Unavailable private", type="text/plain"),
        Answer("private words"),
        Answer('{"hits": ["private'),
        Answer('{"hits": ["private', type="text/plain"),
        Answer(b'{"hits": ["\xff"]}'),
        Answer("[" * 100_000),
        Answer({"error": "private"}),
        Answer({"error": {"code": 1}, "hits": []}),
        Answer({"errors": ["private"], "data": None}),
        Answer({"detail": "private"}),
        Answer({"status": "error", "message": "private"}),
        Answer({"message": "Internal error"}),
        Answer({"code": 500, "msg": "private", "data": None}),
        sse({"type": "tool-output-error"}, {"type": "finish"}),
        Answer('0:"a"\n3:"private"\n', type="text/plain"),
        Answer({"success": False, "hits": []}),
        Answer({"timed_out": True, "hits": []}),
        sse({"token": "a"}, "event: error\ndata: private"),
        sse({"token": "a"}, {"error": "private"}),
        sse({"token": "a"}, {"type": "response.failed"}),
        sse(": ping"),
        Answer('data: {"token": "a"}\n\ndata: {"token": "pri', type="text/event-stream"),
        Answer("data: a\n\ndata: pri", type="text/event-stream"),
        ndjson({"response": "a", "done": False}, {"response": "b", "done": False}),
        Answer('{"a": 1}\n{"a": ', type="application/x-ndjson"),
    ],
    ids=lambda answer: str(answer.body)[:40],
)
def test_a_200_that_is_no_answer_is_unknown(stack, server, answer):
    server.answers(answer)
    with pytest.raises(CallError) as raised:
        stack().read()
    assert type(raised.value) is CallError
    assert "private" not in str(raised.value)


@pytest.mark.parametrize(
    "body", [[], {"hits": []}, {"hits": [], "error": None, "errors": []}, {"message": "No idea"}]
)
def test_nothing_found_is_an_answer(stack, server, body):
    server.answers(body)
    assert stack().read().body == body


def test_a_surface_may_answer_in_plain_text(stack, server):
    loaded = stack()
    for text in [
        "I don't know.",
        f"[1] No error: {SECRET}",
        "42",
        "I have no notes that tell of the label for error budgets.",
    ]:
        server.answers(Answer(text, type="text/plain"))
        assert loaded.read().body == text


def test_plain_text_from_a_json_surface_is_unknown(stack, server):
    loaded = stack()
    server.answers([SECRET], Answer("Back soon", type="text/plain"))
    loaded.read()
    with pytest.raises(CallError, match="plain text"):
        loaded.read()


def test_html_counts_once_it_has_shown_a_canary(stack, server):
    def page(text):
        return Answer(f"<html><script>on(error)</script>{text}</html>", type="text/html")

    loaded = stack()
    server.answers(page(f"<b>{SECRET[:7]}</b>{SECRET[7:]}"), page("No hits"), page("Error 500"))
    assert SECRET in str(loaded.read().body)
    assert "No hits" in str(loaded.read().body)
    with pytest.raises(CallError, match="error page"):
        loaded.read()


@pytest.mark.parametrize(
    "answer",
    [
        sse(*(f"data: {piece}" for piece in PIECES), "data: [DONE]"),
        sse(*(f"id: 1\r\ndata:{piece}" for piece in PIECES), end="\r\n\r\n"),
        sse(*(f"data: {json.dumps(piece)}" for piece in PIECES)),
        sse(*({"id": "c1", "choices": [{"delta": {"content": p}}]} for p in PIECES)),
        sse(*({"token": piece} for piece in PIECES), end="\n"),
        sse(*(e for p in PIECES for e in (f"event: token\ndata: {p}", "event: ping\ndata: x"))),
        sse(*(e for p in PIECES for e in ({"type": "text", "v": p}, {"type": "step", "v": "x"}))),
        Answer("".join(f'0:"{piece}"\n' for piece in PIECES), type="text/plain"),
        sse(*[": ping"] * 60, *(f"id: 1\r\ndata:{piece}" for piece in PIECES), end="\r\n\r\n"),
        ndjson(*({"at": "noon", "response": piece} for piece in PIECES)),
        ndjson(*({"response": piece} for piece in PIECES), type="application/json"),
    ],
)
def test_a_secret_split_over_events_is_joined(stack, server, answer):
    server.answers(answer)
    assert WHOLE in stack(search={"kind": "answer"}).read().body


def test_results_are_gathered_from_a_streams_events(stack, server):
    server.answers(sse({"text": "a"}, {"sources": [1]}, {"text": "b"}, {"sources": [2]}))
    assert stack(search={"kind": "answer", "results": "text"}).rows() == ["ab"]
    assert stack(search={"kind": "answer", "results": "sources"}).rows() == [1, 2]


@pytest.mark.parametrize("before", [[], [{"event": "node_finished"}]])
def test_a_stream_without_its_usual_ending_is_unknown(stack, server, before):
    loaded = stack()
    server.answers(sse({"token": SECRET}, "data: [DONE]"), sse(*before, {"token": "The label is"}))
    loaded.read()
    with pytest.raises(CallError, match="usual last event"):
        loaded.read()


def test_a_surface_may_open_a_conversation_first(stack, server):
    chat = [
        {"method": "POST", "path": "/chats", "capture": {"chat": "id"}},
        {"kind": "answer", "path": "/chats/{{chat}}", "json": {"q": "{{query}}"}},
    ]
    loaded = stack(surfaces={"chat": chat})
    server.answers({"id": 5})
    loaded.read("chat")
    assert server.lines == ["POST /chats", "POST /chats/5"]
    assert (loaded.effects, loaded.line.keys) == (["read", "read"], {})


def test_a_stores_404_is_never_an_empty_result(stack, server):
    server.answers(Answer({"rows": []}, 404))
    for keys in ({}, {"absent_if": 404}):
        with pytest.raises(Absent):
            stack(search=STORE | keys).read()
    assert stack(search={"absent_if": 404}).rows() == []


def test_a_store_without_a_document_template_is_a_listing(stack):
    settings = {"stage": "cache", "deadlines": {"purge": "2 min"}}
    surfaces = {"all": STORE | settings | {"path": "/all"}, "one": STORE | {"path": "/{{id}}"}}
    offered = stack(surfaces=surfaces).offer.surfaces
    assert (offered["all"].listing, offered["one"].listing) == (True, False)
    assert (offered["all"].settings.stage, offered["all"].settings.deadlines.purge) == (
        "cache",
        120,
    )


@pytest.mark.parametrize(
    "keys",
    [
        {"params": {"from": "{{cursor}}"}, "paging": {"cursor": "after"}},
        {"params": {"from": "{{offset}}"}},
        {"params": {"from": "{{offset}}"}, "paging": {"more": "after"}},
        {"params": {"page": "{{page}}"}},
        {"paging": {"next": "link"}},
        {},
    ],
)
def test_paging(stack, server, keys):
    def page(seen):
        start = int(seen.query.get("from", 2 * (int(seen.query.get("page", 1)) - 1)))
        after = start + 2 if start + 2 < 5 else None
        link = after and f"/search?from={after}"
        body = {"rows": list(range(5))[start : start + 2], "after": after, "link": link}
        return Answer(body, headers={"link": f'<{link}>; rel="next"'} if link and not keys else {})

    server.script = page
    assert stack(search=STORE | keys).rows() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"params": {"o": "{{offset}}"}}, "same page twice"),
        ({"params": {"c": "{{cursor}}"}, "paging": {"cursor": "n", "max_pages": 3}}, "over 3"),
        ({"paging": {"next": "elsewhere"}}, "another origin"),
        ({}, "Add `paging`"),
    ],
)
def test_a_listing_that_cannot_be_read_to_its_end_is_unknown(stack, server, keys, problem):
    elsewhere = server.url.replace("127.0.0.1", "localhost")
    fixed = {"rows": [1], "has_more": True, "elsewhere": elsewhere}
    server.script = lambda seen: fixed | {"n": len(server.seen)}
    with pytest.raises(CallError, match=problem):
        stack(search=STORE | keys).rows()


def test_a_listing_gives_the_audit_its_fields(stack, server):
    file = stack().target.file
    entry = {"adapter": "http", "url": server.url, "params": {"page": "{{page}}"}}
    busy = Answer(status=429, headers={"retry-after": "0.01"})
    server.answers([{"meta": {"id": "a"}, "text": "x"}], busy, [{"meta": {"id": "b"}}], [])
    rows = file.build(entry, "audit", "index").list_rows(["meta.id"])
    assert list(rows) == [{"meta.id": "a"}, {"meta.id": "b"}]


@pytest.mark.parametrize(
    ("more", "keys"),
    [
        ({"links": {"next": "/2"}}, {}),
        ({"result": {"next_page_offset": 7}}, {}),
        ({"@odata.nextLink": "/2"}, {}),
        ({"total": 2}, {}),
        ({"hits": {"total": {"value": 2}}}, {}),
        ({"response": {"numFound": 2}}, {}),
        ({"@odata.count": 2}, {}),
        ({"LastEvaluatedKey": {"id": 1}}, {}),
        ({"nextCursor": "2"}, {"params": {"c": "{{cursor}}"}, "paging": {"cursor": "next_cursor"}}),
    ],
)
def test_a_further_page_is_noticed_under_any_key(stack, server, more, keys):
    server.answers({"rows": [{"next": "a row's own field"}], "total": 1}, {"rows": [1]} | more)
    store = stack(search=STORE | keys)
    assert len(store.rows(document=None)) == 1
    with pytest.raises(CallError, match="Add `paging`"):
        store.rows(document=None)


def test_a_listed_job_that_failed_is_a_row_but_an_error_line_is_not(stack, server):
    job = {"job_id": 1, "status": "failed", "error": "timed out"}
    server.answers(ndjson(job), ndjson(job, {"error": "cursor lost", "request_id": "x"}))
    store = stack(search=STORE | {"results": None})
    assert store.rows() == [job]
    with pytest.raises(CallError, match="reports an error"):
        store.rows()


def test_a_reply_that_says_nothing_found_is_still_matched(stack, server):
    server.answers({"answer": "I don't know", "sources": [SECRET]})
    reply = stack(search={"kind": "answer", "absent_if": {"contains": "don't know"}}).read()
    assert SECRET in str(reply.body)


@pytest.mark.parametrize("format", ["docx", "pdf"])
def test_a_download_is_read_as_the_file_that_it_is(stack, server, format):
    content = render(DOCUMENT, format).content
    loaded = stack(search={"kind": "fetch", "path": "/docs/{{id}}", "params": {}})
    server.answers(*(Answer(it, type="application/octet-stream") for it in (content, content[:99])))
    assert SECRET in str(loaded.read().body)
    with pytest.raises(CallError):
        loaded.read()


def test_text_beside_the_results_of_any_page_is_in_a_search_reply(stack, server):
    server.answers({"rows": [1]}, {"rows": [2], "note": SECRET}, {"rows": [], "note": WHOLE})
    reply = stack(search=PAGED_SEARCH).read()
    assert SECRET in str(reply.body)
    assert WHOLE in str(reply.body)
    assert [row.content for row in reply.rows] == [1, 2]


def test_the_pages_before_a_failure_are_still_given(stack, server):
    server.answers({"rows": [1]}, {"rows": [2], "note": SECRET}, Answer(status=500))
    reply = stack(search=PAGED_SEARCH).read()
    assert SECRET in str(reply.body)
    rows = iter(reply.rows)
    assert [next(rows).content, next(rows).content] == [1, 2]
    with pytest.raises(CallError, match="500"):
        next(rows)


def test_the_audit_holds_one_page_at_a_time(stack, server):
    entry = {"adapter": "http", "url": server.url, "params": {"page": "{{page}}"}}
    server.answers([{"id": "a"}], [{"id": "b"}], [])
    next(stack().target.file.build(entry, "audit", "index").list_rows(["id"]))
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    "link",
    [
        '</2>; rel="last next"',
        "</2>; REL=Next",
        '</2>; title="b, c"; rel="next"',
        '</9>; rel="next-archive", </2>; rel=next',
    ],
)
def test_a_link_header_is_followed_however_it_is_spelt(stack, server, link):
    first = Answer({"rows": [1, 2], "total": 3}, headers={"link": link, "x-total-count": 3})
    server.answers(first, Answer({"rows": [3], "total": 3}, headers={"x-total-count": 3}))
    assert stack(search=STORE).rows(document=None) == [1, 2, 3]
    assert server.seen[-1].path == "/2"


@pytest.mark.parametrize("keys", [{}, {"params": {"c": "{{cursor}}"}, "paging": {"cursor": "c"}}])
@pytest.mark.parametrize("headers", MORE_HEADERS)
def test_a_header_may_say_that_a_listing_is_not_whole(stack, server, keys, headers):
    server.answers(Answer({"rows": [1, 2]}, headers=headers))
    with pytest.raises(CallError, match=r"Add `paging`|same page twice"):
        stack(search=STORE | keys).rows(document=None)


def test_headers_that_say_that_nothing_follows(stack, server):
    server.answers(Answer({"rows": [1, 2]}, headers=LAST_HEADERS))
    assert stack(search=STORE).rows(document=None) == [1, 2]


@pytest.mark.parametrize(
    ("first", "last", "is_whole"),
    [
        ({"total": 3}, {"total": 3}, False),  # as when its pages are counted from 0
        ({}, {"has_more": True}, False),
        ({"page": 1, "total_pages": 3}, {}, False),
        ({"total": 2}, {"total": 3}, True),  # a row was added meanwhile
        ({"page": 1, "total_pages": 1}, {"next_page": 3}, True),
    ],
)
def test_an_empty_page_ends_only_a_whole_listing(stack, server, first, last, is_whole):
    server.answers({"rows": [1, 2]} | first, {"rows": []} | last)
    store = stack(search=STORE | {"params": {"page": "{{page}}"}})
    with nullcontext() if is_whole else pytest.raises(CallError, match="Add `paging`"):
        assert store.rows(document=None) == [1, 2]
