"""Text as search terms."""

import re
import unicodedata

# Korean attaches particles to words, so it is matched by overlapping pairs of syllables.
_TERM = re.compile(r"(?=([가-힣]{2}))|((?<![가-힣])[가-힣](?![가-힣])|[^\W_가-힣]+)")


def normalise(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def terms(text: str) -> list[str]:
    return [pair or word for pair, word in _TERM.findall(normalise(text))]
