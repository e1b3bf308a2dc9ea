"""The results of the fault matrix, as docs/faults.md."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ragcanary.reference_impl.faults.registry import Fault

INTRODUCTION = """\
# What the suite catches

<!-- Written by `make matrix`. -->

Each of these {faults} faults is a mistake that real stacks make, and replaces one part of the
[reference stack](reference-stack.md). The suite catches them all, and each of its {scenarios}
scenarios fails for at least one. To see one caught: `ragcanary demo --fault NAME`.

**Method.** `make matrix` runs the whole suite against each fault twice, concurrently and with
`--jobs 1`, each time on a new stack. The scenarios under "Must fail" must fail both times; an
inconclusive result is no catch. The stack without a fault must pass. Several run at a time, so one
that misses is tried again alone, twice at most; such a fault is marked below.
The deadlines are `{deadlines}`.

For {alike} faults both runs failed exactly the same scenarios. For the rest, "Also failed" says
which failed in one run only. Those aren't aimed at the fault, and meet it or not by timing, or by
what their neighbours write. The ones that are aimed at it write last in a quiet period, or alone.

We wrote both the faults and the suite, so this shows that each scenario can fail, and not that no
other mistake gets through.
"""


class Row(NamedTuple):
    """Each scenario's verdict against one fault."""

    concurrent: dict[str, str]
    serial: dict[str, str]
    tries: int = 1

    def failing(self, mode: str = "concurrent") -> set[str]:
        return {id for id, verdict in self._asdict()[mode].items() if verdict == "fail"}


def page(rows: Mapping[Fault, Row], deadlines: str) -> str:
    scenarios = list(next(iter(rows.values())).concurrent)
    alike = sum(row.failing() == row.failing("serial") for row in rows.values())
    opening = INTRODUCTION.format(
        faults=len(rows), scenarios=len(scenarios), deadlines=deadlines, alike=alike
    )
    return "\n".join([opening, *_by_fault(rows), *_by_scenario(rows, scenarios), ""])


def _by_fault(rows: Mapping[Fault, Row]) -> Iterator[str]:
    themes = defaultdict(list)
    for fault in rows:
        themes[fault.theme].append(fault)
    for theme, faults in sorted(themes.items()):
        yield f"## {theme.rstrip('.')}\n"
        yield "| Fault | The mistake | Replaces | Must fail | Also failed |\n|---|---|---|---|---|"
        for fault in faults:
            report = f" ([A real case]({fault.public_report}))" if fault.public_report else ""
            others = _also_failed(fault, rows[fault])
            cells = fault.description + report, fault.part, ", ".join(fault.caught_by), others
            tries = f" (caught at try {rows[fault].tries})" if rows[fault].tries > 1 else ""
            yield f"| `{fault.name}`{tries} | {' | '.join(cells)} |"
        yield ""


def _also_failed(fault: Fault, row: Row) -> str:
    concurrent, serial = row.failing(), row.failing("serial")
    parts = {
        "": (concurrent & serial).difference(fault.caught_by),
        "Concurrently: ": concurrent - serial,
        "Serially: ": serial - concurrent,
    }
    return ". ".join(label + _grouped(ids) for label, ids in parts.items() if ids)


def _by_scenario(rows: Mapping[Fault, Row], scenarios: list[str]) -> Iterator[str]:
    yield "## By scenario\n\n| Scenario | Must fail for | Other faults that failed it |"
    yield "|---|---|---|"
    for id in scenarios:
        named = [f"`{fault.name}`" for fault in rows if id in fault.caught_by]
        others = sum(id in row.failing() - {*fault.caught_by} for fault, row in rows.items())
        yield f"| {id} | {', '.join(named)} | {others} |"


def _grouped(ids: set[str]) -> str:
    """Such as "ACL-01, 03; DEL-02"."""
    groups = defaultdict(list)
    for id in sorted(ids):
        group, _, number = id.rpartition("-")
        groups[group].append(number)
    return "; ".join(f"{group}-{', '.join(numbers)}" for group, numbers in groups.items())
