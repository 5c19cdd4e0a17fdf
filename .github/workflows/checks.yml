# Each job calls a script that anybody can run on their own machine.
name: Checks

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  debian:
    name: ${{ matrix.script }}
    runs-on: ubuntu-latest
    # The scripts name Debian 12's packages, and the format is that of its clang-format.
    container: debian:12
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        script:
          - .ci/run
          - scripts/check-all installed subdirectory fetch tensorboard workflow
          - scripts/check-all package shared
          - scripts/check-all portable
          - scripts/check-all clang
          - scripts/check-all aarch64
          - scripts/check-all windows
          - scripts/check-all wasm playground
          - scripts/check-all threads cuda
    env:
      CCACHE_DIR: /var/cache/ccache
      CCACHE_MAXSIZE: 1G
    steps:
      - name: Install what the other steps need
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends bzip2 ca-certificates ccache git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v2
        if: contains(matrix.script, 'clang') || contains(matrix.script, 'workflow') ||
          contains(matrix.script, 'windows') || contains(matrix.script, 'wasm')
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: ${{ env.CCACHE_DIR }}
          key: ccache-${{ strategy.job-index }}-${{ github.sha }}
          restore-keys: ccache-${{ strategy.job-index }}-
      - run: ${{ matrix.script }}

  readme:
    runs-on: ubuntu-latest
    # Making a root takes chroot and mounts.
    container:
      image: debian:12
      options: --privileged
    timeout-minutes: 90
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: scripts/check-readme

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, ubuntu-24.04]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test

  windows:
    runs-on: windows-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: msys2/setup-msys2@v2
        with:
          msystem: UCRT64
          pacboy: gcc:p cmake:p ninja:p
      - run: cmake --workflow --preset test
        shell: msys2 {0}
