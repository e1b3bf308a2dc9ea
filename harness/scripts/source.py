"""The target file's values as Python source. Credentials and variables stay references."""

import json
import re
from collections.abc import Callable
from typing import Any

from ragcanary.adapters.http.templates import TEMPLATE
from ragcanary.target.model import Target
from ragcanary.target.yaml_reader import Scalar

_PATH = re.compile(r"\.?(\w+)|\[(-?\d+)\]")


class Unsupported(Exception):
    """The standard library would need more than a screen for this."""


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def keys_of(expression: str) -> str:
    """A JMESPath expression that only picks, as arguments of `pick`."""
    if _PATH.sub("", expression):
        raise Unsupported(expression)
    return ", ".join(index or quoted(name) for name, index in _PATH.findall(expression))


class Source:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._scalars = list(target.file.scalars)

    def value(self, template: Any, name_of: Callable[[str], str]) -> str:
        """`name_of` gives the expression for a template's name."""
        if isinstance(template, dict):
            pairs = ((self.value(k, name_of), self.value(v, name_of)) for k, v in template.items())
            return "{" + ", ".join(f"{key}: {value}" for key, value in pairs) + "}"
        if isinstance(template, list):
            return "[" + ", ".join(self.value(item, name_of) for item in template) + "]"
        if not isinstance(template, str):
            return repr(template)
        if lone := TEMPLATE.fullmatch(template):
            return name_of(lone[1])
        return self.text(template, lambda name: f"str({name_of(name)})")

    def text(self, template: str, name_of: Callable[[str], str]) -> str:
        parts = TEMPLATE.split(template)
        pieces = [
            piece
            for number, part in enumerate(parts)
            for piece in ([name_of(part)] if number % 2 else self._literal(part, template))
        ]
        return " + ".join(pieces) or '""'

    def _literal(self, text: str, whole: str) -> list[str]:
        scalars = [each for each in self._scalars if each.text == whole]
        variables = {value: name for each in scalars for name, value in each.variables.items()}
        pattern = "|".join(map(re.escape, sorted(variables, key=len, reverse=True))) or "(?!)"
        hidden = list(filter(self._target.file.mask.hides_only_in_place, scalars))
        pieces = []
        for part in filter(None, re.split(f"({pattern})", text)):
            if part in variables:
                pieces.append(f"os.environ[{quoted(variables[part])}]")
            elif not hidden and self._target.mask(part) == part:
                pieces.append(quoted(part))
            else:
                pieces.append(self._credential(part, hidden or scalars))
        return pieces

    def _credential(self, text: str, scalars: list[Scalar]) -> str:
        file = self._target.file.text
        for scalar in scalars:
            if (at := file.find(text, scalar.start, scalar.end)) >= 0:
                names = [str(it) for it in scalar.path if it not in ("stack", "users", "headers")]
                variable = re.sub(r"\W", "_", "_".join(names[-2:])).upper()
                start = at - file.rfind("\n", 0, at) - 1
                place = file.count("\n", 0, at), start, start + len(text)
                return f"credential({quoted(variable)}, {', '.join(map(str, place))})"
        raise Unsupported("a credential")
