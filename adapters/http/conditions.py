"""The conditions of `until`, `retry_if`, `fail_if` and `absent_if`."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from ragcanary.adapters.http.expressions import Expression, search
from ragcanary.adapters.http.templates import Scope
from ragcanary.adapters.port import Settings

_NAMES_THE_REPLY = re.compile(r"\bbody\b|\bstatus *[=!<>]=? *`\d")


class Condition(Settings, defer_build=True):
    """Holds when all of its keys do. A bare number is `status`, and bare text is `body`."""

    status: list[Annotated[int, Field(ge=100, le=599)]] = []
    body: Expression | None = None
    contains: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, given: Any) -> Any:
        if isinstance(given, int | str):
            return {"status": [given]} if str(given).isdigit() else {"body": given}
        if not isinstance(given, dict):
            return given
        if not any(given.values()):
            raise ValueError("a condition needs `status`, `body` or `contains`")
        if given.keys() == {"status"} and str(listed(given["status"])[0])[0].isalpha():
            given = {"body": given}  # `status: busy` is no HTTP status
        if isinstance(given.get("body"), dict):
            return given | {"body": " && ".join(_equalities(given["body"]))}
        return given

    def holds_of(self, body: Any, status: int, scope: Scope) -> bool:
        """`body.state` and ``status == `409` `` work too, where the body has no such field."""
        if self.body and _NAMES_THE_REPLY.search(self.body):
            body = {"status": status, "body": body} | (body if isinstance(body, dict) else {})
        return bool(search(self.body or "@", body, scope))


def _equalities(fields: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, wanted in fields.items():
        if isinstance(wanted, dict):
            yield from _equalities(wanted, f"{prefix}{name}.")
        else:
            choices = wanted if isinstance(wanted, list) else [wanted]
            yield f"contains(`{json.dumps(choices)}`, {prefix}{name})"


def listed(given: Any) -> Any:
    return [] if given is None else given if isinstance(given, list) else [given]


AnyOf = Annotated[list[Condition], BeforeValidator(listed)]
