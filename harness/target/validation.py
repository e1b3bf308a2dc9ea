"""Checks a part of the file against a model, and words what is wrong with it."""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ragcanary.adapters.errors import OptionError
from ragcanary.adapters.spelling import suggest
from ragcanary.shell import with_home
from ragcanary.target.yaml_reader import KeyPath

M = TypeVar("M", bound=BaseModel)

_MAPPING = ("dict_type", "model_type", "model_attributes_type")
_LIST = ("list_type", "tuple_type", "set_type", "frozen_set_type")


def validate(model: type[M], data: Any, as_typed: Callable[[KeyPath], str | None]) -> M:
    """Raises `OptionError`. `as_typed` gives a scalar's text, for `1.10` where text is wanted."""
    root = [deepcopy(data)]
    while True:
        try:
            return model.model_validate(root[0])
        except ValidationError as failure:
            errors = failure.errors()
        if not any(_reread(root, error, as_typed) for error in errors):
            # A misspelt key explains a missing one, and a union's deepest error is the one meant.
            error = min(errors, key=lambda e: (e["type"] != "extra_forbidden", -len(e["loc"])))
            path, _ = follow(root[0], error["loc"])
            raise OptionError(_describe(error, model), *path)


def follow(data: Any, location: KeyPath) -> tuple[KeyPath, Any]:
    """The steps of `location` that are in `data`, and where they lead. Models add other steps."""
    path = []
    for step in location:
        if (isinstance(data, dict) and step in data) or (
            isinstance(data, list) and isinstance(step, int) and step < len(data)
        ):
            path.append(step)
            data = data[step]  # type: ignore[index]
    return tuple(path), data


def rebase(value: Any, folder: Path) -> Any:
    """`value` with each relative path in it starting at `folder`."""
    if isinstance(value, Path):
        return folder / with_home(value)
    if isinstance(value, BaseModel):
        changed = {k: new for k, old in value if (new := rebase(old, folder)) is not old}
        moved = {k: new for k, new in changed.items() if new != getattr(value, k)}
        return value.model_copy(update=moved) if moved else value
    if type(value) in (list, tuple):
        return type(value)(rebase(item, folder) for item in value)
    if type(value) is dict:
        return {key: rebase(item, folder) for key, item in value.items()}
    return value


def _reread(
    root: list[Any], error: ErrorDetails, as_typed: Callable[[KeyPath], str | None]
) -> bool:
    """Takes a value as the type that was wanted, where there is only one way to mean it."""
    path, value = follow(root[0], error["loc"])
    kind = error["type"]
    if isinstance(value, dict | list) or value != error["input"] or "[key]" in error["loc"]:
        return False
    new: object
    if value is None:
        new = {} if kind in _MAPPING else [] if kind in _LIST else None
    elif kind in ("string_type", "path_type") and not isinstance(value, str):
        new = as_typed(path) or str(value)
    elif kind in _LIST and not (path and isinstance(path[-1], int)):
        new = [value if isinstance(value, str) else as_typed(path) or value]
    elif kind == "literal_error" and str(value).lower() in _expected(error):
        new = str(value).lower()
    else:
        return False
    *parents, last = (0, *path)
    follow(root, tuple(parents))[1][last] = new
    return bool(new != value)


def _expected(error: ErrorDetails) -> list[str]:
    return re.findall(r"'([^']*)'", str(error.get("ctx", {}).get("expected", "")))


def _describe(error: ErrorDetails, model: type[BaseModel]) -> str:
    kind, location = error["type"], error["loc"]
    if kind == "extra_forbidden":
        return f"unknown key `{location[-1]}`. {suggest(location[-1], _keys(model, location[:-1]))}"
    if kind == "missing":
        return f"`{location[-1]}` is missing. Add it"
    if error["input"] is None:
        return "this key has no value. Give it one, or remove it"
    if kind == "literal_error" and isinstance(error["input"], str):
        return f"`{error['input']}` is unknown here. {suggest(error['input'], _expected(error))}"
    if kind in _MAPPING:
        return "expected keys and values here, as in `{key: value}`, with a space after the colon"
    if kind in _LIST:
        return "expected a list here, as in `[first, second]`"
    if kind == "string_type":
        return "expected text here. Put quotes round it if it has brackets or braces"
    return re.sub(r"^(Value error|Assertion failed), ", "", error["msg"]).replace("Input ", "it ")


def _keys(model: type[BaseModel], location: KeyPath) -> list[str]:
    """The keys that are allowed at `location`."""
    fields = _fields([model])
    for step in location:
        if inner := list(_models(fields.get(str(step)))):
            fields = _fields(inner)
    return list(fields)


def _fields(models: list[type[BaseModel]]) -> dict[str, object]:
    return {f.alias or name: f.annotation for m in models for name, f in m.model_fields.items()}


def _models(annotation: object) -> Iterator[type[BaseModel]]:
    for argument in get_args(annotation):
        yield from _models(argument)
    if isinstance(annotation, type) and BaseModel in getattr(annotation, "__mro__", ()):
        yield annotation
