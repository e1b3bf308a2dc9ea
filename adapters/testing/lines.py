"""Stand-ins for the driver's side of a call."""

import time
from collections.abc import Callable

from ragcanary.adapters.errors import Busy, NotYet
from ragcanary.adapters.port import Effect, T

PAUSE = 0.05


class DirectLine:
    """Sends each request at once, and again for `patience` seconds while it is told to wait."""

    def __init__(self, patience: float = 10) -> None:
        self.patience = patience
        self.sent: list[tuple[Effect, str]] = []  # the effect and label of each try
        self.keys: dict[str, str] = {}

    def send(self, request: Callable[[], T], *, effect: Effect = "read", label: str = "") -> T:
        give_up = time.monotonic() + self.patience
        while True:
            self.sent.append((effect, label))
            try:
                return request()
            except (Busy, NotYet) as error:
                may_copy = effect == "once" and isinstance(error, Busy) and error.maybe_applied
                if may_copy or time.monotonic() >= give_up:
                    raise
            time.sleep(PAUSE)

    def follow(self, request: Callable[[], object], *, label: str = "") -> None:
        self.send(request, label=label)

    def remember(self, **keys: str) -> None:
        self.keys.update(keys)


class Held(Exception):
    """The line kept a request back."""


class HoldingLine(DirectLine):
    """Keeps back requests of the given effects, so whatever still happens went round the line."""

    def __init__(self, *effects: Effect) -> None:
        super().__init__()
        self._effects = effects
        self.held: list[str] = []

    def send(self, request: Callable[[], T], *, effect: Effect = "read", label: str = "") -> T:
        if effect in self._effects:
            self.held.append(label)
            raise Held(label)
        return super().send(request, effect=effect, label=label)
