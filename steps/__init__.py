"""The step vocabulary."""
