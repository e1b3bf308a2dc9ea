"""Canaries as uploads, for services that list a file's name and withhold its text.

So the name holds the id, the title and the text's first label, which tells one version from
another. The label is in hex: search hits carry the name too, and there it must not pass for text.
Only the upload sends the name. Later calls use the id that the service chose.
"""

import re

from ragcanary.adapters.errors import Refused
from ragcanary.adapters.formats import Format, RenderedFile, file_name, render
from ragcanary.adapters.port import Document, Row

_NAME = re.compile(r"(?P<id>.+)__.*__(?P<label>(?:[0-7][0-9a-f])*)\.\w+")


def first_label(document: Document) -> str:
    """The first long token, passing over long words where it can."""
    tokens: list[str] = re.findall(r"\b[a-z0-9]{16,}\b", document.text)
    return min(tokens, key=str.isalpha, default="")


def upload_of(document: Document, format: Format) -> RenderedFile:
    stem = f"{document.id}__{document.title}__{first_label(document).encode().hex()}"
    return render(document, format)._replace(name=file_name(stem, format))


def document_id(name: object) -> str | None:
    """The id in a name that `upload_of` made."""
    ours = _NAME.fullmatch(str(name))
    return ours["id"] if ours else None


def listed(name: object) -> Row:
    """What a listing of this name shows to be still there."""
    ours = _NAME.fullmatch(str(name))
    return Row([name, bytes.fromhex(ours["label"]).decode()], ours["id"]) if ours else Row(name)


def remembered(document: Document, key: str) -> str:
    if not document.keys.get(key):
        raise Refused(f"No `{key}` is known for this document, so nothing was sent")
    return document.keys[key]
