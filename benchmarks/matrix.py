"""Run the suite against each seeded fault."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ragcanary.commands.demo import NO_COMPACTION, reference_stack
from ragcanary.reference_impl.faults.registry import Fault, all_faults

ROOT = Path(__file__).parent.parent
KEPT = ROOT / "build" / "matrix"
# A run against a fault is mostly a wait for its deadlines.
DEADLINES = "{ingest: 6s, block: 2s, purge: 4s, hold: 1s}"
SOUND = "no-fault"
RETRIES = 2
# Their writes might hide a fault, or heal it: they put, delete, edit, trash, share, race, re-index
# and restart, in every phase of a run.
CROWD = ("DEL-08", "DEL-10", "UPD-08", "CACHE-01", "CACHE-06", "ACL-01", "ACL-02", "RACE-01")
CROWD += ("BACK-01", "BACK-02", "BACK-03", "BACK-04", "STORE-09")


class Row(NamedTuple):
    """Each scenario's verdict against one fault."""

    concurrent: dict[str, str]  # among the crowd, or in the whole suite
    serial: dict[str, str]  # those that must fail

    def failing(self, mode: str = "concurrent") -> set[str]:
        return {id for id, verdict in self._asdict()[mode].items() if verdict == "fail"}


@contextmanager
def served(fault: str | None, deadlines: str = DEADLINES) -> Iterator[Path]:
    """A new stack's target file."""
    with (
        tempfile.TemporaryDirectory(prefix="ragcanary-") as data,
        reference_stack(Path(data), fault, NO_COMPACTION) as target,
    ):
        text = re.sub("(?m)^deadlines: .*", f"deadlines: {deadlines}", target.read_text("utf-8"))
        target.write_text(text, "utf-8")
        yield target


def verdicts(fault: str | None, mode: str, *options: str) -> dict[str, str]:
    with served(fault) as target:
        return run_on(target, KEPT / (fault or SOUND) / mode, *options)


def run_on(target: Path, out: Path, *options: str) -> dict[str, str]:
    shutil.rmtree(out, ignore_errors=True)
    command = [sys.executable, "-m", "ragcanary", "run", str(target), f"--out={out}", *options]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    if not (out / "report.json").exists():
        raise SystemExit(f"The run in {out} wrote no report.\n{done.stderr}")
    report = json.loads((out / "report.json").read_bytes())
    return {scenario["id"]: scenario["verdict"] for scenario in report["scenarios"]}


def try_fault(fault: Fault, options: argparse.Namespace) -> Row:
    chosen = () if options.whole else ("--only", ",".join([*fault.caught_by, *CROWD]))
    return Row(
        concurrent={} if options.quick else verdicts(fault.name, "concurrent", *chosen),
        serial=verdicts(fault.name, "serial", "--jobs", "1", "--only", ",".join(fault.caught_by)),
    )


def escapes(fault: Fault, row: Row) -> list[str]:
    return [
        f"{fault.name} got through {id} in the {mode} run: {given.get(id, 'no such scenario')}"
        for mode, given in (("concurrent", row.concurrent), ("serial", row.serial))
        for id in fault.caught_by
        if given and given.get(id) != "fail"
        if not (fault.replacement.strikes_once and row.failing(mode))
    ]


def idle_scenarios(rows: Sequence[Row]) -> list[str]:
    played = {id for row in rows for id in row.concurrent}
    idle = played.difference(*(row.failing() | row.failing("serial") for row in rows))
    return [f"{id} fails for no fault" for id in sorted(idle)]


def false_alarms() -> list[str]:
    """The control: without it, a failure might come from the load or the short deadlines."""
    given = verdicts(None, "concurrent")
    return [f"with no fault, {id} is {it}" for id, it in given.items() if it != "pass"]


def row_for(fault: Fault, options: argparse.Namespace) -> Row:
    kept, started = KEPT / fault.name / "row.json", time.monotonic()
    if options.resume and kept.exists():
        row = Row(**json.loads(kept.read_bytes()))
        if not escapes(fault, row):
            return row
    row = try_fault(fault, options)
    if not options.quick:
        kept.write_text(json.dumps(row._asdict()))
    outcome = "GOT THROUGH" if escapes(fault, row) else "caught"
    seconds, failed = time.monotonic() - started, len(row.failing() | row.failing("serial"))
    print(f"{fault.name:32} {outcome:12} {failed:2} failed {seconds:4.0f} s", flush=True)
    return row


def parse_options(faults: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAULT", help="only these")
    parser.add_argument("--quick", action="store_true", help="only what must fail")
    parser.add_argument("--whole", action="store_true", help="all scenarios, for each fault")
    parser.add_argument("--resume", action="store_true", help="keep the catches in build/matrix")
    parser.add_argument("--at-once", type=int, default=6, metavar="N", help="faults at a time")
    options = parser.parse_args()
    if unknown := set(options.names).difference(faults):
        parser.error(f"there is no fault {min(unknown)!r}. `ragcanary demo --fault list` has them.")
    return options


def main() -> int:
    faults = all_faults()
    options = parse_options(list(faults))
    chosen = [faults[name] for name in dict.fromkeys(options.names or faults)]
    with ThreadPoolExecutor(options.at_once) as pool:
        control = pool.submit(list if options.names else false_alarms)
        rows = dict(zip(chosen, pool.map(partial(row_for, options=options), chosen), strict=True))

    problems = control.result()
    for _ in range(RETRIES):  # the runs share the cores, which can cost one its timing
        if problems:
            print(*problems, "Trying the stack without a fault again, alone.", sep="\n")
            problems = false_alarms()
        for fault, row in rows.items():
            if escaped := escapes(fault, row):
                print(*escaped, f"Trying {fault.name} again, alone.", sep="\n")
                rows[fault] = row_for(fault, options)

    for fault, row in rows.items():
        problems += escapes(fault, row)
    if not options.names:
        problems += idle_scenarios(list(rows.values()))
    if problems:
        print(*problems, f"The reports are in {KEPT}.", sep="\n")
        return 1
    modes = "serially" if options.quick else "serially and concurrently"
    print(f"Faults caught, {modes}: {len(rows)} of {len(rows)}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
