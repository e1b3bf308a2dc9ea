"""The files that serving leaves behind: a query log, evaluation samples and a citation export.

The log holds keys and no text, so it needs no scrubbing. The other two hold text, so they are
filed by the version that it came from, where a delete or an edit can find them.
"""

import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from pydantic_core import to_json

from ragcanary.reference_impl.gate import Gate
from ragcanary.reference_impl.model import Answer, Passage, User, iso


class Records:
    def __init__(self, folder: Path, gate: Gate, lock: AbstractContextManager[object]) -> None:
        self.folder = folder
        self.gate = gate
        self.lock = lock
        (folder / "logs").mkdir(parents=True, exist_ok=True)

    def note_query(self, user: User, mode: str, passages: Sequence[Passage]) -> None:
        entry = {"user": user.name, "mode": mode, "served": [self.describe(it) for it in passages]}
        append(self.folder / time.strftime("logs/queries-%Y-%m-%d.jsonl"), entry)

    def describe(self, passage: Passage) -> object:
        return passage.origin

    def note_answer(self, user: User, question: str, answer: Answer) -> None:
        self.note_query(user, "answer", answer.passages)
        if not answer.passages:
            return
        best = answer.passages[0]
        with self.lock:  # a scrub can't slip in between the check and the writes
            if self.gate.all_current([best.origin]):
                self.keep_sample(question, best)
                self.export_citation(user, best)

    def keep_sample(self, question: str, passage: Passage) -> None:
        """One for each chunk. It leaves out the answer, which may quote other documents."""
        path = self.place("samples", passage) / f"{passage.chunk_id}.jsonl"
        if not path.exists():
            append(path, {"question": question, "passage": passage.text})

    def export_citation(self, user: User, passage: Passage) -> None:
        path = self.place("exports", passage) / "citations.jsonl"
        append(path, {"user": user.name, "title": passage.title})

    def place(self, kind: str, passage: Passage) -> Path:
        folder = self.folder / kind / passage.key / str(passage.version)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def scrub(self, key: str, keep_version: int | None = None) -> None:
        with self.lock:
            for kind in ("samples", "exports"):
                self.scrub_folder(self.folder / kind / key, keep_version)

    def scrub_folder(self, folder: Path, keep_version: int | None) -> None:
        for version in list(folder.glob("*")):
            if version.name != str(keep_version):
                shutil.rmtree(version)
        if keep_version is None and folder.exists():
            folder.rmdir()


def append(path: Path, entry: Mapping[str, object]) -> None:
    line = to_json({"at": iso(time.time()), **entry}) + b"\n"
    with path.open("ab", buffering=0) as file:  # one write, so that processes don't interleave
        file.write(line)
