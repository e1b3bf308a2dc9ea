"""How soon `ragcanary explore` finds faults that need a certain order, and in how few steps."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.matrix import served

# None of these shows when one document is put, waited for and deleted.
ORDER_DEPENDENT = (
    "cache-ignores-deletes",
    "delete-queued-in-memory",
    "delete-repeated-by-id",
    "delete-uncovers-old-version",
    "deleted-id-stays-blocked",
    "ingest-outlives-delete",
    "late-event-wins",
    "reindex-reads-old-uploads",
    "row-numbers-reused",
    "seen-content-skipped",
)
LEAST_FOUND = 5
MOST_STEPS = 10


def explore(fault: str, seed: int) -> tuple[float, list[str]]:
    """The seconds taken, with shrinking and replays, and the steps that were written."""
    with served(fault) as target, tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "ragcanary", "explore", str(target), f"--out={out}"]
        started = time.monotonic()
        subprocess.run([*command, "--for=2m", f"--seed={seed}"], stdout=subprocess.DEVNULL)
        seconds = time.monotonic() - started
        feature = "".join(path.read_text("utf-8") for path in Path(out).glob("*.feature"))
    return seconds, re.findall(r"(?m)^ +(?:When|And|Then) (.+)", feature)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", metavar="FAULT", default=ORDER_DEPENDENT)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    found = 0
    for fault in options.faults:
        seconds, steps = explore(fault, options.seed)
        found += 0 < len(steps) <= MOST_STEPS
        outcome = (
            f"{len(steps)} steps: {'; '.join(steps[:-1])}; the check" if steps else "not found"
        )
        print(f"{fault:30} {seconds:4.0f} s  {outcome}", flush=True)
    print(f"Found in {MOST_STEPS} steps or fewer: {found} of {len(options.faults)}.")
    return int(found < min(LEAST_FOUND, len(options.faults)))


if __name__ == "__main__":
    sys.exit(main())
