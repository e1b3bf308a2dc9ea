"""The dense and the BM25 index, on Qdrant Edge or a Qdrant server."""
