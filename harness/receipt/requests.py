"""What to look for, from the command line or from a CSV file."""

import csv
import hashlib
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.stores.archives import texts_in
from ragcanary.errors import UsageError
from ragcanary.receipt.wording import Passage, is_everyday, passages_of, plain_words, words_of

LARGEST_FILE = 64 * 2**20
_COLUMNS = ("id", "file", "phrase", "question")
_SHORTEST_PHRASE = 6  # letters and digits
_ROWS_ABOVE_HEADER = 20


@dataclass(eq=False)
class Sought:
    number: int
    ids: list[str] = field(default_factory=list)
    phrases: list[str] = field(default_factory=list)
    files: list[bytes] = field(default_factory=list)  # their SHA-256
    passages: list[Passage] = field(default_factory=list)
    keywords: list[str] = field(default_factory=list)  # a few everyday words each
    questions: list[str] = field(default_factory=list)  # the user's own, sent as they are


def request(
    number: int,
    ids: Sequence[str],
    files: Sequence[Path],
    phrases: Sequence[str],
    questions: Sequence[str] = (),
) -> Sought:
    """Messages never quote an id or a phrase, since a job's log may be kept."""
    sought = Sought(number, [id.strip() for id in ids], [phrase.strip() for phrase in phrases])
    if not all(map(words_of, sought.ids)):
        raise UsageError("an id has no letter or digit.")
    for phrase in phrases:
        words = words_of(phrase)
        if len("".join(words).encode()) < _SHORTEST_PHRASE:
            raise UsageError("a phrase is so short that any text could hold it. Give a longer one.")
        sought.passages.append(tuple(words))
    withheld = {word for text in (*ids, *phrases) for word in words_of(text)}
    for path in files:
        content = _read(path)
        text = _text_of(content, path)
        if not (passages := passages_of(text)):
            raise UsageError(f"{path} holds too little text to look for. Give a phrase or an id.")
        sought.files.append(hashlib.sha256(content).digest())
        sought.passages += passages
        sought.keywords += plain_words(text, withheld)
    sought.passages = list(dict.fromkeys(sought.passages))
    sought.questions = [question for question in questions if question.strip()]
    if any(_gives_away(question, sought, withheld) for question in sought.questions):
        raise UsageError(
            "a question holds words that we look for, and to send it would store them again. "
            "Give another question."
        )
    return sought


def _gives_away(question: str, sought: Sought, withheld: set[str]) -> bool:
    words = words_of(question)
    joined, whole = f" {' '.join(words)} ", [*sought.passages, *map(words_of, sought.ids)]
    return any(f" {' '.join(passage)} " in joined for passage in whole) or any(
        len(word) > 3 and not is_everyday(word) for word in withheld.intersection(words)
    )


def read_requests(path: Path) -> list[Sought]:
    content = _read(path)
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8. Save it as CSV UTF-8.") from None
    delimiter = max(",;\t|", key=lambda each: _fit(text, each))
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, strict=True)
    header: list[str] = []
    requests = []
    try:
        for row in (row for row in reader if any(cell.strip() for cell in row)):
            if not header:
                header = _header(row)
            elif _names(row) != header:
                requests.append(_row(reader.line_num, header, row, path.parent))
    except (UsageError, csv.Error) as error:
        raise UsageError(f"{path}:{reader.line_num}: {error}") from None
    if not header:
        raise UsageError(f"{path} has no header row with a column `id`, `file` or `phrase`.")
    if not requests:
        raise UsageError(f"{path} has no request below its header.")
    return requests


def _names(row: list[str]) -> list[str]:
    return [cell.strip(" \xa0\t").lower().removesuffix("s") for cell in row]


def _fit(text: str, delimiter: str) -> int:
    lines = text[: 2**16].replace('"', "").splitlines()[:_ROWS_ABOVE_HEADER]
    rows = (_names(line.split(delimiter)) for line in lines)
    return max((sum(name in _COLUMNS for name in row) for row in rows), default=0)


def _header(row: list[str]) -> list[str]:
    """Other columns, such as a ticket's number, are left alone."""
    names = _names(row)
    if not set(names) & set(_COLUMNS) - {"question"}:
        return []
    for name in names:
        absent = [column for column in _COLUMNS if column not in names]
        if meant := get_close_matches(name, absent, 1, 0.75):
            raise UsageError(f"there is a column `{name}`. Did you mean `{meant[0]}`?")
    return names


def _row(line: int, header: list[str], row: list[str], folder: Path) -> Sought:
    if any(cell.strip() for cell in row[len(header) :]):
        raise UsageError("this row has more cells than the header. Put quotes round its phrase.")
    cells = [(name, cell.strip()) for name, cell in zip(header, row, strict=False) if cell.strip()]
    ids, files, phrases, questions = (
        [cell for name, cell in cells if name == each] for each in _COLUMNS
    )
    if not (ids or files or phrases):
        raise UsageError("this row has no id, file or phrase.")
    return request(line, ids, [folder / name for name in files], phrases, questions)


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}.") from None
    if len(content) > LARGEST_FILE:
        raise UsageError(f"{path} is larger than the limit of {LARGEST_FILE >> 20} MB.")
    return content


def _text_of(content: bytes, path: Path) -> str:
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        return content.decode("utf-16", errors="replace")
    try:
        text = "\n".join(texts_in(content))
    except CallError as error:
        raise UsageError(f"{path}: {error}.") from None
    if text.count("\ufffd") > len(text) / 10:  # what we would look for is not what was indexed
        raise UsageError(f"{path} is not UTF-8 text, a PDF or an office file. Give its text.")
    return text
