"""The `table` adapter: an export in CSV, JSON, Parquet or Excel, on disk or behind a URL."""

import glob
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import field_validator, model_validator

from ragcanary.adapters.errors import OptionError
from ragcanary.adapters.http.extent import Extent
from ragcanary.adapters.port import Seconds, Settings
from ragcanary.audit.database import Database
from ragcanary.audit.errors import Unreadable
from ragcanary.audit.listings.columns import Wanted
from ragcanary.audit.listings.csv_scan import scan_csv
from ragcanary.audit.listings.files import as_utf8, compression, first_bytes
from ragcanary.audit.listings.json_scan import scan_json
from ragcanary.audit.listings.parquet_scan import scan_parquet
from ragcanary.audit.listings.scan import Scan
from ragcanary.audit.listings.workbooks import as_csv
from ragcanary.audit.listings.wrapped import unwrapped
from ragcanary.shell import with_home

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_ONE_PAGE = (
    "the headers of its `url` say that it gave only one page. "
    "It must give every row, or else be read by `adapter: http`, with `paging`"
)


class Export(NamedTuple):
    paths: list[Path]
    total: int = 0  # of its rows, where a download's headers tell it


class Table(Settings):
    path: str | None = None  # a file, a folder of parts, or a pattern
    url: str | None = None
    headers: dict[str, str] = {}
    timeout: Seconds = 120
    encoding: str | None = None  # of a file that isn't UTF-8, and has no byte-order mark
    sheet: str | None = None  # of a workbook

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if (self.path is None) == (self.url is None):
            raise ValueError("give either `path` or `url`")
        return self

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            "".encode(encoding)
        except LookupError:
            raise ValueError(f"{encoding!r} is not an encoding. Try utf-16 or cp1252") from None
        return encoding

    def files(self, base_dir: Path) -> list[Path]:
        if self.path is None:
            return []
        pattern = with_home(self.path)
        place = base_dir / pattern
        if place.is_dir():  # as Spark writes one, with _SUCCESS and .crc files beside the parts
            found = [path for path in place.rglob("*") if not _is_hidden(path.relative_to(place))]
        elif place.exists():
            found = [place]
        else:
            names = glob.glob(str(pattern), root_dir=base_dir, recursive=True)  # noqa: PTH207
            found = [base_dir / name for name in names]
        if not (found := sorted(filter(Path.is_file, found))):
            raise OptionError(f"there is no file at {place}", "path")
        return found

    def fetch(self, wanted: Wanted, base_dir: Path, folder: Path) -> Export:
        """Its files in forms that DuckDB reads. `folder` takes downloads and copies."""
        export = self._download(self.url, folder) if self.url else Export(self.files(base_dir))
        paths = [
            as_csv(path, self.sheet, wanted, folder)
            if first_bytes(path).startswith(b"PK\x03\x04")
            else unwrapped(as_utf8(path, self.encoding, folder), wanted, folder)
            for path in export.paths
        ]
        return export._replace(paths=paths)

    def _download(self, url: str, folder: Path) -> Export:
        import httpx  # slow to import, and most audits download nothing

        path = folder / "download"
        try:
            # Redirects aren't followed, since the headers would go with them.
            with httpx.stream("GET", url, headers=self.headers, timeout=self.timeout) as reply:
                if reply.status_code != httpx.codes.OK:
                    raise Unreadable(f"its `url` answered {reply.status_code}. Check the request")
                extent = Extent.of(None, reply.headers)
                if extent.names_next or extent.pages > 1:
                    raise Unreadable(_ONE_PAGE)
                with path.open("wb") as file:
                    file.writelines(reply.iter_bytes())
                is_json = "json" in reply.headers.get("content-type", "")
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise OptionError("this is not an http:// or https:// address", "url") from None
        except (UnicodeEncodeError, httpx.LocalProtocolError):
            raise OptionError("a header must be one line of ASCII", "headers") from None
        except httpx.HTTPError as error:
            raise Unreadable(f"its download failed ({type(error).__name__})") from None
        return Export([path.rename(path.with_suffix(".json")) if is_json else path], extent.rows)


def scan_export(db: Database, export: Export, wanted: Wanted) -> Scan:
    scan = _scan_files(db, export.paths, wanted)

    def verify() -> None:
        scan.verify()
        if export.total and db.value(f"SELECT count(*) FROM {scan.relation}") < export.total:
            raise Unreadable(_ONE_PAGE)

    return replace(scan, verify=verify)


def _scan_files(db: Database, paths: list[Path], wanted: Wanted) -> Scan:
    formats = {(_format(path), compression(path)) for path in paths}
    if len(formats) > 1:
        raise Unreadable("its files differ in format or compression. Narrow the `path`")
    match formats.pop()[0]:
        case "parquet":
            return scan_parquet(db, paths)
        case "json":
            return scan_json(db, paths, wanted)
    return scan_csv(db, paths, wanted)


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(("_", ".", "~$")) for part in path.parts)


def _format(path: Path) -> str:
    start = first_bytes(path)
    if start.startswith(b"PAR1"):
        return "parquet"
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unreadable("it is an old or an encrypted workbook. Save it as .xlsx or CSV")
    if start.startswith(b"<"):
        raise Unreadable("it is a web page or XML, not CSV, JSON Lines or Parquet")
    looks_like_json = re.match(rb'\[?\s*\{\s*["}]|\[\s*\]', start)
    return "json" if looks_like_json or _JSON_SUFFIXES & set(path.suffixes) else "csv"
