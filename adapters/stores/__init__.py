"""Places that keep copies of a document. These adapters only read."""
