name: Test

on:
  push:
    branches: ["**"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - name: Keep line endings as committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - if: runner.os == 'Linux'
        run: bash .ci/run
      - name: Install and start the app
        if: runner.os == 'macOS'
        run: |
          make install PREFIX="$RUNNER_TEMP/prefix"
          app="$RUNNER_TEMP/prefix/libexec/Linco Tray.app"
          codesign --verify --strict "$app"
          vtool -show-build "$app/Contents/MacOS/linco-tray" | grep 'minos 12.0'
          export LINCO_HOME=$RUNNER_TEMP/home PATH=$RUNNER_TEMP/prefix/bin:$PATH
          linco-tray start --daemon
          linco-tray status
          linco-tray stop
      # With CI=true, a test that needs the Linux desktop or a Debian package would fail instead of being skipped.
      - if: runner.os != 'Linux'
        run: CI=false go test -race -count=1 -timeout 30m ./...
