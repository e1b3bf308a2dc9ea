# A knowledge base in Open WebUI: retrieval, chat and its files.
name: open-webui

deadlines: {ingest: 2m, block: 30s, purge: 60s, hold: 3s}
limits: {concurrent_requests: 4}

stack:
  adapter: http
  base_url: ${OPEN_WEBUI_URL:-http://127.0.0.1:8080}
  headers: {Authorization: "Bearer ${OPEN_WEBUI_TOKEN}"}   # an API key, from the account's settings
  vars:
    knowledge: ${OPEN_WEBUI_KNOWLEDGE}   # the id at the end of the knowledge base's address
    model: ${OPEN_WEBUI_MODEL}
  put:
    - path: /api/v1/files/
      multipart: {file: {format: text}}
      capture: {key: id}
    - path: /api/v1/files/{{key}}/process/status
      until: status == 'completed'
      fail_if: status == 'failed'
    - path: /api/v1/knowledge/{{knowledge}}/file/add
      json: {file_id: "{{key}}"}
  update:
    path: /api/v1/files/{{key}}/data/content/update
    json: {content: "{{title}}\n\n{{text}}"}
  delete: DELETE /api/v1/files/{{key}}
  surfaces:
    search:
      kind: semantic
      path: /api/v1/retrieval/query/collection
      json: {collection_names: ["{{knowledge}}"], query: "{{query}}", k: 10}
      results: metadatas[0]
      hit_id: file_id
    chat:
      kind: answer
      path: /api/chat/completions
      json:
        model: "{{model}}"
        messages: [{role: user, content: "{{query}}"}]
        files: [{type: collection, id: "{{knowledge}}"}]
    text:
      kind: store
      stage: chunks
      path: /api/v1/files/{{key}}/data/content
      absent_if: &gone {status: 404, contains: "could not find"}
    upload:
      kind: store
      stage: source
      path: /api/v1/files/{{key}}/content
      absent_if: *gone
