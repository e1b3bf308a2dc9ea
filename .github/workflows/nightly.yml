# Certifies the reference stack through the action. For a stack of your own, see docs/ci.md.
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
        timeout-minutes: 5
        run: |
          pip install --quiet --constraint constraints.txt .
          ragcanary serve --port 0 --data "$RUNNER_TEMP/stack" > "$RUNNER_TEMP/stack.log" 2>&1 &
          until [[ -f $RUNNER_TEMP/stack/target.yaml ]]; do sleep 1; done

      - name: Certify it
        uses: ./
        with:
          target: ${{ runner.temp }}/stack/target.yaml

      - name: Show the stack's log
        if: failure()
        run: cat "$RUNNER_TEMP/stack.log"

  # Every seeded fault, also among other scenarios. `.ci/run` runs only the scenarios that each names.
  faults:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: make matrix
