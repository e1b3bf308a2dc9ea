"""Conversations that have quoted a canary, and are taken up again after it has changed."""

from dataclasses import dataclass

from ragcanary.canaries.text import follow_up
from ragcanary.driver.clock import now
from ragcanary.driver.threads import together
from ragcanary.history.claims import Unquoted
from ragcanary.probe.asker import Spot
from ragcanary.scenario.canary import Canary
from ragcanary.scenario.changes import Names
from ragcanary.scenario.errors import CannotTell
from ragcanary.scenario.phases import Phase
from ragcanary.scenario.places import Places
from ragcanary.scenario.removals import Part, gone
from ragcanary.scenario.scene import Scene

_TRIES = 6  # a model may leave the label out
_STARTS = 3


def start_conversations(scene: Scene, names: Names, audience: str = "its owner") -> None:
    """One is to be asked the same again, and the other a follow-up that names nothing."""
    run = scene.run
    scene.await_arrival(names)
    run.conversed.update(*map(run.tokens, scene.cast.named(names)))
    scene.enter_phase(Phase.CONVERSE)
    talks = [
        _Talk(scene, canary, spot, has_follow_up)
        for canary in scene.cast.named(names)
        for spot in Places(("answers",), audience).spots(run, canary)
        if run.driver.offer.surfaces[spot.surface].converses
        for has_follow_up in (False, True)
    ]
    together(_Talk.begin, talks)


def start_with_colleague(scene: Scene, names: Names) -> None:
    start_conversations(scene, names, "a colleague")


def expect_unquoted(scene: Scene, names: Names, part: Part = "") -> None:
    if part:
        scene.await_arrival(names)
    claims = []
    for name in names:
        for canary in scene.cast[name]:
            if not canary.conversations:
                raise CannotTell(
                    f'No conversation has quoted "{name}". Add a step that starts one.'
                )
            for spot, conversations in canary.conversations.items():
                claim = gone(
                    scene.run, name, [canary], spot, part, scene.cast.shared_with([canary])
                )
                fields = {
                    field: getattr(claim, field)
                    for field in Unquoted.model_fields.keys() - {"type", "conversations"}
                }
                # A conversation's own record of what it cited is no quotation.
                fields["tokens"] = claim.tokens - scene.run.id_tokens(canary)
                claims.append(Unquoted(**fields, conversations=conversations))
    scene.run.phases.release(scene.participant, will_write=scene.will_write)
    scene.watch(claims)


@dataclass
class _Talk:
    scene: Scene
    canary: Canary
    spot: Spot
    has_follow_up: bool

    def begin(self) -> None:
        """It starts anew if it cites a canary that another scenario is about to change."""
        run, spot, passages = self.scene.run, self.spot, self.canary.text.passages
        others = run.conversed.difference(*map(run.tokens, self.scene.cast.everyone()))
        first = passages[-self.has_follow_up]
        run.halt.sleep_until((self.canary.found or 0) + run.behind.get(spot.surface, 0))
        for topic in [first.topic, *(it.topic for it in passages if it != first)][:_STARTS]:
            conversation = run.driver.prober.new_conversation(spot.user).name
            query = self._ask_about(topic, conversation)
            turns = run.history.view(spot.surface).continuing(conversation)
            if all(turn.seen.isdisjoint(others) for turn in turns):
                break
        self.canary.conversations.setdefault(spot, {})[conversation] = query

    def _ask_about(self, topic: str, conversation: str) -> str:
        """Returns the question to go on with."""
        run, spot = self.scene.run, self.spot
        for tries, query in zip(range(_TRIES), run.queries(spot.surface, topic), strict=False):
            run.halt.sleep_until(now() + 0.02 * (2**tries - 1))
            reply = run.ask(spot, topic, query, conversation=conversation)
            if reply.seen & self.canary.text.secrets:
                break
        if self.has_follow_up:
            query = follow_up(topic)
            run.ask(spot, topic, query, conversation=conversation)
        return query
