"""Questions asked before their document exists, whose "nothing found" a cache may keep."""

from ragcanary.driver.turns import Period
from ragcanary.evidence.claims import Shows
from ragcanary.evidence.judgement import misses_needed
from ragcanary.scenes.arrival import shows
from ragcanary.scenes.canary import Canary, Spot
from ragcanary.scenes.changes import Names
from ragcanary.scenes.claiming import groups_and_spots
from ragcanary.scenes.expectations import watch_arrival
from ragcanary.scenes.places import SEARCH, Places
from ragcanary.scenes.scene import Scene
from ragcanary.scenes.stage import Stage

_MOST_FRESH_QUESTIONS = 8


def ask_too_early(scene: Scene, names: Names, places: Places) -> None:
    scene.take_turn(Period.PUT)
    for canary in scene.cast.named(names):
        canary.redraft = None  # a stand-in would have other cues
        for spot in places.spots(scene.stage, canary):
            for query, cue in _questions(scene.stage, canary, spot).items():
                scene.stage.ask_until_answered(spot, cue, query)


def expect_answered(scene: Scene, names: Names, places: Places) -> None:
    """They are asked again only once it has arrived, so that it is the old miss that is tested."""
    stage = scene.stage
    arrivals = [
        _by_own_cues(shows(stage, name, group, spot))
        for name, group, spot in groups_and_spots(scene, names, SEARCH)
    ]
    watch_arrival(scene, names, places, arrivals)
    claims = []
    for name, group, spot in groups_and_spots(scene, names, places):
        queries = tuple(_questions(stage, group[0], spot))
        _measure_misses(stage, group[0], spot, len(queries))
        claims.append(shows(stage, name, group, spot).model_copy(update={"queries": queries}))
    scene.watch(claims)


def _questions(stage: Stage, canary: Canary, spot: Spot) -> dict[str, str]:
    """Several, with their cues: a model may miss by chance, and that miss be cached too."""
    wordings = 1 if stage.surfaces[spot.surface].is_search else 2
    cues = [passage.cue for passage in canary.text.passages]
    return {query: cue for cue in cues for query in stage.queries(spot.surface, cue)[:wordings]}


def _by_own_cues(claim: Shows) -> Shows:
    passages = tuple(each.model_copy(update={"cue": each.own}) for each in claim.passages)
    return claim.model_copy(update={"passages": passages})


def _measure_misses(stage: Stage, canary: Canary, spot: Spot, questions: int) -> None:
    """Fresh questions show that the surface is too reliable to miss all the old ones by chance."""
    cues = [passage.own for passage in canary.text.passages[1:]]
    for _ in range(_MOST_FRESH_QUESTIONS if canary.found else 0):
        if (misses_needed(stage.history.view(spot.surface)) or 0) <= questions:
            return
        stage.halt.sleep_until((canary.found or 0) + stage.behind.get(spot.surface, 0))
        stage.ask(spot, *stage.freshest(spot, cues), expects=canary.text.secrets)
