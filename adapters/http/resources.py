"""The templates that name a document, folder, group, account or conversation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from ragcanary.adapters.http.values import from_keys
from ragcanary.adapters.port import CallName, Resource

Noun = Literal["folder", "group", "account", "conversation"]
NOUNS: tuple[Noun, ...] = get_args(Noun)
FOR_A_MEMBER: tuple[CallName, ...] = ("grant", "revoke", "join_group", "leave_group")
# The template that says what a call changes. Only `move` may do without its own.
OWN_TEMPLATE: dict[CallName, str] = {
    "move": "new_id",
    "rename": "title",
    "publish": "public",
    "share_folder": "readers",
    **dict.fromkeys(FOR_A_MEMBER, "member"),
}


def noun_of(call: CallName) -> Noun | None:
    return next((noun for noun in NOUNS if call.endswith(noun)), None)


def has_documents(call: CallName) -> bool:
    if noun_of(call):
        return call in ("move_to_folder", "share_with_group")
    return call not in ("reindex", "restart")


@dataclass(frozen=True)
class Resources:
    captured: Mapping[Noun, set[str]]  # the names under which the stack's own ids are kept
    document_keys: frozenset[str]  # and those of a document
    folders: dict[str, Resource] = field(default_factory=dict)  # a document has only the name

    @property
    def document_ids(self) -> set[str]:
        return {"id", *self.document_keys}

    @property
    def has_own_id(self) -> bool:
        """A document's {{id}} is ours, and not one that the stack picked."""
        return "id" not in self.document_keys

    def names(self, noun: Noun) -> set[str]:
        return {noun, *self.captured[noun]}

    def values(self, noun: Noun, resource: Resource | None) -> dict[str, Any]:
        """A capture of the noun's own name takes the place of ours. Nothing blank has a value."""
        if resource is None or not resource.name.strip():
            return {}
        ours: dict[str, Any] = {} if noun in self.captured[noun] else {noun: resource.name}
        return ours | from_keys(resource.keys)

    def folder(self, given: Resource | None, name: str) -> Resource | None:
        if given:
            self.folders[given.name] = given
        return given or (self.folders.get(name, Resource(name)) if name else None)
