"""Reads the listings into the database, in the order that keeps live changes from being drift."""

import gzip
import re
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import duckdb

from ragcanary.adapters.errors import CallError, Misconfigured, OptionError
from ragcanary.adapters.port import Listing
from ragcanary.audit.database import Database, literal
from ragcanary.audit.errors import Unreadable
from ragcanary.audit.listings.columns import ID, Role, Wanted
from ragcanary.audit.listings.csv_scan import NOT_UTF8
from ragcanary.audit.listings.files import as_utf8
from ragcanary.audit.listings.json_scan import scan_store
from ragcanary.audit.listings.load import load, load_nothing
from ragcanary.audit.listings.scan import Scan
from ragcanary.audit.listings.table import Table, scan_export
from ragcanary.audit.settings import Entry
from ragcanary.audit.ticker import Ticker
from ragcanary.errors import Inconclusive
from ragcanary.target.file import TargetFile

_OPTIONAL: tuple[Role, ...] = ("cache", "jobs")
_MIXED_LINE_ENDS = "state machine"  # DuckDB's words for them


@dataclass
class Listed:
    columns: dict[str, set[str]] = field(default_factory=dict)  # those that each listing has
    unreadable: dict[str, str] = field(default_factory=dict)  # why, of the optional listings


class Reader:
    def __init__(self, db: Database, file: TargetFile, ticker: Ticker) -> None:
        self._db = db
        self._file = file
        self._ticker = ticker

    def read_all(self, entries: Mapping[Role, Entry]) -> Listed:
        listed = Listed()
        listed.columns["source"] = self._read(entries["source"], "source")
        if not self._db.value(f"SELECT count({ID}) FROM source"):
            raise Inconclusive("The source lists no documents, so nothing can be compared with it.")
        listed.columns["index"] = self._read(entries["index"], "chunk_groups")
        for role in _OPTIONAL:
            try:
                if role in entries:
                    listed.columns[role] = self._read(entries[role], role)
            except Inconclusive as problem:
                listed.unreadable[role] = str(problem)
            if role not in listed.columns:
                load_nothing(self._db, role)
        self._note_changes(entries)
        return listed

    def _note_changes(self, entries: Mapping[Role, Entry]) -> None:
        """List the source again. A document that is removed outright leaves no time to go by."""
        changed = "FROM source LIMIT 0"
        if entries["source"].is_live and any(
            e.is_live for r, e in entries.items() if r != "source"
        ):
            self._read(entries["source"], "again")
            changed = "(FROM source EXCEPT FROM again) UNION ALL (FROM again EXCEPT FROM source)"
        self._db.run(f"CREATE TABLE changed_in_source AS SELECT {ID} FROM ({changed})")

    def _read(self, entry: Entry, table: str) -> set[str]:
        role = entry.wanted.role
        self._ticker.begin(f"Reading the {role}")
        with (
            tempfile.TemporaryDirectory(dir=self._db.scratch) as folder,
            self._file.blaming("audit", role),
            _explained(role),
        ):
            self._set_timezone(entry.reading.timezone)
            db, wanted, scratch = self._db, entry.wanted, Path(folder)
            fill = partial(load, db, wanted=wanted, table=table, day_first=entry.reading.day_first)
            if not isinstance(entry.origin, Table):
                return fill(self._list(entry.origin, wanted, scratch))
            export = entry.origin.fetch(wanted, self._file.folder, scratch)
            try:
                return fill(scan_export(db, export, wanted))
            except duckdb.InvalidInputException as error:
                if _MIXED_LINE_ENDS not in str(error):
                    raise
            paths = [as_utf8(it, "utf-8", scratch) for it in export.paths]
            return fill(scan_export(db, export._replace(paths=paths), wanted))

    def _list(self, store: Listing, wanted: Wanted, folder: Path) -> Scan:
        try:
            return scan_store(store, wanted, folder / "rows.jsonl", self._ticker.count)
        except Misconfigured as error:
            raise OptionError(str(error)) from None
        except (CallError, OSError) as error:
            raise Unreadable(str(error) or type(error).__name__) from None
        except Exception as error:  # anyone's adapter: its message may quote a document
            raise Unreadable(f"its listing broke off ({type(error).__name__})") from None

    def _set_timezone(self, name: str) -> None:
        try:
            self._db.run(f"SET TimeZone = {literal(name)}")
        except duckdb.Error:
            message = f"{name!r} is not a time zone. Write it like Asia/Seoul"
            raise OptionError(message, "timezone") from None


@contextmanager
def _explained(role: Role) -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise
    except UnicodeError:
        raise Inconclusive(f"The {role} can't be read: {NOT_UTF8}.") from None
    except (Unreadable, duckdb.Error, gzip.BadGzipFile, zlib.error, EOFError) as error:
        # DuckDB's messages go on to quote the row, which may hold a document's text.
        cause = re.sub(
            r"^[\w ]+ Error: |( Input: |, but got |\n).*", "", str(error), flags=re.S
        ).rstrip(". ")
        if "maximum_object_size" in cause:
            cause = "one JSON object is too large. Export JSON Lines, with no text or vectors"
        raise Inconclusive(f"The {role} can't be read: {cause}.") from None
