"""The template values that a document gives, and how captured ones are kept in its keys."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ragcanary.adapters.http.templates import as_text
from ragcanary.adapters.port import Document

TYPED = ":json"  # keys are text, so a number or a list is also kept as JSON under this suffix


def to_keys(captured: Mapping[str, Any]) -> dict[str, str]:
    typed = {name + TYPED: json.dumps(v) for name, v in captured.items() if not isinstance(v, str)}
    return {name: as_text(value) for name, value in captured.items()} | typed


def from_keys(keys: Mapping[str, str]) -> dict[str, Any]:
    values: dict[str, Any] = {name: text for name, text in keys.items() if text.strip()}
    for name, text in keys.items():
        if name + TYPED in keys and text and as_text(v := json.loads(keys[name + TYPED])) == text:
            values[name] = v
    return values


def of_document(document: Document, *, own_id: bool) -> dict[str, Any]:
    """Without `own_id`, `{{id}}` is the one that `put` captured under that name."""
    values = {
        "title": document.title,
        "text": document.text,
        "file": document,
        "version": document.version,
        "readers": [name for name in document.readers if name],
        "valid_from": document.valid_from and document.valid_from.isoformat(),
        "valid_to": document.valid_to and document.valid_to.isoformat(),
    } | from_keys(document.keys)
    if own_id:
        values.pop("id", None)
        if document.id.strip():
            values["id"] = document.id
    return values


def of_many(each: Sequence[Mapping[str, Any]], names: Collection[str]) -> dict[str, Any]:
    """`{{ids}}`, and the plural of each capture. One missing value leaves the whole list unset."""
    return {
        plural(name): [
            item
            for values in each
            for item in (values[name] if isinstance(values[name], list) else [values[name]])
        ]
        for name in names
        if each and all(name in values for values in each)
    }


def plural(name: str) -> str:
    return name if name.endswith("s") else f"{name}s"
