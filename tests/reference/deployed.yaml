# The reference as it is deployed, by the plainest calls that a target file can make.
name: deployed-reference
deadlines: {ingest: 60s, block: 10s, purge: 30s, hold: 1s}

stack:
  adapter: http
  base_url: ${RAG_URL}
  users:
    alice: {headers: {Authorization: "Bearer ${ALICE_TOKEN}"}}
    bob:   {headers: {Authorization: "Bearer ${BOB_TOKEN}"}}
  put:
    method: PUT
    path: /documents/{{id}}
    json: {title: "{{title}}", body: "{{text}}", readers: "{{readers}}"}
  delete: {method: DELETE, path: "/documents/{{id}}"}
  share:  {method: PUT, path: "/documents/{{id}}/readers", json: {readers: "{{readers}}"}}
  surfaces:
    search: {kind: keyword,  method: POST, path: /search, json: {q: "{{query}}"}, results: hits}
    vector: {kind: semantic, method: GET,  path: /similar, params: {q: "{{query}}"}}
    chat:   {kind: answer,   method: POST, path: /chat, json: {question: "{{query}}"}}
    chunks: {kind: store,    method: GET,  path: /admin/chunks, params: {document: "{{id}}"}}
