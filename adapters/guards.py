"""Ids that must never be sent."""

import re

from ragcanary.adapters.errors import Refused
from ragcanary.adapters.port import Document


def require_ids(*documents: Document) -> None:
    """Given an empty id, some stacks delete everything."""
    if not all(document.id.strip() for document in documents):
        raise Refused("not sent, because the document has no id")


def require_plain_name(name: str) -> str:
    """Refuses a name that could lead out of its folder, on any system."""
    if not name.strip(". ") or re.search(r"[/\\:\0]", name):
        raise Refused(f"not sent, because {name!r} can't be a file's name")
    return name
