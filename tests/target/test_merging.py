"""Several entries as one stack."""

import pytest

from ragcanary.adapters.errors import Absent, OptionError
from ragcanary.adapters.port import Document, Offer, Reply, Surface, User, Write
from ragcanary.adapters.testing import DirectLine
from ragcanary.target.merge import Entry, merge
from tests.target.samples import wiki

SEARCH = Surface("keyword", lambda read, line: Reply([]))


def merged(*offers):
    return merge([Entry(offer, ("stack", number)) for number, offer in enumerate(offers)])


def recording(log, who, *names, **more):
    def call(name):
        return lambda write, line: log.append(f"{who}.{name}:{len(write.documents)}")

    return Offer(calls={name: call(name) for name in names}, **more)


def make(offer, name, *ids):
    offer.calls[name](Write(tuple(map(Document, ids))), DirectLine())


def test_every_writer_hears_of_every_change():
    log = []
    stack = merged(
        recording(log, "api", "put", "update", "delete", "delete_many", "move"),
        recording(log, "sync", "put", "delete"),
    )
    make(stack, "update", "a")
    make(stack, "delete_many", "a", "b")
    assert log == ["api.update:1", "sync.put:1", "api.delete_many:2", *["sync.delete:1"] * 2]
    assert "move" not in stack.calls


@pytest.mark.parametrize(
    ("calls", "more", "edit"),
    [
        (["put"], {}, ("put",)),
        (["put", "update"], {"picks_ids": True}, ("update",)),
        (["put"], {"picks_ids": True}, ()),
        (["put"], {"edit": ()}, ()),
        (["put"], {"picks_ids": True, "edit": ("put", "delete")}, ("put", "delete")),
    ],
)
def test_edit_is_resolved(calls, more, edit):
    first = recording([], "api", *calls, **more)
    assert merged(first).edit == merged(first, recording([], "sync", "put")).edit == edit


def test_keys_reach_the_next_entry_and_absence_does_not_stop_it():
    seen = []

    def absent(write, line):
        raise Absent("no such file")

    def note(write, line):
        seen.append(dict(write.document.keys))

    first = Offer(calls={"put": lambda write, line: line.remember(key="k"), "delete": absent})
    stack = merged(first, Offer(calls={"put": note, "delete": note}))
    make(stack, "put", "a")
    make(stack, "delete", "a")
    assert seen == [{"key": "k"}, {}]
    with pytest.raises(Absent):
        make(merged(first, first), "delete", "a")


def test_the_users_are_those_who_ask():
    asked = Offer(surfaces={"search": SEARCH}, users=[User("ann"), User("bo")])
    assert merged(Offer(users=[User("admin")]), asked).users == asked.users
    assert merged(Offer()).users == (User(""),)
    with pytest.raises(OptionError, match="same users"):
        merged(asked, Offer(surfaces={"chat": SEARCH}, users=[User("ann")]))


def test_a_stores_surfaces_take_its_key_and_its_settings(load):
    stores = """
  one: {adapter: http, base_url: "http://127.0.0.1", path: /cache, stage: cache}
  logs:
    adapter: http
    base_url: http://127.0.0.1
    pseudonymous: true
    surfaces: {new: {kind: store, path: /a, stage: logs}, old: {kind: store, path: /b}}"""
    target = load(wiki("\n  logs: {adapter: files, path: logs}", stores))
    surfaces = target.stack.surfaces
    assert (surfaces["one"].kind, surfaces["one"].settings.stage) == ("store", "cache")
    assert (surfaces["logs.new"].settings.stage, surfaces["logs.new"].settings.pseudonymous) == (
        "logs",
        True,
    )
    assert [exception.store for exception in target.plan.exceptions] == ["logs.new", "logs.old"]


def test_one_entrys_capture_serves_another(load):
    text = wiki("    method: PUT", "    capture: {key: id}").replace(
        "{adapter: files, path: logs}", "{adapter: http, url: 'http://127.0.0.1/{{key}}'}"
    )
    assert not load(text).stack.surfaces["logs"].listing
