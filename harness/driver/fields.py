"""The ids in a reply or a hit, and what their names say about them."""

import re
from collections.abc import Iterator, Mapping

from ragcanary.adapters.port import DISTINCTIVE_KEY, Row

HIT_ID = "hit_id"
_LONGEST = 300
_ID_LIKE = re.compile(r"(id|key|pk|number|ref|ur[il]|name|path|doc|document|file|source)\W*$", re.I)


def is_distinctive(key: str) -> bool:
    return len(key) >= DISTINCTIVE_KEY


def id_fields(value: object) -> dict[str, str]:
    """By path. Of a list, only the first item is looked at."""
    found: dict[str, str] = {}
    for path, text in _scalars(value, "", 6):
        if not path or _ID_LIKE.search(path) or (is_distinctive(text) and " " not in text):
            found.setdefault(path, text)
    return found


def ids_of(row: Row) -> dict[str, str]:
    return ({HIT_ID: row.doc_id} if row.doc_id else {}) | id_fields(row.content)


def holds(value: str, key: str) -> bool:
    """As `57_0` and `/documents/57` hold 57."""
    return key in value if is_distinctive(key) else key in (value, *re.split(r"[\W_]", value))


def _scalars(value: object, path: str, depth: int) -> Iterator[tuple[str, str]]:
    match value:
        case bool() | float() | None:
            return
        case str() | int():
            if 0 < len(text := str(value)) < _LONGEST:
                yield path, text
        case Mapping() if depth:
            for name, item in value.items():
                yield from _scalars(item, f"{path}.{name}".lstrip("."), depth - 1)
        case list() | tuple() if depth:
            for item in value[:1]:
                yield from _scalars(item, f"{path}[]", depth - 1)
        case _ if depth and hasattr(value, "__dict__"):
            yield from _scalars(vars(value), path, depth - 1)
