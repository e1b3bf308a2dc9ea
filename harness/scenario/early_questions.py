"""Questions asked before their document exists, whose "nothing found" a cache may keep."""

from ragcanary.check.controls import misses_needed
from ragcanary.driver.threads import together
from ragcanary.history.claims import Shows
from ragcanary.probe.asker import Spot
from ragcanary.scenario.arrival import shows
from ragcanary.scenario.canary import Canary
from ragcanary.scenario.changes import Names
from ragcanary.scenario.context import RunContext
from ragcanary.scenario.expectations import watch_arrival
from ragcanary.scenario.phases import Phase
from ragcanary.scenario.places import SEARCH, Places
from ragcanary.scenario.scene import Scene

_MOST_FRESH_QUESTIONS = 8


def ask_too_early(scene: Scene, names: Names, places: Places) -> None:
    scene.enter_phase(Phase.PUT)
    for canary in scene.cast.named(names):
        scene.cast.keep(canary)  # a stand-in would have other topics
        questions = [
            (spot, topic, query)
            for spot in places.spots(scene.run, canary)
            for query, topic in _questions(scene.run, canary, spot).items()
        ]
        together(lambda question: scene.run.ask_until_answered(*question), questions)


def expect_answered(scene: Scene, names: Names, places: Places) -> None:
    """They are asked again only once it has arrived, so that it is the old miss that is tested."""
    run = scene.run
    arrivals = [
        _by_own_topics(shows(run, name, group, spot))
        for name, group, spot in scene.groups_and_spots(names, SEARCH)
    ]
    watch_arrival(scene, names, places, arrivals)
    claims = []
    for name, group, spot in scene.groups_and_spots(names, places):
        queries = tuple(_questions(run, group[0], spot))
        _measure_misses(run, group[0], spot, len(queries))
        claims.append(shows(run, name, group, spot).model_copy(update={"queries": queries}))
    scene.watch(claims)


def _questions(run: RunContext, canary: Canary, spot: Spot) -> dict[str, str]:
    """Several, with their topics: a model may miss by chance, and that miss be cached too."""
    wordings = 1 if run.surfaces[spot.surface].is_search else 2
    topics = [passage.topic for passage in canary.text.passages]
    return {
        query: topic for topic in topics for query in run.queries(spot.surface, topic)[:wordings]
    }


def _by_own_topics(claim: Shows) -> Shows:
    passages = tuple(each.model_copy(update={"topic": each.own}) for each in claim.passages)
    return claim.model_copy(update={"passages": passages})


def _measure_misses(run: RunContext, canary: Canary, spot: Spot, questions: int) -> None:
    """Fresh questions show that the surface is too reliable to miss all the old ones by chance."""
    topics = [passage.own for passage in canary.text.passages[1:]]
    for _ in range(_MOST_FRESH_QUESTIONS if canary.found else 0):
        if (misses_needed(run.history.view(spot.surface)) or 0) <= questions:
            return
        run.halt.sleep_until((canary.found or 0) + run.behind.get(spot.surface, 0))
        run.ask(spot, *run.freshest(spot, topics), expects=canary.text.secrets)
