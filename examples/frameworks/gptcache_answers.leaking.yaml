name: gptcache-answers-leaking
deadlines: {ingest: 10s, block: 5s, purge: 5s, hold: 1s}
stack: {adapter: langchain, factory: "gptcache_answers:Leaking"}
