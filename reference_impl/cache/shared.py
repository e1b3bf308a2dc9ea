"""A shelf in Redis, for several processes."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import redis
from pydantic import TypeAdapter

from ragcanary.reference_impl.cache.port import Entry
from ragcanary.reference_impl.errors import Outage

_entry = TypeAdapter(Entry)


class RedisShelf:
    def __init__(self, url: str, namespace: str, ttl: int) -> None:
        self._redis: Any = redis.Redis.from_url(url, socket_timeout=1, socket_connect_timeout=1)
        self._entries = f"{namespace}:entry:"
        self._citing = f"{namespace}:citing:"  # for each document: entries' names, by expiry
        self._ttl = ttl

    def get(self, name: str) -> Entry | None:
        with _outages():
            stored = self._redis.get(self._entries + name)
        return _entry.validate_json(stored) if stored else None

    def put(self, entry: Entry) -> None:
        now = time.time()
        with _outages(), self._redis.pipeline(transaction=True) as together:
            together.set(self._entries + entry.name, _entry.dump_json(entry), ex=self._ttl)
            for origin in entry.origins:
                citing = self._citing + origin.key
                together.zadd(citing, {self._entries + entry.name: now + self._ttl})
                together.zremrangebyscore(citing, 0, now - self._ttl)  # clocks may differ
                together.expire(citing, self._ttl)
            together.execute()

    def drop(self, names: Iterable[str]) -> None:
        if keys := [self._entries + name for name in names]:
            with _outages():
                self._redis.delete(*keys)

    def citing(self, key: str) -> list[Entry]:
        with _outages():
            names = self._redis.zrange(self._citing + key, 0, -1)
            stored = self._redis.mget(names) if names else []
        return [_entry.validate_json(entry) for entry in stored if entry]


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        raise Outage("Redis is not answering.") from error
