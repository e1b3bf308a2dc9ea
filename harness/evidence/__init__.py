"""The history of a run, and the pure functions that judge it."""
