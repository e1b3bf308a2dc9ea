"""The audit: compares listings of the source, the index, the cache and the job queue."""
