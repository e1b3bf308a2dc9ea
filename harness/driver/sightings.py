"""What the scenarios' own probes have already shown of each canary."""

from collections import Counter, defaultdict

from ragcanary.driver.ledger import Copy
from ragcanary.history.events import Change, Probe
from ragcanary.history.index import History


class Sightings:
    def __init__(self, history: History, surfaces: list[str]) -> None:
        self._history, self._surfaces = history, surfaces
        self._latest: dict[str, Change] = {}
        shown: dict[str, set[str]] = defaultdict(set)
        for change in history.all(Change):
            for id in change.ids:
                self._latest[id] = change
                shown[id].update(token for token in change.shows if ":" not in token)
        holders = Counter(secret for secrets in shown.values() for secret in secrets)
        self._secrets = {id: {it for it in its if holders[it] == 1} for id, its in shown.items()}

    def was_seen_to_go(self, copy: Copy) -> bool:
        """On every search it was seen, then deleted, and then asked for in vain."""

        def has_left(surface: str) -> bool:
            if not (seen := self._seeing(copy, surface)):
                return False
            # What has found it since its delete is the question that counts.
            last = seen[-1]
            topics = {last.topic, *(copy.marks.values() if last.sent < copy.deleted_at else ())}
            return any(
                probe.outcome == "ok"
                and probe.user == copy.owner
                and probe.sent > max(last.sent, copy.deleted_at)
                for probe in self._history.view(surface).asking(topics - {""})
            )

        return bool(copy.deleted_at and self._surfaces) and all(map(has_left, self._surfaces))

    def add_marks(self, copy: Copy) -> bool:
        """How to find a part that outlived its delete, or a canary of a ledger of format 1."""
        before = copy.marks
        for surface in self._surfaces:
            for probe in self._seeing(copy, surface)[-1:]:
                is_news = not copy.marks or probe.sent > copy.deleted_at > 0
                if is_news and len(probe.topic.split()) == 4:
                    secrets = probe.seen & self._secrets[copy.id]
                    copy.marks = copy.marks | {
                        min(secrets & set(probe.top) or secrets): probe.topic
                    }
        return copy.marks != before

    def is_awaited(self, copy: Copy) -> bool:
        """Its put is the last that was heard of it."""
        change = self._latest.get(copy.id)
        is_put = change is not None and change.call == "put" and change.outcome != "failed"
        return is_put and not self.has_shown(copy)

    def has_shown(self, copy: Copy) -> bool:
        return any(self._seeing(copy, surface) for surface in self._surfaces)

    def _seeing(self, copy: Copy, surface: str) -> list[Probe]:
        secrets = self._secrets.get(copy.id)
        return self._history.view(surface).seeing(secrets) if secrets else []
