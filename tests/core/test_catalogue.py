import pytest

from ragcanary.runner.bdd import catalogue_scenarios
from ragcanary.scenario.capabilities import CAPABILITIES
from ragcanary.steps.vocabulary import find_step
from tests.core import tables

GROUPS = {"NEW": 2, "DEL": 15, "UPD": 11, "CACHE": 6, "ACL": 15, "RACE": 9, "BACK": 5, "STORE": 9}
GROUPS |= {"CHAT": 3, "DIR": 5, "USER": 4, "DER": 3}


def test_ids_are_permanent():
    expected = [f"{group}-{n:02}" for group, size in GROUPS.items() for n in range(1, size + 1)]
    assert [scenario.id for scenario in catalogue_scenarios()] == expected


def test_every_scenario_can_be_played_ahead_and_needs_only_what_a_stack_can_have():
    for scenario in catalogue_scenarios():
        assert not scenario.is_live
        assert scenario.needs <= CAPABILITIES.keys()


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.name)
def test_the_manual_lists_every_scenario_and_step(page):
    assert page.read_text("utf-8") == tables.current(page), "Run `make tables`."


@pytest.mark.parametrize(
    ("text", "names", "needs"),
    [
        ('"a" is deleted', ["a"], set()),
        ('"a",  "b and c" and "문서"\tare edited', ["a", "b and c", "문서"], {"edit"}),
        ('"a" leaves answers for a colleague in time', ["a"], {"answer", "colleague"}),
        ('"a" and "b" leave search, answers and every store in time', ["a", "b"], {"store"}),
    ],
)
def test_a_line_gives_its_canaries_and_what_it_needs(text, names, needs):
    step = find_step(text)
    assert (step.arguments["names"], step.needs) == (names, needs)


def test_a_misspelt_place_matches_no_step():
    assert find_step('"a" leaves serch in time') is None
