"""CSV files, as databases and spreadsheets write them."""

import csv
import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from ragcanary.audit.database import Database, literal
from ragcanary.audit.errors import Unreadable
from ragcanary.audit.listings.columns import ID, Wanted, locate
from ragcanary.audit.listings.csv_cuts import (
    LONGEST_ROW,
    TOO_LONG,
    check_total,
    ending,
    is_total,
    last_row,
    open_value,
)
from ragcanary.audit.listings.files import compression, open_bytes
from ragcanary.audit.listings.scan import Field, Scan, file_list

NOT_UTF8 = "it isn't UTF-8. Save it as UTF-8, or name its encoding, as in `encoding: utf-16`"
_SEPARATORS = ",;\t|"
TITLE_LINES = 100  # the header is looked for this far down
_MOST_REJECTS = 100_000
_FAULTS = {
    "MISSING COLUMNS": "has fewer fields than the header. The export may have broken off there",
    "TOO MANY COLUMNS": "has more fields than the header. Put quotes around values with separators",
    "UNQUOTED VALUE": "has a quote that isn't closed. The export may have broken off there",
    "INVALID ENCODING": f"can't be read: {NOT_UTF8}",
    "LINE SIZE OVER MAXIMUM": TOO_LONG,
}


@dataclass(frozen=True)
class Header:
    cells: tuple[str, ...]
    separator: str
    lines_above: int

    @property
    def names(self) -> list[str]:
        return [cell.strip() for cell in self.cells]

    @property
    def padded(self) -> bool:
        """A space follows each separator, and is no part of the value."""
        return len(self.cells) > 1 and all(cell.startswith(" ") for cell in self.cells[1:])


def scan_csv(db: Database, paths: Sequence[Path], wanted: Wanted) -> Scan:
    header = _header(paths[0], wanted)
    for path in paths[1:]:
        if _header(path, wanted) != header:
            raise Unreadable(f"{path.name} has another header than {paths[0].name}")
    for name, _ in filter(None, (locate(field, set(header.names)) for field in wanted.fields)):
        if header.names.count(name) > 1:
            raise Unreadable(f"two of its columns are named {name!r}. Rename one")
    columns = ", ".join(f"c{number}: 'VARCHAR'" for number in range(len(header.cells)))
    db.run("DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans")
    as_text = "unpadded_text" if header.padded else "plain_text"
    ends = {path: ending(path) for path in paths}
    lasts = {path: last_row(end, header.separator) for path, end in ends.items()}
    totals = [row for row in lasts.values() if is_total(row)]
    relation = f"""read_csv(
        {file_list(paths)}, compression = '{compression(paths[0])}', columns = {{{columns}}},
        auto_detect = false, hive_partitioning = false, header = true,
        skip = {header.lines_above}, delim = {literal(header.separator)},
        quote = '"', escape = '"', buffer_size = {2 * LONGEST_ROW},
        store_rejects = true, rejects_limit = {_MOST_REJECTS}
    )"""
    id_header = next(filter(wanted.is_id, header.names))
    for total in (row for row in totals if len(row) == len(header.cells)):
        differences = (f"coalesce(c{at}, '') <> {literal(cell)}" for at, cell in enumerate(total))
        relation = f"(FROM {relation} WHERE {' OR '.join(differences)})"

    def verify() -> None:
        _check_rejects(db, header, totals)
        for total in totals:
            row = [cell.strip() for cell in total + [""] * len(header.cells)][: len(header.cells)]
            check_total(row, row[header.names.index(id_header)], partial(_stands_out, db, relation))
        if any(locate(field, header.names[-1:]) for field in wanted.fields):
            for path, end in ends.items():
                if lasts[path] not in (*totals, list(header.cells)):
                    _check_last_value(db, relation, header, path, end)

    return Scan(
        relation,
        {name: Field(f"c{number}", as_text) for number, name in enumerate(header.names)},
        id_header=id_header,
        verify=verify,
    )


def _header(path: Path, wanted: Wanted) -> Header:
    """The first row that names the id column, split at the separator that suits it best."""
    with io.TextIOWrapper(open_bytes(path), "utf-8-sig", "replace", "") as file:
        lines = list(islice(iter(lambda: file.readline(100_000), ""), TITLE_LINES))
    if not any(map(str.strip, lines)):
        raise Unreadable("it is empty, without even a header")
    if "\0" in lines[0]:
        raise Unreadable(NOT_UTF8)
    rows = [row for separator in _SEPARATORS for row in _rows(lines, separator)]
    headers = [row for row in rows if any(map(wanted.is_id, row.names))]
    if not headers:
        if any("\ufffd" in line for line in lines):
            raise Unreadable(NOT_UTF8)
        raise wanted.lacking(ID, max(rows, key=lambda row: sum(map(bool, row.names))).names)
    return max(headers, key=lambda row: (len(row.cells), -row.lines_above))


def _rows(lines: list[str], separator: str) -> list[Header]:
    rows, above = [], 0
    reader = csv.reader(lines, delimiter=separator)
    with suppress(csv.Error):  # a field too long for any header
        for cells in reader:
            rows.append(Header(tuple(cells), separator, above))
            above = reader.line_num
    return rows


def _stands_out(db: Database, relation: str, at: int, cell: str) -> bool:
    """Whether a last row's cell is the only empty one in its column, or counts or sums the rest.

    The next of a series of numbers may do that by chance.
    """
    test = f"bool_and(coalesce(trim(c{at}), '') <> '')"
    if cell:
        figure = f"try_cast({literal(cell.replace(',', ''))} AS DOUBLE)"
        other = f"try_cast(replace(c{at}, ',', '') AS DOUBLE)"
        test = f"{figure} IN (count(*), sum({other})) AND {figure} > coalesce(max({other}) + 1, 0)"
    return bool(db.value(f"SELECT {test} FROM {relation}"))


def _check_last_value(db: Database, relation: str, header: Header, path: Path, end: str) -> None:
    """Some programs end no file with a line end, so only a value that looks cut counts.

    That is an empty one, or the start of another in its column, whatever their digits.
    """
    if (value := open_value(end, header.separator)) is None:
        return
    other, last = f"digits_alike(c{len(header.cells) - 1})", f"digits_alike({literal(value)})"
    is_longer = f"starts_with({other}, {last}) AND {other} <> {last}"
    if not value.strip() or db.rows(f"SELECT 1 FROM {relation} WHERE {is_longer} LIMIT 1"):
        raise Unreadable(
            f"{path.name} may have broken off inside the {header.names[-1]!r} of its last row, "
            "which has no line end. Export it again or, if it is whole, add the line end"
        )


def _check_rejects(db: Database, header: Header, totals: list[list[str]]) -> None:
    faults = db.rows(
        f"""SELECT DISTINCT ON (file_id, line) line, error_type, parse_filename(file_path), csv_line
           FROM reject_errors JOIN reject_scans USING (scan_id, file_id)
           WHERE regexp_matches(csv_line, '[^\\s,;|]')
           ORDER BY file_id, line LIMIT {len(totals) + 1}"""
    )
    for line, fault, name, text in faults:
        if not totals or last_row(text, header.separator) not in totals:
            raise Unreadable(f"line {line} of {name} {_FAULTS.get(fault, 'is not CSV')}")
    if db.value("SELECT count(*) FROM reject_errors") >= _MOST_REJECTS:
        raise Unreadable("it has too many lines of spaces or separators only. Remove them")
