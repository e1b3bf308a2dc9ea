# Any stack with an HTTP API.
#
# Change the address, paths and fields to those of your API. ${NAME} reads the environment, and is
# masked in all output. Every key is described in docs/target-file.md.
name: my-stack

deadlines:
  ingest: 60s   # until a new version is found
  block: 10s    # until a deleted document is out of search and answers
  purge: 5m     # until it is out of every store
  hold: 5s      # how long a surface must then stay clean
# limits: {requests_per_second: 20, concurrent_requests: 8, max_answers: 500}

stack:
  adapter: http
  base_url: http://127.0.0.1:8000
  # headers: {Authorization: "Bearer ${API_TOKEN}"}

  # Two users enable the access scenarios, with `share` or with {{readers}} in `put`.
  # users:
  #   alice: {headers: {Authorization: "Bearer ${ALICE_TOKEN}"}}
  #   bob:   {headers: {Authorization: "Bearer ${BOB_TOKEN}"}}
  # share: {method: PUT, path: "/documents/{{id}}/readers", json: {readers: "{{readers}}"}}

  put:
    method: PUT
    path: /documents/{{id}}
    json: {title: "{{title}}", body: "{{text}}"}
    # multipart: {file: {format: pdf}}   # for an upload, in place of `json`
    # capture: {key: item.id}            # if the server picks the id: later calls use {{key}}
  delete:
    method: DELETE
    path: /documents/{{id}}
  # update: [delete, put]                # if a second put doesn't replace the first

  # Places to read. Keep those that you have.
  surfaces:
    search:
      kind: keyword                      # or semantic
      method: POST
      path: /search
      json: {q: "{{query}}"}
      results: hits                      # where the reply has its list of hits (JMESPath)
    chat:
      kind: answer
      method: POST
      path: /chat
      json: {question: "{{query}}"}
    # chunks: {kind: store, path: /admin/chunks, params: {document: "{{id}}"}}

# Further places that hold copies.
# stores:
#   logs: {adapter: files, path: /var/log/rag}

# Documented retention is reported, and doesn't fail the run.
# exceptions:
#   - {store: logs, keeps_for: 30d, reason: "Abuse monitoring, retention policy 4.2"}
