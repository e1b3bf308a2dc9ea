"""Small RAG stacks, written without the harness in view, whose right verdicts are known."""
