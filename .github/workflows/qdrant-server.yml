# The parts of the reference stack that need a real Qdrant server or a Docker engine.
name: Qdrant server

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    services:
      qdrant:
        image: qdrant/qdrant:latest
        ports: ["6333:6333"]
        env:
          QDRANT__TELEMETRY_DISABLED: "true"
    env:
      QDRANT_URL: http://127.0.0.1:6333
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: sudo apt-get update && sudo apt-get install --yes postgresql redis-server
      - run: pip install --constraint constraints.txt '.[dev]'
      - run: pytest -m '' tests/reference/test_stores.py tests/reference/test_services.py

  compose:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      ALICE_TOKEN: alice-${{ github.run_id }}
      BOB_TOKEN: bob-${{ github.run_id }}
      RAGCANARY_TOKENS: '{"alice": "alice-${{ github.run_id }}", "bob": "bob-${{ github.run_id }}"}'
      POSTGRES_PASSWORD: postgres-${{ github.run_id }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install --constraint constraints.txt .
      - run: docker compose up --build --wait
      - run: ragcanary run tests/reference/deployed.yaml
        env:
          RAG_URL: http://127.0.0.1:8000
      - if: failure()
        run: docker compose logs
