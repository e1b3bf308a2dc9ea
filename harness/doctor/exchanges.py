"""Shows an HTTP exchange by its shape, without credentials or other people's text."""

import json
import re
from collections.abc import Callable

from ragcanary.adapters.http.watch import Exchange

_LONGEST_OWN_TEXT = 70
_LISTED = 2
_WORD = re.compile(r"[\w@$.:-]{1,40}", re.ASCII)
_STATE_KEY = re.compile(r"status|state|code|type|kind|object|phase", re.IGNORECASE)
_ERROR_KEY = re.compile(r"error|message|msg|detail|reason|loc", re.IGNORECASE)


class Redactor:
    def __init__(self, mask: Callable[[str], str], markers: tuple[str, str]) -> None:
        self._mask = mask
        self._ours = re.compile("|".join(rf"{marker}[\w-]*" for marker in markers), re.IGNORECASE)

    def lines(self, exchange: Exchange) -> list[str]:
        sent = _shortened(_parsed(self._mask(exchange.request_body)))
        # A server's complaint about our request is worth showing. A 500 may dump its context.
        is_complaint = 400 <= (exchange.status or 0) < 500
        reply = self._shape(_parsed(self._mask(exchange.reply_body)), "error", is_complaint)
        lines = [f"> {exchange.method} {exchange.url} {_compact(sent)}"]
        if exchange.status:
            lines.append(f"< {exchange.status} {_compact(reply)}")
        return [self._mask(line).strip() for line in lines]

    def _shape(self, value: object, key: str, is_complaint: bool) -> object:
        match value:
            case dict():
                return {
                    name if _WORD.fullmatch(name) else "...": self._shape(item, name, is_complaint)
                    for name, item in list(value.items())[:20]
                }
            case list():
                # Hits that hold a canary first, since those are the ones to learn from.
                items = sorted(value, key=lambda item: not self._ours.search(str(item)))
                shown = [self._shape(item, key, is_complaint) for item in items[:_LISTED]]
                return shown + [f"<{len(items) - _LISTED} more>"] * (len(items) > _LISTED)
            case str() if value and not self._ours.fullmatch(value):
                if _STATE_KEY.search(key) and _WORD.fullmatch(value):
                    return value
                if is_complaint and _ERROR_KEY.search(key) and len(value) < 200:
                    return value
                ours = self._ours.search(value)
                return f"<{len(value)} characters{f', with {ours[0]}' if ours else ''}>"
        return value


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _shortened(value: object) -> object:
    match value:
        case dict():
            return {name: _shortened(item) for name, item in value.items()}
        case list():
            return [_shortened(item) for item in value[:3]] + ["..."] * (len(value) > 3)
        case str() if len(value) > _LONGEST_OWN_TEXT:
            return value[:_LONGEST_OWN_TEXT] + "..."
    return value


def _compact(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
