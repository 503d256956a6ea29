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
  dev:
    name: ./dev ${{ matrix.command }}
    runs-on: ubuntu-24.04
    # The packages need the glibc of the system that builds them, so this is the oldest supported.
    container: debian:12
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        command: [lint, test, package]
    steps:
      - name: Install what the checkout and ./dev need
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends ca-certificates git python3 zstd
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/huggingface
            ~/.cache/tenon/tidy
          key: ${{ matrix.command }}-${{ github.sha }}
          restore-keys: ${{ matrix.command }}-
      - run: ./dev ${{ matrix.command }}
      - if: matrix.command == 'package'
        uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build/dist
          if-no-files-found: error
