"""Many whole runs against the sound stacks, with a core kept busy. Every one must pass."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

from benchmarks.run_support import run_against
from tests.stacks.catalogue import SOUND


def trial(name: str, under: Path) -> Counter[str]:
    """One run. Its folder is kept unless it was clean."""
    run = run_against(name, under, lag=0.5, hold=1)
    counts = Counter(scenario["verdict"] for scenario in run.report["scenarios"])
    counts["leftovers"] = len(run.stack["held"])
    clean = run.usage.status == 0 and not counts["leftovers"]
    counts["clean"] = clean
    outcome = "pass" if clean else f"{run.report['verdict']}, see {run.folder}"
    print(f"{name:16} {run.usage.seconds:5.0f} s  {outcome}", flush=True)
    if clean:
        shutil.rmtree(run.folder.parent)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SOUND), help="default: every sound stack")
    parser.add_argument("--runs", type=int, default=60)
    parser.add_argument("--at-once", type=int, default=4)
    options = parser.parse_args()

    under = Path(tempfile.mkdtemp(prefix="ragcanary-soak-"))
    names = islice(cycle(options.names), options.runs)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            with ThreadPoolExecutor(options.at_once) as pool:
                total = sum(pool.map(lambda name: trial(name, under), names), Counter[str]())
        finally:
            busy.kill()
    print(
        f"{total['clean']} of {options.runs} runs clean. Scenarios: {total['pass']} passed, "
        f"{total['fail']} failed, {total['inconclusive']} inconclusive. "
        f"Canaries left behind: {total['leftovers']}."
    )
    sys.exit(total["clean"] < options.runs)


if __name__ == "__main__":
    main()
