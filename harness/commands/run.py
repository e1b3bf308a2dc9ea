"""`ragcanary run`: the scenarios, through a pytest that nothing in the working folder affects."""

import gc
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from ragcanary.errors import Exit, Inconclusive, UsageError
from ragcanary.target.load import load_target

if TYPE_CHECKING:
    from ragcanary.runner.runner import Options

_UNUSED_PLUGINS = (
    "cacheprovider doctest faulthandler junitxml legacypath logging stepwise terminal "
    "threadexception unraisableexception warnings"
)


def main(
    target: Path,
    out: Path | None = None,
    only: str | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    quick: bool = False,
    last_failed: bool = False,
    features: list[Path] | None = None,
    compare: Path | None = None,
    sign: Path | None = None,
    allow_pending: bool = False,
    rerun: str = "",
) -> Exit:
    loaded = load_target(target)  # before the slow imports, so that a mistake is reported at once
    from ragcanary.driver.driver import stack_of
    from ragcanary.folders import RunFolder, latest_folder
    from ragcanary.reports.keys import load_signing_key
    from ragcanary.reports.screen import terminal
    from ragcanary.runner.runner import Options
    from ragcanary.shell import command_line

    stack_of(loaded)
    if quick:
        from ragcanary.runner.quick import quick_run

        if only is not None:
            raise UsageError("--quick chooses its own scenarios. Give it or --only, not both.")
        loaded, only = quick_run(loaded)
    options = Options(loaded, out, jobs=jobs, seed=seed, features=features or [])
    options.only = [] if only is None else only.upper().replace(",", " ").split() or [only]
    options.key = load_signing_key(sign) if sign else None
    options.allow_pending, options.progress = allow_pending, terminal()
    extra = [word for path in options.features for word in ("--features", path)]
    options.rerun = rerun or command_line("ragcanary", "run", target, *extra) + " --seed {seed}"
    name = loaded.mask(loaded.plan.name)
    if compare:
        options.earlier = RunFolder(compare.parent if compare.is_file() else compare).result()
        if options.earlier.target != name:
            raise UsageError(f"{compare} is a run of {options.earlier.target!r}, not of {name!r}")
    if last_failed:
        folder = out if out and (out / "report.json").exists() else latest_folder(name)
        if folder is None:
            raise UsageError("--last-failed found no earlier run. Give its folder as --out.")
        _keep_last_failed(options, folder)
    return _under_pytest(options)


def _keep_last_failed(options: "Options", folder: Path) -> None:
    from ragcanary.folders import RunFolder
    from ragcanary.runner.scenario import is_named

    failed = [
        scenario.id
        for scenario in RunFolder(folder).result().scenarios
        if (scenario.verdict in ("fail", "inconclusive") or scenario.known_failure)
        and (not options.only or any(is_named(scenario.id, name) for name in options.only))
    ]
    if not failed:
        print(f"Nothing failed in {folder}, so nothing is left out.")
    options.only = failed or options.only


def _under_pytest(options: "Options") -> Exit:
    from unittest.mock import patch

    import pytest

    from ragcanary.runner.hooks import Hooks

    hooks = Hooks(options)
    gc.freeze()  # collections would walk all that was imported, and stall the probes
    gc.set_threshold(20_000)  # most of what a run makes stays, in its history
    with tempfile.TemporaryDirectory() as empty:
        settings = Path(empty, "pytest.ini")
        settings.touch()
        arguments = [empty, "-c", str(settings), "--noconftest", "--disable-plugin-autoload"]
        arguments += ["--assert=plain", "--capture=no", "-p", "pytest_bdd.plugin"]
        arguments += [f"-pno:{plugin}" for plugin in _UNUSED_PLUGINS.split()]
        with patch.dict(os.environ, PYTEST_ADDOPTS="", PYTEST_PLUGINS=""):
            pytest.main(arguments, [hooks])
    gc.freeze()  # else Python would walk the whole history as it exits
    if hooks.status is None:
        raise hooks.problem or Inconclusive("pytest ended before any scenario was played")
    return hooks.status
