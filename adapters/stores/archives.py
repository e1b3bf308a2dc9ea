"""What a file holds, in blocks, once archives and documents are opened. Content tells the kind."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from io import BufferedIOBase, BytesIO
from typing import Any

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.stores.documents import is_office, office_text, pdf_text

BLOCK = 120 << 10  # `malloc` asks the system anew for each larger one
OVERLAP = 1 << 10  # each block repeats this much of the last, so that no token is cut in two
LARGEST_UNPACKED = 64 << 20  # of what is held in memory at once
_DEEPEST = 4

SUFFIXES = {".br", ".bz2", ".gz", ".lzma", ".tgz", ".xz", ".z", ".zip", ".zst"}
_SIGNATURES = {
    "gzip": rb"\x1f\x8b\x08",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90|$)",
    "xz": rb"\xfd7zXZ\x00|\x5d\x00\x00..\xff{8}",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "tar": rb".{257}ustar[\x00 ]",
    "Parquet": rb"PAR[1E]\x15",
    "SQLite": rb"SQLite format 3\x00",
    "DuckDB": rb".{8}DUCK..\x00{6}",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "LZ4": rb"\x04\x22\x4d\x18",
    "Snappy": rb"\xff\x06\x00\x00sNaPpY",
    "7-Zip": rb"7z\xbc\xaf\x27\x1c",
    "RAR": rb"Rar!\x1a\x07",
    "PDF": rb"%PDF-",
    "pg_dump": rb"PGDMP\x01",
    "journald": rb"LPKSHHRH",
}
_SIGNS = {kind: re.compile(sign, re.S) for kind, sign in _SIGNATURES.items()}
_ANY_SIGN = re.compile(b"|".join(_SIGNATURES.values()), re.S)
_DECOMPRESSORS: dict[str, Callable[[Any], BufferedIOBase]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
}
ARCHIVES = {*_DECOMPRESSORS, "zip", "tar"}
# zipfile raises RuntimeError for a member that is encrypted, or packed in a way that it lacks.
_DAMAGE = (
    OSError,
    RuntimeError,
    ValueError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


class Unreadable(Exception):
    """The file may hold text that can't be got at. The message completes "This file …"."""


class Unfinished(Unreadable):
    """A compressed stream stops short. All that it holds so far has been given."""


def kind_of(stream: BufferedIOBase) -> str | None:
    head = stream.read(512)
    stream.seek(0)
    if not _ANY_SIGN.match(head):
        return None
    return next((kind for kind, sign in _SIGNS.items() if sign.match(head)), None)


def unpacked(stream: BufferedIOBase) -> Iterator[bytes]:
    try:
        yield from _unpacked(stream, 0)
    except EOFError as error:
        raise Unfinished("is cut short") from error
    except _DAMAGE as error:
        raise Unreadable("is damaged or encrypted") from error


def texts_in(content: bytes) -> Iterator[str]:
    """The text of a download: a PDF, an office file, an archive of those, or plain text."""
    size = 0
    try:
        for block in unpacked(BytesIO(content)):
            if (size := size + len(block)) > 4 * LARGEST_UNPACKED:
                raise Unreadable("is too large once it is unpacked")
            yield block.decode(errors="replace")
    except Unreadable as trouble:
        raise CallError(f"the file {trouble}") from trouble


def blocks(stream: BufferedIOBase) -> Iterator[bytes]:
    tail = b""
    # Unlike `read`, `read1` hands over what it has before it meets damage.
    while fresh := stream.read1(BLOCK):
        yield (block := tail + fresh)
        tail = block[-OVERLAP:]


def _unpacked(stream: Any, depth: int) -> Iterator[bytes]:
    try:
        kind = kind_of(stream)
    except EOFError:  # too short to be an archive
        stream.seek(0)
        kind = None
    if kind in (None, "SQLite"):  # which keeps its text as it is
        yield from blocks(stream)
    elif kind == "PDF":
        yield from blocks(stream)
        stream.seek(0)
        yield from pdf_text(stream)
    elif depth == _DEEPEST:
        raise Unreadable(f"has archives nested more than {_DEEPEST} deep")
    elif kind in _DECOMPRESSORS:
        with _DECOMPRESSORS[kind](stream) as inner:
            yield from _unpacked(inner, depth + 1)
    elif kind == "zip":
        with zipfile.ZipFile(stream) as archive:
            in_office = is_office(archive.namelist())
            for entry in archive.infolist():
                yield entry.filename.encode()
                if in_office and entry.filename.endswith(".xml"):
                    if entry.file_size > LARGEST_UNPACKED:
                        raise Unreadable("is too large once it is unpacked")
                    yield office_text(archive.read(entry))
                with archive.open(entry) as inner:
                    yield from _unpacked(inner, depth + 1)
    elif kind == "tar":
        with tarfile.open(fileobj=stream, mode="r:") as tape:
            for member in tape:
                yield member.name.encode(errors="replace")
                if member.isfile():
                    yield from _unpacked(tape.extractfile(member), depth + 1)
        yield from blocks(stream)  # tarfile takes a damaged header for the end
    else:
        raise Unreadable(f"holds {kind} data, which can't be searched")
