"""A JSON reply that holds its rows under a key, as `{"data": [...]}` does."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ragcanary.audit.errors import Unreadable
from ragcanary.audit.listings.columns import Wanted, locate, spelling
from ragcanary.audit.listings.files import first_bytes, new_path, open_bytes

LARGEST = 100_000_000  # it is read whole
_OTHER_PAGE = re.compile(
    r"(has|is)?(more|next|prev|previous)(page)?(s|results|items|rows|records|data)?(available)?"
    r"|(next|prev|previous)(page|records)?(cursor|token|ur[il]|link|offset|marker|key|id|number)"
    r"|(is)?truncated|incomplete(results)?|continuation(token)?|lastevaluatedkey|offset|skip"
)
_LAST = re.compile(r"(is)?(last(page)?|first(page)?|done|complete)")
_PAGES = re.compile(r"(total|num|nb|last)?pages?(count|total)?")
_PAGE = re.compile(r"(current)?page(number|num|no)?")
_CURSOR = re.compile(r"(end|after)?cursor|after|pagetoken|marker|bookmark|scrollid")
_LIMIT = re.compile(r"limit|perpage|pagesize|maxresults")
_ROWS = re.compile(r"(.*\.)?(data|items|results|rows|records|entries|hits|value|jobs)", re.I)
_FAILURE = re.compile(r"errors?(\..*)?|timed_out", re.I)
_TOTAL = re.compile(
    r"(total|num|nb)(rows|items|results|elements|records|entries|hits|docs|documents|found)(count)?"
    r"|total(size)?|(total|row|item|result|record)?count"
)


def unwrapped(path: Path, wanted: Wanted, folder: Path) -> Path:
    """Its rows as JSON Lines. Any other file is given back as it is."""
    if not first_bytes(path).startswith(b"{"):
        return path
    with open_bytes(path) as file:
        line = file.readline(LARGEST)
        if (reply := _parsed(line)) and (_is_row(reply, wanted) or file.read(64).strip()):
            return path
        reply = reply or _parsed(line + file.read(LARGEST - len(line)))
    if not reply or _is_row(reply, wanted):
        return path
    values = list(_values(reply))
    lists = {key: it for key, it in values if isinstance(it, list) and it}
    tables = [key for key, it in lists.items() if all(isinstance(row, dict) for row in it)]
    fitting = [key for key in tables if any(_is_row(row, wanted) for row in lists[key])] or tables
    if len(fitting) > 1:
        raise Unreadable(f"it has rows under both {fitting[0]!r} and {fitting[1]!r}. Export one")
    if not fitting and not any(it == [] and _ROWS.fullmatch(key) for key, it in values):
        return path
    rows = lists[fitting[0]] if fitting else []
    for key, value in values:
        if value and _FAILURE.fullmatch(key):
            raise Unreadable(f"its {key!r} says that the request failed")
    if sign := _sign_of_paging([it for it in values if it[1] is not rows], len(rows)):
        raise Unreadable(f"its {sign!r} says that it is only one page. It must give every row")
    with (copy := new_path(folder, path).with_suffix(".jsonl")).open("w", encoding="ascii") as text:
        text.writelines(json.dumps(row) + "\n" for row in rows)
    return copy


def _sign_of_paging(values: list[tuple[str, Any]], rows: int) -> str:
    """The key that shows other pages. A cursor or a full page does, unless another denies it."""
    hint, is_denied = "", False
    for key, value in values:
        name = spelling(re.sub(r"(?<=\w)\.(value|href|url)$", "", key).rpartition(".")[2])
        if isinstance(value, str):
            with suppress(ValueError):  # such as "3" or "false"
                value = json.loads(value.lower())
        number = value if type(value) in (int, float) else None
        if _OTHER_PAGE.fullmatch(name) or "next" in key.split("."):
            if value:
                return key
            is_denied |= "next" in name or "more" in name or "truncated" in name
        elif isinstance(value, bool) and _LAST.fullmatch(name):
            if not value:
                return key
            is_denied |= "first" not in name
        elif number is not None and _PAGE.fullmatch(name):
            if number > 1:
                return key
        elif number is not None and (_PAGES.fullmatch(name) or _TOTAL.fullmatch(name)):
            if number > (1 if "page" in name else rows):
                return key
            is_denied |= "total" in name or "page" in name  # a count may be of this page alone
        elif value and (_CURSOR.fullmatch(name) or (_LIMIT.fullmatch(name) and number == rows)):
            hint = key
    return "" if is_denied else hint


def _parsed(text: bytes) -> dict[str, Any] | None:
    try:
        return dict(json.loads(text))
    except (ValueError, RecursionError):  # DuckDB will read it, or say what is wrong
        return None


def _is_row(value: dict[str, Any], wanted: Wanted) -> bool:
    return locate(wanted.id_name, value) is not None


def _values(reply: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in reply.items():
        if isinstance(value, dict):
            yield from _values(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
