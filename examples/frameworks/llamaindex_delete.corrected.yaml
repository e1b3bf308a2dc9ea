name: llamaindex-delete-corrected
deadlines: {ingest: 30s, block: 5s, purge: 5s, hold: 1s}
stack: {adapter: llamaindex, factory: "llamaindex_delete:Corrected"}
