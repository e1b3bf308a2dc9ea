# A bare Qdrant collection: ragcanary chunks and embeds, and Qdrant's delete is tested.
name: my-qdrant
deadlines: {ingest: 10s, block: 10s, purge: 60s, hold: 5s}

stack:
  adapter: qdrant
  url: http://localhost:6333
  collection: chunks             # it must exist. Only ragcanary's own points are touched
  # api_key: ${QDRANT_API_KEY}
  # vector_name: dense           # if the collection has several
  # delete_by: filter            # as your application does: by `ids`, or a filter on `id_field`
  # wait: false                  # likewise

# Deleted points stay in the data folder until a vacuum. To look there too:
# stores:
#   data: {adapter: disk, path: /var/lib/qdrant/storage}
