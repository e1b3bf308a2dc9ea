"""Tells one stack from another by what it was given, without showing a credential."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

_SECRET = re.compile(r"key|token|secret|pass|pwd|auth(?!or\b)|credential|cookie|jwt|sig", re.I)
_LOGIN = r"(?:(?![?;]\w+=)\S)*@"  # a parameter may hold an @ too
_SERVER = r"(?:\[[\w:.]+\]|:\d+\b|[^/?#;\s:@])*(?![^/?#;\s])"  # and never half of a login
_URL = re.compile(rf"([a-z][\w+.-]*://)(?:{_LOGIN})?({_SERVER})", re.I)
_AMBIGUOUS = re.compile(r"://([^/?#;\s:@]*)(?=[^/?#;\s]*[/?#;\s].*@)", re.S)
_IN_TEXT = re.compile(
    rf"(?<=://){_LOGIN}|(?:{_SECRET.pattern})[\w-]*[=:] *(?:bearer |basic )?[^\s&;]*", re.I
)


def address(name: str, arguments: Mapping[str, object]) -> str:
    """Such as `Notes(path=/srv/notes.db, url=https://rag.example.com, #3f9a01c2)`.

    Any text may be a credential, so only paths and servers are shown. The digest covers the rest,
    less what is named like a credential: a new password makes no other stack.
    """
    values = sorted(_values("", arguments), key=str)
    shown = [f"{key}={place}" for key, value in values if (place := _place(value))]
    compared = [(key, _IN_TEXT.sub("", str(value))) for key, value in values]
    digest = hashlib.sha256(ascii(compared).encode()).hexdigest()[:8]
    return f"{name}({', '.join([*shown, f'#{digest}'])})" if values else name


def safe_name(name: str, url: str) -> str:
    """`name` was read from `url`, and is shown only if no reading makes it part of a password.

    An @ after the server may be the true end of the login. A digest then tells servers apart.
    It is too short to confirm a guess at a password.
    """
    if not (start := _AMBIGUOUS.search(url)):
        return name
    return f"***{hashlib.sha256(ascii([start[1], name]).encode()).hexdigest()[:4]}"


def _values(key: str, value: object) -> Iterator[tuple[str, object]]:
    if hasattr(value, "model_dump"):
        value = value.model_dump()
    if isinstance(value, Mapping):
        for name, item in value.items():
            if not _SECRET.search(str(name)):
                yield from _values(str(name), item)
    elif isinstance(value, list | tuple | set):
        for before, item in pairwise(["", *value]):
            if not (
                str(before).startswith("-") and (before == "-u" or _SECRET.search(str(before)))
            ):
                yield from _values(key, item)
    elif value is not None:
        yield key, value.resolve() if isinstance(value, Path) else value


def _place(value: object) -> str:
    if isinstance(value, Path):
        return str(value)
    url = _URL.match(str(value))
    return url[1] + safe_name(url[2], str(value)) if url else ""
