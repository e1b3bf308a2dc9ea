"""The store that reads an API's own GET routes."""

import json
from dataclasses import replace

import pytest

from ragcanary.adapters.errors import Misconfigured
from ragcanary.adapters.formats import render
from ragcanary.errors import UsageError
from tests.http.scripted import DOCUMENT, SECRET, Answer, Server

AT = f"/docs/{DOCUMENT.id}"
TEXT = {"text": DOCUMENT.text}
USERS = {name: {"headers": {"X-Key": f"key-of-{name}"}} for name in ("ann", "bo")}
CHAT = {"kind": "answer", "path": "/ask", "json": {"q": "{{query}}"}}


def get(*query, **more):
    """A query parameter is a name, which is required if it ends in `*`."""
    parameters = [{"name": q.rstrip("*"), "in": "query", "required": "*" in q} for q in query]
    return {"get": {"parameters": parameters} | more}


@pytest.fixture
def api(stack, server):
    """Loads a target with an `api` store. A GET of a path that isn't in `replies` gets 404."""

    def load(paths, replies=None, store=None, described=None, **keys):
        own = {"put": {"tags": ["docs"]}, "delete": {"tags": ["docs"]}}
        paths = paths | {"/docs/{doc}": own | paths.get("/docs/{doc}", {})}
        replies = {} if replies is None else replies

        def script(seen):
            if seen.path == "/openapi.json":
                return {"paths": paths} | (described or {})
            usual = Answer(status=404) if seen.method == "GET" else {}
            reply = replies.get(seen.path, usual)
            return reply(seen) if callable(reply) else reply

        server.script = script
        entry = {"adapter": "openapi", "url": f"{server.url}/openapi.json"} | (store or {})
        return stack(stores={"api": entry}, **keys)

    return load


def look(loaded, name="api", **read):
    """Each place that holds the secret, or that couldn't be read."""
    rows = loaded.read(name, **read).rows
    return {r.place: r.unread or "held" for r in rows if r.unread or SECRET in str(r.content)}


def places(loaded):
    return loaded.offer.surfaces["api"].places(loaded.line)


def test_it_reads_the_routes_that_have_to_do_with_documents(api, server):
    paths = {
        "/docs/{doc}/preview": get(),
        "/thumbnails/{document_id}": get(),
        "/chunks": get("documentId", "colour"),
        "/docs": get(),
        "/recent": get(tags=["docs"]),
        "/invoices": get(),
        "/invoices/{id}": get(),
    }
    loaded = api(paths, {f"{AT}/preview": TEXT, "/recent": [{"text": "theirs"}, TEXT]})
    assert look(loaded) == {"GET /docs/{doc}/preview": "held", "GET /recent": "held"}
    assert server.lines[1:] == [
        f"GET {AT}/preview",
        f"GET /thumbnails/{DOCUMENT.id}",
        f"GET /chunks?documentId={DOCUMENT.id}",
        "GET /docs",
        "GET /recent",
    ]


@pytest.mark.parametrize(
    ("path", "route"),
    [
        ("/docs/reset", get()),
        ("/docs/{doc}/re-index", get()),
        ("/docs/deleteAll", get()),
        ("/docs/{doc}/archive", get()),
        ("/docs/log_out", get()),
        ("/docs/all", get(summary="Wipe every document")),
        ("/docs/feed", get(responses={"200": {"content": {"text/event-stream": {}}}})),
        ("/docs/find", get("colour*")),
        ("/search", get("q")),
    ],
)
def test_a_route_is_left_out_with_its_reason(api, server, path, route):
    loaded = api({path: route, "/docs": get()}, store={"include": ["/*"]})
    look(loaded)
    assert places(loaded)[f"GET {path}"]
    assert server.lines[1:] == ["GET /docs"]


def test_the_targets_own_delete_is_never_sent_even_if_it_is_a_get(api, server):
    keys = {"delete": "GET /docs/{{id}}/bye", "store": {"include": ["/docs/{doc}/bye"]}}
    look(api({"/docs/{doc}/bye": get(), "/docs": get()}, **keys))
    assert server.lines[1:] == ["GET /docs"]


