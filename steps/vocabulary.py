"""Defines steps, and finds the one that a Gherkin line means."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, TypeVar

from ragcanary.durations import parse_duration
from ragcanary.scenario.cast import TRAIT_PATTERN, Trait
from ragcanary.scenario.places import PLACES_PATTERN, Places
from ragcanary.scenario.scene import Scene

F = TypeVar("F", bound=Callable[..., None])

_ARGUMENTS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "name": (r'"[^"]+"', lambda text: text.strip('"')),
    "names": (r'"[^"]+"(?:(?:, | and )"[^"]+")*', lambda text: re.findall('"([^"]+)"', text)),
    "places": (PLACES_PATTERN, Places.parse),
    "trait": (TRAIT_PATTERN, Trait.parse),
    "count": (r"[1-9]\d{0,2}", int),
    "duration": (r"\d[\d.]* ?[a-z]+", parse_duration),
}
_ANY_TEXT = (r".+?", str)


@dataclass(frozen=True)
class Step:
    """A definition, with the arguments of one line."""

    function: Callable[..., None]
    arguments: dict[str, Any]
    needs: frozenset[str]
    only_observes: bool
    may_use: frozenset[str] = frozenset()  # what it uses if the target has it

    def __call__(self, scene: Scene) -> None:
        self.function(scene, **self.arguments)


@dataclass(frozen=True)
class Definition:
    wording: str
    pattern: re.Pattern[str]
    function: Callable[..., None]
    needs: tuple[str, ...]
    keyword: str


DEFINITIONS: list[Definition] = []


def given(wording: str, *needs: str) -> Callable[[F], F]:
    """`{argument}` is passed by name, `is/are` is a choice, and `(s)` is optional.

    A need that ends in `?` is used if the target has it.
    """
    return _define("Given", wording, needs)


def when(wording: str, *needs: str) -> Callable[[F], F]:
    return _define("When", wording, needs)


def then(wording: str, *needs: str) -> Callable[[F], F]:
    return _define("Then", wording, needs)


def find_step(text: str) -> Step | None:
    """Later definitions win, so a user's can replace ours."""
    text = " ".join(text.split())
    for definition in reversed(DEFINITIONS):
        if match := definition.pattern.fullmatch(text):
            arguments = {
                name: _ARGUMENTS.get(name, _ANY_TEXT)[1](value)
                for name, value in match.groupdict().items()
            }
            implied = [need for each in arguments.values() for need in getattr(each, "needs", ())]
            needs = frozenset(need for need in (*definition.needs, *implied) if need[-1] != "?")
            optional = frozenset(need[:-1] for need in definition.needs if need[-1] == "?")
            return Step(
                definition.function, arguments, needs, definition.keyword == "Then", optional
            )
    return None


def closest_wording(text: str) -> str | None:
    wordings = [definition.wording for definition in DEFINITIONS]
    return next(iter(get_close_matches(re.sub('"[^"]+"', "{names}", text), wordings, 1)), None)


def _define(keyword: str, wording: str, needs: tuple[str, ...]) -> Callable[[F], F]:
    def register(function: F) -> F:
        DEFINITIONS.append(Definition(wording, _compile(wording), function, needs, keyword))
        return function

    return register


def _compile(wording: str) -> re.Pattern[str]:
    def piece(match: re.Match[str]) -> str:
        if argument := match["argument"]:
            return f"(?P<{argument}>{_ARGUMENTS.get(argument, _ANY_TEXT)[0]})"
        if match["optional"]:
            return f"(?:{match['optional']})?"
        return f"(?:{match[0].replace('/', '|')})" if match["choice"] else re.escape(match[0])

    pieces = r"\{(?P<argument>\w+)\}|\((?P<optional>\w+)\)|(?P<choice>\w+/\w+)|\w+|."
    return re.compile(re.sub(pieces, piece, wording))
