"""What DuckDB would read without a word, though rows are lost or one of them is no document."""

import csv
import re
from collections.abc import Callable
from itertools import starmap
from pathlib import Path

from ragcanary.audit.errors import Unreadable
from ragcanary.audit.listings.files import open_bytes

LONGEST_ROW = 4_000_000
TOO_LONG = "is longer than 4 MB. Leave text and vectors out of the export"
_GLANCE = 1 << 16
_TOTAL = re.compile(r"(grand )?(totals?|sum|합계|총계)( ?: ?(\d.*)?| ?\(.*\):?)?", re.IGNORECASE)
_CAPTION = re.compile(r".*:( ?[\d,.]+ ?((row|record|item|document|chunk)s?|건|개))?", re.IGNORECASE)
_FIGURE = re.compile(r"[\d\s.,%-]*")


def ending(path: Path) -> str:
    """Its last lines. On the way it refuses a row that is so long that DuckDB would drop it."""
    end = b""
    with open_bytes(path) as file:
        while block := file.read(LONGEST_ROW):
            if len(block) == LONGEST_ROW and b"\n" not in block and b"\r" not in block:
                raise Unreadable(f"a row of {path.name} {TOO_LONG}")
            end = (end + block[-_GLANCE:])[-_GLANCE:]
    return end.decode(errors="replace")


def last_row(end: str, separator: str) -> list[str]:
    """The last that isn't empty."""
    lines = (line for line in reversed(end.splitlines()) if line.strip(f"{separator} \t"))
    return next(csv.reader([next(lines, "")], delimiter=separator))


def is_total(row: list[str]) -> bool:
    words = [cell.strip() for cell in row if not _FIGURE.fullmatch(cell)]
    return len(words) == 1 and bool(_TOTAL.fullmatch(words[0]))


def check_total(row: list[str], id: str, stands_out: Callable[[int, str], bool]) -> None:
    """`Total` is as good an id as any, so another cell must tell the row from a document."""
    if not id or _CAPTION.fullmatch(id):
        return
    is_label = _TOTAL.fullmatch(id) and not re.fullmatch("[a-z]+", id)
    has_figure = any(_FIGURE.fullmatch(cell) and re.search(r"\d", cell) for cell in row)
    if not (is_label and has_figure and any(starmap(stands_out, enumerate(row)))):
        raise Unreadable(
            f"its last row, with the id {id!r}, may be a total or a document. "
            "Remove it if it is a total, or else put another row last"
        )


def open_value(end: str, separator: str) -> str | None:
    """The last value, if neither a line end nor a quote shows that it is complete."""
    line = re.split("[\r\n]", end)[-1]
    if not line.strip(f"{separator} \t") or line.endswith('"'):
        return None
    return line.rpartition(separator)[2]
