"""Opening an export, gzipped or not."""

import codecs
import gzip
from io import BufferedIOBase
from pathlib import Path


def compression(path: Path) -> str:
    with path.open("rb") as file:
        return "gzip" if file.read(2) == b"\x1f\x8b" else "none"


def open_bytes(path: Path) -> BufferedIOBase:
    return gzip.open(path) if compression(path) == "gzip" else path.open("rb")


def first_bytes(path: Path) -> bytes:
    """Enough to tell the format."""
    with open_bytes(path) as file:
        return file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()
