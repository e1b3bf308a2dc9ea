"""A user's feature files are read as they were saved, or refused with the cause."""

import pytest

from ragcanary.errors import UsageError
from ragcanary.runner.bdd import CATALOGUE, id_of, read_features

SCENARIO = """
  @{}
  Scenario: {}
    When "메모" is deleted
    Then "메모" leaves search in time
"""
FEATURE = "Feature: 위키\n" + SCENARIO.format("OWN-01", "A memo goes")


def read(tmp_path, text, encoding="utf-8", newline="\n"):
    file = tmp_path / "own.feature"
    file.write_text(text, encoding=encoding, newline=newline)
    return read_features([CATALOGUE, file])


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    own = read(tmp_path, FEATURE.replace("  ", "\t"), "utf-8-sig", "\r\n")[-1]
    assert id_of(own) == "OWN-01"
    assert own.steps[-1].name == '"메모" leaves search in time'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no scenario"),
        (FEATURE.replace("Then", "Thne"), "own.feature:6"),
        (FEATURE.replace("OWN-01", "DEL-01"), "DEL-01 is taken"),
        (FEATURE + SCENARIO.format("OWN-02", "A memo goes"), ":4: .* same title"),
        (FEATURE.replace("Scenario", "Scenario Outline") + "Examples:\n| a |", "no examples"),
        (FEATURE + "Rule: Again" + SCENARIO.format("OWN-02", "A memo goes"), "same title"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(tmp_path, text)