def test_include_and_exclude(api):
    paths = {path: get() for path in ("/docs", "/docs/all", "/docs/refresh", "/backups")}
    store = {"include": ["/back*", "GET /docs/refresh"], "exclude": "/docs/*"}
    read = [place for place, why_not in places(api(paths, store=store)).items() if not why_not]
    assert read == ["GET /docs", "GET /docs/refresh", "GET /backups"]
    with pytest.raises(Misconfigured, match="no GET route matches `/dosc`"):
        places(api(paths, store={"exclude": ["/dosc"]}))


@pytest.mark.parametrize(
    "answer",
    [
        *(Answer(status=status) for status in (400, 401, 403, 500, 503)),
        Answer("<html>Sign in</html>", type="text/html"),
        Answer({"error": "private"}),
        Answer('{"cut": '),
        Answer(b"PK\x03\x04 damaged"),
        Answer({"items": [{}], "has_more": True}),
    ],
)
def test_a_route_that_cannot_be_read_is_never_clean(api, answer):
    found = look(api({"/docs": get(), "/docs/{doc}": get()}, {"/docs": answer, AT: TEXT}))
    assert found.pop("GET /docs/{doc}") == "held"
    assert "private" not in found["GET /docs"] != "held"


def test_a_refusal_means_gone_only_once_the_route_has_worked(api):
    replies = {AT: Answer(status=403)}
    loaded = api({"/docs/{doc}": get()}, replies)
    assert look(loaded) == {"GET /docs/{doc}": "answered 403"}
    for reply, found in [
        (TEXT, ["held"]),
        (Answer(status=403), []),
        (Answer(status=401), ["answered 401"]),
    ]:
        replies[AT] = reply
        assert list(look(loaded).values()) == found


@pytest.mark.parametrize(
    ("record", "ids"),
    [
        ({"deleted_at": None}, [DOCUMENT.id]),
        ({"deleted_at": "noon"}, []),
        ({"id": None}, []),
        ({"status": "DELETED"}, []),
    ],
)
def test_the_documents_own_record_counts_unless_it_is_a_tombstone(api, record, ids):
    replies = {AT: {"id": DOCUMENT.id} | record, f"{AT}/status": {"id": DOCUMENT.id}}
    loaded = api({"/docs/{doc}": get(), "/docs/{doc}/status": get()}, replies)
    assert [row.doc_id for row in loaded.read("api").rows if row.doc_id] == ids


@pytest.mark.parametrize("parameter", ["page", "offset", "cursor"])
def test_a_listing_is_read_to_its_last_page(api, parameter):
    items = [{"n": 0}, {"n": 1}, TEXT]

    def page(seen):
        at = int(seen.query.get(parameter, 0)) - (parameter == "page")
        return {"data": items[at : at + 1], "next_cursor": at + 1 if at < 2 else None}

    paths = {"/docs": get(parameter, "limit")}
    assert look(api(paths, {"/docs": page})) == {"GET /docs": "held"}
    stuck = {"data": items[:1], "has_more": True, "next_cursor": 1}
    assert "could be read" in look(api(paths, {"/docs": stuck}))["GET /docs"]
    assert "could be read" in look(api(paths, {"/docs": page}, {"max_pages": 2}))["GET /docs"]


@pytest.mark.parametrize("status", [400, 403, 404, 410])
def test_a_promised_page_that_is_refused_is_never_clean(api, status):
    first = {"data": [{"n": 0}]}

    def page(seen):
        return first if seen.query["page"] == "1" else Answer(status=status)

    loaded = api({"/docs": get("page")}, {"/docs": page})
    assert look(loaded) == {}  # some servers answer so past their last page
    first["has_more"] = True
    assert look(loaded) == {"GET /docs": f"answered {status}"}


def test_a_page_that_a_header_promised_is_not_gone(api):
    first = Answer([{"n": 0}], headers={"link": "</docs/later>; rel=next"})
    assert look(api({"/docs": get()}, {"/docs": first})) == {"GET /docs": "answered 404"}


