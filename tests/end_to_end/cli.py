"""Run the real command line, as a user would, and read what it leaves."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

PASS, BROKEN, USAGE, INCONCLUSIVE = range(4)
RAGCANARY = [sys.executable, "-m", "ragcanary"]
SHORT = {"ingest": "4s", "block": "2s", "purge": "2s"}  # deadlines for runs that wait them out


@dataclass
class Outcome:
    status: int
    text: str
    folder: Path | None = None

    @cached_property
    def report(self):
        return json.loads((self.folder / "report.json").read_text("utf-8"))

    @property
    def verdicts(self):
        return {scenario["id"]: scenario["verdict"] for scenario in self.report["scenarios"]}

    def having(self, verdict):
        return {id for id, given in self.verdicts.items() if given == verdict}

    def findings(self, id):
        return next(s["findings"] for s in self.report["scenarios"] if s["id"] == id)

    def showing(self, text):
        """The outputs that hold this text."""
        files = [path for path in self.folder.rglob("*") if path.is_file()]
        outputs = {path.name: path.read_bytes() for path in files}
        outputs["terminal"] = self.text.encode()
        return [name for name, content in outputs.items() if text.encode() in content]

    def expect(self, status):
        assert self.status == status, self.text
        return self


@contextmanager
def started(*arguments, cwd, program=RAGCANARY):
    with subprocess.Popen(
        [*program, *map(str, arguments)],
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process, folder=None, patience=300):
    text, _ = process.communicate(timeout=patience)
    assert "Traceback" not in text, text
    return Outcome(process.returncode, text, folder)


def ragcanary(command, folder, *options):
    """A command that takes an earlier run's folder."""
    with started(command, folder, *options, cwd=folder.parent) as process:
        return finish(process, folder)


def running(stack, *options, out="out", **how):
    return started("run", stack.target_file, "--out", out, *options, cwd=stack.folder, **how)


def run(stack, *options, out="out", patience=300, **how):
    """Run to the end, and check what must hold whatever the verdict."""
    with running(stack, *options, out=out, **how) as process:
        outcome = finish(process, stack.folder / out, patience)
    assert stack.secrets_outside_puts() == []
    for token in stack.tokens.values():
        assert outcome.showing(token) == []
    return outcome


def wait_until(condition, patience=60):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
