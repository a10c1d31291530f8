name: verify

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  verify:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          # Evidence names earlier commits.
          fetch-depth: 0
          persist-credentials: false
      - uses: cachix/install-nix-action@v31
      - name: Let bubblewrap make user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Replay all evidence
        run: nix develop --no-update-lock-file --command nox -s verify
      - name: Run the packaged riido
        run: nix run --no-update-lock-file . -- doctor
      - name: Build from an empty cache, with all else varied
        run: nix run --no-update-lock-file . -- build riido-facts --check
      - name: Replay with Go 1.27.1
        run: nix develop --no-update-lock-file --command python -m riido replay --go go1.27.1

  action:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-22.04, ubuntu-24.04]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: riido
        uses: ./
        with:
          command: verify
          arguments: |
            shlex-join
            recipes/tasks/shlex-join/reference.patch
      - run: test "$STATUS" = accepted
        env:
          STATUS: ${{ steps.riido.outputs.status }}
