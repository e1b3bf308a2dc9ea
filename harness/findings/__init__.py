"""Turns judged claims into the result that people read. Pure, like the checker."""
