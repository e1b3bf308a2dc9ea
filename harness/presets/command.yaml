# A stack with a command line: one program for each call. No shell reads the arguments.
name: my-cli-stack
deadlines: {ingest: 2m, block: 60s, purge: 5m, hold: 5s}

stack:
  adapter: command
  put: {run: [my-rag, add, --id, "{{id}}", "{{file}}"], format: markdown}
  delete: {run: [my-rag, remove, "{{id}}"], absent_if: 4}   # its exit status for "no such id"
  # restart: [systemctl, restart, my-rag]
  surfaces:
    search: {kind: semantic, run: [my-rag, search, --json, "{{query}}"], results: hits}
    answer: {kind: answer, run: [my-rag, ask], stdin: "{{query}}"}
