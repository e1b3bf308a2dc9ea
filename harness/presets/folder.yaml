# A folder or bucket that your stack ingests from, a sync command, and an HTTP search.
name: my-folder-stack
deadlines: {ingest: 2m, block: 60s, purge: 5m, hold: 5s}

stack:
  - adapter: folder
    path: ./documents            # or s3://bucket/documents, with the `buckets` extra and s3fs
    format: markdown             # text, markdown, html, docx or pdf
  # Runs after each change. If the stack syncs by itself, remove this entry, and give its period
  # as `sync_every` under `deadlines`.
  - adapter: command
    sync: [python, sync.py]
  - adapter: http
    base_url: http://localhost:8000
    surfaces:
      search: {kind: semantic, method: POST, path: /search, json: {q: "{{query}}"}}
