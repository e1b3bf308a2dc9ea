import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib.metadata import EntryPoint
from pathlib import Path
from textwrap import dedent, indent

import httpx
import pytest
from pydantic import BaseModel

from ragcanary.adapters.errors import Absent, CallError, Misconfigured, OptionError, Refused
from ragcanary.adapters.port import Document, Read, Row, User, Write
from ragcanary.adapters.python.adapter import adapt
from ragcanary.adapters.python.hosted import worker
from ragcanary.adapters.python.hosted.importing import import_object
from ragcanary.adapters.python.hosted.replies import to_reply
from ragcanary.adapters.testing import Bench, DirectLine, StackTests
from ragcanary.errors import UsageError

TARGET = "name: a\nstack:\n  adapter: my_stack:Stack\n"
DOCUMENT = Document("d1", "Title", "some words", readers=("ann",))
BASICS = """
import asyncio, itertools, sqlite3, threading
from pathlib import Path
from ragcanary.adapters.python import surface

class Base:
    def __init__(self):
        self.texts = {}
    def put(self, doc):
        self.texts[doc.id] = doc.text
    def delete(self, doc):
        del self.texts[doc.id]
    def search(self, query):
        return [text for text in self.texts.values() if query in text]

class Stack(Base):
"""


@pytest.fixture(params=["here", "in another interpreter"])
def stack(load, request):
    def load_class(body="pass", keys=""):
        if request.param != "here":
            keys += f"\n  python: {sys.executable}\n"
        return load(TARGET + keys, my_stack=BASICS + indent(dedent(body), "    ")).stack

    return load_class


def call(offer, name, document=DOCUMENT):
    line = DirectLine()
    offer.calls[name](Write((document,)), line)
    return replace(document, keys={**document.keys, **line.keys})


def tried(offer):
    """As a run settles it."""
    while offer.after_trial:
        document = call(offer, "put")
        rows(offer)
        call(offer, "delete", document)
        offer = offer.after_trial()
    return offer


def rows(offer, name="search", **read):
    reply = offer.surfaces[name].read(Read(**{"query": "words"} | read), DirectLine())
    return [row.content for row in reply.rows]


class Notes:
    def __init__(self, broken=False):
        import sqlite3

        self.db = sqlite3.connect(":memory:")
        if not broken:
            self.db.execute("create table notes (id primary key, text)")

    def put(self, doc):
        self.db.execute("replace into notes values (?, ?)", (doc.id, doc.text))

    def delete(self, doc):
        self.db.execute("delete from notes where id = ?", (doc.id,))

    def keyword(self, query):
        return self.db.execute("select * from notes where instr(text, ?)", (query,))

    def store(self):
        yield from self.db.execute("select * from notes")

    def close(self):
        self.db.close()


class TestAClassOverSqlite(StackTests):
    @pytest.fixture
    def adapter(self):
        return adapt(Notes, {})

    @pytest.fixture
    def broken_adapter(self):
        return adapt(Notes, {"broken": True})


def test_methods_are_offered_by_name(stack):
    offer = stack("""
        users = ["ann", "bo"]
        def __init__(self):
            self.store = dict
            self.keyword = {}
        def put(self, doc_id, text, readers): pass
        def restart(self): pass
        def search(self, q, user, k=3): return [q, user, k]
        def audit(self, doc): return [doc.id]
        @surface("store", stage="cache")
        def cache(self): return []
    """)
    assert list(offer.calls) == ["put", "delete", "restart"]
    assert {name: (it.kind, it.listing) for name, it in offer.surfaces.items()} == {
        "search": ("semantic", False),
        "audit": ("audit", False),
        "cache": ("store", True),
    }
    assert offer.surfaces["cache"].settings.stage == "cache"
    assert rows(offer, user="bo") == ["words", "bo", 3]
    assert (offer.users, offer.put_sets_readers) == ([User("ann"), User("bo")], True)


def test_other_keys_are_checked_arguments(stack, tmp_path):
    body = """
        def __init__(self, folder: Path, label: str, size: int = 1): self.a = [folder, label, size]
        def search(self, query): return map(str, self.a)
    """
    keys = "  folder: data\n  label: 1.10\n"
    assert rows(stack(body, keys)) == [str(tmp_path / "data"), "1.10", "1"]
    with pytest.raises(UsageError, match=r":6: .*Did you mean `size`"):
        stack(body, keys + "  sise: 2")


def test_calls_take_turns_on_the_thread_that_built_the_object(stack):
    offer = stack("""
        def __init__(self): self.home = threading.get_ident()
        def search(self, query):
            yield asyncio.run(asyncio.sleep(0, self.home == threading.get_ident()))
    """)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: rows(offer), range(20))) == [[True]] * 20


@pytest.mark.parametrize(
    "search",
    [
        "def search(self, query): return [self.threads.wait(20)]",
        "async def search(self, query): return [await self.tasks.wait()]",
    ],
)
def test_a_thread_safe_class_is_called_from_several_threads_at_once(stack, search):
    barriers = "threads, tasks = threading.Barrier(2), asyncio.Barrier(2)"
    offer = stack(f"thread_safe = True\n{barriers}\n{search}")
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(lambda _: rows(offer), range(2))) == [[0], [1]]


def test_async_methods_and_their_background_tasks(stack):
    offer = stack("""
        async def put(self, doc):
            asyncio.get_running_loop().call_later(0.01, self.texts.update, {doc.id: doc.text})
        async def search(self, query):
            for text in self.texts.values():
                yield text
    """)
    call(offer, "put")
    give_up = time.monotonic() + 20
    while not rows(offer) and time.monotonic() < give_up:
        time.sleep(0.01)
    assert rows(offer) == ["some words"]


