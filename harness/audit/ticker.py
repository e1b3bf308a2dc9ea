"""Says how far a long audit has got. A short one prints nothing."""

import threading
from collections.abc import Callable
from typing import Self

from rich.console import Console

from ragcanary.reports.progress import Progress


class Ticker:
    def __init__(self, console: Console, percent_done: Callable[[], float]) -> None:
        self._progress = Progress(console, total=0)
        self._every = 0.5 if console.is_interactive else 5  # a log gets a line each time
        self._percent_done = percent_done
        self._step = ""
        self._rows = 0
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._tick, daemon=True)

    def __enter__(self) -> Self:
        self._progress.__enter__()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()
        self._progress.__exit__()

    def begin(self, step: str) -> None:
        self._step, self._rows = step, 0

    def count(self, rows: int) -> None:
        self._rows += rows

    def _tick(self) -> None:
        while not self._over.wait(self._every):
            if self._rows:
                self._progress.phase(f"{self._step}: {self._rows:,} rows")
            elif (percent := self._percent_done()) > 0:
                self._progress.phase(f"{self._step}: {percent:.0f}%")
            else:
                self._progress.phase(self._step)
