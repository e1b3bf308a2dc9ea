"""Picks each service from the settings. An optional package is imported only when it is used."""

import threading
from contextlib import AbstractContextManager

from filelock import FileLock
from huey import Huey, RedisHuey, SqliteHuey  # type: ignore[import-untyped]
from sqlalchemy import URL

from ragcanary.reference_impl.cache.memory import MemoryShelf
from ragcanary.reference_impl.cache.port import Shelf
from ragcanary.reference_impl.database import Database
from ragcanary.reference_impl.index.edge import EdgeEngine
from ragcanary.reference_impl.index.port import Engine
from ragcanary.reference_impl.models import Embedder, Writer
from ragcanary.reference_impl.models.offline import ExtractiveWriter, HashedEmbedder
from ragcanary.reference_impl.settings import Settings


def database(settings: Settings) -> Database:
    embedded = URL.create("sqlite", database=str(settings.data / "source.sqlite"))
    return Database(settings.database_url or embedded)


def queue(settings: Settings) -> Huey:
    if settings.redis_url:
        from redis import ConnectionPool

        pool = ConnectionPool.from_url(settings.redis_url, socket_timeout=5)
        return RedisHuey(settings.namespace, connection_pool=pool, results=False)
    # It needn't be durable: the outbox sends again whatever it loses.
    return SqliteHuey(filename=str(settings.data / "queue.sqlite"), results=False, fsync=False)


def shelf(settings: Settings) -> Shelf:
    if not settings.redis_url:
        return MemoryShelf(settings.cache_ttl)
    from ragcanary.reference_impl.cache.shared import RedisShelf

    return RedisShelf(settings.redis_url, settings.namespace, settings.cache_ttl)


def lock(settings: Settings) -> AbstractContextManager[object]:
    """For the records, which several processes may share."""
    if settings.shareable:
        return FileLock(settings.data / "records.lock", poll_interval=0.002)
    return threading.Lock()


def engine(settings: Settings) -> Engine:
    if not settings.qdrant_url:
        return EdgeEngine(settings.data / "indexes")
    from ragcanary.reference_impl.index.server import ServerEngine

    return ServerEngine.at(
        settings.qdrant_url, settings.qdrant_api_key, settings.namespace, settings.qdrant_replicas
    )


def embedder(settings: Settings) -> Embedder:
    if not (settings.model_url and settings.embedding_model):
        return HashedEmbedder()
    from ragcanary.reference_impl.models.remote import RemoteEmbedder

    return RemoteEmbedder(settings.model_url, settings.model_api_key, settings.embedding_model)


def writer(settings: Settings, model: str | None) -> Writer:
    if not (settings.model_url and model):
        return ExtractiveWriter()
    from ragcanary.reference_impl.models.remote import RemoteWriter

    return RemoteWriter(settings.model_url, settings.model_api_key, model)
