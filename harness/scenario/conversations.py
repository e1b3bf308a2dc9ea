"""Conversations that have quoted a canary, and are taken up again after it has changed."""

from dataclasses import dataclass
from itertools import cycle, islice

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
# By the number of the conversation. The others are asked the same question again.
_FOLLOW_UP = (0, 1)
_REWORDED = Unquoted.FEWEST + 1  # what was retrieved earlier may be kept for new questions
_REPEATS_ITSELF = 0  # before the change too: such an answer may have no sources of its own


def start_conversations(scene: Scene, names: Names, audience: str = "its owner") -> None:
    """Each is about another topic, since a model gives one prompt the same answer each time."""
    run = scene.run
    scene.await_arrival(names)
    run.conversed.update(*map(run.tokens, scene.cast.named(names)))
    scene.enter_phase(Phase.CONVERSE)
    talks = [
        _Talk(scene, canary, spot, number)
        for canary in scene.cast.named(names)
        for spot in Places(("answers",), audience).spots(run, canary)
        if run.driver.offer.surfaces[spot.surface].converses
        for number in range(_REWORDED + 1)  # the first may lose its quote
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
    number: int

    def begin(self) -> None:
        """It starts anew if it never quotes, or cites a canary that is about to change."""
        run, spot = self.scene.run, self.spot
        others = run.conversed.difference(*map(run.tokens, self.scene.cast.everyone()))
        run.halt.sleep_until((self.canary.found or 0) + run.behind.get(spot.surface, 0))
        topics = [topic for passage in self.canary.text.passages for topic in passage.topics]
        for topic in islice(cycle(topics), self.number, self.number + _STARTS):
            conversation = run.driver.prober.new_conversation(spot.user).name
            query = self._ask_about(topic, conversation)
            if self.number == _REPEATS_ITSELF:
                run.ask(spot, topic, follow_up(topic), conversation=conversation)
            turns = run.history.view(spot.surface).continuing(conversation)
            seen = {token for turn in turns for token in turn.seen}
            if seen & self.canary.text.secrets and seen.isdisjoint(others):
                break
        if self.number == _REWORDED:
            query = next(it for it in run.queries(spot.surface, topic) if it != query)
        question = follow_up(topic) if self.number in _FOLLOW_UP else query
        self.canary.conversations.setdefault(spot, {})[conversation] = question

    def _ask_about(self, topic: str, conversation: str) -> str:
        """Returns the last question."""
        run, spot = self.scene.run, self.spot
        for tries, query in zip(range(_TRIES), run.queries(spot.surface, topic), strict=False):
            run.halt.sleep_until(now() + 0.02 * (2**tries - 1))
            reply = run.ask(spot, topic, query, conversation=conversation)
            if reply.seen & self.canary.text.secrets:
                break
        return query
