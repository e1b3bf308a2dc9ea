"""Speed and cost of `ragcanary run`, against a sound HTTP stack in a process of its own."""

import argparse
import json
import tempfile
from itertools import chain, cycle, takewhile
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.run_support import Run, measure, run_against, stack_process
from ragcanary.reports.manifest import write_manifest

Event = dict[str, Any]

LAG, HOLD = 1.5, 2
SLOW = ("slow-answers", "slow-answers-and-leak", "never-purges")

# The changes that must follow one another, each taking one lag. Holds overlap, but for the last.
CHAIN = {
    "the longest scenario: put, edit, delete": 3,
    "quiet periods: delete, edit, revoke, put": 4,
    "the last put, for BACK-04": 1,
}
FLOOR = sum(CHAIN.values()) * LAG + HOLD


def passing_run(folder: Path, *options: object, lag: float = LAG) -> Run:
    run = run_against("plain", folder, *options, lag=lag, hold=HOLD)
    if run.usage.status:
        raise SystemExit(f"A sound stack got the verdict {run.report['verdict']}.")
    return run


def describe(run: Run) -> str:
    passed = sum(scenario["verdict"] == "pass" for scenario in run.report["scenarios"])
    return (
        f"{passed} scenarios in {run.usage.seconds:.1f} s, {run.stack['requests']} requests, "
        f"{run.stack['answers']} answers, {run.usage.cpu_seconds:.1f} s of CPU, "
        f"{run.usage.megabytes:.0f} MB"
    )


def cost(folder: Path) -> Run:
    run = passing_run(folder)
    print(f"concurrent: {describe(run)}")
    print(f"floor:      {FLOOR:.1f} s; the run takes {run.usage.seconds / FLOOR:.2f}x that")
    return run


def speed(folder: Path) -> None:
    concurrent, serial = cost(folder), passing_run(folder, "--jobs", 1)
    print(f"--jobs 1:   {describe(serial)}")
    print(f"speed-up:   {serial.usage.seconds / concurrent.usage.seconds:.1f}x")


def latency(folder: Path) -> None:
    for lag in (0.5, 1.5, 20):
        run = passing_run(folder, lag=lag)
        print(f"lag {lag} s: {describe(run)}")
        for metric in ("ingest_lag", "block_latency", "purge_latency"):
            medians = (
                f"{surface} {figures['p50']:.2f} s ({figures['p50'] / lag - 1:+.0%})"
                for surface, figures in run.report["metrics"][metric].items()
            )
            print(f"  median {metric}: {', '.join(medians)}")


def waiting(folder: Path) -> None:
    for name in (*SLOW, "slow-ingestion-in-budget"):
        run = run_against(name, folder, lag=LAG, hold=HOLD)
        usage = run.usage
        print(
            f"{name}: {describe(run)}\n  DEL-01 decided at {usage.first('] DEL-01'):.0f} s, "
            f"first failure at {usage.first('is failing|(?i:failed):'):.0f} s, "
            f"longest silence {usage.longest_silence:.0f} s"
        )


def estimates(folder: Path) -> None:
    for name in ("plain", *SLOW, "slow-ingestion"):
        with stack_process(name, folder / "target.yaml", "--lag", LAG, "--hold", f"{HOLD}s"):
            said = " ".join(
                line.strip() for _, line in measure("doctor", folder / "target.yaml").lines
            )
        print(f"doctor on {name}:{said.partition('A full run')[2]}")


def short_runs(folder: Path) -> None:
    print(f"--quick: {describe(passing_run(folder, '--quick'))}")
    with stack_process("plain", folder / "target.yaml", "--lag", LAG, "--hold", f"{HOLD}s"):
        for command, *options in (["trace"], ["receipt", "--id", "hr-2041"]):
            usage = measure(command, folder / "target.yaml", "--out", folder / command, *options)
            print(f"{command}: {usage.seconds:.1f} s, exit status {usage.status}")


def startup(folder: Path) -> None:
    wrong = folder / "wrong.yaml"
    wrong.write_text("name: wiki\nstack: {adapter: http, base_uri: 'http://127.0.0.1'}\n")
    for name, arguments, status in [("--help", ["--help"], 0), ("target error", ["run", wrong], 2)]:
        usages = [measure(*arguments) for _ in range(7)]
        assert {usage.status for usage in usages} == {status}
        print(f"{name}: {median(usage.seconds for usage in usages):.2f} s (median of 7)")


def verify(folder: Path) -> None:
    out = passing_run(folder, lag=0.3).folder
    *events, end = map(json.loads, (out / "history.jsonl").read_bytes().splitlines())
    for megabytes in (0, 10, 100):
        size = lengthen(out, events, end, megabytes * 1_000_000)
        usage = measure("verify", out)
        assert usage.status == 0
        print(f"verify, {size / 1e6:.0f} MB: {usage.seconds:.1f} s, {usage.megabytes:.0f} MB")


def lengthen(out: Path, events: list[Event], end: Event, size: int) -> int:
    """Repeat a real run's requests and probes before its end, until its history has this size."""
    repeats = cycle([event for event in events if event["type"] in ("request", "probe")])
    with (out / "history.jsonl").open("w") as history:
        padding = takewhile(lambda _: history.tell() < size, repeats)
        for seq, event in enumerate(chain(events, padding, [end])):
            history.write(json.dumps(event | {"seq": seq}, separators=(",", ":")) + "\n")
    write_manifest(out, None)
    return (out / "history.jsonl").stat().st_size


PARTS = {
    part.__name__: part
    for part in (cost, speed, latency, waiting, estimates, short_runs, startup, verify)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; speed includes cost")
    names = parser.parse_args().parts or [name for name in PARTS if name != "cost"]
    if unknown := set(names) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            PARTS[name](Path(folder))


if __name__ == "__main__":
    main()
