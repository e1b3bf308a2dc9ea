"""An adapter's keys are the arguments of its class."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, create_model

from ragcanary.adapters.python.hosted.importing import signature_of

# Arguments that the loader gives, where the signature has them with such an annotation.
_SUPPLIED = {"base_dir": "Path", "captured_elsewhere": "frozenset", "ingest_deadline": "float"}


def arguments_model(factory: Callable[..., object]) -> type[BaseModel]:
    parameters = _parameters(factory)
    open_ended = any(p.kind is p.VAR_KEYWORD for p in parameters)
    # Aliases, because a key such as `json` or `schema` can't be the name of a field.
    fields: dict[str, Any] = {
        f"argument_{number}": (
            Any if p.annotation is p.empty or isinstance(p.annotation, str) else p.annotation,
            Field(... if p.default is p.empty else p.default, alias=p.name),
        )
        for number, p in enumerate(parameters)
        if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL) and not _is_supplied(p)
    }
    config = ConfigDict(extra="allow" if open_ended else "forbid", arbitrary_types_allowed=True)
    return create_model(getattr(factory, "__name__", "Adapter"), __config__=config, **fields)


def keywords(
    factory: Callable[..., object], given: BaseModel, **supplied: object
) -> dict[str, Any]:
    """What to call `factory` with. Keys that weren't given are left to its own defaults."""
    arguments = {
        str(field.alias): getattr(given, name)
        for name, field in type(given).model_fields.items()
        if name in given.model_fields_set or isinstance(field.default, Path)
    }
    arguments |= {p.name: supplied[p.name] for p in _parameters(factory) if _is_supplied(p)}
    return arguments | (given.model_extra or {})


def _is_supplied(parameter: inspect.Parameter) -> bool:
    return parameter.name in _SUPPLIED and _SUPPLIED[parameter.name] in str(parameter.annotation)


def _parameters(factory: Callable[..., object]) -> list[inspect.Parameter]:
    return list(signature_of(factory).parameters.values())
