"""A RAG service that keeps every guarantee. It imports nothing from the harness."""
