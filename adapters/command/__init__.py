"""A program for any call or surface, such as a sync script or a restart."""

from ragcanary.adapters.command.adapter import CommandAdapter

__all__ = ["CommandAdapter"]
