"""What `trace` plays, in the steps of the vocabulary."""

from ragcanary.adapters.port import Offer
from ragcanary.runner.scenario import Scenario, StepLine
from ragcanary.scenario.capabilities import missing
from ragcanary.steps.vocabulary import find_step

_RACE = "TRACE-03"
_STORIES = {
    ("TRACE-01", "A deleted document leaves every place that held it"): """
        Given "memo" is served by {everywhere}
        When "memo" is deleted
        Then "memo" leaves {everywhere} in time
    """,
    ("TRACE-02", "Replaced text leaves every place that held it"): """
        Given "note" is served by {everywhere}
        When "note" is edited
        Then "note" shows in search in time
        And the old text of "note" leaves {everywhere} in time
    """,
    (_RACE, "A document that is deleted during its ingestion leaves search and stores"): """
        When "sibling" is put
        And "a", "b", "c", "d", "e" and "f" are deleted part way through being put
        And a later document has been put and shows
        And "sibling" is served by {everywhere}
        Then "a", "b", "c", "d", "e" and "f" stay out of search and any store
    """,
}


def scenarios(offer: Offer) -> list[Scenario]:
    return [scenario(id, title, story, offer) for (id, title), story in _STORIES.items()]


def scenario(id: str, title: str, story: str, offer: Offer) -> Scenario:
    has_store = not missing(offer, ["store"])
    everywhere = "search, answers and every store" if has_store else "search and answers"
    tags = frozenset({"race"} if id == _RACE else ())
    return Scenario(id, title, "Trace", tags, _lines(story.format(everywhere=everywhere)))


def _lines(story: str) -> tuple[StepLine, ...]:
    split = [line.split(maxsplit=1) for line in story.strip().splitlines()]
    return tuple(
        StepLine(keyword, text, find_step(text), is_check=keyword in ("Then", "And"))
        for keyword, text in split
    )
