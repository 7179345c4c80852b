name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # `go test ./...` includes the conformance suite of every backend.
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, backends: "reaper,pgroup,polling" }
          - { os: macos-latest, backends: "pgroup,polling" }
          - { os: windows-latest, backends: "jobobject,polling" }
    name: test (${{ matrix.os }})
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    env:
      PROCTREE_TEST_REQUIRE: ${{ matrix.backends }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - run: go run ./cmd/proctree doctor
      - run: go test -race ./...
        if: ${{ !cancelled() }}
      - run: go test ./...
        working-directory: examples
      # Hosted Macs run without System Integrity Protection, so they show the markers
      # that a user's Mac hides. With this tag, none is read.
      - name: Run the doctor and the conformance suite with markers hidden
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        env:
          GOFLAGS: -tags=hidemarkers
        run: |
          go run ./cmd/proctree doctor || status=1
          go test ./backends/pgroup ./backends/polling || status=1
          exit "${status:-0}"

  freebsd:
    name: test (FreeBSD)
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      PROCTREE_TEST_REQUIRE: pgroup,polling
    steps:
      - uses: actions/checkout@v5
      - uses: vmactions/freebsd-vm@v1
        with:
          envs: PROCTREE_TEST_REQUIRE
          usesh: true
          copyback: false
          prepare: pkg install -y go
          run: |
            set -e
            export GOTOOLCHAIN=auto GOFLAGS=-buildvcs=false
            go run ./cmd/proctree doctor
            go test ./...

  # Root can create cgroups, so the test lane covers cgroupv2.
  lanes:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the api lane reads each release
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - run: sudo env "PATH=$PATH" .ci/run test macos
      - run: .ci/run lint cross api install
