# An HTTP application that runs in a Docker container.
name: my-stack

stack:   # your application. `ragcanary init http` explains these keys.
  adapter: http
  base_url: http://127.0.0.1:8000
  put: {method: PUT, path: "/documents/{{id}}", json: {title: "{{title}}", body: "{{text}}"}}
  delete: {method: DELETE, path: "/documents/{{id}}"}
  surfaces:
    search: {kind: semantic, method: POST, path: /search, json: {q: "{{query}}"}, results: hits}

stores:   # only read. See docs/stores.md.
  logs:
    adapter: docker
    container: rag
    # restart: kill   # or `restart`. Lets BACK-02 restart the container.
