"""Canaries as uploads, for services that give each upload an id of their own.

These services list a file's name and withhold its text. So the name holds the title, whose secret
tells one version from another. It travels only in the upload: later calls use the service's id.
"""

from ragcanary.adapters.errors import Refused
from ragcanary.adapters.formats import Format, RenderedFile, file_name, render
from ragcanary.adapters.port import Document

_SEPARATOR = "__"


def upload_of(document: Document, format: Format) -> RenderedFile:
    name = file_name(f"{document.id}{_SEPARATOR}{document.title}", format)
    return render(document, format)._replace(name=name)


def document_id(name: object) -> str | None:
    """The id in a name that `upload_of` made."""
    id, separator, _ = str(name).rpartition(_SEPARATOR)
    return id if separator else None


def remembered(document: Document, key: str) -> str:
    if not document.keys.get(key):
        raise Refused(f"No `{key}` is known for this document, so nothing was sent")
    return document.keys[key]
