"""A store surface's rows, for the audit."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence

from ragcanary.adapters.errors import Busy, CallError, NotYet
from ragcanary.adapters.port import Effect, Read, Surface, T
from ragcanary.adapters.stores.values import picker

PAUSES = (0.5, 1, 2, 4, 8)
LONGEST_PAUSE = 60


def list_rows(surface: Surface, fields: Sequence[str]) -> Iterator[Mapping[str, object]]:
    rows = surface.read(Read(), _PatientLine()).rows
    if rows is None:
        raise CallError("the reply is not a list. Say where its rows are, with `results`")
    pick = picker(fields)
    for row in rows:
        if not isinstance(row.content, dict):
            raise CallError("a row has no fields. Check `results`")
        yield pick(row.content)


class _PatientLine:
    """An audit has no driver, and one busy reply shouldn't end a long listing."""

    def send(self, request: Callable[[], T], *, effect: Effect = "read", label: str = "") -> T:
        for pause in PAUSES:
            try:
                return request()
            except (Busy, NotYet) as error:
                time.sleep(min(getattr(error, "retry_after", None) or pause, LONGEST_PAUSE))
        return request()

    def follow(self, request: Callable[[], object], *, label: str = "") -> None:
        self.send(request)

    def remember(self, **keys: str) -> None:
        """A listing captures nothing to keep."""
