name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
    inputs:
      sections:
        description: A JSON list, with the sections of .ci/run for each job. An empty string means the everyday ones.
        type: string
        required: true

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal --component clippy
      - run: cargo +1.95 clippy --locked --all-targets -- -D warnings
      - run: cargo +1.95 test --locked

  checks:
    strategy:
      fail-fast: false
      matrix:
        sections: ${{ fromJSON(inputs.sections || '[""]') }}
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: rust:1.95-bookworm
      # Some tests mount file systems.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          # `cargo install --git` clones this checkout.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - if: matrix.sections == 'matrix'
        run: rustup target add {x86_64,aarch64}-unknown-linux-musl x86_64-pc-windows-gnu aarch64-apple-darwin
        shell: bash
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run ${{ matrix.sections }}
