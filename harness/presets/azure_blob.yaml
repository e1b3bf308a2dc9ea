# An Azure AI Search index that an indexer fills from a blob container.
name: azure-blob-indexer

# A change waits for the run under way, and then for its own.
deadlines: {ingest: 5m, block: 5m, purge: 10m, hold: 15s}
limits: {requests_per_second: 10}

stack:
  adapter: azure_blob
  endpoint: https://REPLACE-ME.search.windows.net
  index: docs
  indexer: docs-indexer         # its data source gives the container and the deletion policy
  api_key: ${AZURE_SEARCH_ADMIN_KEY}
  storage: ${AZURE_STORAGE_CONNECTION_STRING}
  fields:
    blob_name: metadata_storage_name   # the index's filterable field for the blob's name
    # vector: text_vector       # adds vector search, if the index has a vectorizer
  # run_indexer: false          # wait for its schedule. Then add `sync_every` and longer deadlines

# Native soft delete keeps a deleted blob restorable. If that is meant, say so:
# exceptions:
#   - {store: blobs, keeps_for: 7d, reason: "The storage account's soft delete"}
