"""Where cache entries are kept."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from ragcanary.reference_impl.model import Origin


class Entry(NamedTuple):
    name: str
    value: str
    origins: frozenset[Origin]


class Shelf(Protocol):
    """Entries expire by themselves. Any call may raise `Outage`."""

    def get(self, name: str) -> Entry | None: ...

    def put(self, entry: Entry) -> None: ...

    def drop(self, names: Iterable[str]) -> None: ...

    def citing(self, key: str) -> list[Entry]:
        """The entries made from any version of one document."""
