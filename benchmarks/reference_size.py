"""Query and delete times of the embedded reference at two sizes, over HTTP, in alternation.

python -m benchmarks.reference_size [--chunks 10000 100000]
"""

import argparse
import random
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from benchmarks.reference_corpus import paragraph, reference, text, wait_until

CHUNKS_EACH = 50
QUERIES = 200
DELETES = 30


@dataclass
class Subject:
    http: httpx.Client
    data: Path
    documents: int
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    found: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name].append(time.perf_counter() - start)

    def fill(self) -> None:
        for number in range(self.documents + 1):
            self.http.put(f"/documents/{number}", json={"body": text(number, CHUNKS_EACH)})
        last = {"document": self.documents}
        wait_until(lambda: self.http.get("/admin/chunks", params=last).json()["rows"], every=1)
        self.erase_from_disk(self.documents)  # by then, all has been through a rewrite

    def query(self, document: int, position: int) -> None:
        passage, cue = paragraph(document, position)
        requests = {
            "keyword search": self.http.build_request("POST", "/search", json={"q": cue}),
            "semantic search": self.http.build_request("GET", "/similar", params={"q": cue}),
            "answer": self.http.build_request("POST", "/chat", json={"question": cue}),
        }
        for name, request in requests.items():
            with self.timing(name):
                reply = self.http.send(request)
            self.found[name].append(passage in reply.text)

    def delete(self, document: int) -> None:
        def completed() -> object:
            return self.http.get("/admin/deletions", params={"document": document}).json()["events"]

        with self.timing("delete, until purged"):
            with self.timing("delete, until blocked"):
                self.http.delete(f"/documents/{document}")
            wait_until(completed, every=0.005)

    def erase_from_disk(self, document: int) -> None:
        rows = self.http.get("/admin/chunks", params={"document": document}).json()["rows"]
        trace = rows[0]["source_document_id"].encode()  # compression can break up words

        def gone() -> bool:
            try:
                pages = list(self.data.glob("indexes/*/*/segments/*/payload_storage/page_*"))
                return not any(trace in page.read_bytes() for page in pages)
            except FileNotFoundError:
                return False

        wait_until(lambda: not gone(), every=1, patience=30)
        self.http.delete(f"/documents/{document}")
        wait_until(gone, every=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chunks", type=int, nargs=2, default=[10_000, 100_000])
    sizes = parser.parse_args().chunks
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        subjects = [
            Subject(servers.enter_context(reference(data)), data, size // CHUNKS_EACH)
            for size, data in zip(
                sizes, (Path(folder, "small"), Path(folder, "large")), strict=True
            )
        ]
        for subject in subjects:
            subject.fill()
        for number in random.Random(1).sample(range(subjects[0].documents * CHUNKS_EACH), QUERIES):
            for subject in subjects:  # no query is asked twice, so none is cached
                subject.query(*divmod(number, CHUNKS_EACH))
        for subject in subjects:
            with subject.timing("delete, until off the disk (once)"):
                subject.erase_from_disk(DELETES)
        for document in range(DELETES):
            for subject in subjects:
                subject.delete(document)

    print(f"{'median ms':34}{sizes[0]:>10,}{sizes[1]:>10,}{'ratio':>7}  right passage found")
    for name in subjects[0].seconds:
        one, other = (statistics.median(it.seconds[name]) * 1000 for it in subjects)
        found = [f"{statistics.mean(it.found[name]):.0%}" for it in subjects if name in it.found]
        print(f"{name:34}{one:10.1f}{other:10.1f}{other / one:7.2f}  {', '.join(found)}")


if __name__ == "__main__":
    main()
