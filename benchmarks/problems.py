"""Do problems match seeded faults one for one, and does each script tell its fault from none?"""

import argparse
import json
import random
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from queue import Queue

from pydantic import TypeAdapter

from benchmarks.matrix import ROOT, served
from ragcanary.reference_impl.faults.registry import Fault, all_faults

KEPT = ROOT / "build" / "problems"
DEADLINES = "{ingest: 8s, block: 3s, purge: 5s, hold: 1s}"


@dataclass
class Script:
    stands_alone: bool  # as against playing its scenario with ragcanary
    on_fault: int
    on_sound: int


@dataclass
class Trial:
    faults: int
    problems: int
    scripts: list[Script]  # of a single fault


_TRIAL = TypeAdapter(Trial)


def unrelated_pairs(faults: list[Fault], count: int, seed: int) -> list[tuple[Fault, ...]]:
    """They replace different parts, and different groups of scenarios catch them."""

    def traits(fault: Fault) -> set[str]:
        classes = (fault.replacement, *fault.replacement.alongside)
        parts = {Fault("", each, ()).part for each in classes}
        return {*parts, *(id.partition("-")[0] for id in fault.caught_by)}

    pairs = [pair for pair in combinations(faults, 2) if not traits(pair[0]) & traits(pair[1])]
    return random.Random(seed).sample(pairs, min(count, len(pairs)))


def address(target: Path) -> str:
    return re.findall(r"http://[\d.:]+", target.read_text("utf-8"))[0]


def status_of(script: Path) -> int:
    done = subprocess.run([sys.executable, "-I", "-S", script], capture_output=True)
    script.with_suffix(".log").write_bytes(done.stdout + done.stderr)
    return done.returncode


def tried(script: Path, target: Path, stacks: tuple[Path, Path]) -> Script:
    text, copies = script.read_text("utf-8"), []
    for name, stack in zip(("faulty", "sound"), stacks, strict=True):
        moved = text.replace(address(target), address(stack)).replace(str(target), str(stack))
        copies.append(script.with_name(f"{name}-{script.name}"))
        copies[-1].write_text(moved, "utf-8")
    with ThreadPoolExecutor() as pool:
        return Script("def shows" in text, *pool.map(status_of, copies))


def trial(faults: tuple[Fault, ...], sounds: Queue[Path], options: argparse.Namespace) -> Trial:
    name = "+".join(fault.name for fault in faults)
    out, scripts = KEPT / name, []
    if options.resume and (out / "trial.json").exists():
        return _TRIAL.validate_json((out / "trial.json").read_bytes())
    shutil.rmtree(out, ignore_errors=True)
    only = ["--only", ",".join(id for fault in faults for id in fault.caught_by)] * options.quick
    with ExitStack() as stacks:
        target = faulty = stacks.enter_context(served(name, DEADLINES))
        command = [sys.executable, "-m", "ragcanary", "run", target, f"--out={out}", *only]
        subprocess.run(command, capture_output=True)
        problems = json.loads((out / "report.json").read_bytes())["problems"]
        if faults[0].replacement.strikes_once:
            faulty = stacks.enter_context(served(name, DEADLINES))
        stacks.callback(sounds.put, sound := sounds.get())  # a script may restart its stack
        for problem in problems if len(faults) == 1 else ():
            scripts.append(tried(out / problem["script"], target, (faulty, sound)))
    statuses = " ".join(
        f"{it.on_fault}/{it.on_sound}" + "*" * (not it.stands_alone) for it in scripts
    )
    print(f"{name:58} problems: {len(problems)}  {statuses}", flush=True)
    result = Trial(len(faults), len(problems), scripts)
    (out / "trial.json").write_bytes(_TRIAL.dump_json(result))
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAULT", help="only these, singly")
    parser.add_argument("--pairs", type=int, default=20, metavar="N")
    parser.add_argument("--seed", type=int, default=0, help="which pairs are drawn")
    parser.add_argument("--resume", action="store_true", help="keep the trials in build/problems")
    parser.add_argument("--quick", action="store_true", help="only the scenarios that must fail")
    parser.add_argument("--at-once", type=int, default=3, metavar="N")
    options, faults = parser.parse_args(), all_faults()
    singles = [(faults[name],) for name in options.names or faults]
    pairs = unrelated_pairs(list(faults.values()), options.pairs, options.seed)
    print(
        "Each script's status is given as on its fault/on none. * marks one that needs ragcanary."
    )
    with ExitStack() as stacks, ThreadPoolExecutor(options.at_once) as pool:
        sounds: Queue[Path] = Queue()
        for _ in range(options.at_once):
            sounds.put(stacks.enter_context(served(None, DEADLINES)))
        trials = list(pool.map(partial(trial, sounds=sounds, options=options), pairs + singles))

    is_enough = True
    for size, noun in ((1, "single faults"), (2, "pairs")):
        matches = [each.problems == size for each in trials if each.faults == size]
        print(f"One problem for each fault: {sum(matches)} of {len(matches)} {noun}.")
        is_enough &= sum(matches) >= 0.9 * len(matches)
    scripts = [script for each in trials for script in each.scripts]
    right = sum((script.on_fault, script.on_sound) == (1, 0) for script in scripts)
    print(f"Scripts that exit 1 on their fault and 0 on none: {right} of {len(scripts)}.")
    print(f"Scripts that need only Python: {sum(it.stands_alone for it in scripts)}.")
    return 0 if is_enough and right == len(scripts) else 1


if __name__ == "__main__":
    sys.exit(main())
