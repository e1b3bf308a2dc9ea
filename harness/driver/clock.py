"""One clock for a run, and the means to stop everything that waits on it."""

import threading
import time

_EPOCH = time.time() - time.perf_counter()


def now() -> float:
    """Seconds since the epoch, unmoved if the system clock jumps."""
    return _EPOCH + time.perf_counter()


class Halted(Exception):
    """The run is over, for the reason given."""


class Halt:
    def __init__(self) -> None:
        self.reason = ""
        self._event = threading.Event()

    def set(self, reason: str) -> None:
        self.reason = self.reason or reason
        self._event.set()

    def stop(self) -> None:
        """As planned, so there is no reason to give."""
        self._event.set()

    def check(self) -> None:
        if self._event.is_set():
            raise Halted(self.reason)

    def sleep_until(self, moment: float) -> None:
        while (left := moment - now()) > 0 and not self._event.wait(left):
            pass
        self.check()

    def wait(self, event: threading.Event, until: float = float("inf")) -> bool:
        while (left := until - now()) > 0 and not event.wait(min(left, 0.5)):
            self.check()
        return event.is_set()
