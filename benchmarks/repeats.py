"""Run each seeded fault many times against the scenarios that must catch it. No run is retried."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from benchmarks.matrix import KEPT, Row, escapes, run_on, served
from ragcanary.reference_impl.faults.registry import Fault, all_faults


def catches(fault: Fault, times: int) -> int:
    """One stack serves all the runs, unless its fault strikes only once."""
    caught, only = 0, ",".join(fault.caught_by)
    with ExitStack() as stacks:
        for number in range(times):
            if not number or fault.replacement.strikes_once:
                stacks.close()
                target = stacks.enter_context(served(fault.name))
            given = run_on(
                target, KEPT / fault.name / f"run-{number}", "--jobs=1", f"--only={only}"
            )
            caught += not escapes(fault, Row({}, given))
    print(f"{fault.name:32} caught {caught} of {times} times", flush=True)
    return caught


def main() -> int:
    faults = all_faults()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAULT", help="only these")
    parser.add_argument("--times", type=int, default=10, metavar="N")
    parser.add_argument("--at-once", type=int, default=6, metavar="N", help="faults at a time")
    options = parser.parse_args()
    if unknown := set(options.names).difference(faults):
        parser.error(f"there is no fault {min(unknown)!r}. `ragcanary demo --fault list` has them.")
    chosen = [faults[name] for name in options.names or faults]
    with ThreadPoolExecutor(options.at_once) as pool:
        counts = list(pool.map(partial(catches, times=options.times), chosen))
    print(f"Caught every time: {counts.count(options.times)} of {len(chosen)} faults.")
    return int(min(counts) < options.times)


if __name__ == "__main__":
    sys.exit(main())
