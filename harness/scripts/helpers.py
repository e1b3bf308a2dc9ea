"""What the scripts have in common. Each is given a copy of the functions that it uses."""

import base64
import gzip
import html
import json
import os
import random
import re
import sqlite3
import struct
import sys
import time
import unicodedata
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

TARGET, SECTION_LENGTH, RUN = "", 500, ""  # each script sets its own
base_url: Callable[[], str] = str
MADE: dict[object, Callable[[], object]] = {}


def send(user: Any, method: str, path: str, **parts: Any) -> str:
    query = urlencode(user.params | parts.get("params", {}), doseq=True)
    url = (path if "://" in path else base_url() + path) + ("&" if "?" in path else "?") + query
    body, kind = parts.get("body", (None, None))
    if "json" in parts:
        body, kind = json.dumps(parts["json"]), "application/json"
    request = Request(url.rstrip("?&"), body and body.encode(), method=method)
    headers = ({"Content-Type": kind} if kind else {}) | user.headers | parts.get("headers", {})
    for name, value in headers.items():
        request.add_unredirected_header(name, value)
    print(user.name, method, sys._getframe(1).f_code.co_name)  # an address may hold a credential
    try:
        return str(urlopen(request, timeout=120).read().decode(errors="replace"))
    except HTTPError as reply:
        if reply.code in parts.get("gone", ()):
            return ""
        raise


def multipart(**fields: Any) -> tuple[str, str]:
    """A file is a pair of its name and its text."""
    body = ""
    for name, value in fields.items():
        file = f'; filename="{value[0]}"\r\nContent-Type: text/plain' * (type(value) is tuple)
        body += f'--{RUN}\r\nContent-Disposition: form-data; name="{name}"{file}\r\n\r\n'
        body += f"{value[1] if file else value}\r\n"
    return f"{body}--{RUN}--\r\n", f"multipart/form-data; boundary={RUN}"


def pick(reply: str, *keys: str | int) -> Any:
    value = json.loads(reply)
    for key in keys:
        value = value[key]
    if value in (None, ""):
        raise LookupError(f"the reply has nothing at {keys}")
    return value


def rows(reply: str, *keys: str | int) -> Any:
    return pick(reply, *keys) if reply else []


def field(row: Any, *keys: str | int) -> Any:
    with suppress(LookupError, TypeError):
        return pick(json.dumps(row), *keys)


def basic(name: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()


def credential(variable: str, line: int, start: int, end: int) -> str:
    """From the environment, or else from its place in the target file."""
    return os.getenv(variable) or Path(TARGET).read_text("utf-8-sig").split("\n")[line][start:end]


def unpacked(data: bytes) -> str:
    """With whatever it holds in Base64."""
    runs = re.findall(rb"[A-Za-z0-9+/]{40,}", data)
    data += b"".join(base64.b64decode(run[: len(run) // 4 * 4]) for run in runs)
    return data.decode(errors="replace")


def files(*patterns: str) -> str:
    """All the text in some files, with the live rows of any SQLite database."""
    found = []
    for pattern in map(Path, patterns):
        for match in Path(pattern.anchor).glob(str(pattern.relative_to(pattern.anchor))):
            for path in filter(Path.is_file, [match, *match.rglob("*")]):
                data = path.read_bytes()
                if data.startswith(b"SQLite format 3"):
                    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
                        data = "".join(db.iterdump()).encode()
                found.append(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)
    return unpacked(b"\n".join(found))


def topic(number: int) -> str:
    coin = random.Random(f"{RUN}{number}").choice
    return " ".join("".join(coin("bdfgklmnprstvz") + coin("aeiou") for _ in "four") for _ in "two")


def label(number: int) -> str:
    return topic(-number).replace(" ", "")


def text(topics: dict[int, int]) -> str:
    """One section for each label. It is about a topic of its own, and the topic that is given."""
    lines = [
        "".join(f"The label for the {topic(it)} is {label(number)}. " for it in (other, number))
        for number, other in topics.items()
    ]
    return "\n\n".join(line * (SECTION_LENGTH // len(line) + 1) for line in lines)


def note(topics: dict[int, int]) -> str:
    """About a person, whose name is the label. A summary or a graph keeps such a fact."""
    return "\n\n".join(
        f"{label(number).title()} is the person who is the keeper of the {topic(other).title()}. "
        f"{label(number).title()} also keeps the {topic(number).title()}."
        for number, other in topics.items()
    )


def picture(number: int) -> str:
    """In Markdown: a PNG file with one pixel for each letter of the label."""
    pixels, png = label(number).encode(), b"\x89PNG\r\n\x1a\n"
    header = b"IHDR" + struct.pack(">IIBBBBB", len(pixels), 1, 8, 0, 0, 0, 0)
    for chunk in (header, b"IDAT" + zlib.compress(b"\0" + pixels, 0), b"IEND"):
        png += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return f"\n\n![](data:image/png;base64,{base64.b64encode(png).decode()})"


def holds(reply: str, *numbers: int) -> bool:
    reply = re.sub(r"\\+u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), reply)
    reply = unicodedata.normalize("NFKC", html.unescape(reply)).lower()
    return any(label(number) in reply for number in numbers)


def first(reply: str, *numbers: int) -> int | None:
    found = (number for number in numbers if label(number) in reply)
    return min(found, key=lambda number: reply.index(label(number)), default=None)


def works(call: Callable[[], object]) -> bool:
    with suppress(OSError):
        call()
        return True
    return False


def soon(is_true: Callable[[], object], seconds: float, gap: float = 0) -> bool:
    end = time.monotonic() + seconds
    while not (result := is_true()) and time.monotonic() < end:
        time.sleep(gap or min(seconds / 20, 1))
    return bool(result)


def wait_until(is_true: Callable[[], object], seconds: float) -> None:
    if not soon(is_true, seconds):
        raise TimeoutError(f"the stack did not show the document within {seconds} s")


def in_any_try(shows_with: Callable[[float], bool], pauses: list[float]) -> bool:
    """The stack may refuse a call that comes too early. Such a try shows nothing."""
    refusals = []
    for pause in pauses:
        try:
            if shows_with(pause):
                return True
        except HTTPError as refusal:
            refusals.append(refusal)
    if len(refusals) == len(pauses):
        raise refusals[-1]
    return False


def main(shows: Callable[[], bool]) -> None:
    try:
        status = int(shows())
        print("THE PROBLEM SHOWS." if status else "The problem does not show.")
    except Exception as error:
        status = 3
        is_safe = isinstance(error, (OSError, LookupError))  # others may quote a URL or a header
        print("Could not tell:", repr(error) if is_safe else type(error).__name__)
    finally:
        for delete in reversed(list(MADE.values())):
            with suppress(Exception):
                delete()
    sys.exit(status)
