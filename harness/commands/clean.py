"""`ragcanary clean`: delete the canaries of a run's ledger, or those of any run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ragcanary.adapters.errors import CallError
from ragcanary.canaries.matcher import Matcher
from ragcanary.canaries.words import new_marker, new_run_id
from ragcanary.driver.cleanup import clean_up
from ragcanary.driver.clock import Halted
from ragcanary.driver.driver import Driver
from ragcanary.driver.ledger import Ledger
from ragcanary.driver.strays import Sweep
from ragcanary.durations import parse_duration
from ragcanary.errors import Exit, Inconclusive, UsageError
from ragcanary.folders import RunFolder
from ragcanary.history.index import History
from ragcanary.reports.manifest import check_manifest, write_manifest
from ragcanary.runner.session import require_same_stack
from ragcanary.target.load import load_target
from ragcanary.target.model import Target


def main(
    folder: Path | None = None,
    target: Path | None = None,
    everything: bool = False,
    older_than: str | None = None,
    moved: bool = False,
    force: bool = False,
) -> Exit:
    if everything and target and not folder:
        return _clean_all(load_target(target), older_than or "6h")
    if everything or older_than or not folder:
        raise UsageError(
            "Give a run's output folder. If that is lost, give `--target FILE --all` in its place."
        )
    run = RunFolder(folder)
    ledger = Ledger.read(run.require(run.ledger))
    if not (out := ledger.out):
        print("No canary of this run is out.")
        return Exit.PASS
    loaded = load_target(target or run.target())
    require_same_stack(loaded, ledger, moved=moved)
    if not force:
        _require_repair(loaded, run, ledger)
    was_intact, before = not check_manifest(folder, None), run.ledger.read_bytes()
    with _cleaner(loaded, _history(run), ledger) as driver:
        left = clean_up(driver, is_later=True)
    if driver.guard.stop:
        print(driver.guard.stop.message)
    if was_intact and run.ledger.read_bytes() != before:
        write_manifest(folder, None)
        print("The ledger has changed, so the manifest is written anew, without any signature.")
    print(f"Deleted {sum(not copy.is_out for copy in out)} of {len(out)} canaries.", *left.notes)
    return _status(left.tried)


def _clean_all(target: Target, older_than: str) -> Exit:
    try:
        before = time.time() - parse_duration(older_than)
    except ValueError as error:
        raise UsageError(f"--older-than: {error}") from None
    with TemporaryDirectory() as folder:
        ledger = Ledger.create(Path(folder, "ledger.jsonl"), new_run_id())
        with _cleaner(target, History(), ledger) as driver:
            sweep = Sweep(driver, before)
            try:
                sweep.run()
            except (Halted, CallError) as error:
                cause = driver.halt.reason or driver.describe(error)
                raise Inconclusive(cause.replace(" on the output folder", " again")) from None
    if not sweep.answered:
        raise Inconclusive("No search answered. Check the target file with `ragcanary doctor`.")
    deleted = sum(bool(copy.deleted_at) and not copy.is_out for copy in sweep.adopted)
    print(f"Deleted {deleted} canaries older than {older_than}.")
    if sweep.younger:
        print(f"Left {len(sweep.younger)} younger ones alone: their run may still be going.")
    unheard = {
        f"The canaries of {owner.name}": "No search answered for this user."
        for owner in sweep.owners
        if owner.name not in sweep.answered
    }
    return _status({copy.id: "Not deleted." for copy in ledger.out} | sweep.left | unheard)


@contextmanager
def _cleaner(target: Target, history: History, ledger: Ledger) -> Iterator[Driver]:
    driver = Driver(target, history, ledger, Matcher(ledger.run_id, new_marker()), is_clean_up=True)
    try:
        yield driver
    finally:
        driver.halt.stop()
        driver.offer.close()


def _require_repair(target: Target, run: RunFolder, ledger: Ledger) -> None:
    copy = run.path / "target.masked.yaml"
    is_unchanged = copy.is_file() and copy.read_text(encoding="utf-8") == target.masked_text
    if is_unchanged and ledger.stop:
        raise UsageError(
            f"{target.path} has not changed since the run stopped its writes, so a delete could "
            "do harm again. Correct it first. If the fault was in the stack and is repaired, add "
            f"--force. The run said: {ledger.stop.message}"
        )


def _history(run: RunFolder) -> History:
    with suppress(UsageError, OSError):
        return History.read(run.history, may_be_cut=True)
    return History()


def _status(left: dict[str, str]) -> Exit:
    if left:
        raise Inconclusive("\n".join(["These may be left.", *map(": ".join, left.items())]))
    return Exit.PASS
