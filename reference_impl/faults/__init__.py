"""Seeded faults: mistakes that real stacks make. Each replaces one part of the reference."""
