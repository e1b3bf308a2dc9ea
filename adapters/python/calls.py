"""A call that changes a document, and the ids that the stack chooses."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ragcanary.adapters.errors import Absent, CallError, Misconfigured, Refused
from ragcanary.adapters.guards import require_ids
from ragcanary.adapters.port import CallName, Document, Effect, Line, Write
from ragcanary.adapters.python.methods import FIELDS, Method
from ragcanary.adapters.python.stack import Stack


def document_values(document: Document, *, their_id: bool) -> dict[str, Any]:
    key = document.keys.get("id", document.id)
    values = {name: getattr(document, name) for name in FIELDS} | {"doc": document, "key": key}
    return values | {"id": key} if their_id else values


@dataclass(frozen=True)
class Call:
    name: CallName
    method: Method
    stack: Stack
    picks_ids: bool

    def __call__(self, write: Write, line: Line) -> None:
        require_ids(*write.documents)
        if self._their_id and not all(document.keys for document in write.documents):
            raise Refused(f"not sent, because {self.stack.name}.put gave the document no id")
        effect: Effect = "once" if self.name == "put" and self.picks_ids else "repeatable"
        line.send(
            lambda: self._keep(self._make(write), write, line),
            effect="read" if self.name == "find" else effect,
            label=self.method.label,
        )

    @property
    def _their_id(self) -> bool:
        return self.picks_ids and self.name not in ("put", "find")

    def _make(self, write: Write) -> object:
        each = [document_values(it, their_id=self._their_id) for it in write.documents]
        ids = [it["id"] for it in each]
        values = self.stack.acting_as(write.user) | (each[0] if each else {})
        values |= {"docs": list(write.documents), "ids": ids, "new_id": write.new_id}
        removing = ids if self.name in ("delete", "trash") else ()
        result = self.stack.run(self.method.label, lambda: self.method(values), removing)
        if inspect.isgenerator(result):
            raise Misconfigured(f"{self.method.label} has a `yield`, so it did nothing. Remove it")
        return result

    def _keep(self, result: object, write: Write, line: Line) -> None:
        if self.picks_ids and self.name in ("put", "update", "find"):
            given = result if isinstance(result, Mapping) else {"id": result}
            if keys := {str(name): text for name, key in given.items() if (text := _text(key))}:
                line.remember(**keys)
            elif self.name == "find":
                raise Absent("there is no such document")
            elif self.name == "put":
                raise CallError(f"{self.method.label} returned no id. Return the stack's own")
        elif self.name == "find" and not result:
            raise Absent("there is no such document")
        elif self.name == "put" and isinstance(result, str):
            self._keep_undeclared(result, write, line)

    def _keep_undeclared(self, key: str, write: Write, line: Line) -> None:
        """It may be an id that `delete` needs. If it changes, there may be a second copy."""
        document = write.document
        if hasattr(self.stack.instance, "picks_ids") or key in ("", document.id):
            return
        changed = document.keys.get("id", key) != key
        if changed:
            delete = replace(self, name="delete", method=self.stack.method("delete", ["doc"]))
            with suppress(Absent):
                delete._make(Write((replace(document, title="", text=""),), write.user))
        line.remember(id=key)
        if changed:
            raise Misconfigured(
                f"{self.method.label} returned two ids for one document. "
                "Set `picks_ids = True` in the class, or False if they aren't its ids"
            )


def _text(key: object) -> str:
    if isinstance(key, list | tuple):
        return ",".join(map(str, key))
    return "" if key is None or isinstance(key, bool) else str(key)
