"""Azure AI Search: an index that is pushed to, and one that an indexer fills from blobs."""
