"""Cuts a text into the pieces that are indexed."""

import re


class Chunker:
    """Ends each piece at its last blank line, else at its last space, else at `size`."""

    def __init__(self, size: int) -> None:
        self.version = f"paragraphs-{size}"
        piece = rf"\S.{{0,{size - 1}}}"
        self._piece = re.compile(rf"{piece}(?=\r?\n\r?\n|\Z)|{piece}(?=\s)|{piece}", re.DOTALL)

    def split(self, text: str) -> list[str]:
        return [piece.rstrip() for piece in self._piece.findall(text)]
