"""The record on disk of everything that we make in a stack, written before it is made."""

import hashlib
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter, ValidationError

from ragcanary.adapters.port import SECRET, CallName, Document, Resource
from ragcanary.errors import UsageError
from ragcanary.target.credentials import names_a_credential

Kind = Literal["document", "folder", "group", "account", "conversation"]
CREATING: dict[Kind, CallName] = {
    "folder": "create_folder",
    "group": "create_group",
    "account": "create_account",
}


class _Header(BaseModel):
    format: Literal[1, 2]
    run_id: str
    stack: str = ""  # a digest of its address, which may hold a secret


class Stop(BaseModel):
    """Why all writes were stopped."""

    message: str
    is_loss: bool = False  # other documents may have been harmed
    is_proved: bool = False  # a control was changed, on a surface that still works
    are_keys_wrong: bool = False


class Copy(BaseModel):
    """One thing as the stack knows it. Where the stack picks ids, each put makes another."""

    name: str
    id: str
    kind: Kind = "document"
    owner: str = ""
    tenant: str = ""
    keys: dict[str, str] = {}
    folder: str = ""  # the ledger's names of what it is in, and of who made it
    account: str = ""
    marks: dict[str, str] = {}  # secrets of its text, each with a topic that finds it
    made_at: float = 0
    deleted_at: float = 0  # when the latest delete was sent that may have taken effect
    is_delete_confirmed: bool = False  # one of those was acknowledged, or seen to work
    is_vouched_for: bool = False  # of a resource: its keys were found to be its own
    is_out: bool = True  # until it is seen to be gone

    def __eq__(self, other: object) -> bool:
        """Each is one thing in a stack, however alike two may be. It is also much quicker."""
        return self is other

    @property
    def is_surely_deleted(self) -> bool:
        return bool(self.deleted_at) and self.is_delete_confirmed

    @property
    def secret_names(self) -> set[str]:
        """The keys that an account signs in with. They stay in memory."""
        names = self.keys if self.kind == "account" else {}
        return {
            name
            for name in names
            if names_a_credential(name) or name.split(":")[0] + SECRET in names
        }

    def document(self) -> Document:
        return Document(id=self.id, owner=self.owner, tenant=self.tenant, keys=dict(self.keys))

    def resource(self) -> Resource:
        return Resource(self.id, dict(self.keys))


_LINE: TypeAdapter[Copy | Stop] = TypeAdapter(Copy | Stop)


class Ledger:
    """JSON Lines. The last line about a copy holds."""

    def __init__(self, path: Path, header: _Header) -> None:
        self.run_id = header.run_id
        self.copies: dict[str, Copy] = {}
        self.stop: Stop | None = None
        self._stack = header.stack
        self._path = path
        self._lock = threading.RLock()

    @classmethod
    def create(cls, path: Path, run_id: str, address: str = "") -> "Ledger":
        header = _Header(format=2, run_id=run_id, stack=_digest(run_id, address))
        path.write_text(header.model_dump_json(), encoding="utf-8")
        return cls(path, header)

    @classmethod
    def read(cls, path: Path) -> "Ledger":
        header, _, rest = path.read_bytes().partition(b"\n")
        try:
            ledger = cls(path, _Header.model_validate_json(header))
        except ValidationError:
            raise UsageError(f"{path} is not a ragcanary ledger of format 1 or 2") from None
        for line in rest.splitlines():
            with suppress(ValidationError):  # cut short by a kill, before its put was sent
                if isinstance(entry := _LINE.validate_json(line), Stop):
                    ledger.stop = entry
                else:
                    ledger.copies[entry.name] = entry
        for copy in ledger.copies.values():
            if ledger.run_id not in copy.id.casefold():
                raise UsageError(f"{path} lists {copy.id!r}, which this run did not create")
        return ledger

    def is_of(self, address: str) -> bool | None:
        """None if the run didn't record its stack."""
        return self._stack == _digest(self.run_id, address) if self._stack else None

    @property
    def out(self) -> list[Copy]:
        with self._lock:
            return [copy for copy in self.copies.values() if copy.is_out]

    @property
    def live(self) -> list[Copy]:
        return [copy for copy in self.out if not copy.deleted_at]

    def add(self, id: str, owner: str, tenant: str, keys: dict[str, str]) -> Copy:
        return self._add("document", id, owner, tenant, keys)

    def add_resource(self, kind: Kind, name: str, owner: str = "", tenant: str = "") -> Copy:
        return self._add(kind, name, owner, tenant, {})

    def going_out(self, copy: Copy, **changes: Any) -> None:
        """Raises if the disk won't take it, and then the request is not sent."""
        if changes or not copy.is_out:
            is_new = not copy.is_out and copy.kind != "conversation"  # those come by the hundred
            self._write(copy.model_copy(update={"is_out": True, **changes}), durable=is_new)
            _assign(copy, {"is_out": True, **changes})

    def update(self, copy: Copy, **changes: Any) -> None:
        """A full disk must not stop the clean-up."""
        _assign(copy, changes)
        with suppress(OSError):
            self._write(copy, durable="keys" in changes and copy.kind != "conversation")

    def remember(self, copy: Copy, keys: dict[str, str]) -> None:
        if not keys.items() <= copy.keys.items():
            self.update(copy, keys=copy.keys | keys)

    def record(self, stop: Stop) -> None:
        self.stop = stop
        with suppress(OSError):
            self._write(stop, durable=True)

    def _add(self, kind: Kind, id: str, owner: str, tenant: str, keys: dict[str, str]) -> Copy:
        with self._lock:
            name = f"copy {len(self.copies) + 1}"
            self.copies[name] = Copy(
                name=name, id=id, kind=kind, owner=owner, tenant=tenant, keys=keys, is_out=False
            )
            return self.copies[name]

    def _write(self, entry: Copy | Stop, *, durable: bool) -> None:
        hidden = {"keys": entry.secret_names} if isinstance(entry, Copy) else {}
        with self._path.open("ab") as file:
            with self._lock:
                # The break comes first, so that a line cut short can't spoil the next.
                line = entry.model_dump_json(exclude=hidden, exclude_defaults=True)
                file.write(b"\n" + line.encode())
                file.flush()
            if durable:
                os.fsync(file.fileno())


def _assign(copy: Copy, changes: dict[str, Any]) -> None:
    for name, value in changes.items():
        setattr(copy, name, value)


def _digest(run_id: str, address: str) -> str:
    return address and hashlib.sha256(f"{run_id} {address}".encode()).hexdigest()[:16]
