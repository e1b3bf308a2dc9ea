import gzip
import json
import pickle
import zlib

import pytest
import redis

from ragcanary.adapters.errors import CallError, Denied, Misconfigured, Unreachable
from ragcanary.adapters.stores.redis import RedisStore
from ragcanary.adapters.testing import ListingTests, StoreTests
from tests.services import free_port, redis_server
from tests.stores.looking import ID, OTHER_SECRET, SECRET, every_row, places, rows, shows
from tests.stores.test_values import too_deep

MANY = [f"somebody {number}" for number in range(2500)]
PADDED = {"answer": f"{SECRET} " * 20}


@pytest.fixture(scope="module")
def url():
    with redis_server() as url:
        yield url


@pytest.fixture
def client(url):
    with redis.from_url(url) as client:
        client.flushall()
        yield client


@pytest.fixture
def store(url, client):
    return RedisStore(url=url)


class Cache:
    def __init__(self, client):
        self.client = client

    def put(self, document):
        self.client.hset(document.id, mapping={"source_document_id": document.id})
        self.client.hset(document.id, "text", document.text)

    def delete(self, document):
        self.client.delete(document.id)


class TestSharedSuite(StoreTests, ListingTests):
    @pytest.fixture
    def adapter(self, store):
        return store

    @pytest.fixture
    def broken_adapter(self):
        return RedisStore(url=f"redis://127.0.0.1:{free_port()}")

    @pytest.fixture
    def backend(self, client):
        return Cache(client)


def fill_stream(client):
    with client.pipeline() as pipeline:
        for text in [*MANY, SECRET]:
            pipeline.xadd("k", {"text": text})
        pipeline.execute()


PLACES = {
    "key": lambda client: client.set(f"answer:{SECRET}", ""),
    "string": lambda client: client.set("k", f"출장 {SECRET.upper()}"),
    "json": lambda client: client.set("k", json.dumps({"key": 1, "hits": [SECRET]})),
    "pickle": lambda client: client.set("k", pickle.dumps(PADDED)),
    "zlib": lambda client: client.set("k", zlib.compress(pickle.dumps(PADDED))),
    "gzip": lambda client: client.hset("k", "v", gzip.compress(json.dumps(PADDED).encode())),
    "utf-16": lambda client: client.set(b"\xff\xfe", SECRET.encode("utf-16-le")),
    "hash value": lambda client: client.hset("k", mapping=dict.fromkeys(MANY, 1) | {"v": SECRET}),
    "hash field": lambda client: client.hset("k", pickle.dumps(SECRET), 1),
    "list": lambda client: client.rpush("k", *MANY, SECRET),
    "set": lambda client: client.sadd("k", *MANY, SECRET),
    "sorted set": lambda client: client.zadd("k", dict.fromkeys([*MANY, SECRET], 1)),
    "stream": fill_stream,
}


@pytest.mark.parametrize("place", PLACES)
def test_text_is_found_in_each_place_among_other_keys(client, store, place):
    client.mset(dict.fromkeys(MANY, b"x\x9c only begins like zlib"))
    assert rows(store) == []
    PLACES[place](client)
    assert len(rows(store)) == 1
    assert shows(store)


def test_a_value_that_cannot_be_unpacked_whole_is_not_clean(client, store):
    client.set("k", too_deep())
    assert any(row.unread for row in rows(store))


@pytest.mark.parametrize("key", ["match", "pattern"])
def test_only_matching_keys_are_read(client, url, key):
    client.mset({"cache:1": SECRET, "source:1": OTHER_SECRET})
    store = RedisStore(url=f"{url}?decode_responses=true", **{key: "cache:*"})
    assert [row.content for row in rows(store)] == [{"key": "cache:1", "value": SECRET}]


def test_json_values_and_hashes_are_listed(client, store):
    client.set("a", json.dumps({"source": {"id": ID}, "text": SECRET}))
    client.hset("b", mapping={"source": json.dumps({"id": "007"}), "text": SECRET})
    client.rpush("c", SECRET)
    assert sorted(store.list_rows(["key", "source.id"]), key=lambda row: row["key"]) == [
        {"key": "a", "source.id": ID},
        {"key": "b", "source.id": "007"},
        {"key": "c"},
    ]


def test_a_user_who_may_only_read_is_enough_but_must_see_every_key(client, url):
    client.mset({"cache:1": SECRET, "other": ""})
    for name, keys in {"reader": "~*", "narrow": "~cache:*"}.items():
        client.execute_command("ACL", "SETUSER", name, "on", ">pw", keys, "+@read")
    assert shows(RedisStore(url=url.replace("//", "//reader:pw@")))
    for login in ("reader:wrong", "narrow:pw"):
        with pytest.raises(Denied):
            rows(RedisStore(url=url.replace("//", f"//{login}@")))


def test_a_wrong_database_or_port_is_named(url):
    with pytest.raises(Misconfigured, match="no such database"):
        rows(RedisStore(url=f"{url}99"))
    with pytest.raises(Unreachable):
        rows(RedisStore(url=f"redis://127.0.0.1:{free_port()}"))


def test_one_node_of_a_cluster_is_not_taken_for_the_whole():
    arguments = ("--cluster-enabled", "yes", "--cluster-port", str(free_port()))
    with redis_server(*arguments) as url, pytest.raises(Misconfigured, match="cluster"):
        rows(RedisStore(url=url))


def test_a_listing_that_breaks_off_raises():
    with redis_server() as url, redis.from_url(url) as client:
        client.mset(dict.fromkeys(MANY, ""))
        listing = RedisStore(url=url).list_rows(["key"])
        next(listing)
    with pytest.raises(CallError):
        list(listing)


@pytest.mark.parametrize(
    ("key", "place"),
    [
        ("answers:9f86d081884c7d65", "key answers:*"),
        ("cache:query:what does Alice earn?", "key cache:query:*"),
        ("user:alice@example.com:history", "key user:*:history"),
        ("celery-task-meta-0b5e8c1a-7c1d-4e0f-9a55-3c2f6d7e8a90", "key celery-task-meta-*"),
        (f"alice:{ID}:3", "key *"),
    ],
)
def test_a_place_is_a_pattern_with_nothing_of_anyone_s(client, store, key, place):
    client.set(key, SECRET)
    assert places(store) == {place: "live"}


def test_with_no_markers_every_value_comes(client, store):
    client.rpush("list", "in a list")
    client.set("packed", zlib.compress(pickle.dumps("in a pickle")))
    found = repr([row.content for row in every_row(store)])
    assert ("in a list" in found, "in a pickle" in found) == (True, True)
