"""Turns whatever a surface returns into plain data."""

import inspect
from collections.abc import AsyncIterable, Iterable, Iterator, Mapping
from dataclasses import replace
from enum import Enum
from itertools import islice
from typing import Any

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.port import Kind, Reply, Row
from ragcanary.adapters.statuses import status_error
from ragcanary.adapters.streams import Event, joined

MAX_ITEMS = 5_000_000  # a generator may never end


class BrokeOff(Exception):
    """A generator raised its cause, after it had given `body`."""

    def __init__(self, items: list[Any]) -> None:
        self.body = [*items, *_spelt_out(items)]


def to_reply(result: Any, kind: Kind = "semantic") -> Any:
    """A `Reply`, or an awaitable of one. It is a copy, so the stack may go on changing."""
    if inspect.isawaitable(result) or isinstance(result, AsyncIterable):
        return _when_ready(result, kind)
    if isinstance(result, Reply):
        rows = None if result.rows is None else _rows(result.rows)
        return Reply(plain(result.body), rows, result.written)
    if result is None and kind == "fetch":
        return Reply(rows=[])
    if result is None or isinstance(result, bool | int | float | BaseException):
        what = "None" if result is None else f"a {type(result).__name__}"
        raise CallError(f"it returned {what}. Return what was found, or [] for nothing")
    if isinstance(result, Row):
        return Reply(rows=_rows([result]))
    if isinstance(status := getattr(result, "status_code", None), int) and status >= 400:
        raise status_error("its server", status, {})
    if isinstance(result, Iterable) and not (isinstance(result, str | bytes) or _has_keys(result)):
        rows = _rows(result)
        may_be_pieces = kind == "answer" or isinstance(result, Iterator)
        return Reply(_spelt_out([row.content for row in rows]) if may_be_pieces else None, rows)
    return Reply(plain(result))


async def _when_ready(result: Any, kind: Kind) -> Any:
    if inspect.isawaitable(result):
        result = await result
    if isinstance(result, AsyncIterable):
        items = []
        try:
            async for item in result:
                items.append(item)
        except Exception as error:
            raise BrokeOff([plain(item) for item in items]) from error
        result = iter(items)
    return to_reply(result, kind)


def _rows(items: Iterable[Any]) -> list[Row]:
    rows: list[Row] = []
    try:
        for item in islice(items, MAX_ITEMS + 1):
            rows.append(_row(item))
    except Exception as error:
        raise BrokeOff([row.content for row in rows]) from error
    if len(rows) > MAX_ITEMS:
        raise CallError(f"it returned over {MAX_ITEMS:,} items")
    return rows


def _row(item: Any) -> Row:
    if not isinstance(item, Row):
        return Row(plain(item))
    doc_id = None if item.doc_id is None else str(item.doc_id)
    return replace(item, content=plain(item.content), doc_id=doc_id)


def _spelt_out(items: list[Any]) -> list[str]:
    """A generator may be a streamed answer, in pieces that split a word."""
    return joined([Event("", item) for item in items])


def _has_keys(value: object) -> bool:
    """A mapping, or a pydantic model: both can be iterated, though not as a list of hits."""
    return hasattr(value, "keys") or hasattr(value, "model_dump")


def plain(value: Any, within: tuple[int, ...] = ()) -> Any:
    """An object gives its public attributes. Private ones may lead to the whole index."""
    if value is None or isinstance(value, str | bytes | int | float):
        return value
    if id(value) in within or inspect.isroutine(value) or inspect.ismodule(value):
        return None
    if isinstance(value, Enum | type):
        return str(value)
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    within = (*within, id(value))
    if hasattr(value, "tolist"):
        return plain(value.tolist(), within)
    if isinstance(value, Mapping) or inspect.isroutine(getattr(value, "keys", None)):
        return {str(key): plain(item, within) for key, item in dict(value).items()}
    if isinstance(value, Iterable):
        items = [plain(item, within) for item in value]
        if hasattr(value, "model_dump") and all(isinstance(i, list) and len(i) == 2 for i in items):
            return dict(items)
        return [*items, *_spelt_out(items)] if isinstance(value, Iterator) else items
    if inspect.isasyncgen(value):
        raise CallError("it returned an async generator inside another value. Read it first")
    slots = (name for cls in type(value).__mro__ for name in getattr(cls, "__slots__", ()))
    names = [name for name in (*getattr(value, "__dict__", ()), *slots) if name[0] != "_"]
    fields = {name: plain(getattr(value, name, None), within) for name in names}
    if any("__str__" in vars(cls) for cls in type(value).__mro__[:-1]) or not fields:
        return fields | {"": str(value)} if fields else str(value)
    return fields
