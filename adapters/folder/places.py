"""The few things that we do to files, on a disk and in a bucket. Names are relative, with `/`."""

import os
import re
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from ragcanary.adapters.errors import Absent, CallError, Denied, Misconfigured, OptionError
from ragcanary.shell import with_home

_TIME_FIELDS = ("mtime", "LastModified", "last_modified", "updated", "created")


class Entry(NamedTuple):
    name: str
    is_folder: bool
    size: int
    modified: datetime | None


class Place(ABC):
    address: str

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def entries(self, folder: str) -> Iterator[Entry]:
        """What is directly in `folder`, which is empty or ends in a slash."""

    @abstractmethod
    def open(self, name: str) -> BufferedIOBase: ...

    @abstractmethod
    def write(self, name: str, content: bytes) -> None:
        """No reader ever sees half of it."""

    @abstractmethod
    def remove(self, name: str) -> None: ...

    @abstractmethod
    def move(self, name: str, new_name: str) -> None: ...

    def walk(self, skip: Callable[[str], bool], folder: str = "") -> Iterator[Entry]:
        for entry in self.entries(folder):
            if skip(entry.name):
                continue
            if entry.is_folder:
                with suppress(FileNotFoundError):  # it went just now
                    yield from self.walk(skip, f"{entry.name}/")
            else:
                yield entry

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            try:
                yield
            except (FileNotFoundError, NotADirectoryError) as error:
                if self.exists():
                    raise Absent("There is no such file") from error
                raise Misconfigured(f"{self.address} is not a folder. Check `path`") from error
        except CallError:
            raise
        except PermissionError as error:
            where = error.filename or self.address
            raise Denied(f"No access to {where}. Check the credentials and rights") from error
        except Exception as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise CallError(f"{self.address} failed: {cause}", detail=str(error)) from error


def place_at(path: str, base_dir: Path, storage_options: Mapping[str, Any] | None) -> Place:
    if not path.strip():
        raise OptionError("`path` is empty. Give a folder, or a URL such as s3://docs", "path")
    if re.match(r"(?!file:)\w[\w+]+(://|::)", path):
        return Bucket(path, storage_options or {})
    if path.startswith("file://"):
        from urllib.request import url2pathname  # slow to import

        path = url2pathname(path.removeprefix("file://"))
    return Disk(base_dir / with_home(path))


class Disk(Place):
    def __init__(self, root: Path) -> None:
        self._root = root
        self.address = str(root)

    def exists(self) -> bool:
        return self._root.is_dir()

    def entries(self, folder: str) -> Iterator[Entry]:
        with os.scandir(self._root / folder) as found:
            for entry in found:
                with suppress(FileNotFoundError):  # it went just now, or is a link to nothing
                    if entry.is_file() or (entry.is_dir() and not _loops(entry)):
                        status = entry.stat()
                        modified = datetime.fromtimestamp(status.st_mtime, UTC)
                        yield Entry(folder + entry.name, entry.is_dir(), status.st_size, modified)

    def open(self, name: str) -> BufferedIOBase:
        return (self._root / name).open("rb")

    def write(self, name: str, content: bytes) -> None:
        # Hidden, and with no document's suffix, so that a watcher passes over it.
        draft = self._root / f".{uuid.uuid4().hex}.tmp"
        try:
            draft.write_bytes(content)
            self.move(draft.name, name)
        finally:
            draft.unlink(missing_ok=True)

    def remove(self, name: str) -> None:
        (self._root / name).unlink()

    def move(self, name: str, new_name: str) -> None:
        old, new = self._root / name, self._root / new_name
        if old.exists():
            new.parent.mkdir(parents=True, exist_ok=True)
        old.replace(new)


def _loops(entry: os.DirEntry[str]) -> bool:
    return entry.is_symlink() and any(map(Path(entry).samefile, Path(entry).parents))


class Bucket(Place):
    """Uses only fsspec's calls on single files: the others take `*` and `[` for patterns."""

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        import fsspec  # type: ignore[import-untyped]

        self.address = re.sub(r"://[^/]*@", "://", url).rstrip("/")
        uncached = {"use_listings_cache": False, "skip_instance_cache": True}
        try:
            self._files, root = fsspec.url_to_fs(url, **uncached | dict(options))
        except (ImportError, OSError, TypeError, ValueError) as error:
            raise OptionError(f"fsspec can't open {self.address}: {error}", "path") from None
        self._root = f"{root.rstrip('/')}/"

    def exists(self) -> bool:
        """A prefix vanishes with its last file, so this asks about the bucket."""
        return bool(self._files.isdir(re.sub(r"(?<=.)/.*", "", self._root)))

    def entries(self, folder: str) -> Iterator[Entry]:
        try:
            listed = self._files.ls(self._root + folder, detail=True)
        except FileNotFoundError:
            if folder:
                raise
            raise Misconfigured(f"There is nothing at {self.address}. Check `path`") from None
        for info in listed:
            name = info["name"].rstrip("/").removeprefix(self._root)
            if f"{info['name'].rstrip('/')}/" != self._root + folder:  # a folder's own marker
                yield Entry(name, info["type"] == "directory", info["size"], _modified(info))

    def open(self, name: str) -> BufferedIOBase:
        return BytesIO(self._files.cat_file(self._root + name))

    def write(self, name: str, content: bytes) -> None:
        self._files.pipe_file(self._root + name, content)

    def remove(self, name: str) -> None:
        self._files.rm_file(self._root + name)

    def move(self, name: str, new_name: str) -> None:
        self._files.cp_file(self._root + name, self._root + new_name)
        self.remove(name)


def _modified(info: Mapping[str, Any]) -> datetime | None:
    """Each service has its own name and type for it."""
    match next((info[field] for field in _TIME_FIELDS if info.get(field)), None):
        case datetime() as time:
            return time
        case str() as text:
            return datetime.fromisoformat(text)
        case int() | float() as seconds:
            return datetime.fromtimestamp(seconds, UTC)
    return None
