"""A JSON Schema of the target file, from the models that check it."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Union

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from ragcanary.adapters import registry
from ragcanary.adapters.port import SurfaceSettings
from ragcanary.target.arguments import arguments_model
from ragcanary.target.model import Layout


class _AsTyped(GenerateJsonSchema):
    """Strict about keys, and loose about values: they have shorthands, units and `${NAME}`."""

    def _scalar(self, schema: Any) -> JsonSchemaValue:
        return {"type": ["string", "number", "boolean"]}

    str_schema = int_schema = float_schema = bool_schema = _scalar

    def list_schema(self, schema: Any) -> JsonSchemaValue:
        listed = super().list_schema(schema)
        return {"if": {"type": "array"}, "then": listed, "else": listed["items"]}

    def dict_schema(self, schema: Any) -> JsonSchemaValue:
        return super().dict_schema(schema) | {"type": ["object", "array", "null"]}

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        validators = schema["cls"].__pydantic_decorators__.model_validators.values()
        has_shorthand = any(validator.info.mode == "before" for validator in validators)
        shorthands = ["string", "integer", "array"] if has_shorthand else []
        return super().model_schema(schema) | {"type": ["object", "null", *shorthands]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def target_schema(adapters: Iterable[str]) -> dict[str, Any]:
    """Only `adapters` and http are described key by key, as some SDKs take seconds to import."""
    names = {"http", *adapters} & registry.BUILT_IN.keys()
    stack = _entry("Stack", {name: registry.WRITING.get(name, name) for name in names})
    store = _entry("Store", {name: name for name in names - {"http"}}, SurfaceSettings)
    model = create_model(
        "TargetFile",
        __base__=Layout,
        name=(str, ""),
        stack=(list[stack], []),  # type: ignore[valid-type]
        stores=(dict[str, store], {}),  # type: ignore[valid-type]
    )
    schema = model.model_json_schema(schema_generator=_AsTyped)
    return {"$schema": _AsTyped.schema_dialect} | schema | {"type": "object"}


def _entry(section: str, adapters: dict[str, str], *bases: type[BaseModel]) -> Any:
    described = {}
    for name, adapter in sorted(adapters.items()):
        with suppress(ImportError):  # its extra isn't installed yet
            keys = arguments_model(registry.find(adapter, Path()))
            named: Any = Literal[name]
            described[name] = create_model(
                f"{section}_{name}", __base__=(keys, *bases), adapter=named
            )
    others = {"examples": list(registry.BUILT_IN), "not": {"enum": list(described)}}
    other = create_model(
        f"{section}_other",
        __config__=ConfigDict(extra="allow"),
        adapter=Annotated[str, Field(json_schema_extra=others)],  # type: ignore[arg-type]
    )
    return Union[(*described.values(), other)]
