"""`ragcanary audit`: compare listings of the source, the index, the cache and the jobs."""

from pathlib import Path

from ragcanary.audit.run import run_audit
from ragcanary.audit.settings import read_section
from ragcanary.errors import Exit
from ragcanary.folders import new_folder
from ragcanary.reports.screen import terminal
from ragcanary.reports.terminal import print_summary
from ragcanary.target.load import load_target


def main(target: Path, out: Path | None) -> Exit:
    loaded = load_target(target)
    section = read_section(loaded.file)
    out = out or new_folder(f"{loaded.mask(loaded.plan.name)}-audit")
    console = terminal()
    result = run_audit(loaded, section, out, console)
    print_summary(result, out, console)
    return Exit[result.verdict.upper()]
