"""`ragcanary demo`: start the reference stack, certify it, stop it."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path

from ragcanary.commands import serve
from ragcanary.driver.threads import keep_to_one_core, start
from ragcanary.errors import Exit, Inconclusive
from ragcanary.shell import OWN_GROUP

START_TIMEOUT = 120
NO_COMPACTION = {"RAGCANARY_COMPACT_EVERY": "3600"}  # no surface of the target reads the data files


def main(
    fault: str | None = None,
    out: Path | None = None,
    only: str | None = None,
    jobs: int | None = None,
) -> Exit:
    if fault == "list":
        return serve.list_faults()
    if fault is not None:
        print(f"Seeded fault: {serve.find_fault(fault).description}", flush=True)
    from ragcanary.commands import run

    loading = start(partial(import_module, "ragcanary.runner.hooks"))  # while the stack starts
    with (
        tempfile.TemporaryDirectory(prefix="ragcanary-", ignore_cleanup_errors=True) as folder,
        reference_stack(Path(folder), fault, NO_COMPACTION) as target,
    ):
        loading.result()
        keep_to_one_core()  # the stack has started, so it keeps them all
        rerun = f"ragcanary demo --fault {fault}" if fault else "ragcanary demo"
        return run.main(target=target, out=out, only=only, jobs=jobs, rerun=rerun)


@contextmanager
def reference_stack(
    data: Path, fault: str | None = None, settings: Mapping[str, str] = {}
) -> Iterator[Path]:
    """Serve from `data` in a child process, and give the path of its target file."""
    command = [sys.executable, "-P", "-m", "ragcanary", "serve", "--port=0", f"--data={data}"]
    # The user's own settings could point at a real database.
    inherited = {name: it for name, it in os.environ.items() if not name.startswith("RAGCANARY_")}
    target, log = data / "target.yaml", data / "serve.log"
    data.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    with log.open("wb") as output:
        server = subprocess.Popen(
            [*command, f"--fault={fault}"] if fault else command,
            env={**inherited, **settings, "RAGCANARY_STOP_WITH_STDIN": "1"},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,  # after Ctrl-C, the run still has canaries to delete
            creationflags=OWN_GROUP,
        )
    try:
        give_up = time.monotonic() + START_TIMEOUT
        while not target.exists():
            if server.poll() is not None or time.monotonic() > give_up:
                said = log.read_text("utf-8", errors="replace").strip()
                raise Inconclusive(f"the reference stack did not start. {said}")
            time.sleep(0.02)
        yield target
    finally:
        server.terminate()
        server.communicate()
