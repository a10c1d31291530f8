name: riido
description: Verify a Go patch, judge a batch of them, or replay evidence, in riido's sandbox.

inputs:
  command:
    description: verify, batch or replay.
    required: true
  arguments:
    description: >-
      The command's arguments, one a line. No shell reads them. With `--show-sealed`, the job's log shows
      what riido otherwise withholds of sealed tasks.
    default: ""
  cache:
    description: >-
      What to keep between jobs. `go` is the pinned Go. `builds` adds modules and Go's build cache, which
      can reveal contracts and references to any workflow of the repository, a fork's too. `none` keeps nothing.
    default: go

outputs:
  exit-code:
    description: riido's exit code. Unless it is 0, the step fails.
    value: ${{ steps.run.outputs.exit-code }}
  status:
    description: For verify, one of accepted, rejected and verifier_unknown. Empty if there is no verdict.
    value: ${{ steps.run.outputs.status }}
  result:
    description: The path of a file that holds the command's JSON.
    value: ${{ steps.run.outputs.result }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - id: install
      name: Install riido
      shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action/install"'
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_CACHE: ${{ inputs.cache }}
    - name: Make the sandbox work
      shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action/sandbox"'
    - if: inputs.cache != 'none'
      uses: actions/cache@v4
      with:
        path: ${{ steps.install.outputs.cache-paths }}
        key: ${{ steps.install.outputs.cache-key }}
        restore-keys: ${{ steps.install.outputs.cache-prefix }}
    - id: run
      name: Run riido
      shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action/run"'
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
