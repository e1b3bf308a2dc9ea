"""How long `trace`, `run --quick` and `receipt` take, by the size of the store that they read."""

import argparse
import sqlite3
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import yaml
from faker import Faker

from benchmarks.matrix import served
from benchmarks.problems import DEADLINES
from benchmarks.run_support import measure

REQUESTS = (1, 1_000, 10_000)


def fill(database: Path, rows: int) -> None:
    """Other people's chunks, beside the reference's own tables. One of them is sought."""
    prose = Faker()
    prose.seed_instance(0)
    texts = islice(cycle([prose.text(500) for _ in range(2_000)]), rows)
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("CREATE TABLE archive (document_id TEXT, text TEXT)")
        chunks = ((f"doc-{n // 10}", f"{n} {text}") for n, text in enumerate(texts))
        db.executemany("INSERT INTO archive VALUES (?, ?)", chunks)
        db.execute("INSERT INTO archive VALUES ('hr-0', 'The claim of tenant 0 was paid.')")


def with_one_store(target: Path) -> None:
    settings = yaml.safe_load(target.read_text("utf-8"))
    settings["stack"]["surfaces"] = {"search": settings["stack"]["surfaces"]["search"]}
    settings["stores"] = {"database": {"adapter": "sql", "path": "source.sqlite"}}
    settings["deadlines"]["ingest"] = "5m"
    target.write_text(yaml.safe_dump(settings), "utf-8")


def timed(label: str, status: int, *arguments: object) -> None:
    usage = measure(*arguments)
    assert usage.status == status, usage.lines
    print(
        f"{label}: {usage.seconds:.1f} s, {usage.cpu_seconds:.1f} s of CPU, "
        f"{usage.megabytes:.0f} MB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[50_000, 500_000])
    for rows in parser.parse_args().rows:
        with served(None, DEADLINES) as target:
            fill(target.with_name("source.sqlite"), rows)
            with_one_store(target)
            for command, *options in (["trace"], ["run", "--quick"]):
                out = target.with_name(command)
                timed(f"{rows:,} rows, {command}", 0, command, target, "--out", out, *options)
            for count in REQUESTS:
                lines = (f"hr-{n},the claim of tenant {n} was paid" for n in range(count))
                requests = target.with_name(f"{count}.csv")
                requests.write_text("\n".join(["id,phrase", *lines]), "utf-8")
                options = ["--requests", str(requests), "--out", str(requests.with_suffix(""))]
                timed(f"{rows:,} rows, {count:,} requests", 1, "receipt", target, *options)


if __name__ == "__main__":
    main()
