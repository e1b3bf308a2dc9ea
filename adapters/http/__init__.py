"""Any stack with an HTTP API, described by requests in the target file."""

from ragcanary.adapters.http.adapter import HttpAdapter

__all__ = ["HttpAdapter"]
