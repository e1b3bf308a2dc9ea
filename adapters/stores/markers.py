"""Finding a run's markers in bytes, whatever their letter case or encoding."""

import base64
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import stringzilla  # type: ignore[import-not-found]
from ahocorasick_rs import BytesAhoCorasick, MatchKind

_BEFORE, _AFTER = 24, 80  # room for a secret or an id, and for little of anyone else's text
_REACH = 160  # of Base64, on each side of a marker
_LOWER = bytes(range(256)).lower()
_GAPS = (b"\0", b"\0\0\0")  # between letters in UTF-16, and in UTF-32
_ESCAPES = [b"\\u00" + code for code in b"30 31 32 33 34 35 36 37 38 39 4 5 6 7".split()]
ESCAPE = r"u00(3[0-9]|[46][1-9a-f]|[57][0-9a])"  # a letter or digit in JSON, after its backslash
_ESCAPED = re.compile(rb"\\\\{0,15}" + ESCAPE.encode(), re.I)  # each quoting doubles the backslash
_LINE_BREAK = re.compile(rb"[\r\n]|\\[rn]|\\(?=/)")
_BASE64 = re.compile(rb"[\w+/-]{24,}")


def windows(block: bytes, markers: Sequence[str]) -> Iterator[str]:
    """The few characters round each marker, decoded if they are Base64. No markers: all of it."""
    if not markers:
        yield block.decode(errors="replace")
        return
    text, places = _search(block, markers)
    for at in places:
        yield _window(text, at)
        for decoded in _from_base64(_word(text, at)):
            inner, inner_places = _search(decoded, markers)
            yield from (_window(inner, it) for it in inner_places)


def holds(block: bytes, markers: Sequence[str]) -> bool:
    return not markers or bool(_search(block, markers)[1])


def labels(value: object, markers: Sequence[str]) -> frozenset[str]:
    """The secrets, names and ids in it: the words that start with a marker."""
    label = "|".join(rf"{marker}[\w-]*" for marker in markers)
    return frozenset(re.findall(label, repr(value).lower(), re.ASCII) if markers else ())


def id_among(found: frozenset[str], markers: Sequence[str]) -> str | None:
    """The label that is a document's id: a marker, a dash and a number."""
    form = re.compile(rf"({'|'.join(markers)})[-_]\d+")
    return min((match[0] for match in map(form.match, found) if match), default=None)


def _search(block: bytes, markers: Sequence[str]) -> tuple[bytes, list[int]]:
    """The block with one byte for each letter of a marker, and where in that each marker starts."""
    finder = _finder(tuple(markers))
    if not (found := finder.find_matches_as_indexes(stringzilla.translate(block, _LOWER))):
        return block, []
    if (last := max(found)[0]) >= len(markers):
        if last >= len(markers) + len(_ESCAPES):
            block = block.translate(None, b"\0")
        block = _ESCAPED.sub(lambda code: bytes([int(code[1], 16)]), block)
        found = finder.find_matches_as_indexes(stringzilla.translate(block, _LOWER))
    return block, [start for spelling, start, _ in found if spelling < len(markers)]


@lru_cache(16)
def _finder(markers: tuple[str, ...]) -> BytesAhoCorasick:
    """Finds in one pass the markers, the starts of `_ESCAPED`, and wide text with either."""
    wide = [gap.join(map(str.encode, word)) for gap in _GAPS for word in (*markers, r"\u00")]
    spellings = [*map(str.encode, markers), *_ESCAPES, *wide]
    return BytesAhoCorasick(spellings, MatchKind.LeftmostFirst)  # the kind that uses SIMD


def _window(text: bytes, at: int) -> str:
    before = text[max(at - _BEFORE, 0) : at].rpartition(b"\n")[2]
    after = text[at : at + _AFTER].partition(b"\n")[0]
    return (before + after).decode(errors="replace")


def _word(text: bytes, at: int) -> bytes:
    """Base64 may have line breaks, but it has no spaces."""
    before = text[max(at - _REACH, 0) : at].rpartition(b" ")[2]
    return before + text[at : at + _REACH].partition(b" ")[0]


def _from_base64(text: bytes) -> Iterator[bytes]:
    """A run may be cut anywhere, so it is decoded from each of its first four characters."""
    for run in _BASE64.findall(_LINE_BREAK.sub(b"", text)):
        for part in (run[start:] for start in range(4)):
            yield base64.urlsafe_b64decode((part[:-1] if len(part) % 4 == 1 else part) + b"==")
