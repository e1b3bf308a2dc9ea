name: langchain-index-leaking
deadlines: {ingest: 30s, block: 5s, purge: 5s, hold: 1s}
stack: {adapter: langchain, factory: "langchain_index:Leaking"}
