"""Every piece of text in a reply, with the disguises undone that a stack may have put on it."""

import base64
import html
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from urllib.parse import unquote

_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2}))")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{24,}={0,2}")
_HIGHLIGHT = re.compile(r"</?(?:b|em|mark|strong|span|wbr)\b[^<>]{0,80}>", re.IGNORECASE)
_INVISIBLE = dict.fromkeys([0x00, 0xAD, 0x200B, 0x200C, 0x200D, 0x2060, 0xFEFF])


def texts(value: object, depth: int = 24) -> Iterator[str]:
    match value:
        case str():
            yield value
        case bytes() | bytearray() | memoryview():
            yield bytes(value).decode(errors="replace")
        case None | bool() | int() | float():
            return
        case [float(), *_] if set(map(type, value)) <= {float, int}:  # a vector is long
            return
        case _ if depth == 0:
            yield repr(value)
        case Mapping():
            for key, item in value.items():
                yield from texts(key, depth - 1)
                yield from texts(item, depth - 1)
        case list() | tuple() | set() | frozenset():
            for item in value:
                yield from texts(item, depth - 1)
        case _:
            yield str(value)
            yield from texts(getattr(value, "__dict__", None), min(depth - 1, 3))


def decoded(text: str) -> str:
    if _BASE64.fullmatch(text):
        with suppress(ValueError):
            text += " " + base64.urlsafe_b64decode(text + "==").decode(errors="replace")
    return normalised(text)


def normalised(text: str) -> str:
    """For what is sought, since any long id would pass for Base64."""
    if "\\" in text:
        text = _ESCAPE.sub(lambda match: chr(int(match[1] or match[2], 16)), text)
    text = html.unescape(unquote(text))
    if "<" in text:
        text = _HIGHLIGHT.sub("", text)
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFKC", text.translate(_INVISIBLE))
    return text.casefold()


def base64_spellings(word: str) -> list[str]:
    """In lower case. Within a longer text, a word has one of three."""
    spellings = []
    for offset in range(3):
        encoded = base64.b64encode(bytes(offset) + word.encode()).decode().lower()
        spellings.append(encoded[math.ceil(8 * offset / 6) : 8 * (offset + len(word)) // 6])
    return spellings


def listed_objects(body: object) -> Iterable[object]:
    """The likely rows of a reply whose adapter didn't name them."""
    if isinstance(body, Mapping):
        return [row for value in body.values() for row in listed_objects(value)]
    if isinstance(body, list | tuple):
        return [row for row in body if isinstance(row, Mapping)]
    return []
