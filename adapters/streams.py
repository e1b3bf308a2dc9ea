"""Streamed replies: their events, and the text that they spell out piece by piece."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ragcanary.adapters.errors import CallError

_LAST = re.compile(r"\[done\]|(\w+[._-])?(done|end|stop|completed?|finish(ed)?)", re.IGNORECASE)
_FAILURE = re.compile(r"([\w.-]+[._-])?(error|failed|incomplete)", re.IGNORECASE)
_DATA_STREAM = re.compile(r'[0-9a-k]:["{\[]')
_DATA_STREAM_NAMES = {"3": "error", "d": "finish"}
_MOST_SALVAGED = 2**20  # bytes


@dataclass(frozen=True)
class Event:
    name: str
    data: Any

    @property
    def type(self) -> str:
        fields = self.data if isinstance(self.data, dict) else {}
        return str(fields.get("type") or fields.get("event") or self.name)

    @property
    def is_failure(self) -> bool:
        return any(_FAILURE.fullmatch(name) for name in (self.name, self.type))

    @property
    def is_last(self) -> bool:
        """It says that the stream is complete."""
        if self.data == "[DONE]" or _LAST.fullmatch(self.name) or _LAST.fullmatch(self.type):
            return True
        return isinstance(self.data, dict) and any(
            value if path[-1] == "finish_reason" else value is True and _LAST.fullmatch(path[-1])
            for path, value in _leaves(self.data)
            if path
        )


def sse_events(text: str) -> list[Event]:
    events = []
    blocks = re.sub(r"\r\n?", "\n", text).split("\n\n")
    for block in blocks:
        fields = [line.partition(":")[::2] for line in block.split("\n")]
        name = next((value.strip() for key, value in fields if key == "event"), "")
        lines = [value.removeprefix(" ") for key, value in fields if key == "data"]
        if name or lines:
            events += [Event(name, data) for data in _decode(lines)]
    cut_short = blocks[-1] and not text.endswith("\n")
    if cut_short and events and isinstance(events[-1].data, str) and not events[-1].is_last:
        raise CallError("the stream broke off within an event")
    return events


def data_stream_events(text: str) -> list[Event]:
    """Vercel's AI SDK sends lines such as `0:"piece"`. Any other text has no events."""
    lines = text.strip().split("\n") if _DATA_STREAM.match(text) else []
    if not all(map(_DATA_STREAM.match, lines)):
        return []
    return [Event(_DATA_STREAM_NAMES.get(line[0], line[0]), json.loads(line[2:])) for line in lines]


def _decode(lines: list[str]) -> list[Any]:
    """An event's data. Some servers leave out the blank line between events of JSON."""
    text = "\n".join(lines)
    if text.lstrip().startswith(("{", "[", '"')):  # a piece such as `007` or `1e5` stays text
        for pieces in ([text], lines):
            try:
                return [piece if piece == "[DONE]" else json.loads(piece) for piece in pieces]
            except ValueError:
                continue
        if re.match(r'\s*\{\s*"\w+"\s*:', text):
            raise CallError("an event of the stream is broken JSON")
    return [text]


def joined(events: list[Event]) -> list[str]:
    """The pieces at each JSON path, joined: over all events, and over those of each type."""
    pieces: defaultdict[object, list[str]] = defaultdict(list)
    for event in events:
        for path, value in _leaves(event.data):
            text = value.decode(errors="replace") if isinstance(value, bytes) else value
            if isinstance(text, str) and text != "[DONE]":
                pieces[path].append(text)
                pieces[event.name, event.type, path].append(text)
    return list(dict.fromkeys("".join(texts) for texts in pieces.values() if len(texts) > 1))


def salvaged(content: bytes) -> list[str]:
    """The text of a broken reply, and what its whole lines spell out if it was a stream."""
    text, events = content[:_MOST_SALVAGED].decode(errors="replace"), []
    for piece in re.findall(r"^(?:data: ?|[0-9a-k]:|(?=\{))([^\r\n]+)", text, re.MULTILINE):
        with suppress(CallError, RecursionError):
            events += [Event("", data) for data in _decode([piece])]
    return [text, *joined(events)]


def _leaves(data: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _leaves(value, (*path, key))
    elif isinstance(data, list):
        for item in data:
            yield from _leaves(item, path)
    else:
        yield path, data
