"""The columns that the audit reads, and how they are found among a listing's own."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from ragcanary.adapters.errors import OptionError

Role = Literal["source", "index", "cache", "jobs"]

ID = "source_document_id"
_VALIDITY = ("deleted_at", "valid_to")
_LINEAGE = (ID, "source_version", "content_hash", "readers", "pipeline_version", *_VALIDITY)
COLUMNS: dict[Role, tuple[str, ...]] = {
    "source": (*_LINEAGE, "chunk_count", "updated_at", "title"),
    "index": (*_LINEAGE, "chunk_id", "ingested_at"),
    "cache": (ID, "source_version", *_VALIDITY),
    "jobs": (ID, "status", "attempts", "max_attempts"),
}
TIMES = (*_VALIDITY, "updated_at", "ingested_at")
COUNTS = ("chunk_count", "attempts", "max_attempts")
USUALLY_EMPTY = (*_VALIDITY, "readers")  # for these, having no value says something
_ONLY_IF_MAPPED = ("title", "ingested_at")


@dataclass(frozen=True)
class Wanted:
    """The columns of one listing. `mapped` is its `columns` in the target file."""

    role: Role
    mapped: Mapping[str, str]

    @property
    def names(self) -> dict[str, list[str]]:
        """Where to look for each column. One that isn't mapped may lie beside a nested id."""
        payload, dot, _ = self.id_name.rpartition(".")
        return {
            column: [self.mapped[column]]
            if column in self.mapped
            else [column, *([f"{payload}.{column}"] if dot else [])]
            for column in COLUMNS[self.role]
            if column in self.mapped or column not in _ONLY_IF_MAPPED
        }

    @property
    def id_name(self) -> str:
        return self.mapped.get(ID, ID)

    @property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.names.values() for name in names))

    def lacking(self, column: str, available: Collection[str]) -> OptionError:
        # A file with no header has data in its first row, so only what looks like a name is shown.
        shown = [name for name in available if re.fullmatch(r"[\w .:@$-]{1,40}", name)][:30]
        return OptionError(
            f"the {self.role} has no column {self.names[column][0]!r}"
            + (f" (it has: {', '.join(shown)})" if shown else "")
            + f". Name the right one, as in `columns: {{{column}: its_name}}`",
            *(("columns", column) if column in self.mapped else ()),
        )


def locate(name: str, available: Collection[str]) -> tuple[str, list[str]] | None:
    """The column that holds a dotted name, and the keys that lead on from there."""
    parts = name.split(".")
    for length in range(len(parts), 0, -1):
        start = ".".join(parts[:length])
        if start in available:
            return start, parts[length:]
        alike = [each for each in available if _spelling(each) == _spelling(start)]
        if len(alike) > 1:
            raise OptionError(f"{' and '.join(map(repr, alike))} could both be {start!r}. Map one")
        if alike:
            return alike[0], parts[length:]
    return None


def _spelling(name: str) -> str:
    """`Source Document ID` and `sourceDocumentId` are both `source_document_id`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())
