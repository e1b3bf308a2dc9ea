"""A listing as DuckDB reads it, whatever its format."""

import glob
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ragcanary.audit.database import literal
from ragcanary.audit.listings.columns import Wanted, locate


@dataclass(frozen=True)
class Field:
    sql: str
    as_text: str  # a macro of values.sql
    nested: bool = False  # inside JSON, so only reading the rows shows whether it is there

    def inner(self, keys: Sequence[str]) -> "Field":
        pointer = "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
        holder = f"nullif({self.as_text}({self.sql}), '')"  # an object, or the JSON text of one
        return Field(f"json_extract({holder}, {literal(pointer)})", "json_text", nested=True)


@dataclass(frozen=True)
class Scan:
    relation: str
    fields: Mapping[str, Field]  # by the listing's own names
    has_schema: bool = True  # False where rows may leave out what they have no value for
    id_header: str | None = None  # of a CSV file: the name above its ids
    verify: Callable[[], None] = lambda: None  # once it has been read: was that all of it?

    def find(self, wanted: Wanted) -> dict[str, Field]:
        found: dict[str, Field] = {}
        for column, names in wanted.names.items():
            if place := next(filter(None, (locate(name, self.fields) for name in names)), None):
                name, keys = place
                found[column] = self.fields[name].inner(keys) if keys else self.fields[name]
        return found


def file_list(paths: Sequence[Path]) -> str:
    """DuckDB takes each name for a pattern."""
    return literal([glob.escape(str(path)) for path in paths])
