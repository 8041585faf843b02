# docs/releasing.md lists the variables and secrets that this needs.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: bash .ci/run
      - run: go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 ./app/linco-tray

  # A Mac builds for all three systems, so one job alone sees the signing key.
  build:
    needs: test
    runs-on: macos-latest
    environment: release
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false
      - name: Build and sign
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          PACKAGE: ${{ vars.PACKAGE }}
          PUBLIC_KEY: ${{ vars.PUBLIC_KEY }}
          MAINTAINER: ${{ vars.MAINTAINER }}
          KEY_TEXT: ${{ secrets.SIGNING_KEY }}
          MINISIGN_PASSWORD: ${{ secrets.MINISIGN_PASSWORD }}
        run: |
          export SIGNING_KEY=$RUNNER_TEMP/signing.key VERSION=$GITHUB_REF_NAME
          trap 'rm -f "$SIGNING_KEY"' EXIT
          (umask 077 && printf '%s\n' "$KEY_TEXT" >"$SIGNING_KEY")
          unset KEY_TEXT
          make dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  start:
    needs: build
    strategy:
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - name: Install, start and stop
        run: |
          case $RUNNER_OS in
            Linux) sudo dpkg -i ./*_linux_amd64.deb; app=linco-tray ;;
            Windows) unzip ./*_windows_amd64.zip; app=./linco-tray.exe ;;
            macOS) ditto -x -k ./*_darwin_arm64.zip .; codesign --verify 'Linco Tray.app'; app='Linco Tray.app/Contents/MacOS/linco-tray' ;;
          esac
          test "v$("$app" version)" = "$GITHUB_REF_NAME"
          "$app" start --daemon
          "$app" status
          "$app" stop

  publish:
    needs: start
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - uses: actions/setup-node@v4
        with:
          node-version: 24
          registry-url: ${{ vars.REGISTRY }}
      - name: Publish
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          tag=latest prerelease=false
          [[ $GITHUB_REF_NAME != *-* ]] || tag=next prerelease=true
          # The launcher goes last, because it depends on the others.
          for package in ./npm/*-*.tgz ./npm/launcher.tgz; do
            npm publish "$package" --access public --tag "$tag"
          done
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$prerelease" linco-tray_* checksums.txt*
