"""Times whole commands for the audit's benchmarks."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float
    cpu: float
    megabytes: float  # at its peak, and never less than this process's own

    def __str__(self) -> str:
        return f"{self.seconds:7.2f} s {self.cpu:7.2f} s of CPU"


def timed(command: list[str | Path], folder: Path, runs: int = 1) -> Timing:
    """The quickest of `runs`. It may exit 1, for a finding. Its output is left in `output.txt`."""
    # Each program gets compiled bytecode after its first run, as an installed one has.
    env = os.environ | {"PYTHONPYCACHEPREFIX": str(folder / "bytecode"), "DO_NOT_TRACK": "1"}
    env |= {"PYTHONDONTWRITEBYTECODE": "", "ANONYMIZED_TELEMETRY": "False"}
    timings, log = [], folder / "output.txt"
    for _ in range(runs):
        with log.open("w") as output:
            began = time.perf_counter()
            process = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if os.waitstatus_to_exitcode(status) not in (0, 1) or "Traceback" in log.read_text():
            sys.exit(f"{command} failed:\n{log.read_text()[-2000:]}")
        peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        timings.append(Timing(seconds, usage.ru_utime + usage.ru_stime, peak))
    return min(timings)


def audit_command(target: str = "target.yaml") -> list[str | Path]:
    return [sys.executable, "-m", "ragcanary", "audit", target, "--out", "out"]