def test_a_partial_listing_is_not_clean_for_showing_another_canary(api):
    partial = {"hits": [{"id": "rc4f9a2b7c-0002"}], "timed_out": True}
    assert look(api({"/docs": get()}, {"/docs": partial})) == {
        "GET /docs": "answered with an error"
    }


@pytest.mark.parametrize(
    ("count", "beside", "is_whole"),
    [(100, {}, False), (99, {}, True), (100, {"total": 100}, True), (100, {"next": None}, True)],
)
def test_a_full_page_with_no_way_to_the_next_is_not_whole(api, count, beside, is_whole):
    page = {"data": [{"n": n} for n in range(count)]} | beside
    assert (look(api({"/docs": get("limit")}, {"/docs": page})) == {}) == is_whole


def test_an_export_is_asked_for_by_the_stacks_key_and_unpacked(api, server):
    put = {"path": "/docs", "body": "{{text}}", "capture": {"key": "id"}}
    replies = {"/docs/zip": Answer(render(DOCUMENT, "docx").content, type="application/zip")}
    loaded = api({"/docs/zip": get("document_ids")}, replies, put=put, delete="/docs/{{key}}")
    assert look(loaded, document=replace(DOCUMENT, keys={"key": "7"})) == {"GET /docs/zip": "held"}
    assert server.lines[1:] == ["GET /docs/zip?document_ids=7"]


def test_only_our_sessions_are_followed_and_only_while_they_matter(api, server, monkeypatch):
    monkeypatch.setattr("ragcanary.adapters.openapi.leads._SETTLES_IN", 1e6)
    question = "what of the zebra budget"
    sessions = [{"session_id": name, "name": question} for name in ("a", "b", "reset")]
    replies = {
        "/ask": {"answer": "it"},
        "/sessions": {"data": [*sessions, {"session_id": "theirs", "name": "their question"}]},
        "/sessions/a/runs": [TEXT],
        "/sessions/b/runs": [TEXT],
    }
    paths = {"/sessions": get(), "/sessions/{session_id}/runs": get()}
    loaded = api(paths, replies, surfaces={"chat": CHAT})
    loaded.call("put")
    loaded.read("chat", query=question)
    held = {"GET /sessions/{session_id}/runs": "held"}
    assert look(loaded) == held
    assert not {"GET /sessions/theirs/runs", "GET /sessions/reset/runs"} & set(server.lines)
    replies["/sessions"] = {"data": []}  # no longer listed, but still there
    server.seen.clear()
    assert look(loaded) == held
    assert server.lines == ["GET /sessions", "GET /sessions/a/runs"]
    del replies["/sessions/a/runs"]
    assert look(loaded) == held
    del replies["/sessions/b/runs"]
    assert look(loaded) == {}


def test_our_own_conversation_ids_fill_routes_that_nothing_lists(api, server):
    chat = CHAT | {"json": {"q": "{{query}}", "thread_id": "{{conversation}}"}}
    replies = {"/ask": {"answer": "it"}}
    loaded = api({"/log": get("thread_id*")}, replies, surfaces={"chat": chat})
    loaded.read("chat")
    ours = server.seen[0].json["thread_id"]
    replies["/log"] = lambda seen: TEXT if seen.query["thread_id"] == ours else {}
    assert look(loaded) == {"GET /log": "held"}


def test_a_chunk_is_still_looked_for_after_its_parent_has_gone(api):
    replies = {f"{AT}/chunks": [{"id": 9} | TEXT], "/chunks/9": TEXT}
    paths = {"/docs/{doc}/chunks": get(), "/chunks/{id}": get(tags=["docs"])}
    loaded = api(paths, replies)
    look(loaded)
    del replies[f"{AT}/chunks"]
    assert look(loaded) == {"GET /chunks/{id}": "held"}


