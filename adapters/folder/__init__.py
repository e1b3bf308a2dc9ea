"""A folder of documents, on a disk or in a bucket."""

from ragcanary.adapters.folder.source import FolderSource
from ragcanary.adapters.folder.store import FolderAdapter

__all__ = ["FolderAdapter", "FolderSource"]
