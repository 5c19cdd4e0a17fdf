# A tag such as v0.2.0 makes a draft release with the packages of each system.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    name: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        include:
          # What is built against an older C and C++ library links against newer ones too.
          - {system: ubuntu-latest, container: "debian:12", shell: bash}
          - {system: ubuntu-24.04-arm, container: "debian:12", shell: bash}
          - {system: macos-latest, shell: bash}
          - {system: windows-latest, shell: "msys2 {0}"}
    runs-on: ${{ matrix.system }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    defaults:
      run:
        shell: ${{ matrix.shell }}
    env:
      MACOSX_DEPLOYMENT_TARGET: "13.3"
    steps:
      - uses: actions/checkout@v4
      - uses: msys2/setup-msys2@v2
        if: runner.os == 'Windows'
        with:
          msystem: UCRT64
          pacboy: gcc:p cmake:p ninja:p
      - run: scripts/package
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          if-no-files-found: error
          path: |
            build/package/*.deb
            build/package/*.tar.gz
            build/package/*.zip

  draft:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Check that the packages have the tag's version
        run: ls "spoolgrad-${GITHUB_REF_NAME#v}"-*
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
