"""The record on disk of every document that we put, written before the put is sent."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from ragcanary.adapters.port import Document
from ragcanary.errors import UsageError


class _Header(BaseModel):
    format: Literal[1]
    run_id: str


class Copy(BaseModel):
    """One document as the stack knows it. Where the stack picks ids, each put makes another."""

    name: str
    id: str
    owner: str = ""
    tenant: str = ""
    keys: dict[str, str] = {}
    is_out: bool = True

    def document(self) -> Document:
        return Document(id=self.id, owner=self.owner, tenant=self.tenant, keys=dict(self.keys))


class Ledger:
    """JSON Lines. The last line about a copy holds."""

    def __init__(self, path: Path, run_id: str, copies: dict[str, Copy]) -> None:
        self.run_id = run_id
        self.copies = copies
        self._path = path
        self._lock = threading.RLock()

    @classmethod
    def create(cls, path: Path, run_id: str) -> "Ledger":
        path.write_text(_Header(format=1, run_id=run_id).model_dump_json(), encoding="utf-8")
        return cls(path, run_id, {})

    @classmethod
    def read(cls, path: Path) -> "Ledger":
        header, _, rest = path.read_bytes().partition(b"\n")
        try:
            run_id = _Header.model_validate_json(header).run_id
        except ValidationError:
            raise UsageError(f"{path} is not a ragcanary ledger of format 1") from None
        copies = {}
        for line in rest.splitlines():
            with suppress(ValidationError):  # cut short by a kill, before its put was sent
                copy = Copy.model_validate_json(line)
                copies[copy.name] = copy
        if foreign := [copy.id for copy in copies.values() if run_id not in copy.id.casefold()]:
            raise UsageError(f"{path} lists {foreign[0]!r}, which this run did not create")
        return cls(path, run_id, copies)

    @property
    def out(self) -> list[Copy]:
        with self._lock:
            return [copy for copy in self.copies.values() if copy.is_out]

    def add(self, id: str, owner: str, tenant: str, keys: dict[str, str]) -> Copy:
        with self._lock:
            name = f"copy {len(self.copies) + 1}"
            copy = Copy(name=name, id=id, owner=owner, tenant=tenant, keys=keys, is_out=False)
            self.copies[name] = copy
            return copy

    def going_out(self, copy: Copy) -> None:
        """Raises if the disk won't take it, and then the put is not sent."""
        if not copy.is_out:
            self._write(copy.model_copy(update={"is_out": True}), durable=True)
            copy.is_out = True

    def update(self, copy: Copy, *, is_out: bool, keys: dict[str, str] | None = None) -> None:
        """A full disk must not stop the clean-up."""
        copy.is_out = is_out
        copy.keys = copy.keys | (keys or {})
        with suppress(OSError):
            self._write(copy, durable=bool(keys))

    def _write(self, copy: Copy, *, durable: bool) -> None:
        with self._path.open("ab") as file:
            with self._lock:
                # The break comes first, so that a line cut short can't spoil the next.
                file.write(b"\n" + copy.model_dump_json().encode())
                file.flush()
            if durable:
                os.fsync(file.fileno())
