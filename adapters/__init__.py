"""Adapters translate calls to one system each. They never wait, retry or judge."""
