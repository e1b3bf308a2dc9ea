# Certifies and audits the reference stack through the action. For a stack of your own, see docs/ci.md.
name: Nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: nightly

jobs:
  reference:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Start the reference stack
        id: stack
        run: |
          pip install --quiet --constraint constraints.txt .
          ragcanary serve --port 8000 --data "$RUNNER_TEMP/stack" > "$RUNNER_TEMP/stack.log" 2>&1 &
          curl --silent --fail --retry 60 --retry-delay 1 --retry-all-errors --output /dev/null \
            http://127.0.0.1:8000/openapi.json

      - name: Certify it
        uses: ./
        with:
          name: reference-run
          target: ${{ runner.temp }}/stack/target.yaml

      - name: Audit it
        if: ${{ !cancelled() && steps.stack.outcome == 'success' }}
        uses: ./
        with:
          name: reference-audit
          command: audit
          target: ${{ runner.temp }}/stack/target.yaml

      - name: Show the stack's log
        if: failure()
        run: cat "$RUNNER_TEMP/stack.log"
