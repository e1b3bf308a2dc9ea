name: langchain-ensemble-corrected
deadlines: {ingest: 30s, block: 5s, purge: 5s, hold: 1s}
stack: {adapter: langchain, factory: "langchain_ensemble:Corrected"}
