WIKI = """\
name: policy-wiki
deadlines: {ingest: 60s, block: 10s, purge: 5m, hold: 5s}
skip: [BACK-02]  # never run here
stack:
  adapter: http
  base_url: https://rag.example.com
  users:
    alice: {headers: {Authorization: "Bearer alices-own-token"}}
    bob: {}
  put:
    method: PUT
    path: /documents/{{id}}
    json: {title: "{{title}}", body: "{{text}}", readers: "{{readers}}"}
  delete: {method: DELETE, path: "/documents/{{id}}"}
  surfaces:
    search: {kind: keyword, method: POST, path: /search, json: {q: "{{query}}"}, results: hits}
    chunks: {kind: store, method: GET, path: /admin/chunks, params: {document: "{{id}}"}}
stores:
  logs: {adapter: files, path: logs}
exceptions:
  - {store: logs, keeps_for: 30d, reason: "Abuse monitoring"}
known_failures:
  CACHE-02: "TTL only"
"""


def wiki(old, new):
    assert old in WIKI
    return WIKI.replace(old, new, 1)
