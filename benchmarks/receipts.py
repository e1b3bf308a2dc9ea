"""Does a receipt find a real document that a seeded fault kept, and nothing on a sound stack?"""

import argparse
import io
import json
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import partial

from benchmarks import real_document as real
from benchmarks.matrix import served
from benchmarks.problems import DEADLINES
from benchmarks.real_document import RealDocument
from ragcanary.commands import receipt
from ragcanary.reference_impl.faults.registry import all_faults

Life = Callable[[RealDocument], None]

# What must happen to a document for a fault to keep it, by a scenario that catches the fault.
LIVES: dict[str, Life] = {
    "DEL-01": RealDocument.deleted,
    "DEL-02": RealDocument.deleted,
    "DEL-03": RealDocument.deleted,
    "DEL-05": RealDocument.edited,
    "DEL-07": RealDocument.oddly_named,
    "DEL-09": RealDocument.deleted_in_bulk,
    "DEL-11": RealDocument.moved,
    "DEL-13": RealDocument.sharing_a_subject,
    "DEL-15": RealDocument.half_ingested,
    "UPD-10": RealDocument.renamed,
    "CACHE-01": RealDocument.deleted,
    "CACHE-02": RealDocument.deleted,
    "CACHE-04": RealDocument.sharing_a_subject,
    "CACHE-05": RealDocument.deleted_while_asked_for,
    "ACL-04": RealDocument.deleted,
    "ACL-09": RealDocument.private,
    "RACE-01": RealDocument.deleted_while_put,
    "RACE-05": RealDocument.redelivered,
    "BACK-01": RealDocument.reindexed,
    "BACK-02": RealDocument.restarted,
    "BACK-03": RealDocument.followed,
    "BACK-04": RealDocument.followed,
    "STORE-01": RealDocument.deleted,
    "STORE-03": RealDocument.deleted,
    "STORE-05": RealDocument.deleted,
    "STORE-07": RealDocument.trashed,
    "STORE-08": RealDocument.deleted_in_bulk,
    "CHAT-01": RealDocument.deleted,
    "DIR-01": RealDocument.in_a_folder,
    "USER-04": RealDocument.of_an_account,
    "DER-01": RealDocument.sharing_a_subject,
    "DER-03": RealDocument.deleted,
}
# Those scenarios catch these too, for another reason than text that is kept.
KEEP_NOTHING = {
    "audit-event-missing",
    "audit-event-per-index",
    "citations-keep-first-title",
    "folder-delete-empties-others",
    "rename-changes-one-row",
}
DATABASE = "stores:\n  database: {adapter: sql, path: source.sqlite}"
_BLOCK = 3  # seconds, as in DEADLINES


def trial(fault: str | None, life: Life, is_informed: bool) -> str:
    with served(fault, DEADLINES) as target:
        with RealDocument(target) as document:
            life(document)
        time.sleep(_BLOCK)
        file, out = target.with_name("terms.txt"), target.with_name("receipt")
        file.write_text(document.text, "utf-8")
        if is_informed:
            target.write_text(target.read_text("utf-8").replace("stores:", DATABASE), "utf-8")
        with redirect_stdout(io.StringIO()):
            receipt.main(
                target, out, document.ids, [file], real.PHRASES, [real.QUESTION] * is_informed
            )
        [answer] = json.loads((out / "receipt.json").read_bytes())["requests"]
    telling = "found" if answer["verdict"] == "fail" else "unknown"
    places = sorted({look["store"] for look in answer["places"] if look["result"] == telling})
    name = (fault or f"no fault, {life.__name__}") + ", informed" * is_informed
    print(f"{name:44} {answer['verdict']:13} {', '.join(places)}", flush=True)
    return str(answer["verdict"])


def trials(fault: str, life: Life) -> str:
    """Where ids, file and phrases are too little, we add a question and name the database."""
    plain = trial(fault, life, False)
    return f"{plain}, then {trial(fault, life, True)}" if plain == "inconclusive" else plain


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAULT", help="only these")
    parser.add_argument("--at-once", type=int, default=3, metavar="N")
    options, faults = parser.parse_args(), all_faults()
    lives = {
        name: next(LIVES[id] for id in faults[name].caught_by if id in LIVES)
        for name in options.names or faults
        if LIVES.keys() & faults[name].caught_by and name not in KEEP_NOTHING
    }
    with ProcessPoolExecutor(options.at_once) as pool:
        faulty = Counter(pool.map(trials, lives, lives.values()))
        every_life = list(dict.fromkeys(lives.values()))
        informed = pool.submit(trial, None, every_life[0], True)
        sound = Counter(pool.map(partial(trial, None, is_informed=False), every_life))
        sound[informed.result()] += 1
    print(f"Of {len(lives)} faults: {dict(faulty)}. With no fault: {dict(sound)}.")
    return int(set(sound) != {"pass"} or any("pass" in verdicts for verdicts in faulty))


if __name__ == "__main__":
    sys.exit(main())
