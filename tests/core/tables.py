"""Rewrites the manual's tables of scenarios, steps and faults: `python -m tests.core.tables`."""

import re
from itertools import groupby
from pathlib import Path

from ragcanary.reference_impl.faults.registry import all_faults
from ragcanary.runner.bdd import catalogue_scenarios
from ragcanary.scenario.capabilities import in_words
from ragcanary.scenario.cast import TRAITS
from ragcanary.scenario.places import AUDIENCES, PLACES
from ragcanary.steps.vocabulary import DEFINITIONS

PAGES = [
    Path(__file__).parents[2] / "docs" / name
    for name in ("guarantees.md", "own-scenarios.md", "faults.md")
]
_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def scenarios():
    yield "| Id | Guarantee | Needs |\n|---|---|---|"
    for each in catalogue_scenarios():
        needs = in_words(each.needs)
        yield f"| {each.id}{' (quick)' * ('quick' in each.tags)} | {each.title} | {needs} |"


def steps():
    yield "```text"
    ours = [each for each in DEFINITIONS if each.function.__module__.startswith("ragcanary.")]
    for keyword in ("Given", "When", "Then"):
        yield from (f"{keyword} {each.wording}" for each in ours if each.keyword == keyword)
    yield "```"


def words():
    yield "| Argument | Choices |\n|---|---|"
    traits = [phrase.replace("{}", "x") for phrase in TRAITS]
    for name, choices in (("A place", PLACES), ("An audience", AUDIENCES), ("`{trait}`", traits)):
        yield f"| {name} | {', '.join(f'`{choice}`' for choice in choices)} |"


def faults():
    by_theme = sorted(all_faults().values(), key=lambda fault: (fault.theme, fault.name))
    for theme, group in groupby(by_theme, lambda fault: fault.theme):
        yield f"\n## {theme.rstrip('.')}\n"
        yield "| Fault | The mistake | Replaces | Must fail |\n|---|---|---|---|"
        for fault in group:
            report = f" ([A real case]({fault.public_report}))" if fault.public_report else ""
            cells = fault.description + report, fault.part, ", ".join(fault.caught_by)
            yield f"| `{fault.name}` | {' | '.join(cells)} |"
    yield ""


def current(page):
    def block(found):
        return found[1] + "".join(f"{line}\n" for line in globals()[found[2]]()) + found[3]

    return _BLOCK.sub(block, page.read_text("utf-8"))


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(current(page), "utf-8")
