"""What a probe of each store costs, beside the plainest way to read the same data.

python -m benchmarks.stores [--scale 0.1]
"""

import argparse
import random
import resource
import tempfile
import time
from contextlib import closing
from pathlib import Path

import redis
from faker import Faker

from ragcanary.adapters.port import Row
from ragcanary.adapters.stores.disk import DiskStore
from ragcanary.adapters.stores.files import FilesStore
from ragcanary.adapters.stores.redis import RedisStore
from ragcanary.adapters.stores.sql import SqlStore
from tests.services import postgres, redis_server
from tests.stores.engines import Chroma, chroma_client
from tests.stores.looking import MARKERS, SECRET, shows

FIELDS = ["source_document_id", "source_version", "content_hash", "chunk_id"]


def timed(work):
    start = time.perf_counter()
    assert work()
    return time.perf_counter() - start


def compare(name, ours, plain_name, plain):
    print(f"{name:<44}{ours:8.3f} s   {ours / plain:6.3f}x {plain_name} ({plain:.3f} s)")


def logs(folder, scale):
    fake = Faker()
    fake.seed_instance(1)
    lines = (
        f'{fake.iso8601()} INFO {fake.uuid4()} "{fake.sentence(12)}\\n"\n' for _ in range(8000)
    )
    megabyte = "".join(lines).encode()[: 10**6]
    paths = [folder / f"app-{number}.log" for number in range(10)]
    for path in paths:
        with path.open("wb") as file:
            file.writelines([megabyte] * round(100 * scale))

    def log_a_secret():
        with paths[-1].open("a") as file:
            return file.write(f"{SECRET}\n")

    def line_by_line():
        markers = [marker.encode() for marker in MARKERS]
        found = []
        for path in paths:
            with path.open("rb") as file:
                lowered = map(bytes.lower, file)
                found += [line for line in lowered if markers[0] in line or markers[1] in line]
        return found

    log_a_secret()
    store, plain = FilesStore(path=folder), timed(line_by_line)
    first = timed(lambda: shows(store))
    compare(f"files, {scale:g} GB, first read", first, "a line-by-line search", plain)
    log_a_secret()
    compare("files, after one more line", timed(lambda: shows(store)), "the first read", first)
    disk = DiskStore(path=folder)
    text_only = timed(lambda: shows(disk))
    compare(f"disk, {scale:g} GB", text_only, "a line-by-line search", plain)
    for number in range(1000):
        vector = random.Random(number).randbytes(1536)
        disk._vectors.add(None, Row(f"{MARKERS[1]}-{number}"), [vector], MARKERS)
    compare("disk, with 1,000 vectors", timed(lambda: shows(disk)), "text alone", text_only)
    print(f"peak memory so far: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


def cache(_, scale):
    count = round(1_000_000 * scale)
    fill = "for n = ARGV[1], ARGV[1] + 9999 do redis.call({}, string.rep('words ', 30)) end"
    kinds = {
        "strings": ("'SET', 'k' .. n", "GET"),
        "hashes": ("'HSET', 'k' .. n, 'answer'", "HGETALL"),
    }
    with redis_server() as url, redis.from_url(url) as client:

        def pipelined(command):
            cursor = None
            while cursor != 0:
                cursor, keys = client.scan(cursor or 0, "k*", 1000)
                pipeline = client.pipeline(transaction=False)
                for key in keys:
                    pipeline.execute_command(command, key)
                assert SECRET not in repr(pipeline.execute()).lower()
            return True

        for kind, (write, read) in kinds.items():
            client.flushall()
            for start in range(0, count, 10_000):
                client.eval(fill.format(write), 0, start)
            client.set("ours", SECRET)
            ours = timed(lambda: shows(RedisStore(url=url)))
            plain = timed(lambda: pipelined(read))  # noqa: B023
            compare(f"redis, {count:,} {kind}", ours, f"SCAN with pipelined {read}", plain)


def table(_, scale):
    import psycopg

    count = round(500_000 * scale)
    with postgres() as url, psycopg.connect(url.replace("+psycopg", ""), autocommit=True) as db:
        columns = ", ".join(f"md5(n::text) AS {field}" for field in FIELDS)
        db.execute(
            f"CREATE TABLE chunks AS SELECT {columns}, repeat('words ', 100) AS body"
            f" FROM generate_series(1, {count}) n"
        )
        db.execute("INSERT INTO chunks (body) VALUES (%s)", [SECRET])
        store = SqlStore(url=url, table="chunks")
        plain = timed(lambda: SECRET in repr(db.execute("TABLE chunks").fetchall()).lower())
        compare(f"sql, {count:,} rows", timed(lambda: shows(store)), "fetching them all", plain)
        bare = timed(lambda: db.execute(f"SELECT {', '.join(FIELDS)} FROM chunks").fetchall())
        listing = timed(lambda: sum(1 for _ in store.list_rows(FIELDS)))
        compare("sql, listed for the audit", listing, "psycopg's fetchall", bare)
        store.offer().close()


def chroma(folder, scale):
    count, numbers = round(50_000 * scale), random.Random(1)
    with closing(chroma_client(path=folder)) as client:
        engine = Chroma(client, path=folder)
        for start in range(0, count, 5000):
            ids = [f"c{number}" for number in range(start, start + 5000)]
            vectors = [[numbers.random() for _ in range(64)] for _ in ids]
            metadata = [dict.fromkeys(FIELDS, it) for it in ids]
            engine.collection.add(ids, vectors, metadata, [f"{it} words " * 30 for it in ids])
        engine.add("ours", "ours", SECRET)

        def paged(*include):
            pages = range(0, count + 1, 5000)
            return [
                engine.collection.get(offset=at, limit=5000, include=[*include]) for at in pages
            ]

        store = engine.store()
        plain = timed(lambda: paged("metadatas", "documents"))
        compare(f"chroma, {count:,} chunks", timed(lambda: shows(store)), "its client", plain)
        listing = timed(lambda: sum(1 for _ in store.list_rows(FIELDS)))
        bare = timed(lambda: paged("metadatas"))
        compare("chroma, listed for the audit", listing, "its client", bare)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    scale = parser.parse_args().scale
    for benchmark in (logs, cache, table, chroma):
        with tempfile.TemporaryDirectory() as folder:
            benchmark(Path(folder), scale)


if __name__ == "__main__":
    main()