def test_each_user_reads_with_their_own_credentials(api):
    def checked(seen):
        return TEXT if seen.headers["x-key"] == "key-of-ann" else Answer(status=403)

    paths = {"/docs/{doc}": get(), "/docs/{doc}/preview": get(), "/admin/docs/{id}": get()}
    replies = {AT: checked, f"{AT}/preview": TEXT, f"/admin{AT}": checked}
    loaded = api(paths, replies, users=USERS)
    assert look(loaded, "api.fetch", user="bo") == {"GET /docs/{doc}/preview": "held"}
    assert len(look(loaded, "api.fetch", user="ann")) == 2  # an operator's route is the store's
    assert len(look(loaded, user="ann")) == 3
    assert "api.fetch" not in api(paths).offer.surfaces


def test_paths_start_where_the_targets_requests_fit_and_never_on_another_host(api, server):
    with Server() as other:
        described = {"servers": [{"url": f"{other.url}/v2"}]}
        away = Answer(status=302, headers={"location": other.url})
        paths = {"/docs": get(), "/../out": get(tags=["docs"]), "@host/docs": get(tags=["docs"])}
        loaded = api(paths, {"/v2/docs": away}, None, described, base_url=f"{server.url}/v2")
        assert "another origin" in look(loaded)["GET /docs"]
        assert (server.lines[1:], other.seen) == (["GET /v2/docs"], [])


def test_the_stacks_credentials_never_go_to_another_origin(api):
    with Server() as other:
        store = {"url": f"{other.url}/openapi.json"}
        with pytest.raises(UsageError, match="its own `headers`"):
            api({}, store=store, users=USERS)
        other.answers({"paths": {"/docs/{doc_id}": get()}}, TEXT)
        assert look(api({}, store=store | {"headers": {"X-Own": "1"}}, users=USERS))
        assert [(it.headers["x-key"], it.headers["x-own"]) for it in other.seen] == [
            (None, "1")
        ] * 2


def test_the_description_may_be_a_yaml_file_with_references(api, tmp_path):
    (tmp_path / "api.yaml").write_text(
        "\ufeffparameters: {it: {name: doc_id, in: query}}\r\n"
        "paths: {/chunks: {get: {parameters: [$ref: '#/parameters/it', $ref: 'https://x/y']}}}\r\n"
    )
    loaded = api({}, {"/chunks": TEXT}, {"url": "", "path": "api.yaml"})
    assert look(loaded) == {"GET /chunks": "held"}


@pytest.mark.parametrize(
    "text", ["", "<html>", "[]", "{,", "a: [", json.dumps({"paths": {"/a": {"get": 1}}})]
)
def test_what_is_no_description_is_refused(api, server, tmp_path, text):
    (tmp_path / "api.json").write_text(text)
    with pytest.raises(UsageError, match="not an OpenAPI description"):
        api({}, store={"url": "", "path": "api.json"})
    loaded = api({})
    server.answers(Answer(text))
    with pytest.raises(Misconfigured, match="not an OpenAPI description"):
        look(loaded)


def test_a_wrong_password_is_not_tried_for_every_route(api, server, tmp_path):
    (tmp_path / "api.json").write_text(json.dumps({"paths": {"/docs/{id}": get(), "/docs": get()}}))
    login = {"path": "/login", "json": {"password": "hunter2"}}
    loaded = api({}, {"/login": Answer(status=401)}, {"url": "", "path": "api.json"}, login=login)
    assert all("login failed" in cause for cause in look(loaded).values())
    assert server.lines == ["POST /login"]


def test_a_parameter_with_few_values_is_tried_with_each_that_changes_nothing(api, server):
    def taking(name, **schema):
        return {"get": {"parameters": [{"name": name, "in": "path", "schema": schema}]}}

    paths = {
        "/docs/{doc}/pages/{n}": taking("n", type="integer"),
        "/docs/{doc}/{view}": taking("view", enum=["purge", "text", "archive"]),
        "/docs/by/{n}": taking("n", type="integer"),
    }
    replies = {f"{AT}/pages/0": Answer(status=422), f"{AT}/pages/1": TEXT, f"{AT}/text": TEXT}
    assert look(api(paths, replies)) == {f"GET {path}": "held" for path in list(paths)[:2]}
    ends = [seen.path.removeprefix(AT) for seen in server.seen[1:]]
    assert ends == ["/pages/0", "/pages/1", "/pages/2", "/text"]