PICKING = """
    count = itertools.count(1)
    def put(self, doc):
        key = f"key{next(self.count)}"
        self.texts[key] = doc.text
        return key
"""


@pytest.mark.parametrize(
    "delete",
    [
        "def delete(self, doc): del self.texts[doc.keys['id']]",
        "def delete(self, key): del self.texts[key]",
        "picks_ids = True\n    def delete(self, doc_id): del self.texts[doc_id]",
    ],
)
def test_a_stack_that_picks_its_ids(stack, delete):
    offer = tried(stack(f"{PICKING}    {delete}"))
    assert (offer.picks_ids, offer.edit) == (True, ())
    with pytest.raises(Refused, match="not sent"):
        call(offer, "delete")
    call(offer, "delete", call(offer, "put"))
    assert rows(offer) == []


@pytest.mark.parametrize(
    "methods",
    [
        "def put(self, key, text): self.texts[key] = text\n"
        "def delete(self, key): del self.texts[key]",
        "def delete(self, source: str): del self.texts[source]",
    ],
)
def test_a_method_may_take_our_id_in_place_of_the_document(stack, methods):
    offer = stack(methods)
    assert not offer.picks_ids
    call(offer, "delete", call(offer, "put"))
    assert rows(offer) == []


def test_forgetting_picks_ids_leaves_no_copy_and_says_so(stack):
    offer = stack(PICKING + "    def delete(self, doc): del self.texts[vars(doc)['keys']['id']]")
    with pytest.raises(Misconfigured, match="picks_ids = True"):
        call(offer, "put", call(offer, "put"))
    assert len(rows(offer)) == 1


def test_an_error_is_unknown_and_its_text_stays_out_of_the_message(stack):
    offer = stack("def search(self, query): raise ValueError('private')")
    with pytest.raises(CallError, match=r"^Stack.search raised ValueError at my_stack.py:17$"):
        rows(offer)
    with pytest.raises(Absent):
        call(offer, "delete")


@dataclass
class Hit:
    text: str
    _index: str = "everything"


class Model(BaseModel):
    text: str


class Slotted:
    __slots__ = ("parent", "text")

    def __init__(self, text):
        self.text, self.parent = text, self


@pytest.mark.parametrize(
    "result",
    [
        "found",
        {"answer": Hit("found")},
        [(Model(text="found"), 0.5)],
        Model(text="found"),
        [Slotted("found")],
        [Row(Hit("found"), 7)],
        iter(["fo", "und"]),
        {"stream": iter(["fo", "und"])},
        {"stream": iter([{"text": "fo"}, {"text": "und"}])},
        iter([b"fo", b"und"]),
    ],
)
def test_a_surface_may_return_anything(result):
    reply = to_reply(result)
    assert "'found'" in repr(reply)
    assert "everything" not in repr(reply)


def test_an_answer_may_be_a_list_of_its_pieces():
    assert to_reply([{"answer": "fo"}, {"answer": "und"}], "answer").body == ["found"]


def test_a_returned_error_response_is_unknown():
    with pytest.raises(CallError, match="answered 500"):
        to_reply(httpx.Response(500))


@pytest.mark.parametrize("result", [None, False, 0, ValueError()])
def test_what_holds_no_hits_is_unknown(result):
    with pytest.raises(CallError, match=r"\[\] for nothing"):
        to_reply(result)


@pytest.mark.parametrize(
    ("body", "fix"),
    [
        ("def __init__(self): 1 / 0", "building Stack raised ZeroDivisionError at my_stack.py:17"),
        ("import not_installed", "importing `my_stack` raised ModuleNotFoundError at my_stack.py"),
        ("def (", "SyntaxError"),
        ("def delete(self, doc, force): pass", "can't be given `force`"),
        ("users = ['ann', 'bo']", "Stack.search needs a `user` parameter"),
        ("delete = None", "`delete` is missing"),
    ],
)
def test_a_mistake_in_the_class(stack, body, fix):
    with pytest.raises(UsageError, match=fix):
        stack(body)


@pytest.mark.parametrize(
    ("adapter", "fix"),
    [("my_stack:Stak", "Did you mean `Stack`"), ("mystack:Stack", "no module `mystack`")],
)
def test_a_misspelt_class(load, adapter, fix):
    with pytest.raises(UsageError, match=f":3: .*{fix}"):
        load(TARGET.replace("my_stack:Stack", adapter), my_stack=BASICS + "    pass")


def test_a_module_beside_the_file_wins_and_displaces_none(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "time.py").write_text("name = 'ours'")
    assert import_object("time:name", tmp_path) == "ours"
    assert import_object(f"{tmp_path}/time.py:name", Path()) == "ours"
    assert sys.modules["time"] is time


def test_a_package_registers_an_adapter(load, monkeypatch):
    point = EntryPoint("notes", f"{__name__}:Notes", "ragcanary.adapters")
    monkeypatch.setattr("importlib.metadata.entry_points", lambda group: [point])
    bench = Bench(load("stack: {adapter: notes}").stack)
    bench.call("put", sample := bench.sample())
    assert bench.shows(bench.surfaces["keyword"], sample)


def test_an_object_that_is_never_built_is_given_up(monkeypatch):
    monkeypatch.setattr(worker, "BUILD_SECONDS", 0.05)
    with pytest.raises(OptionError, match="still being built"):
        adapt(threading.Event().wait, {})


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_what_a_generator_gave_before_it_raised_is_kept_for_the_search(stack, kind):
    offer = stack(f"{kind} search(self, query): yield 'deleted wo'; yield 'rds'; raise OSError")
    with pytest.raises(CallError, match="raised OSError") as raised:
        rows(offer)
    assert "deleted words" in raised.value.body
