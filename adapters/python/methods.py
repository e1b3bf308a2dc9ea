"""Calls a user's method with the arguments that it asks for, by name."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from typing import Any

from ragcanary.adapters.errors import OptionError
from ragcanary.adapters.port import Document

FIELDS = {field.name for field in fields(Document)}
_SYNONYMS = {
    "doc_id": "id",
    "document_id": "id",
    "doc_ids": "ids",
    "document_ids": "ids",
    "document": "doc",
    "documents": "docs",
    "content": "text",
    "body": "text",
}


class Method:
    """A parameter with a name of the user's own takes the next of `in_order`."""

    def __init__(
        self, label: str, function: Callable[..., Any], in_order: list[str], named: Collection[str]
    ) -> None:
        self.label = label
        self._function = function
        self._parameters = [
            parameter
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        ]
        meant = {p.name: _SYNONYMS.get(p.name, p.name) for p in self._parameters}
        self._bound = {key: name for key, name in meant.items() if name in {*named, *in_order}}
        spare = [name for name in in_order if name not in self._bound.values()]
        for position, parameter in enumerate(self._parameters):
            wanted = parameter.default is parameter.empty or (
                position == 0 and not parameter.default
            )
            if parameter.name in self._bound or not wanted:
                continue
            if spare and not (spare[0] == "doc" and self.takes & FIELDS):
                name = spare.pop(0)
                wants_id = name == "doc" and parameter.annotation in (str, "str")
                self._bound[parameter.name] = "id" if wants_id else name
            elif parameter.default is parameter.empty:
                usual = ", ".join(["self", *in_order])
                message = f"{label} can't be given `{parameter.name}`. Its parameters are ({usual})"
                raise OptionError(message, "adapter")

    @property
    def takes(self) -> set[str]:
        return set(self._bound.values())

    def reads(self, field: str) -> bool:
        return field in self.takes or mentions(self._function, field)

    def __call__(self, values: Mapping[str, Any]) -> Any:
        arguments = {key: values[name] for key, name in self._bound.items()}
        positional = [
            arguments.pop(p.name, p.default)
            for p in self._parameters
            if p.kind is p.POSITIONAL_ONLY
        ]
        return self._function(*positional, **arguments)


def mentions(code: Any, field: str) -> bool:
    """Whether its source reads `doc.field`: all that can be known before it is first called."""
    try:
        source = inspect.getsource(code)
    except (OSError, TypeError):
        return False
    return bool(re.search(rf"\b(?!self\b)\w+\.{field}\b(?!\()", re.sub(r"#.*", "", source)))
