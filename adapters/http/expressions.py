"""JMESPath expressions over a reply's body. They may hold templates."""

import re
from functools import lru_cache
from typing import Annotated, Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.parser import ParsedResult
from pydantic import AfterValidator

from ragcanary.adapters.http.templates import TEMPLATE, Scope

_BARE_VALUE = re.compile(r'(?:[=!]=|[<>]=?)\s*(?:"([^"]*)"|(true|false|null|-?\d[\d.]*)\b)')
_LITERAL = re.compile(r"'(?:\\.|[^'])*'|`[^`]*`")


def _check(expression: str) -> str:
    expression = re.sub(r"^\$\.?", "", expression.strip()) or "@"  # as JSONPath starts
    # To JMESPath, `"done"` and `false` name fields, so the comparison would be quietly wrong.
    if bare := _BARE_VALUE.search(_LITERAL.sub("''", expression)):
        fix = f"`{bare[2]}`, with backticks" if bare[2] else f"'{bare[1]}', with single quotes"
        raise ValueError(f"in JMESPath, write the value to compare with as {fix}")
    try:
        _compile(TEMPLATE.sub("x", expression)).search({})
    except JMESPathError as error:
        if not hasattr(error, "actual_type"):  # else it is sound, and only needs a real reply
            raise ValueError(
                f"`{expression}` is not a JMESPath expression. "
                "Write it like data.hits, items[0].id or status == 'done'"
            ) from None
    return expression


Expression = Annotated[str, AfterValidator(_check)]


def search(expression: str, data: Any, scope: Scope) -> Any:
    """None where the data hasn't the shape that the expression expects."""
    try:
        return _compile(scope.text(expression, lambda v: v.replace("'", "\\'"))).search(data)
    except (JMESPathError, TypeError):
        return None


@lru_cache(maxsize=256)
def _compile(expression: str) -> ParsedResult:
    return jmespath.compile(expression)
