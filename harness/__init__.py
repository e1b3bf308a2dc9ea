"""A conformance harness for the freshness and deletion guarantees of RAG stacks."""
