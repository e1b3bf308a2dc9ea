"""Tells where a reply ends. `http.client` alone takes many a broken reply for a whole one."""

import re
from email.errors import MissingHeaderBodySeparatorDefect
from http.client import HTTPResponse, IncompleteRead
from io import BufferedReader

from ragcanary.adapters.errors import CallError

_LENGTH = re.compile(r"[0-9]{1,18}")
_BAD_HEADER = "the reply has a malformed header"


class _Lines(BufferedReader):
    """Gives only whole lines: the status, the headers, and the sizes of chunks."""

    is_in_head = True

    def readline(self, size: int | None = -1, /) -> bytes:
        line = super().readline(size)
        is_cut = not line.endswith(b"\n") and len(line) != size  # the caller refuses a long one
        if is_cut and (line or self.is_in_head):  # some servers close right after the last chunk
            raise IncompleteRead(b"")
        if self.is_in_head and b"\r" in line[:-2]:  # the parser would take it for a line's end
            raise CallError(_BAD_HEADER)
        return line


class FramedResponse(HTTPResponse):
    def begin(self) -> None:
        """Raises an `OSError` only if nothing came, as when an idle connection was closed."""
        self.fp = lines = _Lines(self.fp.detach())
        if not lines.peek(1):
            raise ConnectionResetError
        try:
            self._read_final_head()
        except OSError:
            raise IncompleteRead(b"") from None
        lines.is_in_head = False
        if any(isinstance(it, MissingHeaderBodySeparatorDefect) for it in self.headers.defects):
            raise CallError(_BAD_HEADER)  # the parser has dropped all that follow it
        self._settle_length()

    def _read_final_head(self) -> None:
        super().begin()
        while self.status < 200:
            if self.status == 101:
                raise CallError("the server switched to another protocol")
            self.headers = None  # type: ignore[assignment]
            super().begin()

    def _settle_length(self) -> None:
        """Where `http.client` can't make out the length, it takes any close for the end."""
        codings, lengths = self._values("transfer-encoding"), self._values("content-length")
        if codings - {"chunked" if self.chunked else "identity"}:
            raise CallError("the reply has a `Transfer-Encoding` that can't be read")
        if lengths and not self.chunked:
            length, *others = lengths
            if others or not _LENGTH.fullmatch(length):
                raise CallError("the reply has an invalid `Content-Length`")
            if self.length is None:  # a list that repeats one value
                self.length = int(length)
        if self.status == 204 and (self.chunked or lengths - {"0"}):
            self.will_close = True  # a body that it shouldn't have would start the next reply

    def _values(self, header: str) -> set[str]:
        lines = self.headers.get_all(header, ())
        return {value.strip().lower() for line in lines for value in line.split(",")}
