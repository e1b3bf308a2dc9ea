"""Names of places that are fit to print: alike in every run, and with nothing of anyone else's.

The name of a table or a collection is a programmer's, so only its ids go. A key or a file's name
may be anyone's text, so it keeps only the words of the trade.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from importlib.resources import files
from pathlib import PurePath

_TRADE = frozenset((files(__package__) / "trade_words.txt").read_text().split())
_OWNERS = {"account", "client", "customer", "org", "team", "tenant", "user", "workspace"}
_UUID = re.compile(r"[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}", re.I)
_EMAIL = re.compile(r"[\w.+-]+@[\w.-]+")
_WORD = re.compile(r"[^\W_]+")
_VERSIONED = re.compile(r"([a-z]{1,12})[0-9]{1,2}[a-z]{0,2}", re.I)  # v2, bm25, neo4j
_DOCUMENTS = {
    *(".txt", ".md", ".html", ".htm", ".pdf", ".doc", ".docx", ".odt", ".rtf", ".eml"),
    *(".csv", ".xls", ".xlsx", ".ppt", ".pptx", ".png", ".jpg", ".jpeg"),
}
_PRODUCTS_OWN = re.compile(r"\.(db|sqlite3?|duckdb|log)\b")


def general_name(name: str, markers: Sequence[str]) -> str:
    """Of a table, a collection or an index: `file-{id}`, `tenant_{id}.documents`."""
    return _general_name(name, tuple(markers))


@lru_cache(1024)  # every row of a table asks for it
def _general_name(name: str, markers: tuple[str, ...]) -> str:
    previous = ""

    def general(match: re.Match[str]) -> str:
        nonlocal previous
        word = match[0]
        is_owner = previous.lower() in _OWNERS and not _is_trade(word)
        previous = word
        return "\0" if is_owner or _is_id(word, markers) else word

    name = _WORD.sub(general, _UUID.sub("0", _EMAIL.sub("0", name)))
    return re.sub(r"\0(?:[-_.]*\0)*", "{id}", name)


def key_pattern(key: str, known: str = "") -> str:
    """`answers:*`. The words of `known`, which the user wrote, are kept too."""
    own = set(_WORD.findall(known))

    def general(part: str) -> str:
        if re.search(r"[^\w.\-]", part, re.ASCII):  # a sentence, an address or binary data
            return "*"
        return _WORD.sub(lambda it: it[0] if it[0] in own or _is_trade(it[0]) else "*", part)

    parts = ":".join(map(general, _UUID.sub("0", key).split(":")))
    return re.sub(r"\*(?:[-_.:]*\*)+", "*", parts)


def path_pattern(path: PurePath, markers: Sequence[str], known: str = "") -> str:
    """Of a path within a folder: `uploads/*.txt`, `vector_db/chroma.sqlite3`."""
    folders = [_folder_pattern(name, markers, known) for name in path.parent.parts]
    if path.suffix.lower() in _DOCUMENTS and path.name not in known.split():
        name = f"*{path.suffix}"
    elif not folders and _PRODUCTS_OWN.search(path.name):
        name = general_name(path.name, markers).replace("{id}", "*")
    else:
        name = key_pattern(path.name, known)
    return "/".join([*folders, name])


def _folder_pattern(name: str, markers: Sequence[str], known: str) -> str:
    return general_name(name, markers) if name.endswith(".lance") else key_pattern(name, known)


def _is_trade(word: str) -> bool:
    word = word.lower()
    return word in _TRADE or word.removesuffix("s") in _TRADE


def _is_id(word: str, markers: Sequence[str]) -> bool:
    if any(marker in word.lower() for marker in markers) or re.fullmatch(r"[0-9a-f]{8,}", word):
        return True
    if word.isalpha():  # a long one is random if it has both letter cases, and few whole words
        in_words = sum(map(len, re.findall("[a-z]{3,}", word)))
        return word.isascii() and not word.isupper() and len(word) >= max(12, 2 * in_words)
    versioned = _VERSIONED.fullmatch(word)
    return not versioned or versioned[1].lower() in _OWNERS
