name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

# One run should tell all that it can. So each step runs whatever became of the last, and has
# a time limit of its own, above that of its tests. .github/check writes the job's summary.
jobs:
  # `go test ./...` includes the conformance suite of every backend.
  test:
    strategy:
      fail-fast: false
      matrix:
        go: ["1.26", "1.27"]
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
        include:
          - { os: ubuntu-latest, require: "reaper,pgroup,polling,pty,bash" }
          - { os: ubuntu-24.04-arm, require: "reaper,pgroup,polling,pty,bash" }
          - { os: macos-latest, require: "pgroup,polling,pty,bash,open" }
          - { os: macos-15-intel, require: "pgroup,polling,pty,bash,open" }
          - { os: windows-latest, require: "jobobject,polling,pty" }
    name: test (${{ matrix.os }}, Go ${{ matrix.go }})
    runs-on: ${{ matrix.os }}
    timeout-minutes: 150
    env:
      PROCTREE_TEST_REQUIRE: ${{ matrix.require }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: ${{ matrix.go }}
          cache-dependency-path: "**/go.sum"
      - run: .github/check --show doctor go run ./cmd/proctree doctor --json
        timeout-minutes: 10
      - run: .github/check tests go test -json -timeout=10m ./...
        if: ${{ !cancelled() }}
        timeout-minutes: 35
      - run: .github/check examples go test -C examples -json -timeout=10m ./...
        if: ${{ !cancelled() }}
        timeout-minutes: 20
      # Hosted Macs run without System Integrity Protection, so they show the markers
      # that a user's Mac hides. With this tag, none is read.
      - run: .github/check --show "doctor, markers hidden" go run -tags=hidemarkers ./cmd/proctree doctor --json
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        timeout-minutes: 10
      - run: .github/check "conformance, markers hidden" go test -tags=hidemarkers -json -timeout=10m ./backends/pgroup ./backends/polling
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        timeout-minutes: 20
      - run: .github/check "tests with the race detector" go test -race -json -timeout=15m ./...
        if: ${{ !cancelled() }}
        timeout-minutes: 45
        env:
          GORACE: atexit_sleep_ms=0
      - run: .github/check --unfinished
        if: ${{ always() }}

  freebsd:
    name: test (FreeBSD)
    runs-on: ubuntu-latest
    timeout-minutes: 70
    env:
      PROCTREE_TEST_REQUIRE: pgroup,polling,pty,bash
    steps:
      - uses: actions/checkout@v5
      # This step succeeds either way, so that its files are copied back for the next.
      - uses: vmactions/freebsd-vm@v1
        timeout-minutes: 60
        with:
          envs: PROCTREE_TEST_REQUIRE
          usesh: true
          prepare: pkg install -y go bash
          run: |
            export GOTOOLCHAIN=auto GOFLAGS=-buildvcs=false GITHUB_STEP_SUMMARY="$PWD/.summary"
            .github/check --show doctor go run ./cmd/proctree doctor --json || touch .failed
            .github/check tests go test -json -timeout=10m ./... || touch .failed
      - run: cat .summary >>"$GITHUB_STEP_SUMMARY" && test ! -e .failed
        if: ${{ !cancelled() }}

  # Root can create cgroups, so the test lane covers cgroupv2.
  lanes:
    runs-on: ubuntu-latest
    timeout-minutes: 100
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the api lane reads each release
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - run: .github/check --show "doctor, as root" sudo env "PATH=$PATH" go run ./cmd/proctree doctor --json
        timeout-minutes: 10
      - run: .github/check "lanes, as root" sudo env "PATH=$PATH" .ci/run test macos environments emulator
        if: ${{ !cancelled() }}
        timeout-minutes: 45
      - uses: mamba-org/setup-micromamba@v2
        if: ${{ !cancelled() }}
        with:
          init-shell: none
      - run: .github/check lanes .ci/run lint cross api install
        if: ${{ !cancelled() }}
        timeout-minutes: 40
      - run: .github/check --unfinished
        if: ${{ always() }}
