"""Each store as a user meets it: in a target file, behind an application that leaks or not."""

import json
import random
import re
import subprocess
import sys
import threading
from array import array
from types import SimpleNamespace

import pytest
import redis

from tests.services import redis_server
from tests.stacks.wire import Response, listening
from tests.stores.engines import DIMENSIONS, ID_FIELD
from tests.stores.fakes import FakeDocker
from tests.stores.test_rows import WITH_VECTORS

pytestmark = pytest.mark.slow
leaking_or_not = pytest.mark.parametrize("leaking", [False, True], ids=["clean", "leaking"])


class Application:
    """Its search is sound. It copies each document to a store, and tells a log what it serves."""

    def __init__(self, store=None, log=lambda hits: None):
        self.store, self.log = store or SimpleNamespace(add=self.ignore, remove=self.ignore), log
        self.paragraphs, self.keys, self.lock = {}, {}, threading.Lock()

    def ignore(self, *arguments, **options):
        pass

    def __call__(self, request):
        with self.lock:
            if request.resource == "search":
                return Response({"hits": self.search(request.query)})
            doc_id = request.segments[1]
            self.paragraphs.pop(doc_id, None)
            for key in self.keys.pop(doc_id, ()):
                self.store.remove(key)
            if request.method == "PUT":
                texts = [request.values["title"], *request.values["text"].split("\n\n")]
                self.paragraphs[doc_id] = texts
                rows = {random.randbytes(8).hex(): " ".join(texts[at::2]) for at in range(2)}
                self.keys[doc_id] = list(rows)
                for key, text in rows.items():
                    numbers = random.Random(text)
                    vector = [numbers.random() for _ in range(DIMENSIONS)]
                    self.store.add(key, doc_id, text, vector=vector)
            return Response({})

    def search(self, query):
        words = set(re.findall(r"\w+", query.lower()))
        texts = [text for texts in self.paragraphs.values() for text in texts]
        texts.sort(key=lambda text: -len(words & set(re.findall(r"\w+", text.lower()))))
        self.log(texts[:3])
        return texts[:3]


@pytest.fixture
def run(tmp_path_factory):
    """Gives the names of the surfaces that failed, by scenario. Nothing may be inconclusive."""

    def run(application, stores):
        folder = tmp_path_factory.mktemp("run")
        with listening(application) as url:
            path, body = "/documents/{{id}}", {"title": "{{title}}", "text": "{{text}}"}
            search = {"kind": "keyword", "path": "/search", "params": {"q": "{{query}}"}}
            stack = {
                "adapter": "http",
                "base_url": url,
                "put": {"method": "PUT", "path": path, "json": body},
                "delete": {"method": "DELETE", "path": path},
                "surfaces": {"search": search | {"results": "hits"}},
            }
            deadlines = {"ingest": 30, "block": 5, "purge": 5, "hold": 1}
            target = {"name": "app", "deadlines": deadlines, "stack": stack, "stores": stores}
            (folder / "target.yaml").write_text(json.dumps(target, default=str))
            command = ["ragcanary", "run", "target.yaml", "--only", "STORE", "--out", "out"]
            done = subprocess.run(
                [sys.executable, "-m", *command], cwd=folder, capture_output=True, text=True
            )
        print(done.stdout, done.stderr)
        scenarios = json.loads((folder / "out/report.json").read_text())["scenarios"]
        assert "inconclusive" not in {it["verdict"] for it in scenarios}
        failed = [it for it in scenarios if it["verdict"] == "fail"]
        assert done.returncode == bool(failed)
        return {it["id"]: {found["surface"] for found in it["findings"]} for it in failed}

    return run


def copies_in(name, leaking):
    return {id: {name} for id in ("STORE-01", "STORE-02", "STORE-08")} if leaking else {}


@leaking_or_not
@pytest.mark.parametrize(
    ("engine", "id_field"),
    [(name, "") for name in WITH_VECTORS]
    + [(name, ID_FIELD) for name in ("postgres", "chroma_server", "elasticsearch_fake")],
)
def test_rows(run, request, engine, id_field, leaking):
    engine = request.getfixturevalue(engine)
    if leaking:
        engine.remove = lambda key: None
    chunks = {"adapter": engine.adapter, **engine.options, "id_field": id_field}
    assert run(Application(engine), {"chunks": chunks}) == copies_in("chunks", leaking)


@leaking_or_not
def test_redis(run, leaking):
    with redis_server() as url, redis.from_url(url) as client:
        cache = SimpleNamespace(
            add=lambda key, doc_id, text, vector: client.set(key, text),
            remove=client.exists if leaking else client.delete,
        )
        found = run(Application(cache), {"cache": {"adapter": "redis", "url": url}})
    assert found == copies_in("cache", leaking)


@leaking_or_not
def test_vectors_left_on_disk(run, sqlite, tmp_path, leaking):
    def add(key, doc_id, text, vector):
        sqlite.add(key, doc_id, text, vector=vector)
        (tmp_path / "index" / key).write_bytes(array("f", vector))

    def remove(key):
        sqlite.remove(key)
        if not leaking:
            (tmp_path / "index" / key).unlink()

    (tmp_path / "index").mkdir()
    stores = {
        "chunks": {"adapter": "sql", **sqlite.options},
        "data": {"adapter": "disk", "path": tmp_path / "index"},
    }
    found = run(Application(SimpleNamespace(add=add, remove=remove)), stores)
    assert found == copies_in("data", leaking)


@leaking_or_not
@pytest.mark.parametrize("adapter", ["files", "docker"])
def test_logs(run, tmp_path, adapter, leaking):
    def log(hits):
        engine.log(line := json.dumps(hits if leaking else len(hits)))
        print(line, file=file, flush=True)

    with listening(engine := FakeDocker()) as url, (tmp_path / "app.log").open("w") as file:
        place = {"path": tmp_path} if adapter == "files" else {"url": url, "container": "rag"}
        found = run(Application(log=log), {"logs": {"adapter": adapter, **place}})
    assert found.get("STORE-03") == ({"logs"} if leaking else None)
    assert leaking or not found
