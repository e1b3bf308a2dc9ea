# An OGX server, through its OpenAI-compatible vector store API.
name: ogx

deadlines: {ingest: 60s, block: 10s, purge: 60s, hold: 5s}

stack:
  adapter: openai
  base_url: http://127.0.0.1:8321/v1
  api_key: none                 # or ${OGX_TOKEN}, if the server has authentication
  vector_store: vs_REPLACE_ME   # from GET /v1/vector_stores
  model: provider/model         # from GET /v1/models. Leave out to test no answers
