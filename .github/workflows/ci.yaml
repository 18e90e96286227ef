name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod, cache-dependency-path: "**/go.sum"}
      - uses: mamba-org/setup-micromamba@v2
      - name: Let Argo CD's test have a network namespace of its own
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  unit-tests:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod, cache-dependency-path: "**/go.sum"}
      - run: go test ./...
      - run: go test -C postrender/sdk ./...

  release:
    if: github.ref_type == 'tag'
    needs: [linux, unit-tests]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 0}
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod, cache: false}
      - uses: mamba-org/setup-micromamba@v2
      # First, since it refuses a tag that is not the version in plugin.yaml.
      - name: Publish the archives and the subchart
        run: release/build publish
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - name: Push the Argo CD sidecar image
        run: |
          PATH=$(e2e/install-tools argocd)/argocd/bin:$PATH
          crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GITHUB_TOKEN"
          argocd/build-image "ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/argocd:${GITHUB_REF_NAME#v}" linux/amd64 linux/arm64
        env:
          GITHUB_TOKEN: ${{ github.token }}
          GOFLAGS: -trimpath
