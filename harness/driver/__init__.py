"""Talks to the stack: paces, retries and records every call, and keeps the ledger."""
