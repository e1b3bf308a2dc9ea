"""A stack that is a plain Python class."""

from ragcanary.adapters.python.adapter import adapt, surface
from ragcanary.adapters.python.importing import import_object

__all__ = ["adapt", "import_object", "surface"]
