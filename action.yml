name: ragcanary
description: Prove that deleted and replaced text is really gone from a RAG stack.
branding: {icon: shield, color: yellow}

inputs:
  target:
    description: The target file.
    required: true
  command:
    description: "`run` or `audit`."
    default: run
  args:
    description: Further arguments, split at white space, such as `--only DEL,CACHE`.
    default: ""
  extras:
    description: The extras that the target's adapters need, such as `qdrant,redis`.
    default: ""
  requirements:
    description: A pip requirements file, for what your own adapter or steps import.
    default: ""
  signing-key:
    description: An Ed25519 private key (PEM), from a secret, to sign a run's manifest.
    default: ""
  name:
    description: Names the artifact and the history. Give each use in a repository its own.
    default: ragcanary
  python-version:
    description: The Python that runs ragcanary.
    default: "3.12"

outputs:
  status:
    description: "ragcanary's exit status: 0 pass, 1 broken, 2 wrong usage, 3 inconclusive."
    value: ${{ steps.check.outputs.status }}
  results:
    description: The output folder.
    value: ${{ steps.install.outputs.home }}/publish/results
  allure-report:
    description: The folder that holds the Allure report's index.html.
    value: ${{ steps.install.outputs.home }}/publish/allure-report

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - name: Install ragcanary
      id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
        REQUIREMENTS: ${{ inputs.requirements }}
        NAME: ${{ inputs.name }}
      run: |
        if [[ ! $NAME =~ ^[[:alnum:]][[:alnum:]._-]*$ ]]; then
          echo "::error::The name input takes letters, digits, dots, hyphens and underscores."
          exit 2
        fi
        home="$RUNNER_TEMP/ragcanary-$NAME"
        mkdir -p "$home/memory" "$home/publish"
        "$PYTHON" -m venv "$home/venv"
        "$home/venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}" \
          ${REQUIREMENTS:+--requirement "$REQUIREMENTS"}
        echo "home=$home" >> "$GITHUB_OUTPUT"

    - name: Restore the last run and the Allure history
      id: memory
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.install.outputs.home }}/memory
        key: ragcanary/${{ inputs.name }}/${{ github.run_id }}/${{ github.run_attempt }}
        restore-keys: ragcanary/${{ inputs.name }}/

    - name: Check the stack
      id: check
      shell: bash
      env:
        RAGCANARY_HOME: ${{ steps.install.outputs.home }}
        RAGCANARY_COMMAND: ${{ inputs.command }}
        RAGCANARY_TARGET: ${{ inputs.target }}
        RAGCANARY_ARGS: ${{ inputs.args }}
        RAGCANARY_SIGNING_KEY: ${{ inputs.signing-key }}
      run: |
        home=$RAGCANARY_HOME
        options=(--out "$home/publish/results")
        if [[ $RAGCANARY_COMMAND == run && -f $home/memory/report.json ]]; then
          options+=(--compare "$home/memory")
        fi
        if [[ -n $RAGCANARY_SIGNING_KEY ]]; then
          trap 'rm -f "$home/signing.pem"' EXIT
          (umask 077 && printf '%s\n' "$RAGCANARY_SIGNING_KEY" > "$home/signing.pem")
          options+=(--sign "$home/signing.pem")
        fi
        unset RAGCANARY_SIGNING_KEY
        read -r -d '' -a args <<< "$RAGCANARY_ARGS" || true

        # The output quotes the stack, which must not be able to send commands to the runner.
        token=$(openssl rand -hex 16)
        echo "::stop-commands::$token"
        "$home/venv/bin/ragcanary" "$RAGCANARY_COMMAND" "$RAGCANARY_TARGET" \
          "${options[@]}" "${args[@]}" &
        # A cancelled job signals only this shell. Pass it on, so that the canaries are deleted.
        trap 'kill -TERM $!; wait $! || true' INT TERM
        status=0
        wait $! || status=$?
        echo "::$token::"
        echo "status=$status" >> "$GITHUB_OUTPUT"
        exit "$status"

    - name: Write the job summary
      if: always() && steps.install.outcome == 'success'
      shell: bash
      working-directory: ${{ steps.install.outputs.home }}
      env:
        STATUS: ${{ steps.check.outputs.status }}
      run: |
        if [[ -f publish/results/summary.md ]]; then
          cat publish/results/summary.md
        else
          echo "## ❓ No verdict: ragcanary ended with status ${STATUS:-unknown}. The log says why."
        fi >> "$GITHUB_STEP_SUMMARY"

    - name: Keep this run for the next comparison
      if: always() && steps.install.outcome == 'success' && inputs.command == 'run'
      shell: bash
      working-directory: ${{ steps.install.outputs.home }}
      env:
        STATUS: ${{ steps.check.outputs.status }}
      run: |
        case $STATUS in
          0 | 1) [[ ! -f publish/results/report.json ]] || cp publish/results/report.json memory/ ;;
          2) rm -f memory/report.json ;; # it may be what was refused
        esac

    - name: Render the Allure report
      if: always() && steps.install.outcome == 'success'
      continue-on-error: true # the verdict decides the job, not a report of it
      shell: bash
      working-directory: ${{ steps.install.outputs.home }}
      run: |
        results=publish/results/allure-results
        [[ -d $results ]] || exit 0
        npx --yes allure@3.18.0 awesome "$results" --config "$results/allurerc.json" \
          --history-path memory/allure-history.jsonl --single-file --output publish/allure-report
        # Allure adds an analytics tag, and has no setting that leaves it out.
        perl -ni -e 'print unless /^\s*<script async src="[^"]*googletagmanager/' \
          publish/allure-report/index.html

    - name: Save the last run and the Allure history
      if: always() && steps.install.outcome == 'success'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.install.outputs.home }}/memory
        key: ${{ steps.memory.outputs.cache-primary-key }}

    - name: Publish the reports
      if: always() && steps.install.outcome == 'success'
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.install.outputs.home }}/publish
        include-hidden-files: true
        overwrite: true
