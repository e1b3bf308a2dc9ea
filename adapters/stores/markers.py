"""Finding a run's markers in bytes, whatever their letter case or encoding."""

import re
from collections.abc import Iterator, Sequence

_BEFORE, _AFTER = 24, 80  # room for a secret or an id, and for little of anyone else's text
_LOWER = bytes(range(256)).lower()
_ESCAPED = re.compile(rb"\\u00(3[0-9]|[46][1-9a-f]|[57][0-9a])")  # a letter or digit, in JSON


def windows(block: bytes, markers: Sequence[str]) -> Iterator[str]:
    """The few characters round each marker, from the same line."""
    text = _fold(block)
    for marker in map(str.encode, markers):
        at = text.find(marker)
        while at >= 0:
            before = text[max(at - _BEFORE, 0) : at].rpartition(b"\n")[2]
            after = text[at : at + _AFTER].partition(b"\n")[0]
            yield (before + after).decode(errors="replace")
            at = text.find(marker, at + len(marker))


def _fold(block: bytes) -> bytes:
    # Without its zero bytes, ASCII reads the same in UTF-8, UTF-16 and UTF-32.
    text = block.translate(_LOWER, b"\0") if b"\0" in block else block.lower()
    if b"\\" in text:
        text = _ESCAPED.sub(lambda code: bytes([int(code[1], 16)]).lower(), text)
    return text
