"""Commands that write run one at a time: few scripts expect a second copy of themselves."""

import threading
from collections.abc import Callable, Hashable


class Turns:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._started = 0
        self._succeeded: dict[Hashable, int] = {}  # each sync's last good run, by its number

    def take(self, job: Callable[[], object], sync: Hashable = None) -> None:
        """A sync covers all changes made before it began, so those who wait for it share a run."""
        arrived = self._started
        with self._lock:
            if sync is not None and self._succeeded.get(sync, 0) > arrived:
                return
            self._started += 1
            job()
            self._succeeded[sync] = self._started
