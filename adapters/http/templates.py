"""`{{name}}` templates. They are filled into parsed values in one pass, so text stays text."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from ragcanary.adapters.errors import Refused

TEMPLATE = re.compile(r"\{\{\s*(?:(?:vars|user)\.)?([^{}\"]*?)\s*\}\}")
_PRINTABLE = "".join(map(chr, range(0x20, 0x7F)))

LEFT_OUT: Any = object()  # the value of a template whose whole field is not sent

Place = tuple[str | int, ...]


@dataclass(frozen=True)
class Scope:
    """What templates stand for in one call. A name that is left out can't be sent."""

    values: Mapping[str, Any]
    variables: Mapping[str, Any] = field(default_factory=dict)  # `vars`: templates themselves

    def __or__(self, more: Mapping[str, Any]) -> "Scope":
        variables = {name: it for name, it in self.variables.items() if name not in more}
        return Scope({**self.values, **more}, variables)

    def defaults(self, more: Mapping[str, Any]) -> "Scope":
        """Unlike with `|`, a variable of the same name stands."""
        return Scope({**more, **self.values}, self.variables)

    def without(self, names: Collection[str]) -> "Scope":
        values, variables = (
            {name: it for name, it in known.items() if name not in names}
            for known in (self.values, self.variables)
        )
        return Scope(values, variables)

    def is_null(self, template: str) -> bool:
        lone = TEMPLATE.fullmatch(template)
        return bool(lone and self[lone[1]] in (None, LEFT_OUT))

    def __getitem__(self, name: str) -> Any:
        if name in self.variables:
            others = {other: it for other, it in self.variables.items() if other != name}
            return Scope(self.values, others).fill(self.variables[name])
        if name not in self.values:
            raise Refused(f"not sent, because {{{{{name}}}}} has no value")
        return self.values[name]

    def fill(self, template: Any) -> Any:
        """A value that is only a template keeps its type: a list, a number or null."""
        if isinstance(template, dict):
            filled = {self.text(key): self.fill(value) for key, value in template.items()}
            return {key: value for key, value in filled.items() if value is not LEFT_OUT}
        if isinstance(template, list):
            return [item for item in map(self.fill, template) if item is not LEFT_OUT]
        if isinstance(template, str):
            lone = TEMPLATE.fullmatch(template)
            return self[lone[1]] if lone else self.text(template)
        return template

    def text(self, template: str, escape: Callable[[str], str] = str) -> str:
        if "{{" not in template:
            return template
        return TEMPLATE.sub(lambda found: escape(as_text(self[found[1]])), template)

    def payload(self, template: str) -> str:
        """Text for a body or a form field. Where it is written as JSON, it stays valid JSON."""
        if not is_json(template):
            return self.text(template)

        def encode(found: re.Match[str]) -> str:
            value = None if self[found[1]] is LEFT_OUT else self[found[1]]
            in_string = len(re.findall(r'(?<!\\)"', template[: found.start()])) % 2
            return json.dumps(as_text(value))[1:-1] if in_string else json.dumps(value)

        return TEMPLATE.sub(encode, template)

    def url(self, template: str) -> str:
        path, mark, query = template.partition("?")
        return self.text(path, _path_segment) + mark + self.text(query, _percent_encode)

    def header(self, template: str) -> str:
        return self.text(template, lambda value: quote(value, safe=_PRINTABLE)).strip()


def is_json(template: str) -> bool:
    return bool(re.match(r'\s*(\{\s*"|\[\s*["{])', template))


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        return ",".join(map(as_text, value))
    return "" if value in (None, LEFT_OUT) else json.dumps(value, ensure_ascii=False)


def uses(template: Any) -> Iterator[tuple[str, Place]]:
    """Each template's name, and the keys that lead to it."""
    return ((name, place) for text, place in texts(template) for name in TEMPLATE.findall(text))


def names_in(template: object, variables: Mapping[str, Any]) -> set[str]:
    """With those inside the variables that it uses."""
    names = {name for name, _ in uses(template)}
    return names | {inner for name in names for inner, _ in uses(variables.get(name))}


def texts(value: Any, *place: str | int) -> Iterator[tuple[str, Place]]:
    if isinstance(value, str):
        yield value, place
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from texts(key, *place, key)
            yield from texts(item, *place, key)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from texts(item, *place, index)


def _percent_encode(value: str) -> str:
    return quote(value, safe="")


def _path_segment(value: str) -> str:
    if not value:
        raise Refused("not sent, because a template in its path is empty")
    return _percent_encode(value) if value.strip(".") else value.replace(".", "%2E")
